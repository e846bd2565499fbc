//! Exact nearest neighbors. A scan of an int8 copy bounds every row's score from above, and only
//! rows whose bound reaches the current top k are scored in float32. A second copy,
//! projected to fewer dimensions, gives a looser bound for less arithmetic.

mod codes;
mod exact;
mod file;
mod kernel;
mod parallel;
mod projection;
mod quantized;
mod scan;
mod search;
mod store;
#[cfg(test)]
mod tests;
mod top_k;

use crate::cpu::InstructionSet;
use codes::Codes;
pub use exact::Metric;
pub use file::FileError;
use kernel::Kernel;
use parallel::{limit_thread_count, run_in_parallel};
use projection::Projection;
use quantized::PANEL_ROWS;
use store::Store;
pub use top_k::Hit;
use top_k::TopK;

/// The int8 sums of this many dimensions fit 32 bits.
pub const MAX_DIMENSIONS: usize = 65_536;
const MAX_ROWS: usize = u32::MAX as usize;
/// From this many queries for each thread, the queries are partitioned instead of the rows.
const MIN_QUERIES_PER_THREAD: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Vectors must have 1 to 65,536 dimensions, not {0}.")]
    InvalidDimensions(usize),
    #[error("Row {0} has a value that is NaN or infinite in float32.")]
    NotFinite(usize),
    #[error("Row {0} has a value beyond 1e15, whose products could overflow float32.")]
    TooLarge(usize),
    #[error("An index holds {MAX_ROWS} rows at most.")]
    TooManyRows,
    #[error("k={0} must be from 1 to the number of rows in the index, which is {1}.")]
    InvalidK(usize, usize),
    #[error(
        "The index file is corrupt: the search found fewer than k={0} finite scores. Rebuild the index."
    )]
    Corrupt(usize),
    #[error(
        "The axes must be orthonormal, with the index's dimensions, which must be at most 4,096."
    )]
    InvalidAxes,
    #[error("There is not enough memory for the vectors.")]
    OutOfMemory(#[from] std::collections::TryReserveError),
}

pub struct Index {
    metric: Metric,
    /// Normalized to unit length for cosine.
    vectors: Store<f32>,
    /// Of every row.
    codes: Codes,
    /// The row count when the center of `codes` was last computed.
    center_row_count: usize,
    /// Of any number of leading whole panels. They only save time, and are not saved.
    projected_codes: Option<Codes>,
}

impl Index {
    pub fn new(dimensions: usize, metric: Metric) -> Result<Self, Error> {
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
            return Err(Error::InvalidDimensions(dimensions));
        }
        Ok(Self {
            metric,
            vectors: Store::default(),
            codes: Codes::new(metric, vec![0.0; dimensions], None),
            center_row_count: 0,
            projected_codes: None,
        })
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    pub fn dimensions(&self) -> usize {
        self.codes.encoder.center.len()
    }

    pub fn row_count(&self) -> usize {
        self.vectors.len() / self.dimensions()
    }

    /// Appends whole rows: all of them or, after an error, none.
    pub fn add(&mut self, vectors: &[f32], thread_count: usize) -> Result<(), Error> {
        let (dimensions, old_row_count) = (self.dimensions(), self.row_count());
        let row_count = old_row_count + vectors.len() / dimensions;
        if row_count > MAX_ROWS {
            return Err(Error::TooManyRows);
        }
        self.codes.reserve_panels(row_count.div_ceil(PANEL_ROWS))?;
        let stored = self.vectors.reserve_owned(row_count * dimensions)?;
        (self
            .metric
            .append_normalized(vectors, dimensions, 0, stored))
        .inspect_err(|_| stored.truncate(old_row_count * dimensions))?;

        // A new center changes every code, so it is recomputed only when the index has doubled.
        let mut first_panel = old_row_count / PANEL_ROWS;
        if row_count > 2 * self.center_row_count {
            (
                self.codes.encoder.center,
                self.center_row_count,
                first_panel,
            ) = (quantized::estimate_mean(stored, dimensions), row_count, 0);
        }
        Ok(self
            .codes
            .encode_panels(stored, first_panel, thread_count)?)
    }

