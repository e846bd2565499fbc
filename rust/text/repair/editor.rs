//! Applies one pass's replacements to a text, and tracks where each output character came from.

use std::ops::Range;

/// A text between two passes.
#[derive(Default)]
pub struct Buffer {
    pub text: String,
    /// For each byte of `text`, a range of code points in the original. Empty if not tracked.
    origins: Vec<Range<usize>>,
    /// Whether the last passes wrote raw bytes as the Latin-1 characters of the same value.
    has_raw_bytes: bool,
}

impl Buffer {
    pub fn reset(&mut self, text: &str, track_origins: bool) {
        self.clear();
        self.text.push_str(text);
        if track_origins {
            for (index, c) in text.chars().enumerate() {
                (self.origins).extend(std::iter::repeat_n(index..index + 1, c.len_utf8()));
            }
        }
    }

    /// The text, and the origin of each character.
    pub fn into_char_origins(self) -> (String, Vec<Range<usize>>) {
        let offsets = self.text.char_indices().map(|(offset, _)| offset);
        let origins = offsets.map(|offset| self.origins[offset].clone()).collect();
        (self.text, origins)
    }

    fn clear(&mut self) {
        self.text.clear();
        self.origins.clear();
        self.has_raw_bytes = false;
    }
}

/// Replacements must be made from left to right. Nothing is copied until the first one.
pub struct Editor<'a> {
    input: &'a Buffer,
    output: &'a mut Buffer,
    /// The input before this byte offset has been copied or replaced.
    consumed: usize,
}

impl<'a> Editor<'a> {
    pub fn new(input: &'a Buffer, output: &'a mut Buffer) -> Self {
        output.clear();
        output.has_raw_bytes = input.has_raw_bytes;
        Self {
            input,
            output,
            consumed: 0,
        }
    }

    /// The input text, which replacements do not change.
    pub fn text(&self) -> &'a str {
        &self.input.text
    }

    /// The end of the last replacement.
    pub fn consumed(&self) -> usize {
        self.consumed
    }

    /// Whether an earlier pass called `replace_with_byte`. Later passes then see false.
    pub fn take_raw_bytes_flag(&mut self) -> bool {
        std::mem::take(&mut self.output.has_raw_bytes)
    }

    /// Replaces the non-empty byte `range`, which has no fewer characters than `replacement`.
    pub fn replace(&mut self, range: Range<usize>, replacement: &str) {
        self.copy_until(range.start);
        self.consumed = range.end;
        self.output.text.push_str(replacement);
        if !self.input.origins.is_empty() {
            self.push_origins(range, replacement);
        }
    }

    pub fn replace_with_char(&mut self, range: Range<usize>, c: char) {
        self.replace(range, c.encode_utf8(&mut [0; 4]));
    }

    /// Writes `byte` as a Latin-1 character, which `mojibake::decode_utf8` decodes later.
    pub fn replace_with_byte(&mut self, range: Range<usize>, byte: u8) {
        self.output.has_raw_bytes |= !byte.is_ascii();
        self.replace_with_char(range, byte.into());
    }

    /// Completes the output. Returns false, leaving it empty, if nothing was replaced.
    pub fn finish(mut self) -> bool {
        let changed = self.consumed > 0;
        if changed {
            self.copy_until(self.input.text.len());
        }
        changed
    }

    fn copy_until(&mut self, end: usize) {
        let range = self.consumed..end;
        self.output.text.push_str(&self.input.text[range.clone()]);
        let origins = self.input.origins.get(range).unwrap_or_default();
        self.output.origins.extend_from_slice(origins);
    }

    /// Each character but the first takes one input character from the end of `range`, and the
    /// first takes the rest, so that origins stay disjoint.
    fn push_origins(&mut self, range: Range<usize>, replacement: &str) {
        let (input, output) = (&self.input.origins, &mut self.output.origins);
        let first_index = output.len();
        output.resize(self.output.text.len(), 0..0);
        let mut end = range.end;
        for (offset, c) in replacement.char_indices().rev() {
            let start = match offset {
                0 => range.start,
                _ => self.input.text.floor_char_boundary(end - 1),
            };
            output[first_index + offset..][..c.len_utf8()]
                .fill(input[start].start..input[end - 1].end);
            end = start;
        }
    }
}
