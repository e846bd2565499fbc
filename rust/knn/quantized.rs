//! The int8 copy of rows and queries, and the bound that it gives on a score.
//!
//! With the center `c`, write a row as `c + x` and a query as `w c + q`. For L2 `w` is 1; otherwise
//! it is whatever makes `q` shortest. Then
//!
//! ```text
//! dot:  score =   q.x + w (c.x)  + query.c
//! L2:   score = 2 q.x + w (-x.x) - q.q
//!                         bias     base
//! ```
//!
//! Only `q.x` needs both vectors. Rounding them to `Q` and `X` leaves
//! `q.x - Q.X = Q.(x - X) + (q - Q).x`, which by Cauchy-Schwarz is at most
//! `(|q| + |q - Q|) |x - X| + |q - Q| |x|`. Those norms are measured, not assumed, so the bound
//! holds for any scale. `compute_tolerance` covers float32's own rounding.
//!
//! With a projection, `z(q)` and `z(x)` replace `q` and `x` in `q.x`, which can only raise it.

use bytemuck::{Pod, Zeroable};

use super::exact::{Metric, dot};
use super::projection::Projection;
use crate::cpu::find_max_magnitude;

/// The rows that share a scale, and that a kernel scores at once.
pub const PANEL_ROWS: usize = 32;
/// Row codes are stored with this added, since x86 multiplies unsigned bytes by signed ones.
pub const ZERO_POINT: u8 = 128;
/// How many groups a kernel with narrow sums adds up in 16 bits.
pub const NARROW_GROUPS: usize = 4;
const MAX_CODE: f32 = 127.0;
const MEAN_SAMPLE_SIZE: usize = 4096;

/// Four dimensions of each row of a panel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Group(pub [[u8; 4]; PANEL_ROWS]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PanelHeader {
    pub biases: [f32; PANEL_ROWS],
    pub scale: f32,
    /// The panel's largest `|x - X|`.
    pub max_error: f32,
    /// The panel's largest `|x|`.
    pub max_norm: f32,
}

/// A row's score is at most `code sum * scale * header.scale + weight * bias + margin`, with the
/// margin from `compute_margin`.
pub struct Query {
    pub codes: Vec<[i8; 4]>,
    /// Cancels the contribution of `ZERO_POINT` to a sum.
    pub offset: i32,
    pub scale: f32,
    pub weight: f32,
    base: f32,
    error_coefficient: f32,
    norm_coefficient: f32,
}

pub fn count_groups(dimensions: usize) -> usize {
    dimensions.div_ceil(4)
}

/// The mean of evenly spaced rows.
#[expect(clippy::cast_precision_loss, reason = "a few thousand rows")]
pub fn estimate_mean(vectors: &[f32], dimensions: usize) -> Vec<f32> {
    let rows = vectors.chunks_exact(dimensions);
    let step = rows.len().div_ceil(MEAN_SAMPLE_SIZE).max(1);
    let sample = rows.step_by(step);
    let (weight, mut mean) = ((sample.len() as f32).recip(), vec![0.0; dimensions]);
    for row in sample {
        for (mean, x) in mean.iter_mut().zip(row) {
            *mean += x * weight;
        }
    }
    mean
}

pub struct Encoder {
    pub metric: Metric,
    /// Any point is correct; the mean is fastest.
    pub center: Vec<f32>,
    pub projection: Option<Projection>,
}

impl Encoder {
    /// The number of codes for each vector.
    pub fn width(&self) -> usize {
        (self.projection.as_ref()).map_or(self.center.len(), Projection::width)
    }

    fn project_offsets(&self, offsets: Vec<f32>) -> Vec<f32> {
        match &self.projection {
            Some(projection) => projection.project_vectors(&offsets),
            None => offsets,
        }
    }

    pub fn encode_rows(&self, vectors: &[f32], headers: &mut [PanelHeader], out: &mut [Group]) {
        let (dimensions, groups_per_panel) = (self.center.len(), count_groups(self.width()));
        let (mut offsets, mut codes) = (Vec::new(), vec![[0; 4]; groups_per_panel]);
        let panels = headers
            .iter_mut()
            .zip(out.chunks_exact_mut(groups_per_panel));
        for (rows, (header, out)) in vectors.chunks(PANEL_ROWS * dimensions).zip(panels) {
            *header = PanelHeader::zeroed();
            offsets.clear();
            for (row, bias) in rows.chunks_exact(dimensions).zip(&mut header.biases) {
                offsets.extend(row.iter().zip(&self.center).map(|(x, c)| x - c));
                let x = &offsets[offsets.len() - dimensions..];
                *bias = match self.metric {
                    Metric::L2 => -dot(x, x),
                    _ => dot(&self.center, x),
                };
            }
            offsets = self.project_offsets(offsets);
            header.scale = clamp_scale(find_max_magnitude(&offsets) / MAX_CODE);
            for (row, x) in offsets.chunks_exact_mut(self.width()).enumerate() {
                header.max_norm = header.max_norm.max(compute_norm(x));
                header.max_error =
                    header
                        .max_error
                        .max(quantize_values(x, header.scale, &mut codes));
                for (group, codes) in out.iter_mut().zip(&codes) {
                    group.0[row] = codes.map(|code| code.cast_unsigned() ^ ZERO_POINT);
                }
            }
            if self.metric == Metric::L2 {
                for bias in &mut header.biases {
                    *bias += compute_tolerance(dimensions) * header.max_norm * header.max_norm;
                }
            }
        }
    }

