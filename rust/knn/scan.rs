//! One thread's pass over some panels for some queries. A kernel finds the rows of a panel that
//! could be in a query's top k, and those are rescored in float32.

#![expect(
    clippy::inline_always,
    reason = "each kernel compiles these with its own instructions"
)]

use std::iter::StepBy;
use std::ops::Range;

use super::codes::Codes;
use super::quantized::{Group, PANEL_ROWS, PanelHeader, Query};
use super::top_k::TopK;
use super::{Index, Metric};
use crate::cpu::prefetch;

const VALUES_PER_CACHE_LINE: usize = 16;
/// The CPU's own prefetcher follows a longer vector.
const MAX_PREFETCHED_LINES: usize = 16;

/// Selects the rows of a panel with `code sum * scale + query.weight * bias >= threshold`.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub query: &'a Query,
    pub scale: f32,
    pub threshold: f32,
}

#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub header: &'a PanelHeader,
    pub groups: &'a [Group],
}

pub struct Search<'a> {
    pub vector: &'a [f32],
    pub query: &'a Query,
    pub top_k: &'a mut TopK,
    pub candidate_count: usize,
}

pub struct Scan<'a> {
    pub index: &'a Index,
    pub codes: &'a Codes,
    pub panels: StepBy<Range<usize>>,
    pub searches: Vec<Search<'a>>,
    /// If not, the candidates are only counted.
    pub rescores: bool,
}

impl Scan<'_> {
    /// For each probe, both functions return a mask with a bit for each candidate row.
    #[inline(always)]
    pub fn run_tiles<const Q: usize>(
        &mut self,
        filter_tile: impl Fn(Panel, [Probe; Q]) -> [u32; Q],
        filter_single: impl Fn(Panel, [Probe; 1]) -> [u32; 1],
    ) {
        let groups_per_panel = self.codes.groups_per_panel();
        let (headers, groups) = (&*self.codes.headers, &*self.codes.groups);
        let (vectors, dimensions) = (&*self.index.vectors, self.index.dimensions());
        let mut candidates = Candidates {
            vectors: &[],
            dimensions,
            masks: vec![(0, 0); self.searches.len()],
            mask_count: 0,
            prefetched_rows: 0,
        };
        for panel_index in self.panels.clone() {
            let panel = Panel {
                header: &headers[panel_index],
                groups: &groups[panel_index * groups_per_panel..][..groups_per_panel],
            };
            let first_row = panel_index * PANEL_ROWS;
            // Without vectors, candidates are only counted.
            candidates.reset(if self.rescores {
                &vectors[first_row * dimensions..]
            } else {
                &[]
            });
            let (tiles, remainder) = self.searches.as_chunks::<Q>();
            for (i, tile) in tiles.iter().enumerate() {
                candidates.push(i * Q, filter_tile(panel, make_probes(tile, panel.header)));
            }
            for (i, search) in (tiles.len() * Q..).zip(remainder) {
                let probes = make_probes(std::array::from_ref(search), panel.header);
                candidates.push(i, filter_single(panel, probes));
            }
            candidates.rescore(&mut self.searches, self.index.metric, first_row);
        }
    }
}

#[inline(always)]
fn make_probes<'a, const Q: usize>(tile: &'a [Search; Q], header: &PanelHeader) -> [Probe<'a>; Q] {
    std::array::from_fn(|i| Probe {
        query: tile[i].query,
        scale: tile[i].query.scale * header.scale,
        threshold: tile[i].top_k.threshold - tile[i].query.compute_margin(header),
    })
}

/// One panel's candidates. They are rescored after all queries are filtered, by when their vectors
/// have arrived from memory.
struct Candidates<'a> {
    /// From the panel's first row on.
    vectors: &'a [f32],
    dimensions: usize,
    /// The first `mask_count` hold the index of a search, and its nonzero mask of rows.
    masks: Vec<(usize, u32)>,
    mask_count: usize,
    prefetched_rows: u32,
}

impl<'a> Candidates<'a> {
    #[inline(always)]
    fn reset(&mut self, vectors: &'a [f32]) {
        (self.vectors, self.mask_count, self.prefetched_rows) = (vectors, 0, 0);
    }

    #[inline(always)]
    fn push<const Q: usize>(&mut self, first_search: usize, masks: [u32; Q]) {
        let rows = masks.iter().fold(0, |all, mask| all | mask);
        if rows == 0 {
            return;
        }
        for (i, mask) in (first_search..).zip(masks) {
            // A branch here would often be mispredicted.
            self.masks[self.mask_count] = (i, mask);
            self.mask_count += usize::from(mask != 0);
        }
        for (_, vector) in self.select_rows(rows & !self.prefetched_rows) {
            for cache_line in vector
                .chunks(VALUES_PER_CACHE_LINE)
                .take(MAX_PREFETCHED_LINES)
            {
                prefetch(cache_line.as_ptr());
            }
        }
        self.prefetched_rows |= rows;
    }

    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "row indices fit 32 bits")]
    fn rescore(&self, searches: &mut [Search], metric: Metric, first_row: usize) {
        for &(i, mask) in &self.masks[..self.mask_count] {
            let search = &mut searches[i];
            search.candidate_count += mask.count_ones() as usize;
            for (row, vector) in self.select_rows(mask) {
                let score = metric.compute_score(search.vector, vector);
                search.top_k.insert(score, (first_row + row) as u32);
            }
        }
    }

    /// In ascending order. The last panel may have fewer rows than `mask` has bits.
    #[inline(always)]
    fn select_rows(&self, mut mask: u32) -> impl Iterator<Item = (usize, &'a [f32])> + use<'a> {
        let (vectors, dimensions) = (self.vectors, self.dimensions);
        std::iter::from_fn(move || {
            let row = mask.lowest_one()? as usize;
            mask &= mask - 1;
            Some((row, vectors.get(row * dimensions..(row + 1) * dimensions)?))
        })
    }
}
