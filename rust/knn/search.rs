//! One thread's search of a range of panels: which passes to make, and with which codes.
//! Every choice here affects only the time.

use std::iter::StepBy;
use std::ops::Range;

use super::codes::Codes;
use super::quantized::{PANEL_ROWS, Query};
use super::scan::{Scan, Search};
use super::top_k::TopK;
use super::{Index, Kernel};

const SAMPLE_STEP: usize = 32;
/// Blocks of panels grow fourfold from this size, since thresholds rise fastest at the start.
const FIRST_BLOCK_PANELS: usize = 16;
/// The number of a block's panels that estimate how many candidates a query has in it.
const MIN_TRIAL_PANELS: usize = 4;
const MAX_TRIAL_PANELS: usize = 64;
/// Rescoring a row takes about as long as scanning this many rows without a projection.
const RESCORING_COST: usize = 16;

/// Totals over all queries.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// Multiplications of codes.
    pub product_count: usize,
    pub rescored_count: usize,
}

/// Each query's best rows.
///
/// For a large k, most rescoring would happen while the threshold is still low. So a sample first
/// estimates a score that k rows very likely reach. A query with fewer than k hits is scanned
/// again.
pub fn find_top_k(
    index: &Index,
    vectors: &[f32],
    panels: &Range<usize>,
    k: usize,
    kernel: Kernel,
) -> (Vec<TopK>, Work) {
    let uses_sample = k >= SAMPLE_STEP && panels.len() >= SAMPLE_STEP;
    // The expected number of the top k in the sample, plus three standard deviations.
    let sample_k = k / SAMPLE_STEP + (9 * k / SAMPLE_STEP).isqrt() + 3;
    let encode = |codes| EncodedQueries {
        codes,
        queries: (codes.encoder).encode_queries(vectors, kernel.has_narrow_sums),
    };
    let full = encode(&index.codes);
    let all: Vec<_> = (0..full.queries.len()).collect();
    let first_k = if uses_sample { sample_k } else { k };
    let mut batch = Batch {
        index,
        kernel,
        vectors,
        results: all.iter().map(|_| TopK::new(first_k)).collect(),
        work: Work::default(),
    };
    if uses_sample {
        batch.scan_panels(&full, &all, panels.clone().step_by(SAMPLE_STEP), true);
        for top_k in &mut batch.results {
            let estimated_threshold = top_k.find_kth_score().next_down();
            *top_k = TopK::new(k);
            top_k.threshold = estimated_threshold;
        }
    }

    let mut start = panels.start;
    if let Some(projected) = index.projected_codes.as_ref().map(encode) {
        let end = panels.end.min(projected.codes.panel_count());
        while start < end {
            let block_end = end.min(start + FIRST_BLOCK_PANELS.max(3 * (start - panels.start)));
            batch.scan_block(&full, &projected, &all, start..block_end);
            start = block_end;
        }
    }
    batch.scan_panels(&full, &all, (start..panels.end).step_by(1), true);

    if uses_sample {
        let mut incomplete = all;
        incomplete.retain(|&i| !batch.results[i].is_full());
        for &i in &incomplete {
            batch.results[i] = TopK::new(k);
        }
        batch.scan_panels(&full, &incomplete, panels.clone().step_by(1), true);
    }
    (batch.results, batch.work)
}

struct EncodedQueries<'a> {
    codes: &'a Codes,
    queries: Vec<Query>,
}

struct Batch<'a> {
    index: &'a Index,
    kernel: Kernel,
    vectors: &'a [f32],
    results: Vec<TopK>,
    work: Work,
}

impl Batch<'_> {
    /// Scans `panels` with the cheaper codes for each query. Without this trial, a query that is
    /// far from all rows would rescore most of them.
    fn scan_block(
        &mut self,
        full: &EncodedQueries,
        projected: &EncodedQueries,
        all: &[usize],
        panels: Range<usize>,
    ) {
        let trial_count = (panels.len() / SAMPLE_STEP).clamp(MIN_TRIAL_PANELS, MAX_TRIAL_PANELS);
        let trial = panels.clone().step_by(panels.len().div_ceil(trial_count));
        let dimensions = self.index.dimensions();
        let saved_products =
            trial.len() * PANEL_ROWS * dimensions.saturating_sub(projected.codes.encoder.width());
        let candidate_counts = self.scan_panels(projected, all, trial, false);
        let (selective, other): (Vec<_>, Vec<_>) = (all.iter())
            .partition(|&&i| candidate_counts[i] * RESCORING_COST * dimensions <= saved_products);
        self.scan_panels(projected, &selective, panels.clone().step_by(1), true);
        self.scan_panels(full, &other, panels.step_by(1), true);
    }

    /// Returns the number of candidates of each selected query. `selection` must be ascending.
    fn scan_panels(
        &mut self,
        encoded: &EncodedQueries,
        selection: &[usize],
        panels: StepBy<Range<usize>>,
        rescores: bool,
    ) -> Vec<usize> {
        if selection.is_empty() {
            return Vec::new();
        }
        self.work.product_count +=
            selection.len() * panels.len() * PANEL_ROWS * encoded.codes.encoder.width();
        let vectors = self.vectors.chunks_exact(self.index.dimensions());
        let searches = (vectors
            .zip(&encoded.queries)
            .zip(&mut self.results)
            .enumerate())
        .filter(|(i, _)| selection.binary_search(i).is_ok())
        .map(|(_, ((vector, query), top_k))| Search {
            vector,
            query,
            top_k,
            candidate_count: 0,
        });
        let mut scan = Scan {
            index: self.index,
            codes: encoded.codes,
            panels,
            searches: searches.collect(),
            rescores,
        };
        self.kernel.scan(&mut scan);
        let counts: Vec<_> = (scan.searches.iter().map(|search| search.candidate_count)).collect();
        if rescores {
            self.work.rescored_count += counts.iter().sum::<usize>();
        }
        counts
    }
}
