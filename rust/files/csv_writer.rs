//! Writes delimited text. Every cell reads back unchanged under RFC 4180's quoting rules.

use memchr::{memchr_iter, memchr3_iter};
use wide::u8x16;

/// Which cells are enclosed in quotes.
#[derive(Clone, Copy, Debug)]
pub enum Quoting {
    /// Those that need it, and those that a spreadsheet with another list separator would split
    /// into a formula.
    Minimal,
    /// Those that a spreadsheet would split, whichever list separator it uses. The delimiter must
    /// be one of them: a comma, a semicolon or a tab.
    Portable,
    All,
}

#[derive(Debug, thiserror::Error)]
#[error("quoting={0:?} must be \"minimal\", \"portable\" or \"all\"")]
pub struct UnknownQuoting(String);

impl std::str::FromStr for Quoting {
    type Err = UnknownQuoting;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "minimal" => Ok(Self::Minimal),
            "portable" => Ok(Self::Portable),
            "all" => Ok(Self::All),
            _ => Err(UnknownQuoting(name.to_owned())),
        }
    }
}

pub struct CsvWriter<'a> {
    pub delimiter: u8,
    pub line_terminator: &'a [u8],
    pub quoting: Quoting,
}

impl CsvWriter<'_> {
    /// Appends one record and its line terminator to `output`.
    pub fn write_record<'a>(&self, cells: impl Iterator<Item = &'a [u8]>, output: &mut Vec<u8>) {
        for (index, cell) in cells.enumerate() {
            if index > 0 {
                output.push(self.delimiter);
            }
            if self.needs_quotes(cell) {
                write_quoted(cell, output);
            } else {
                output.extend_from_slice(cell);
            }
        }
        output.extend_from_slice(self.line_terminator);
    }

    fn needs_quotes(&self, cell: &[u8]) -> bool {
        match self.quoting {
            Quoting::All => true,
            Quoting::Portable => contains_any(cell, *b",;\t\"\r\n"),
            // Many tab-separated files have no quoting, and a quote inside a cell is literal there.
            Quoting::Minimal if self.delimiter == b'\t' => {
                cell.starts_with(b"\"") || contains_any(cell, *b"\t\r\n")
            }
            Quoting::Minimal => {
                contains_any(cell, [b'"', b'\r', b'\n', self.delimiter])
                    || has_formula_after_separator(cell)
            }
        }
    }
}

/// memchr searches for at most three bytes, and its call costs more than a short cell does.
#[inline]
fn contains_any<const N: usize>(cell: &[u8], needles: [u8; N]) -> bool {
    let has_needle = |block: &[u8; 16]| {
        let block = u8x16::from_array(*block);
        let matches = needles.map(|needle| block.simd_eq(u8x16::splat(needle)));
        matches.into_iter().fold(u8x16::ZERO, |a, b| a | b).any()
    };
    match cell.last_chunk() {
        Some(last) => cell.as_chunks().0.iter().any(has_needle) || has_needle(last),
        None => (cell.iter()).any(|byte| needles.iter().any(|needle| needle == byte)),
    }
}

fn has_formula_after_separator(cell: &[u8]) -> bool {
    memchr3_iter(b',', b';', b'\t', cell)
        .any(|index| matches!(cell.get(index + 1), Some(b'=' | b'+' | b'-' | b'@')))
}

fn write_quoted(cell: &[u8], output: &mut Vec<u8>) {
    output.push(b'"');
    let mut start = 0;
    for quote in memchr_iter(b'"', cell) {
        // The quote ends this part and starts the next, which doubles it.
        output.extend_from_slice(&cell[start..=quote]);
        start = quote;
    }
    output.extend_from_slice(&cell[start..]);
    output.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(delimiter: u8, quoting: Quoting, cells: &[&str]) -> String {
        let writer = CsvWriter {
            delimiter,
            line_terminator: b"\r\n",
            quoting,
        };
        let mut output = Vec::new();
        writer.write_record(cells.iter().map(|cell| cell.as_bytes()), &mut output);
        String::from_utf8(output).unwrap()
    }

    #[test]
    fn minimal_quoting_leaves_other_separators_bare() {
        let cells = ["12,5", "a;b", "a \"b\"", "a,=1", "a\rb", ""];
        let expected = "12,5;\"a;b\";\"a \"\"b\"\"\";\"a,=1\";\"a\rb\";\r\n";
        assert_eq!(write(b';', Quoting::Minimal, &cells), expected);
    }

    #[test]
    fn minimal_quoting_keeps_inner_quotes_between_tabs() {
        let line = write(b'\t', Quoting::Minimal, &["a \"b\"", "\"a\" b"]);
        assert_eq!(line, "a \"b\"\t\"\"\"a\"\" b\"\r\n");
    }

    #[test]
    fn portable_quoting_covers_every_list_separator() {
        let line = write(b',', Quoting::Portable, &["a;b", "a\tb", "a|b"]);
        assert_eq!(line, "\"a;b\",\"a\tb\",a|b\r\n");
    }

    #[test]
    fn a_quote_is_found_at_every_index() {
        for (before, after) in (0..40).flat_map(|a| (0..40).map(move |b| (a, b))) {
            let (before, after) = ("x".repeat(before), "y".repeat(after));
            let line = write(b',', Quoting::Portable, &[&format!("{before}\"{after}")]);
            assert_eq!(line, format!("\"{before}\"\"{after}\"\r\n"));
        }
    }

    #[test]
    fn quoting_all_includes_empty_cells() {
        assert_eq!(write(b',', Quoting::All, &["1", ""]), "\"1\",\"\"\r\n");
    }
}
