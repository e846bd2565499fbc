//! Arrow columns to the spreadsheet formats: CSV and xlsx.

use std::io::{self, Write};

use numpy::IntoPyArray;
use pyo3::prelude::*;
use rust_xlsxwriter::XlsxError;

use super::arrow::{Column, ImportedArray, NumberColumn, import_columns};
use super::{Vector, value_error};
use crate::files::csv_writer::CsvWriter;
use crate::files::xlsx::{Cell, SheetError, SheetWriter};

/// Returns one record for each row of string `columns`. A null is written as an empty cell.
#[pyfunction]
fn encode_csv<'py>(
    py: Python<'py>,
    columns: &Bound<PyAny>,
    delimiter: u8,
    line_terminator: &str,
    quoting: &str,
) -> PyResult<Vector<'py, u8>> {
    let writer = CsvWriter {
        delimiter,
        line_terminator: line_terminator.as_bytes(),
        quoting: quoting.parse().map_err(value_error)?,
    };
    let columns = import_columns(columns, Column::new)?;
    let row_count = columns.iter().map(Column::row_count).min().unwrap_or(0);
    let mut output = Vec::new();
    py.detach(|| {
        // Enough for each cell's quotes and delimiter, unless many cells have quotes inside.
        let byte_count: usize = columns.iter().map(Column::count_bytes).sum();
        output.reserve(byte_count + row_count * (3 * columns.len() + line_terminator.len()));
        for row in 0..row_count {
            let cells = columns.iter().map(|c| c.get(row).unwrap_or_default());
            writer.write_record(cells, &mut output);
        }
    });
    Ok(output.into_pyarray(py))
}

#[pyclass(module = "tweetsent._core")]
struct Sheet(SheetWriter);

#[pymethods]
impl Sheet {
    #[new]
    fn new() -> PyResult<Self> {
        SheetWriter::new().map(Self).map_err(to_python_error)
    }

    /// Directs later rows to a sheet called `name`.
    fn add_sheet(&mut self, name: &str) -> PyResult<()> {
        self.0.add_sheet(name).map_err(to_python_error)
    }

    /// Appends the rows of `columns`, each of strings or of float64.
    fn append(&mut self, py: Python<'_>, columns: &Bound<PyAny>) -> PyResult<()> {
        let columns = import_columns(columns, CellColumn::new)?;
        let row_count = columns.iter().map(CellColumn::row_count).min().unwrap_or(0);
        py.detach(|| {
            let mut cells = Vec::new();
            for row in 0..row_count {
                for column in &columns {
                    cells.push(column.get_cell(row)?);
                }
                (self.0.append_row(cells.drain(..))).map_err(to_python_error)?;
            }
            Ok(())
        })
    }

    /// Writes the workbook to a binary file object.
    fn save(&mut self, py: Python<'_>, file: Py<PyAny>) -> PyResult<()> {
        let mut file = PythonFile(Ok(file));
        let result = py.detach(|| self.0.save(&mut file));
        file.0?;
        result.map_err(to_python_error)
    }
}

enum CellColumn {
    Numbers(NumberColumn),
    Texts(Column),
}

impl CellColumn {
    fn new(array: ImportedArray) -> PyResult<Self> {
        if array.is_float64() {
            NumberColumn::new(array).map(Self::Numbers)
        } else {
            Column::new(array).map(Self::Texts)
        }
    }

    fn row_count(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.row_count(),
            Self::Texts(texts) => texts.row_count(),
        }
    }

    fn get_cell(&self, row: usize) -> PyResult<Cell<'_>> {
        Ok(match self {
            Self::Numbers(numbers) => numbers.get(row).map_or(Cell::Empty, Cell::Number),
            Self::Texts(texts) => {
                let bytes = texts.get(row).unwrap_or_default();
                Cell::Text(str::from_utf8(bytes).map_err(value_error)?)
            }
        })
    }
}

/// A file object, or the exception that writing to it raised, which may be `KeyboardInterrupt`.
/// Only the first failure is reported: the zip writer writes again on drop and prints any error.
struct PythonFile(PyResult<Py<PyAny>>);

impl Write for PythonFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let write = |file: &Py<PyAny>| {
            Python::attach(|py| {
                py.check_signals()?;
                file.call_method1(py, "write", (bytes,)).map(drop)
            })
        };
        if let Ok(file) = &self.0
            && let Err(exception) = write(file)
        {
            self.0 = Err(exception);
            return Err(io::ErrorKind::Other.into());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn to_python_error(error: SheetError) -> PyErr {
    match error {
        SheetError::Xlsx(XlsxError::IoError(error)) => error.into(),
        SheetError::Xlsx(XlsxError::ZipError(error)) => io::Error::from(error).into(),
        other => value_error(other),
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Sheet>()?;
    module.add_function(wrap_pyfunction!(encode_csv, module)?)
}
