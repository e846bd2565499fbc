//! Shorter vectors whose dot product is never below that of the originals.
//!
//! A vector `x` becomes `z(x)`: its coordinates `V x` on some orthonormal axes, and then the norm
//! `t(x)` of the residual. By Cauchy-Schwarz, `q.x <= V q . V x + t(q) t(x) = z(q).z(x)`. Any axes
//! are correct; with the principal axes the residuals are shortest.
//!
//! In float32 the coordinates are off by at most `e |x|`. That changes their dot product by at most
//! `(2 e + e^2) |q| |x|`, and `t(x)^2` by as large a fraction of `|x|^2`. Adding `p |x|^2` to each
//! `t(x)^2` raises `t(q) t(x)` by at least `p |q| |x|`, so one padding covers both errors.

use super::exact::dot;
use super::kernel::Kernel;
use super::quantized::{compute_norm, compute_tolerance};

/// With more, the worst case of the rounding error would make the bound useless.
const MAX_DIMENSIONS: usize = 4096;
const MAX_ORTHONORMALITY_ERROR: f64 = 0.01;
const LANES: usize = 16;

type Lanes = [f32; LANES];

pub struct Projection {
    dimensions: usize,
    /// In the order [block of `LANES` axes, dimension, axis]. Zeros follow the last axis.
    matrix: Vec<Lanes>,
    /// `p` above.
    padding: f32,
    kernel: Kernel,
}

impl Projection {
    /// Returns `None` unless the rows of `axes` are orthonormal, and have few enough dimensions.
    #[expect(clippy::cast_precision_loss, reason = "at most 2^12 dimensions")]
    #[expect(clippy::cast_possible_truncation, reason = "`padding` allows for it")]
    pub fn new(axes: &[f32], dimensions: usize, kernel: Kernel) -> Option<Self> {
        let axis_count = axes.len() / dimensions;
        if dimensions > MAX_DIMENSIONS || !axes.len().is_multiple_of(dimensions) {
            return None;
        }
        let axis_error = Some(measure_orthonormality_error(axes, dimensions))
            .filter(|&error| error <= MAX_ORTHONORMALITY_ERROR)?;
        // Each coordinate is a sequential sum, with a rounding of half an epsilon for each term.
        let sum_error = (axis_count as f32).sqrt() * dimensions as f32 * f32::EPSILON / 2.0;
        let mut matrix = vec![[0.0; LANES]; (axis_count + 1).div_ceil(LANES) * dimensions];
        for (i, axis) in axes.chunks_exact(dimensions).enumerate() {
            for (lanes, &value) in matrix[i / LANES * dimensions..].iter_mut().zip(axis) {
                lanes[i % LANES] = value;
            }
        }
        // `e` is under 0.03, so 4.5 e exceeds both errors. One tolerance covers `t(x)` and the
        // reflection, and the other the rounding of products with a `z(q)` that is longer than `q`.
        let padding = 4.5 * (axis_error as f32 + sum_error) + 2.0 * compute_tolerance(dimensions);
        Some(Self {
            dimensions,
            matrix,
            padding,
            kernel,
        })
    }

    /// The length of `z(x)`.
    pub fn width(&self) -> usize {
        self.matrix.len() / self.dimensions * LANES
    }

    /// Returns `z(x)` for each of `vectors`.
    pub fn project_vectors(&self, vectors: &[f32]) -> Vec<f32> {
        let (rows, width) = (vectors.chunks_exact(self.dimensions), self.width());
        let mut projected = vec![0.0; rows.len() * width];
        self.kernel.multiply(Product {
            projection: self,
            vectors,
            out: &mut projected,
        });
        for (x, z) in rows.zip(projected.chunks_exact_mut(width)) {
            z[width - 1] = (compute_norm(x).powi(2) * (1.0 + self.padding) - dot(z, z)).sqrt();
            spread_last_value(z);
        }
        projected
    }
}

/// The Householder reflection from the last axis to the diagonal, which preserves dot products.
/// `t(x)` is often the largest value of `z(x)`, and would otherwise coarsen the int8 scale.
#[expect(clippy::cast_precision_loss, reason = "at most 2^13 values")]
#[expect(clippy::cast_possible_truncation, reason = "`padding` allows for it")]
fn spread_last_value(z: &mut [f32]) {
    let (last, diagonal) = (z.len() - 1, (z.len() as f64).sqrt().recip());
    let sum = z
        .iter()
        .copied()
        .map(f64::from)
        .fold(0.0, f64::algebraic_add);
    let shift = (f64::from(z[last]) - diagonal * sum) / (1.0 - diagonal);
    z[last] -= shift as f32;
    for value in z {
        *value += (shift * diagonal) as f32;
    }
}

/// The Frobenius norm of the Gram matrix minus the identity, which bounds the spectral norm.
fn measure_orthonormality_error(axes: &[f32], dimensions: usize) -> f64 {
    let mut squared_error = 0.0;
    for (i, a) in axes.chunks_exact(dimensions).enumerate() {
        for (j, b) in axes.chunks_exact(dimensions).enumerate().skip(i) {
            let terms = a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b));
            let product = terms.fold(0.0, f64::algebraic_add);
            squared_error += if i == j {
                (product - 1.0).powi(2)
            } else {
                2.0 * product.powi(2)
            };
        }
    }
    squared_error.sqrt()
}

/// The multiplication of `vectors` by the axes, for a kernel to compile with its instructions.
pub struct Product<'a> {
    projection: &'a Projection,
    vectors: &'a [f32],
    out: &'a mut [f32],
}

#[expect(clippy::inline_always, reason = "it takes the caller's CPU features")]
impl Product<'_> {
    /// Takes `R` vectors at a time, so that their sums for one block of axes fit the registers.
    #[inline(always)]
    pub fn run_tiles<const R: usize>(self, multiply_add: impl Fn(f32, f32, f32) -> f32 + Copy) {
        let (dimensions, width) = (self.projection.dimensions, self.projection.width());
        for (i, block) in self.projection.matrix.chunks_exact(dimensions).enumerate() {
            let tiles = self.vectors.chunks(R * dimensions);
            for (tile, out) in tiles.zip(self.out.chunks_mut(R * width)) {
                // A short tile repeats its last vector.
                let rows: [_; R] = std::array::from_fn(|r| {
                    &tile[(r * dimensions).min(tile.len() - dimensions)..][..block.len()]
                });
                let mut sums = [[0.0; LANES]; R];
                for (j, axes) in block.iter().enumerate() {
                    for (sums, row) in sums.iter_mut().zip(rows) {
                        for (sum, &axis) in sums.iter_mut().zip(axes) {
                            *sum = multiply_add(row[j], axis, *sum);
                        }
                    }
                }
                for (out, sums) in out.chunks_exact_mut(width).zip(sums) {
                    out[i * LANES..][..LANES].copy_from_slice(&sums);
                }
            }
        }
    }
}
