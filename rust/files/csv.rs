//! Parses delimited text into records with line numbers. csv-core accepts any input, so the quoting
//! is validated here: a stray quote would otherwise merge the following rows into one field.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};
use memchr::{memchr, memchr_iter, memmem};
use smallvec::SmallVec;

/// The number of columns in a spreadsheet.
pub const MAX_COLUMNS: usize = 16_384;
/// The delimiter of a one-column file: a byte that valid UTF-8 never contains.
const NO_DELIMITER: u8 = 0xFF;

type Fields<'a> = SmallVec<&'a [u8], 16>;

pub struct Dialect {
    /// `None` for a file of one column.
    pub delimiter: Option<u8>,
    pub column_count: usize,
    /// The byte that ends a line: LF, with any CRs before it, or CR.
    pub newline: u8,
    /// A quoted field that is still open after this many bytes is malformed.
    pub max_record_bytes: usize,
}

pub struct Record<'a> {
    pub fields: &'a [&'a [u8]],
    /// Whether the record spans lines that would each be a valid record without the quotes.
    pub may_be_merged: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("the number of its fields is {actual}, not {expected}")]
    FieldCount { actual: usize, expected: usize },
    #[error("it has over 16,384 fields, which is the limit")]
    TooManyFields,
    #[error("a quote is not closed where its field ends")]
    UnclosedQuote,
    #[error("a quote is escaped with a backslash, but CSV requires a doubled quote")]
    BackslashEscape,
}

/// The prefix of a text that consists of complete records.
pub struct Consumed {
    pub byte_count: usize,
    pub line_count: usize,
}

impl Dialect {
    /// Calls `visit` for each record, with the number of lines before it.
    ///
    /// Blank rows are skipped, except between the rows of a one-column file, where they are blank
    /// values. If `is_last` is set, `text` must be empty or end with `newline`.
    pub fn read(
        &self,
        text: &[u8],
        is_last: bool,
        mut visit: impl FnMut(usize, Result<Record, RecordError>),
    ) -> Consumed {
        let mut parser = QuotedRecordParser::new(self, text.len());
        let (mut byte_count, mut line_count) = (0, 0);
        while let Some(line_end) = memchr(self.newline, &text[byte_count..]) {
            let rest = &text[byte_count..];
            let line = trim_carriage_returns(&rest[..line_end]);
            let mut length = line_end + 1;
            if line.is_empty() && self.column_count == 1 {
                match rest.iter().position(|byte| !matches!(byte, b'\r' | b'\n')) {
                    Some(gap_end) => {
                        let line_ends = memchr_iter(self.newline, &rest[..gap_end]);
                        for (offset, end) in line_ends.enumerate() {
                            visit(line_count + offset, Ok(Record::new(&[b""])));
                            length = end + 1;
                        }
                    }
                    None if is_last => length = rest.len(),
                    None => break,
                }
            } else if memchr(b'"', line).is_none() {
                self.validate(&self.split(line), false, |record| visit(line_count, record));
            } else if let Some(fields) = self.split_simply_quoted(line) {
                self.validate(&fields, false, |record| visit(line_count, record));
            } else {
                let (parsed, record_length) = match parser.parse(rest) {
                    Some(parsed) => parsed,
                    None if !is_last && rest.len() <= self.max_record_bytes => break,
                    None => (Err(RecordError::UnclosedQuote), length),
                };
                let spans_lines = record_length > length;
                match parsed {
                    _ if self.is_unquoted_line(line, parsed.as_deref().ok(), spans_lines) => {
                        self.validate(&self.split(line), false, |record| visit(line_count, record));
                    }
                    Ok(fields) => {
                        length = record_length;
                        let may_be_merged = spans_lines && self.are_rows(&rest[..length - 1]);
                        self.validate(&fields, may_be_merged, |record| visit(line_count, record));
                    }
                    Err(_) if memmem::find(line, b"\\\"").is_some() => {
                        visit(line_count, Err(RecordError::BackslashEscape));
                    }
                    Err(error) => visit(line_count, Err(error)),
                }
            }
            line_count += 1 + memchr_iter(self.newline, &rest[line_end + 1..length]).count();
            byte_count += length;
        }
        Consumed {
            byte_count,
            line_count,
        }
    }

