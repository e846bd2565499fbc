//! The convolution, `Relu` and both poolings in one loop. A position costs a load, a multiply and
//! an add for each tap, and its activations never leave the registers.

use bytemuck::{Zeroable, cast};

use super::Error;
use super::dense::round_to_i16;
use super::simd::{Block, LANES, Simd};
use super::table::Precision::{self, Int8, Int16};
use super::table::{FoldedTable, PrivateRows, Row};
use super::weights::Weights;
use crate::batch::Window;
use crate::cpu::InstructionSet;
use crate::vocab::PADDING;

/// How many rows ahead of the convolution the prefetch is. Each block of filters is a loop over
/// a whole window, so a shorter distance would be only nanoseconds ahead within a long post.
const PREFETCH_DISTANCE: usize = 64;
/// The positions whose activation bytes can be summed in 16 bits.
const SEGMENT_LENGTH: usize = 256;

pub struct PooledConvolution {
    pub table: FoldedTable,
    /// The upper limit of each filter's activation, in the table's units.
    ceilings: Vec<Block>,
    filter_width: usize,
    left_padding: usize,
}

impl PooledConvolution {
    pub fn new(weights: &Weights, precision: Precision) -> Result<Self, Error> {
        let convolution = &weights.convolution;
        let table = FoldedTable::new(weights.embeddings.clone(), convolution, precision)?;
        let mut ceilings = vec![Block::zeroed(); table.units.len().div_ceil(LANES)];
        let lanes = bytemuck::cast_slice_mut(&mut ceilings).iter_mut();
        for (ceiling, unit) in lanes.zip(&table.units) {
            *ceiling = round_to_i16((convolution.max_activation / unit).min(f32::from(i16::MAX)));
        }
        Ok(Self {
            table,
            ceilings,
            filter_width: convolution.filter_width,
            left_padding: convolution.left_padding,
        })
    }

    /// Each filter's maximum, then each filter's mean.
    pub fn output_width(&self) -> usize {
        2 * self.table.units.len()
    }

    /// Looks up the rows of all `windows`, which are non-empty ranges of `ids`.
    pub fn gather_rows(
        &self,
        ids: &[i32],
        windows: &[Window],
        instruction_set: InstructionSet,
    ) -> Result<RowStream<'_>, Error> {
        let gap = self.filter_width - 1;
        let mut private_rows = PrivateRows::default();
        let padding = self
            .table
            .get_row(PADDING, &mut private_rows, instruction_set)?;
        let end_padding = self.left_padding + PREFETCH_DISTANCE;
        let row_count: usize = windows.iter().map(|window| window.range.len() + gap).sum();
        let mut rows = Vec::with_capacity(row_count + end_padding);
        rows.resize(self.left_padding, padding);
        for window in windows {
            for &id in &ids[window.range.clone()] {
                rows.push(self.table.get_row(id, &mut private_rows, instruction_set)?);
            }
            rows.resize(rows.len() + gap, padding);
        }
        rows.resize(rows.len() + PREFETCH_DISTANCE, padding);
        Ok(RowStream {
            layer: self,
            rows,
            _private_rows: private_rows,
            start: 0,
            prefetch_start: 0,
        })
    }
}

/// The rows of several windows end to end, with `filter_width - 1` rows of padding after each.
/// That padding is also the left padding of the next window.
pub struct RowStream<'a> {
    layer: &'a PooledConvolution,
    rows: Vec<Row<'a>>,
    /// Some of `rows` can point into these.
    _private_rows: PrivateRows,
    /// The index of the next window's first row, counting its left padding.
    start: usize,
    /// The index of the first row that has not been prefetched.
    prefetch_start: usize,
}

