//! The best k rows seen so far. Rows are buffered until there are 1.5 k, and one selection then
//! drops the worst, which costs less than maintaining a heap.

use std::cmp::Reverse;

/// A score and a row in one number, so that a higher score and then a lower row compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit(i64);

impl Hit {
    pub(super) fn new(score: f32, row: u32) -> Self {
        // Adding zero turns -0 into 0.
        let bits = convert_ordering((score + 0.0).to_bits().cast_signed());
        Self(i64::from(bits) << 32 | i64::from(!row))
    }

    pub fn score(self) -> f32 {
        f32::from_bits(convert_ordering((self.0 >> 32) as i32).cast_unsigned())
    }

    pub fn row(self) -> i64 {
        !self.0 & i64::from(u32::MAX)
    }
}

/// Maps a float's bits to an integer with the same ordering. The function is its own inverse.
fn convert_ordering(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

pub struct TopK {
    k: usize,
    hits: Vec<Reverse<Hit>>,
    /// Rows whose score is not above this are discarded.
    pub threshold: f32,
}

impl TopK {
    pub fn new(k: usize) -> Self {
        Self {
            k,
            hits: Vec::with_capacity(k + k / 2 + 1),
            threshold: f32::NEG_INFINITY,
        }
    }

    /// Rows must be inserted in ascending order, since one that only ties with the threshold is
    /// dropped.
    #[inline]
    pub fn insert(&mut self, score: f32, row: u32) {
        if score > self.threshold {
            self.hits.push(Reverse(Hit::new(score, row)));
            if self.hits.len() > self.k + self.k / 2 {
                self.truncate_to_k();
            }
        }
    }

    fn truncate_to_k(&mut self) {
        self.threshold = self.hits.select_nth_unstable(self.k - 1).1.0.score();
        self.hits.truncate(self.k);
    }

    pub fn is_full(&self) -> bool {
        self.hits.len() >= self.k
    }

    /// The k-th best score, or the threshold if there are fewer than k rows.
    pub fn find_kth_score(&mut self) -> f32 {
        if self.is_full() {
            self.truncate_to_k();
        }
        self.threshold
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.hits.extend(other.hits);
        self
    }

    pub fn into_hits(mut self) -> impl Iterator<Item = Hit> {
        self.truncate_to_k();
        self.hits.sort_unstable();
        self.hits.into_iter().map(|hit| hit.0)
    }
}