    /// Splits `line` at every delimiter, ignoring quotes.
    fn split<'a>(&self, line: &'a [u8]) -> Fields<'a> {
        let mut fields = Fields::new();
        let mut start = 0;
        for end in memchr_iter(self.delimiter.unwrap_or(NO_DELIMITER), line) {
            fields.push(&line[start..end]);
            start = end + 1;
        }
        fields.push(&line[start..]);
        fields
    }

    /// Splits a `line` whose quoted fields end on it and have no quotes inside them. Most
    /// lines with quotes are like that, and csv-core reads one byte at a time.
    fn split_simply_quoted<'a>(&self, line: &'a [u8]) -> Option<Fields<'a>> {
        let delimiter = self.delimiter.unwrap_or(NO_DELIMITER);
        let (mut fields, mut rest) = (Fields::new(), line);
        while fields.len() < self.column_count {
            let (field, after) = if let [b'"', quoted @ ..] = rest {
                let end = memchr(b'"', quoted)?;
                (&quoted[..end], &quoted[end + 1..])
            } else {
                rest.split_at(memchr(delimiter, rest).unwrap_or(rest.len()))
            };
            fields.push(field);
            if after.is_empty() {
                return Some(fields);
            }
            rest = after.strip_prefix(&[delimiter])?;
        }
        None
    }

    /// Passes `fields`, or the error in their count, to `visit`. Extra blank fields are dropped.
    fn validate(
        &self,
        fields: &[&[u8]],
        may_be_merged: bool,
        visit: impl FnOnce(Result<Record, RecordError>),
    ) {
        let (actual, expected) = (fields.len(), self.column_count);
        match fields.iter().rposition(|f| !f.trim_ascii().is_empty()) {
            None if expected > 1 => {}
            last_filled if actual < expected || last_filled >= Some(expected) => {
                visit(Err(RecordError::FieldCount { actual, expected }));
            }
            _ => visit(Ok(Record {
                fields: &fields[..expected],
                may_be_merged,
            })),
        }
    }

    /// Whether the quotes in `line` are plain text. Tab-separated and one-column files are often
    /// written without quoting, and a post may start with a quote.
    fn is_unquoted_line(&self, line: &[u8], parsed: Option<&[&[u8]]>, spans_lines: bool) -> bool {
        let delimiter = self.delimiter.unwrap_or(NO_DELIMITER);
        matches!(delimiter, NO_DELIMITER | b'\t')
            && parsed.is_none_or(|f| spans_lines && f.iter().any(|f| f.contains(&delimiter)))
            && self.split(line).len() == self.column_count
    }

    /// Whether every line of `text` has the field count of a row, and starts like the first line.
    fn are_rows(&self, text: &[u8]) -> bool {
        let starts_with_digit = |line: &[u8]| line.first().is_some_and(u8::is_ascii_digit);
        self.column_count > 1
            && (text.split(|&byte| byte == self.newline))
                .filter(|line| !line.trim_ascii().is_empty())
                .all(|line| {
                    let fields = self.split(line);
                    fields.len() == self.column_count
                        && starts_with_digit(line) == starts_with_digit(text)
                        // In prose, a space follows a comma.
                        && !fields[1..].iter().any(|field| field.starts_with(b" "))
                })
    }
}

impl<'a> Record<'a> {
    fn new(fields: &'a [&'a [u8]]) -> Self {
        Self {
            fields,
            may_be_merged: false,
        }
    }
}

/// A csv-core reader with its output buffers.
struct QuotedRecordParser {
    reader: Reader,
    newline: u8,
    unescaped: Vec<u8>,
    field_ends: Vec<usize>,
}

impl QuotedRecordParser {
    fn new(dialect: &Dialect, max_text_bytes: usize) -> Self {
        let mut parser = Self {
            reader: ReaderBuilder::new()
                .delimiter(dialect.delimiter.unwrap_or(NO_DELIMITER))
                .terminator(Terminator::Any(dialect.newline))
                .build(),
            newline: dialect.newline,
            unescaped: vec![0; max_text_bytes + 1],
            field_ends: vec![0; MAX_COLUMNS + 1],
        };
        parser.reset();
        parser
    }

    /// A reader drops a byte-order mark from its first input, so that input is a blank line.
    fn reset(&mut self) {
        self.reader.reset();
        self.reader.read_record(&[self.newline], &mut [0], &mut [0]);
    }

    /// Returns the first record of `text` and its length with the line terminator, or `None` if
    /// the record is incomplete.
    fn parse(&mut self, text: &[u8]) -> Option<(Result<Fields<'_>, RecordError>, usize)> {
        let (result, length, _, field_count) =
            (self.reader).read_record(text, &mut self.unescaped, &mut self.field_ends);
        if result != ReadRecordResult::Record {
            self.reset();
            return (result != ReadRecordResult::InputEmpty)
                .then_some((Err(RecordError::TooManyFields), length));
        }
        let source = trim_carriage_returns(&text[..length - 1]);
        self.field_ends[field_count - 1] -= length - 1 - source.len();
        let mut start = 0;
        let fields: Fields = (self.field_ends[..field_count].iter())
            .map(|&end| &self.unescaped[std::mem::replace(&mut start, end)..end])
            .collect();
        let is_valid = has_valid_quoting(source, &fields);
        let fields = is_valid.then_some(fields);
        Some((fields.ok_or(RecordError::UnclosedQuote), length))
    }
}

fn trim_carriage_returns(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r'] = line {
        line = rest;
    }
    line
}

/// Whether each of `fields` is written in `source` either unquoted or wholly inside quotes.
fn has_valid_quoting(source: &[u8], fields: &[&[u8]]) -> bool {
    let mut offset = 0;
    for field in fields {
        if source.get(offset) == Some(&b'"') {
            offset += 1 + field.len() + memchr_iter(b'"', field).count();
            if source.get(offset) != Some(&b'"') {
                return false;
            }
            offset += 2;
        } else {
            offset += field.len() + 1;
        }
    }
    offset == source.len() + 1
}
