//! Matrix products in int16. Weights are scaled so that no int32 sum can overflow, and inputs are
//! scaled row by row, so a row's result does not depend on the other rows.

use bytemuck::{Zeroable, cast};

use super::simd::{Block, LANES, Simd};
use super::weights::Linear;
use crate::cpu::find_max_magnitude;

/// The outputs that one `Block` of weight pairs contributes to.
const TILE: usize = LANES / 2;
/// For a few hundred inputs, this leaves inputs and weights about the same precision.
const MAX_INPUT: i16 = 8191;

/// Rounds a `value` in the range of `i16`. Unlike `as`, this vectorizes.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "selects the low bits")]
pub fn round_to_i16(value: f32) -> i16 {
    // At 1.5 * 2^23 a float has no fraction, and its low bits are the integer.
    ((value + 12_582_912.0).to_bits() as u16).cast_signed()
}

pub struct Matrix {
    /// For each tile of outputs and each pair of inputs, the two weights of each output.
    blocks: Vec<Block>,
    /// For each output, the value of one unit of its weights.
    scales: Vec<[f32; TILE]>,
    pair_count: usize,
}

impl Matrix {
    /// `weights` is row-major, with `input_count` values for each output. `max_input` bounds the
    /// magnitude of the inputs to `multiply`.
    pub fn new(weights: &[f32], input_count: usize, max_input: i16) -> Self {
        let pair_count = input_count.div_ceil(2);
        let tile_count = (weights.len() / input_count).div_ceil(TILE);
        let mut blocks = vec![Block::zeroed(); tile_count * pair_count];
        let mut scales = vec![[0.0; TILE]; tile_count];
        // Rounding adds at most a half to each weight.
        #[expect(clippy::cast_precision_loss, reason = "at most 2^17 inputs")]
        let max_total = 2.1e9 / f32::from(max_input) - pair_count as f32;
        for (output, row) in weights.chunks_exact(input_count).enumerate() {
            let total: f32 = row.iter().map(|weight| weight.abs()).sum();
            let scale = (find_max_magnitude(row) / f32::from(i16::MAX))
                .max(total / max_total)
                .max(f32::MIN_POSITIVE);
            let (tile, lane) = (output / TILE, output % TILE);
            scales[tile][lane] = scale;
            for (input, weight) in row.iter().enumerate() {
                blocks[tile * pair_count + input / 2].0[2 * lane + input % 2] =
                    round_to_i16(weight / scale);
            }
        }
        Self {
            blocks,
            scales,
            pair_count,
        }
    }

    /// The length of an input row: the input count, rounded up to an even number.
    pub fn input_stride(&self) -> usize {
        2 * self.pair_count
    }

    /// The length of an output row: the output count, rounded up to whole tiles.
    pub fn output_stride(&self) -> usize {
        self.scales.len() * TILE
    }

    /// Multiplies `ROWS` rows at once, which loads each weight once for all of them.
    #[inline(always)]
    #[expect(clippy::cast_precision_loss, reason = "24 bits of a sum are enough")]
    pub fn multiply<S: Simd, const ROWS: usize>(&self, simd: S, inputs: &[i16], out: &mut [f32]) {
        let (pair_count, tile_count) = (self.pair_count, self.scales.len());
        let mut rows: [&[[i16; 2]]; ROWS] = [&[]; ROWS];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = &inputs.as_chunks().0[index * pair_count..][..pair_count];
        }
        let out = out.as_chunks_mut::<TILE>().0;
        for (tile, scales) in self.scales.iter().enumerate() {
            let blocks = &self.blocks[tile * pair_count..][..pair_count];
            let mut sums = [S::Vector::zeroed(); ROWS];
            for pair in 0..pair_count {
                let weights = cast(blocks[pair]);
                for row in 0..ROWS {
                    sums[row] = simd.add_products(sums[row], weights, rows[row][pair]);
                }
            }
            for row in 0..ROWS {
                let sums: [i32; TILE] = cast(sums[row]);
                let mut values = *scales;
                for lane in 0..TILE {
                    values[lane] *= sums[lane] as f32;
                }
                out[row * tile_count + tile] = values;
            }
        }
    }
}

/// A fully connected layer, from float32 to float32.
pub struct Dense {
    matrix: Matrix,
    bias: Vec<f32>,
    input_count: usize,
    /// The lower limit of an output: zero for a `Relu`.
    min_output: f32,
}

/// Scratch memory for `Dense::apply`.
#[derive(Default)]
pub struct DenseBuffers {
    inputs: Vec<i16>,
    products: Vec<f32>,
}

impl Dense {
    pub fn new(linear: &Linear, has_relu: bool) -> Self {
        let input_count = linear.weights.len() / linear.bias.len();
        Self {
            matrix: Matrix::new(&linear.weights, input_count, MAX_INPUT),
            bias: linear.bias.clone(),
            input_count,
            min_output: if has_relu { 0.0 } else { f32::NEG_INFINITY },
        }
    }

    pub fn add_to_bias(&mut self, offsets: &[f32]) {
        for (bias, offset) in self.bias.iter_mut().zip(offsets) {
            *bias += offset;
        }
    }

    pub fn output_count(&self) -> usize {
        self.bias.len()
    }

    /// Appends the outputs for the `ROWS` rows of `inputs` to `out`.
    #[inline(always)]
    pub fn apply<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        inputs: &[f32],
        buffers: &mut DenseBuffers,
        out: &mut Vec<f32>,
    ) {
        let (input_stride, output_stride) =
            (self.matrix.input_stride(), self.matrix.output_stride());
        let quantized = take_prefix(&mut buffers.inputs, ROWS * input_stride);
        let products = take_prefix(&mut buffers.products, ROWS * output_stride);
        let mut scales = [0.0; ROWS];
        for (row, scale) in scales.iter_mut().enumerate() {
            let values = &inputs[row * self.input_count..][..self.input_count];
            *scale = (find_max_magnitude(values) / f32::from(MAX_INPUT)).max(f32::MIN_POSITIVE);
            let inverse = scale.recip();
            // A stale value after an odd number of inputs meets a weight of zero.
            for (code, value) in quantized[row * input_stride..].iter_mut().zip(values) {
                *code = round_to_i16(value * inverse);
            }
        }
        self.matrix.multiply::<S, ROWS>(simd, quantized, products);
        for (row, scale) in scales.into_iter().enumerate() {
            let values = &mut products[row * output_stride..][..self.bias.len()];
            for (value, bias) in values.iter_mut().zip(&self.bias) {
                *value = (*value * scale + bias).max(self.min_output);
            }
            out.extend_from_slice(values);
        }
    }
}

/// The first `length` items of `buffer`, which grows if it is shorter.
#[inline(always)]
fn take_prefix<T: Copy + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if buffer.len() < length {
        buffer.resize(length, T::default());
    }
    &mut buffer[..length]
}
