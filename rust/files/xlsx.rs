//! Writes a workbook in constant memory. Rows are spooled to an unnamed temporary
//! file, and text is always stored as a string, never as a formula.

use std::io::{BufWriter, Write};

use rust_xlsxwriter::{Workbook, XlsxError};

const MAX_ROWS: u32 = 1_048_576;
const MAX_COLUMNS: u16 = 16_384;
const MAX_CELL_CHARACTERS: usize = 32_767;
/// Upper bounds on the XML of a cell without its text, and of one escaped byte of text.
const MAX_CELL_MARKUP_BYTES: usize = 128;
const MAX_ESCAPE_BYTES: usize = 7;
/// Higher levels are slower, and shrink a sheet of posts by under a tenth.
const COMPRESSION_LEVEL: u8 = 2;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Empty,
    Number(f64),
    Text(&'a str),
}

#[derive(Debug, thiserror::Error)]
pub enum SheetError {
    #[error(
        "A sheet holds at most 1,048,576 rows of 16,384 columns. Write CSV or Parquet instead."
    )]
    TooManyCells,
    #[error(
        "Row {row_number} of the output has a cell of {character_count} characters, and a sheet \
         allows 32,767. Write CSV or Parquet instead."
    )]
    TextTooLong {
        row_number: u32,
        character_count: usize,
    },
    #[error(transparent)]
    Xlsx(#[from] XlsxError),
}

pub struct SheetWriter {
    workbook: Workbook,
    sheet_index: usize,
    /// Of the current sheet.
    row_count: u32,
    max_xml_bytes: usize,
}

impl SheetWriter {
    /// Creates a sheet whose first row, the header, is frozen.
    pub fn new() -> Result<Self, SheetError> {
        let mut workbook = Workbook::new();
        workbook
            .add_worksheet_with_constant_memory()?
            .set_freeze_panes(1, 0)?;
        Ok(Self {
            workbook,
            sheet_index: 0,
            row_count: 0,
            max_xml_bytes: 0,
        })
    }

    /// Directs later rows to a sheet called `name`: the current one if it is empty, or a new one.
    pub fn add_sheet(&mut self, name: &str) -> Result<(), SheetError> {
        if self.row_count > 0 {
            let sheet = self.workbook.add_worksheet_with_constant_memory()?;
            sheet.set_freeze_panes(1, 0)?;
            (self.sheet_index, self.row_count) = (self.sheet_index + 1, 0);
        }
        let sheet = self.workbook.worksheet_from_index(self.sheet_index)?;
        sheet.set_name(name)?;
        Ok(())
    }

    pub fn append_row<'a>(
        &mut self,
        cells: impl Iterator<Item = Cell<'a>>,
    ) -> Result<(), SheetError> {
        let (sheet, row) = (
            self.workbook.worksheet_from_index(self.sheet_index)?,
            self.row_count,
        );
        for (cell, column) in cells.zip(0..) {
            if row >= MAX_ROWS || column >= MAX_COLUMNS {
                return Err(SheetError::TooManyCells);
            }
            self.max_xml_bytes += MAX_CELL_MARKUP_BYTES;
            match cell {
                Cell::Empty => {}
                Cell::Number(number) => _ = sheet.write_number(row, column, number)?,
                Cell::Text(text) => {
                    check_text_length(text, row + 1)?;
                    self.max_xml_bytes += MAX_ESCAPE_BYTES * text.len();
                    sheet.write_string(row, column, text)?;
                }
            }
        }
        self.row_count += 1;
        Ok(())
    }

    pub fn save(&mut self, file: impl Write + Send) -> Result<(), SheetError> {
        // Not every reader supports ZIP64, so it is enabled only if the sheet may need it.
        let may_need_zip64 = u32::try_from(self.max_xml_bytes).is_err();
        self.workbook
            .use_zip_large_file(may_need_zip64)
            .set_zip_compression_level(COMPRESSION_LEVEL);
        let mut buffered_file = BufWriter::with_capacity(1 << 16, file);
        self.workbook.save_to_writer(&mut buffered_file)?;
        Ok(buffered_file.flush().map_err(XlsxError::from)?)
    }
}

/// Excel counts UTF-16 code units, so most emoji count twice.
fn check_text_length(text: &str, row_number: u32) -> Result<(), SheetError> {
    if text.len() <= MAX_CELL_CHARACTERS {
        return Ok(());
    }
    let character_count = text.encode_utf16().count();
    if character_count > MAX_CELL_CHARACTERS {
        return Err(SheetError::TextTooLong {
            row_number,
            character_count,
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::iter::{once, repeat_n};

    use super::*;

    #[test]
    fn saves_a_zip_archive() {
        let mut sheet = SheetWriter::new().unwrap();
        let cells = [Cell::Text("=1+1"), Cell::Empty, Cell::Number(0.5)];
        sheet.append_row(cells.into_iter()).unwrap();
        let mut bytes = Vec::new();
        sheet.save(&mut bytes).unwrap();
        assert!(bytes.starts_with(b"PK\x03\x04"));
    }

    #[test]
    fn text_length_is_counted_in_utf16_code_units() {
        let mut sheet = SheetWriter::new().unwrap();
        let longest_text = "é".repeat(MAX_CELL_CHARACTERS);
        sheet.append_row(once(Cell::Text(&longest_text))).unwrap();
        let result = sheet.append_row(once(Cell::Text(&"😍".repeat(16_384))));
        assert!(matches!(
            result,
            Err(SheetError::TextTooLong {
                row_number: 2,
                character_count: 32_768
            })
        ));
    }

    #[test]
    fn rejects_cells_past_the_last_row_or_column() {
        let mut sheet = SheetWriter::new().unwrap();
        let column_count = usize::from(MAX_COLUMNS);
        sheet
            .append_row(repeat_n(Cell::Empty, column_count))
            .unwrap();
        let result = sheet.append_row(repeat_n(Cell::Empty, column_count + 1));
        assert!(matches!(result, Err(SheetError::TooManyCells)));
        for _ in 1..MAX_ROWS {
            sheet.append_row(once(Cell::Empty)).unwrap();
        }
        let result = sheet.append_row(once(Cell::Empty));
        assert!(matches!(result, Err(SheetError::TooManyCells)));
    }
}
