//! The embedding table with the filters folded in: what each token adds to each filter at each tap.
//!
//! A row is folded on first use, by the thread that claims it. Any other thread that needs it
//! meanwhile folds a private copy. Nothing ever waits, so a child process can use a table that
//! other threads were filling at the `fork`.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::Zeroable;
use memmap2::{MmapOptions, MmapRaw};

use super::Error;
use super::dense::{Matrix, round_to_i16};
use super::simd::{self, Block, Computation, LANES, Simd};
use super::weights::{Convolution, Embeddings};
use crate::cpu::{InstructionSet, find_max_magnitude};

/// An entry has 24 bits for a row's index.
pub const MAX_ID_COUNT: usize = 1 << 24;
/// The largest magnitude of an int8 embedding value.
const MAX_EMBEDDING: i16 = 128;
const MAX_CODE: f32 = 127.0;
/// The bound on a filter's sum over all taps. The rest of `i16` is headroom for rounding.
const MAX_SUM: f32 = 32_000.0;
/// The entries of ids without a row. Their scale byte is zero, unlike that of any row.
const UNCLAIMED: u32 = 0;
const CLAIMED: u32 = 1 << 8;

/// How a row stores its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// With one integer scale for each token. A `Block` has 32 filters in the low bytes of its
    /// lanes, and the next 32 in the high bytes. Memory traffic limits speed, so this is faster.
    Int8,
    Int16,
}

impl Precision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Int8 => "int8",
            Self::Int16 => "int16",
        }
    }

    #[inline(always)]
    pub fn filters_per_lane(self) -> usize {
        match self {
            Self::Int8 => 2,
            Self::Int16 => 1,
        }
    }
}

/// One token's codes: for each group of filters, a `Block` for each tap.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    blocks: *const Block,
    /// The scale as `Simd::scale_bytes` takes it, for the low bytes and for the high bytes.
    pub multipliers: [[u8; 4]; 2],
    lifetime: PhantomData<&'a [Block]>,
}

impl Row<'_> {
    #[inline(always)]
    fn new(blocks: *const Block, scale: u8) -> Self {
        let low = u32::from(scale) * 0x0001_0001;
        Self {
            blocks,
            multipliers: [low.to_le_bytes(), (low << 8).to_le_bytes()],
            lifetime: PhantomData,
        }
    }

    /// # Safety
    /// `index` must be below the table's `row_length`, and the `PrivateRows` that was passed to
    /// `get_row` must not have been dropped.
    #[inline(always)]
    pub unsafe fn get_unchecked(&self, index: usize) -> Block {
        // SAFETY: live and in bounds by the caller's guarantee. A finished row is never written.
        unsafe { self.blocks.add(index).read() }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        crate::cpu::prefetch(self.blocks.wrapping_add(index));
    }
}

/// The id, codes and scale of each row that another thread had claimed but not yet published.
#[derive(Default)]
pub struct PrivateRows(Vec<(usize, Vec<Block>, u8)>);

pub struct FoldedTable {
    embeddings: Embeddings,
    /// From an embedding to a row's values, in the order [group of filters, tap, filter].
    filters: Matrix,
    /// For each id, `UNCLAIMED`, `CLAIMED`, or its row's index in `rows` above a byte of scale.
    entries: Box<[AtomicU32]>,
    /// Room for a row for each id. Rows are in order of first use, so the rest is never touched.
    rows: MmapRaw,
    row_count: AtomicU32,
    row_length: usize,
    pub precision: Precision,
    /// For each filter, the activation that a code of 1 at scale 1 stands for.
    pub units: Vec<f32>,
}

impl FoldedTable {
    pub fn new(
        embeddings: Embeddings,
        convolution: &Convolution,
        precision: Precision,
    ) -> Result<Self, Error> {
        let filters_per_block = precision.filters_per_lane() * LANES;
        let (width, filter_width) = (embeddings.width, convolution.filter_width);
        let filters = convolution.weights.chunks_exact(filter_width * width);
        let row_length = filters.len().div_ceil(filters_per_block) * filter_width;
        let mut weights = vec![0.0; row_length * filters_per_block * width];
        let mut units = Vec::with_capacity(filters.len());
        // At each tap, rounding to int8 can add half of the largest possible scale.
        #[expect(clippy::cast_precision_loss, reason = "at most 1,024 taps")]
        let max_exact_sum = MAX_SUM / (1.0 + filter_width as f32 * 0.5 / MAX_CODE);
        for (index, filter) in filters.enumerate() {
            // This bound needs no pass over the embeddings, and for widths up to 1,000 or so its
            // unit is still below the rounding error of the int8 embeddings themselves.
            let total: f32 = filter.iter().map(|weight| weight.abs()).sum();
            let unit = (total * f32::from(MAX_EMBEDDING) / max_exact_sum).max(f32::MIN_POSITIVE);
            units.push(unit);
            for (tap, tap_weights) in filter.chunks_exact(width).enumerate() {
                let block = index / filters_per_block * filter_width + tap;
                let output = block * filters_per_block + index % filters_per_block;
                for (scaled, weight) in weights[output * width..].iter_mut().zip(tap_weights) {
                    *scaled = weight / unit;
                }
            }
        }
        let id_count = embeddings.id_count();
        Ok(Self {
            embeddings,
            filters: Matrix::new(&weights, width, MAX_EMBEDDING),
            entries: (0..id_count).map(|_| AtomicU32::new(UNCLAIMED)).collect(),
            rows: map_rows(id_count.saturating_mul(row_length * size_of::<Block>()))?,
            row_count: AtomicU32::new(0),
            row_length,
            precision,
            units,
        })
    }

