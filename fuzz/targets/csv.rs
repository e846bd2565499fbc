//! Any text gives complete records or errors, and a written cell is read back unchanged.

#![no_main]

use tweetsent::files::csv::Dialect;
use tweetsent::files::csv_writer::{CsvWriter, Quoting};

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (bits, text) = (usize::from(input.0), [input.1, b"\n"].concat());
    let dialect = |delimiter, column_count| Dialect {
        delimiter,
        column_count,
        newline: b'\n',
        max_record_bytes: 64,
    };
    let delimiter = [None, Some(b','), Some(b'\t'), Some(b';')][bits & 3];
    let (column_count, is_last) = (delimiter.map_or(1, |_| 2 + (bits >> 2 & 1)), bits & 8 > 0);
    let consumed = dialect(delimiter, column_count).read(&text, is_last, |_, record| {
        if let Ok(record) = record {
            assert_eq!(record.fields.len(), column_count);
        }
    });
    assert!(consumed.byte_count == text.len() || (!is_last && consumed.byte_count < text.len()));

    let (mut written, mut cells) = (Vec::new(), Vec::new());
    let writer = CsvWriter {
        delimiter: b',',
        line_terminator: if is_last { b"\n" } else { b"\r\n" },
        quoting: Quoting::Minimal,
    };
    writer.write_record([b"id", input.1].into_iter(), &mut written);
    dialect(Some(b','), 2).read(&written, true, |_, record| {
        cells.push(record.unwrap().fields[1].to_vec());
    });
    assert_eq!(cells, [input.1]);
});
