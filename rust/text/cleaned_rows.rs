//! Cleaned texts in one buffer, in the layout of an Arrow string array.

use super::cleaner::{Cleaner, Scratch};

/// Invariant: `ends` is non-decreasing, and cuts `bytes` into one valid UTF-8 string per row.
#[derive(Default)]
pub struct CleanedRows {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    validity: Vec<bool>,
}

impl CleanedRows {
    /// `input_bytes` is the total size of the texts before cleaning.
    pub fn with_capacity(row_count: usize, input_bytes: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(input_bytes + input_bytes / 8 + 64),
            ends: Vec::with_capacity(row_count),
            validity: Vec::with_capacity(row_count),
        }
    }

    /// Cleans `text` and appends it. `None` appends a missing row.
    pub fn push(&mut self, cleaner: &Cleaner, text: Option<&str>, scratch: &mut Scratch) {
        let start = self.bytes.len();
        cleaner.write(text.unwrap_or_default(), scratch, &mut self.bytes);
        if self.bytes.len() > start {
            // The space after the last token.
            self.bytes.pop();
        }
        self.ends.push(self.bytes.len());
        self.validity.push(text.is_some());
    }

    pub fn extend(&mut self, other: &Self) {
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(&other.bytes);
        self.ends.extend(other.ends.iter().map(|end| offset + end));
        self.validity.extend_from_slice(&other.validity);
    }

    /// The UTF-8 bytes of each row, or `None` where it is missing.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Option<&[u8]>> {
        let mut start = 0;
        (self.ends.iter().zip(&self.validity)).map(move |(&end, is_valid)| {
            let row = &self.bytes[std::mem::replace(&mut start, end)..end];
            is_valid.then_some(row)
        })
    }

    /// The bytes, the end offset of each row, and whether each row is present.
    pub fn into_parts(self) -> (Vec<u8>, Vec<usize>, Vec<bool>) {
        (self.bytes, self.ends, self.validity)
    }
}

#[test]
fn empty_and_missing_rows_survive_concatenation() {
    let cleaner = Cleaner::new(super::Options::default()).unwrap();
    let (mut part, mut all) = (CleanedRows::default(), CleanedRows::default());
    for text in [Some("a,é"), Some(" "), None] {
        part.push(&cleaner, text, &mut Scratch::default());
    }
    all.extend(&part);
    all.extend(&part);
    let expected = [Some("a , é".as_bytes()), Some(b""), None].repeat(2);
    assert_eq!(all.rows().collect::<Vec<_>>(), expected);
}