    pub fn id_count(&self) -> usize {
        self.entries.len()
    }

    pub fn row_length(&self) -> usize {
        self.row_length
    }

    #[inline(always)]
    pub fn get_row(
        &self,
        id: i32,
        private_rows: &mut PrivateRows,
        instruction_set: InstructionSet,
    ) -> Result<Row<'_>, Error> {
        let index = id.cast_unsigned() as usize;
        let Some(entry) = self.entries.get(index) else {
            let id_count = self.id_count();
            return Err(Error::IdOutOfRange { id, id_count });
        };
        let entry = entry.load(Ordering::Acquire);
        Ok(match entry.to_le_bytes()[0] {
            0 => self.insert_row(index, private_rows, instruction_set),
            scale => Row::new(self.locate_row(entry >> 8), scale),
        })
    }

    #[inline(always)]
    fn locate_row(&self, row_index: u32) -> *mut Block {
        #[expect(clippy::cast_ptr_alignment, reason = "a mapping is page-aligned")]
        let start = self.rows.as_mut_ptr().cast::<Block>();
        start.wrapping_add(row_index as usize * self.row_length)
    }

    /// Leaves every id as a thread would that was folding its row when the process forked.
    #[cfg(test)]
    pub fn claim_all_rows(&mut self) {
        self.entries.fill_with(|| AtomicU32::new(CLAIMED));
    }

    #[cold]
    fn insert_row(
        &self,
        index: usize,
        PrivateRows(private_rows): &mut PrivateRows,
        instruction_set: InstructionSet,
    ) -> Row<'_> {
        if let Some((_, blocks, scale)) = private_rows.iter().find(|row| row.0 == index) {
            return Row::new(blocks.as_ptr(), *scale);
        }
        let (blocks, scale) = simd::dispatch(instruction_set, Fold { table: self, index });
        let entry = &self.entries[index];
        if (entry.compare_exchange(UNCLAIMED, CLAIMED, Ordering::Relaxed, Ordering::Relaxed))
            .is_err()
        {
            let row = Row::new(blocks.as_ptr(), scale);
            private_rows.push((index, blocks, scale));
            return row;
        }
        let row_index = self.row_count.fetch_add(1, Ordering::Relaxed);
        let destination = self.locate_row(row_index);
        // SAFETY: each id is claimed once, so `row_index` is below the id count and belongs to this
        // thread alone until the store below. `blocks` has `row_length` items.
        unsafe { destination.copy_from_nonoverlapping(blocks.as_ptr(), self.row_length) };
        entry.store(row_index << 8 | u32::from(scale), Ordering::Release);
        Row::new(destination, scale)
    }
}

fn map_rows(byte_count: usize) -> Result<MmapRaw, Error> {
    let rows = MmapOptions::new().len(byte_count).map_anon();
    let rows = rows.map_err(|source| Error::OutOfMemory { byte_count, source })?;
    // With 4 KB pages each rare token is a TLB miss. The first megabyte is left out, so that scoring
    // a few texts does not wait for a huge page to be cleared. A failure costs only time.
    #[cfg(target_os = "linux")]
    if let Some(length) = byte_count.checked_sub(1 << 20) {
        _ = rows.advise_range(memmap2::Advice::HugePage, byte_count - length, length);
    }
    Ok(rows.into())
}

/// Computes the codes and the scale of the row for the id `index`.
struct Fold<'a> {
    table: &'a FoldedTable,
    index: usize,
}

impl Computation for Fold<'_> {
    type Output = (Vec<Block>, u8);

    #[inline(always)]
    fn run(self, simd: impl Simd) -> Self::Output {
        let Self { table, index } = self;
        let mut embedding = Vec::with_capacity(table.filters.input_stride());
        embedding.extend(table.embeddings.get_row(index).map(i16::from));
        embedding.resize(table.filters.input_stride(), 0);
        let mut values = vec![0.0; table.filters.output_stride()];
        (table.filters).multiply::<_, 1>(simd, &embedding, &mut values);
        let mut blocks = vec![Block::zeroed(); table.row_length];
        if table.precision == Precision::Int16 {
            for (code, value) in bytemuck::cast_slice_mut(&mut blocks).iter_mut().zip(values) {
                *code = round_to_i16(value);
            }
            return (blocks, 1);
        }
        #[expect(
            clippy::cast_possible_truncation,
            clippy::cast_sign_loss,
            reason = "at most MAX_SUM / MAX_CODE"
        )]
        let scale = (find_max_magnitude(&values) / MAX_CODE + 1.0) as u8;
        let inverse = f32::from(scale).recip();
        let values: &[[[f32; LANES]; 2]] = bytemuck::cast_slice(&values);
        for (Block(lanes), [low, high]) in blocks.iter_mut().zip(values) {
            for lane in 0..LANES {
                let low_code = round_to_i16(low[lane] * inverse);
                lanes[lane] = round_to_i16(high[lane] * inverse) << 8 | low_code & 0xFF;
            }
        }
        (blocks, scale)
    }
}