    /// Up to `count` evenly spaced rows, as stored: for cosine, at unit length.
    pub fn sample_rows(&self, count: usize) -> Vec<f32> {
        let (row_count, dimensions) = (self.row_count(), self.dimensions());
        let count = count.min(row_count);
        let mut sample = Vec::with_capacity(count * dimensions);
        for row in (0..count).map(|i| i * row_count / count) {
            sample.extend_from_slice(&self.vectors[row * dimensions..][..dimensions]);
        }
        sample
    }

    /// Discards any projected codes, and sets the axes for `project_rows`: one in each row.
    /// Results never depend on them.
    pub fn set_axes(&mut self, axes: &[f32], instruction_set: InstructionSet) -> Result<(), Error> {
        let projection = Projection::new(axes, self.dimensions(), Kernel::new(instruction_set))
            .ok_or(Error::InvalidAxes)?;
        let center = quantized::estimate_mean(&self.vectors, self.dimensions());
        self.projected_codes = Some(Codes::new(self.metric, center, Some(projection)));
        Ok(())
    }

    /// Projects up to `max_row_count` more rows, rounded up to whole panels. Returns whether any
    /// panel remains to be projected.
    pub fn project_rows(
        &mut self,
        max_row_count: usize,
        thread_count: usize,
    ) -> Result<bool, Error> {
        let (panel_count, dimensions) = (self.row_count() / PANEL_ROWS, self.dimensions());
        let Some(codes) = &mut self.projected_codes else {
            return Ok(false);
        };
        let first_panel = codes.panel_count();
        let end = panel_count.min(first_panel + max_row_count.div_ceil(PANEL_ROWS));
        codes.reserve_panels(panel_count)?;
        let vectors = &self.vectors[..end * PANEL_ROWS * dimensions];
        codes.encode_panels(vectors, first_panel, thread_count)?;
        Ok(end < panel_count)
    }

    /// The best `k` rows for each query, best first. Errors number the queries from `first_query`.
    ///
    /// Each thread keeps its queries in the CPU's cache, so a few hundred for each is best.
    pub fn search(
        &self,
        queries: &[f32],
        first_query: usize,
        k: usize,
        thread_count: usize,
        instruction_set: InstructionSet,
    ) -> Result<Vec<Hit>, Error> {
        if !(1..=self.row_count()).contains(&k) {
            return Err(Error::InvalidK(k, self.row_count()));
        }
        let (dimensions, panel_count) = (self.dimensions(), self.codes.panel_count());
        let mut normalized = Vec::with_capacity(queries.len());
        (self.metric).append_normalized(queries, dimensions, first_query, &mut normalized)?;
        let query_count = normalized.len() / dimensions;
        let thread_count =
            limit_thread_count(thread_count, self.vectors.len() * query_count.div_ceil(2));
        let kernel = Kernel::new(instruction_set);
        let scan = |queries, panels| search::find_top_k(self, queries, &panels, k, kernel).0;

        let results: Vec<TopK> = if query_count >= MIN_QUERIES_PER_THREAD * thread_count {
            let partitions = normalized.chunks(query_count.div_ceil(thread_count) * dimensions);
            let partial_results =
                run_in_parallel(partitions, |queries| scan(queries, 0..panel_count));
            partial_results.into_iter().flatten().collect()
        } else {
            let partitions = (0..thread_count)
                .map(|i| i * panel_count / thread_count..(i + 1) * panel_count / thread_count);
            let partial_results = run_in_parallel(partitions, |panels| scan(&normalized, panels));
            let merge = |a: Vec<TopK>, b| a.into_iter().zip(b).map(|(a, b)| a.merge(b)).collect();
            partial_results
                .into_iter()
                .reduce(merge)
                .unwrap_or_default()
        };
        // Only a file that was changed along with its checksum can give a query fewer than k rows.
        if !results.iter().all(TopK::is_full) {
            return Err(Error::Corrupt(k));
        }
        let mut hits = Vec::with_capacity(query_count * k);
        hits.extend(results.into_iter().flat_map(TopK::into_hits));
        Ok(hits)
    }
}
