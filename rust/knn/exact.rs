//! The metrics in float32. Sums have a fixed order and no fused multiply-add, so that every CPU
//! gives the same bits. A score is higher for a nearer row, so L2's is minus the squared distance.

#![expect(
    clippy::inline_always,
    reason = "each kernel compiles these with its own instructions"
)]

use super::Error;
use crate::cpu::find_max_magnitude;

pub const MAX_VALUE: f32 = 1e15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Cosine,
    Dot,
    L2,
}

impl Metric {
    /// In the order of their codes in the index file.
    pub const ALL: [Self; 3] = [Self::Cosine, Self::Dot, Self::L2];

    pub fn name(self) -> &'static str {
        ["cosine", "dot", "l2"][self as usize]
    }

    #[inline(always)]
    pub(super) fn compute_score(self, query: &[f32], row: &[f32]) -> f32 {
        match self {
            Self::L2 => -sum_terms(query, row, |q, x| (q - x) * (q - x)),
            _ => dot(query, row),
        }
    }

    /// Converts a score to the value that users see: a similarity, or a squared distance.
    pub fn to_public_value(self, score: f32) -> f32 {
        if self == Self::L2 { 0.0 - score } else { score }
    }

    /// Checks `vectors` and appends them to `out`, for cosine at unit length unless they are zero.
    #[expect(clippy::cast_possible_truncation, reason = "values end within -1..=1")]
    pub(super) fn append_normalized(
        self,
        vectors: &[f32],
        dimensions: usize,
        first_row: usize,
        out: &mut Vec<f32>,
    ) -> Result<(), Error> {
        for (row, vector) in (first_row..).zip(vectors.chunks_exact(dimensions)) {
            let magnitude = find_max_magnitude(vector);
            if !magnitude.is_finite() {
                return Err(Error::NotFinite(row));
            }
            if self == Self::Cosine && magnitude > 0.0 {
                let (start, factor) = (out.len(), f64::from(magnitude).recip());
                out.extend(vector.iter().map(|&x| (f64::from(x) * factor) as f32));
                let scaled = &mut out[start..];
                let factor = dot(scaled, scaled).sqrt().recip();
                for x in scaled {
                    *x *= factor;
                }
            } else if magnitude > MAX_VALUE {
                return Err(Error::TooLarge(row));
            } else {
                out.extend_from_slice(vector);
            }
        }
        Ok(())
    }
}

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_terms(a, b, |a, b| a * b)
}

#[inline(always)]
fn sum_terms(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32 + Copy) -> f32 {
    let mut partial_sums = [0.0; 32];
    let (a, b) = accumulate_chunks(&mut partial_sums, a, b, term);
    let mut lanes: [f32; 8] = std::array::from_fn(|i| {
        (partial_sums[i] + partial_sums[i + 16]) + (partial_sums[i + 8] + partial_sums[i + 24])
    });
    let (a, b) = accumulate_chunks(&mut lanes, a, b, term);
    // Without this barrier, the final reduction makes the optimizer use narrower vectors above.
    let lanes = std::hint::black_box(lanes);
    let half: [f32; 4] = std::array::from_fn(|i| lanes[i] + lanes[i + 4]);
    let mut total = [(half[0] + half[2]) + (half[1] + half[3])];
    accumulate_chunks(&mut total, a, b, term);
    total[0]
}

/// Adds the terms of whole chunks of `N` values to `sums`, and returns the remainders.
#[inline(always)]
fn accumulate_chunks<'a, const N: usize>(
    sums: &mut [f32; N],
    a: &'a [f32],
    b: &'a [f32],
    term: impl Fn(f32, f32) -> f32,
) -> (&'a [f32], &'a [f32]) {
    let ((a, a_remainder), (b, b_remainder)) = (a.as_chunks::<N>(), b.as_chunks::<N>());
    for (a, b) in a.iter().zip(b) {
        for i in 0..N {
            sums[i] += term(a[i], b[i]);
        }
    }
    (a_remainder, b_remainder)
}