impl RowStream<'_> {
    /// Writes the pooled activations of the next window, which has `token_count` tokens, to `out`.
    #[inline(always)]
    pub fn pool_next(&mut self, simd: impl Simd, token_count: usize, out: &mut [f32]) {
        let layer = self.layer;
        let skipped = self.rows[..self.rows.len() - PREFETCH_DISTANCE].iter();
        for row in (skipped.take(self.start + PREFETCH_DISTANCE)).skip(self.prefetch_start) {
            for index in 0..layer.table.row_length() {
                row.prefetch(index);
            }
        }
        let end = self.start + layer.left_padding + token_count;
        out.fill(0.0);
        let units = layer.table.units.as_slice();
        let (maxima, means) = out.split_at_mut(units.len());
        for start in (self.start..end).step_by(SEGMENT_LENGTH) {
            let (rows, count) = (&self.rows[start..], SEGMENT_LENGTH.min(end - start));
            for block in 0..layer.ceilings.len() {
                // A constant width unrolls the loop over taps.
                let pooled = match (layer.table.precision, layer.filter_width) {
                    (Int8, 2) => self.pool_block(simd, rows, count, block, Int8, 2),
                    (Int8, 3) => self.pool_block(simd, rows, count, block, Int8, 3),
                    (Int8, 4) => self.pool_block(simd, rows, count, block, Int8, 4),
                    (Int8, 5) => self.pool_block(simd, rows, count, block, Int8, 5),
                    (Int8, width) => self.pool_block(simd, rows, count, block, Int8, width),
                    (Int16, 3) => self.pool_block(simd, rows, count, block, Int16, 3),
                    (Int16, width) => self.pool_block(simd, rows, count, block, Int16, width),
                };
                pooled.accumulate(&mut maxima[block * LANES..], &mut means[block * LANES..]);
            }
        }
        #[expect(clippy::cast_precision_loss, reason = "far fewer than 2^24 tokens")]
        let inverse_count = (token_count as f32).recip();
        for ((maximum, mean), unit) in maxima.iter_mut().zip(means).zip(units) {
            *maximum *= unit;
            *mean *= unit * inverse_count;
        }
        self.prefetch_start = end + PREFETCH_DISTANCE;
        self.start += token_count + layer.filter_width - 1;
    }

    /// Pools one block of filters over the first `position_count` positions of `rows`.
    #[inline(always)]
    fn pool_block<S: Simd>(
        &self,
        simd: S,
        rows: &[Row],
        position_count: usize,
        block: usize,
        precision: Precision,
        filter_width: usize,
    ) -> PooledBlock {
        let (ceiling, zero) = (cast(self.layer.ceilings[block]), S::Vector::zeroed());
        let (mut maxima, mut wrapped_sums, mut high_sums) = (zero, zero, zero);
        let upcoming = &rows[PREFETCH_DISTANCE..][..position_count];
        for (taps, upcoming) in rows.windows(filter_width).zip(upcoming) {
            let mut sum = zero;
            for (tap, row) in taps.iter().enumerate() {
                let index = block / precision.filters_per_lane() * filter_width + tap;
                upcoming.prefetch(index);
                // SAFETY: a row has `filter_width` items for every `filters_per_lane` items of
                // `ceilings`, which `block` has just indexed, and `self` owns the private rows.
                let codes = cast(unsafe { row.get_unchecked(index) });
                let values = match precision {
                    Int8 => simd.scale_bytes(codes, row.multipliers[block % 2], block % 2),
                    Int16 => codes,
                };
                sum = simd.add(sum, values);
            }
            let activation = simd.min(simd.max(sum, zero), ceiling);
            maxima = simd.max(maxima, activation);
            wrapped_sums = simd.add(wrapped_sums, activation);
            high_sums = simd.add(high_sums, simd.extract_high_bytes(activation));
        }
        PooledBlock {
            maxima: cast(maxima),
            wrapped_sums: cast(wrapped_sums),
            high_sums: cast(high_sums),
        }
    }
}

/// Two 16-bit sums determine the exact sum, and cost less than widening each activation.
struct PooledBlock {
    maxima: [u16; LANES],
    /// The sums of the activations, modulo 2^16.
    wrapped_sums: [u16; LANES],
    /// The sums of the activations' high bytes.
    high_sums: [u16; LANES],
}

impl PooledBlock {
    #[inline(always)]
    fn accumulate(&self, maxima: &mut [f32], sums: &mut [f32]) {
        if let (Some(maxima), Some(sums)) = (maxima.first_chunk_mut(), sums.first_chunk_mut()) {
            let (maxima, sums): (&mut [_; LANES], &mut [_; LANES]) = (maxima, sums);
            // A constant length vectorizes without a remainder loop.
            self.accumulate_lanes(maxima, sums);
        } else {
            self.accumulate_lanes(maxima, sums);
        }
    }

    #[inline(always)]
    fn accumulate_lanes(&self, maxima: &mut [f32], sums: &mut [f32]) {
        for (lane, (maximum, sum)) in maxima.iter_mut().zip(sums).enumerate() {
            let high_sum = self.high_sums[lane];
            let low_sum = self.wrapped_sums[lane].wrapping_sub(high_sum << 8);
            *sum += f32::from(high_sum) * 256.0 + f32::from(low_sum);
            *maximum = maximum.max(f32::from(self.maxima[lane]));
        }
    }
}
