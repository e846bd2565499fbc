//! An int8 copy of the first rows of an index, in panels, with or without a projection.

use std::collections::TryReserveError;

use bytemuck::Zeroable;

use super::exact::Metric;
use super::parallel::{limit_thread_count, run_in_parallel};
use super::projection::Projection;
use super::quantized::{self, Encoder, Group, PANEL_ROWS, PanelHeader};
use super::store::Store;

pub struct Codes {
    pub encoder: Encoder,
    pub headers: Store<PanelHeader>,
    pub groups: Store<Group>,
}

impl Codes {
    pub fn new(metric: Metric, center: Vec<f32>, projection: Option<Projection>) -> Self {
        Self {
            encoder: Encoder {
                metric,
                center,
                projection,
            },
            headers: Store::default(),
            groups: Store::default(),
        }
    }

    pub fn panel_count(&self) -> usize {
        self.headers.len()
    }

    pub fn groups_per_panel(&self) -> usize {
        quantized::count_groups(self.encoder.width())
    }

    pub fn reserve_panels(&mut self, panel_count: usize) -> Result<(), TryReserveError> {
        let group_count = panel_count * self.groups_per_panel();
        self.headers.reserve_owned(panel_count)?;
        self.groups.reserve_owned(group_count)?;
        Ok(())
    }

    /// Replaces the panels from `first_panel` on. `vectors` starts at the index's first row.
    /// This cannot fail after `reserve_panels`.
    pub fn encode_panels(
        &mut self,
        vectors: &[f32],
        first_panel: usize,
        thread_count: usize,
    ) -> Result<(), TryReserveError> {
        let values_per_panel = PANEL_ROWS * self.encoder.center.len();
        let panel_count = vectors.len().div_ceil(values_per_panel);
        let groups_per_panel = self.groups_per_panel();
        let headers = self.headers.reserve_owned(panel_count)?;
        let groups = self.groups.reserve_owned(panel_count * groups_per_panel)?;
        headers.resize(panel_count, Zeroable::zeroed());
        groups.resize(panel_count * groups_per_panel, Zeroable::zeroed());

        let stale = &vectors[first_panel * values_per_panel..];
        let panels_per_job = (panel_count - first_panel)
            .div_ceil(limit_thread_count(thread_count, size_of_val(stale)))
            .max(1);
        let jobs = (stale.chunks(panels_per_job * values_per_panel))
            .zip(headers[first_panel..].chunks_mut(panels_per_job))
            .zip(
                groups[first_panel * groups_per_panel..]
                    .chunks_mut(panels_per_job * groups_per_panel),
            );
        run_in_parallel(jobs, |((vectors, headers), groups)| {
            self.encoder.encode_rows(vectors, headers, groups);
        });
        Ok(())
    }
}