    pub fn encode_queries(&self, vectors: &[f32], has_narrow_sums: bool) -> Vec<Query> {
        let (center, tolerance) = (&self.center, compute_tolerance(self.center.len()));
        let center_norm = compute_norm(center);
        let mut offsets = Vec::with_capacity(vectors.len());
        let compute_terms = |query: &[f32]| {
            let center_product = dot(query, center);
            let weight = match self.metric {
                Metric::L2 => 1.0,
                _ => center_product / center_norm.powi(2),
            };
            offsets.extend(query.iter().zip(center).map(|(q, c)| q - weight * c));
            let q = &offsets[offsets.len() - center.len()..];
            let (factor, base, rounding) = if self.metric == Metric::L2 {
                (2.0, tolerance * compute_norm(q).powi(2) - dot(q, q), 0.0)
            } else {
                let rounding = tolerance * compute_norm(query);
                (1.0, center_product + rounding * center_norm, rounding)
            };
            ScoreTerms {
                factor,
                weight,
                base,
                rounding,
            }
        };
        let terms: Vec<_> = vectors
            .chunks_exact(center.len())
            .map(compute_terms)
            .collect();
        let mut offsets = self.project_offsets(offsets);
        (offsets.chunks_exact_mut(self.width()).zip(terms))
            .map(|(q, terms)| Query::new(q, terms, has_narrow_sums))
            .collect()
    }
}

/// A score is at most `factor * q.x + weight * bias + base + rounding * |x|`.
#[derive(Clone, Copy)]
struct ScoreTerms {
    factor: f32,
    weight: f32,
    base: f32,
    rounding: f32,
}

impl Query {
    fn new(q: &mut [f32], terms: ScoreTerms, has_narrow_sums: bool) -> Self {
        let min_scale = if has_narrow_sums {
            compute_narrow_scale(q)
        } else {
            0.0
        };
        let scale = clamp_scale(min_scale.max(find_max_magnitude(q) / MAX_CODE));
        let norm = compute_norm(q);
        let mut codes = vec![[0; 4]; count_groups(q.len())];
        let error = quantize_values(q, scale, &mut codes);
        let total: i32 = codes.as_flattened().iter().copied().map(i32::from).sum();
        Self {
            codes,
            offset: -i32::from(ZERO_POINT) * total,
            scale: terms.factor * scale,
            weight: terms.weight,
            base: terms.base,
            error_coefficient: terms.factor * (norm + error),
            norm_coefficient: terms.factor * error + terms.rounding,
        }
    }

    #[inline]
    pub fn compute_margin(&self, header: &PanelHeader) -> f32 {
        self.base
            + self.error_coefficient * header.max_error
            + self.norm_coefficient * header.max_norm
    }
}

/// The minimum scale at which narrow sums cannot overflow. Each takes the same two dimensions of
/// `NARROW_GROUPS` groups, times bytes up to 255, so its positive codes may add up to 128, and so
/// may its negative ones. Rounding adds at most a half to each of the eight.
fn compute_narrow_scale(q: &[f32]) -> f32 {
    let mut max_sum = 0.0f32;
    for chunk in q.chunks(4 * NARROW_GROUPS) {
        let mut sums = [[0.0; 2]; 2];
        for (i, value) in chunk.iter().enumerate() {
            sums[i / 2 % 2][usize::from(*value < 0.0)] += value.abs();
        }
        max_sum = max_sum.max(find_max_magnitude(sums.as_flattened()));
    }
    max_sum / 124.0
}

/// Keeps a scale's inverse finite.
fn clamp_scale(scale: f32) -> f32 {
    scale.max(1e-30)
}

/// Rounds to multiples of `scale`, leaves the residual in `values`, and returns its norm.
fn quantize_values(values: &mut [f32], scale: f32, codes: &mut [[i8; 4]]) -> f32 {
    // At this size a float has no fraction, and its low bits are the integer.
    const ROUNDING_OFFSET: f32 = 12_582_912.0;
    let inverse = scale.recip();
    for (value, code) in values.iter_mut().zip(codes.as_flattened_mut()) {
        let shifted = *value * inverse + ROUNDING_OFFSET;
        *code = shifted.to_le_bytes()[0].cast_signed();
        *value -= (shifted - ROUNDING_OFFSET) * scale;
    }
    compute_norm(values)
}

/// The Euclidean norm, plus a term that keeps the bound valid when squares or products underflow.
#[expect(clippy::cast_precision_loss, reason = "at most 2^16 dimensions")]
pub fn compute_norm(vector: &[f32]) -> f32 {
    (dot(vector, vector) + vector.len() as f32 * f32::MIN_POSITIVE).sqrt()
}

/// Float32's error in a score and in its bound together, as a fraction of `|query| (|c| + |x|)`, or
/// of `q.q + x.x` for L2. One sum is off by at most `dimensions / 32 + 16` roundings of half an
/// epsilon, and the terms of all sums and single steps come to under 32 times those sizes.
#[expect(clippy::cast_precision_loss, reason = "at most 2^16 dimensions")]
pub fn compute_tolerance(dimensions: usize) -> f32 {
    (dimensions / 2 + 256) as f32 * f32::EPSILON
}
