//! The limits on one text and on one chunk of rows, and errors that name a row by its index in
//! the whole input.

use std::ops::Range;

use thiserror::Error;

pub const MAX_TEXT_BYTES: usize = 1_000_000;
/// A chunk ends early at this many bytes per requested row, so long texts cannot delay Ctrl-C.
pub const BYTES_PER_ROW: usize = 160;

#[derive(Debug, Error)]
pub enum RowError {
    #[error(
        "Row {row} has {byte_count} bytes of text, and the limit is 1 MB ({MAX_TEXT_BYTES}). Split it into shorter texts."
    )]
    TooLarge { row: usize, byte_count: usize },
    #[error("Row {0} is not valid UTF-8.")]
    InvalidUtf8(usize),
}

/// The rows that a chunk covers, and the size of their text.
#[derive(Default)]
pub struct ChunkExtent {
    pub rows: Range<usize>,
    pub byte_count: usize,
}

impl ChunkExtent {
    pub fn starting_at(first_row: usize) -> Self {
        Self {
            rows: first_row..first_row,
            byte_count: 0,
        }
    }

    pub fn add_row(&mut self, byte_count: usize) -> Result<(), RowError> {
        if byte_count > MAX_TEXT_BYTES {
            let row = self.rows.end;
            return Err(RowError::TooLarge { row, byte_count });
        }
        self.rows.end += 1;
        self.byte_count += byte_count;
        Ok(())
    }

    /// Whether a chunk of at most `max_rows` rows can take another.
    pub fn has_capacity(&self, max_rows: usize) -> bool {
        self.rows.len() < max_rows && self.byte_count < max_rows.saturating_mul(BYTES_PER_ROW)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_is_full_at_the_row_limit_or_the_byte_limit() {
        let mut extent = ChunkExtent::default();
        extent.add_row(BYTES_PER_ROW).unwrap();
        assert!(!extent.has_capacity(1) && extent.has_capacity(2));
        extent.add_row(2 * BYTES_PER_ROW).unwrap();
        assert!(!extent.has_capacity(3) && extent.has_capacity(4));
        assert!(extent.has_capacity(usize::MAX));
    }

    #[test]
    fn an_oversized_text_is_named_by_its_row_in_the_input() {
        let mut extent = ChunkExtent::starting_at(7);
        extent.add_row(MAX_TEXT_BYTES).unwrap();
        let error = extent.add_row(MAX_TEXT_BYTES + 1).unwrap_err();
        assert!(error.to_string().starts_with("Row 8 has 1000001 bytes"));
    }
}
