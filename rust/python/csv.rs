//! Parses delimited text into Arrow string columns.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::arrow::StringBuilder;
use crate::files::csv::{self, Dialect};

#[pyclass(frozen, module = "tweetsent._core")]
pub struct CsvReader(Dialect);

/// The result of [`CsvReader::read`].
#[pyclass(frozen, get_all, module = "tweetsent._core")]
pub struct CsvRecords {
    columns: Py<PyList>,
    line_numbers: Py<PyArray1<usize>>,
    /// The line number and the reason of each malformed record.
    errors: Vec<(usize, String)>,
    /// The line numbers of records that stray quotes may have merged from several rows.
    merged_line_numbers: Vec<usize>,
    consumed_byte_count: usize,
    next_line_number: usize,
}

#[pymethods]
impl CsvReader {
    #[classattr]
    const MAX_COLUMNS: usize = csv::MAX_COLUMNS;

    #[new]
    fn new(
        delimiter: Option<u8>,
        column_count: usize,
        newline: u8,
        max_record_bytes: usize,
    ) -> Self {
        Self(Dialect {
            delimiter,
            column_count,
            newline,
            max_record_bytes,
        })
    }

    /// Parses the complete records in the UTF-8 `text`, which starts on line `line_number`.
    fn read(
        &self,
        py: Python,
        text: &[u8],
        line_number: usize,
        is_last: bool,
    ) -> PyResult<CsvRecords> {
        let (mut line_numbers, mut errors, mut merged_line_numbers) = (vec![], vec![], vec![]);
        let mean_column_bytes = text.len() / self.0.column_count.max(1);
        let (columns, consumed) = py.detach(|| {
            let mut columns: Vec<_> = (0..self.0.column_count)
                .map(|_| StringBuilder::<i32>::with_capacity(0, mean_column_bytes))
                .collect();
            let consumed = self.0.read(text, is_last, |offset, record| match record {
                Ok(record) => {
                    line_numbers.push(line_number + offset);
                    if record.may_be_merged {
                        merged_line_numbers.push(line_number + offset);
                    }
                    for (column, field) in columns.iter_mut().zip(record.fields) {
                        column.push(Some(field));
                    }
                }
                Err(error) => errors.push((line_number + offset, error.to_string())),
            });
            let columns = columns.into_iter().map(StringBuilder::finish);
            (columns.collect::<PyResult<Vec<_>>>(), consumed)
        });
        Ok(CsvRecords {
            columns: PyList::new(py, columns?)?.unbind(),
            line_numbers: line_numbers.into_pyarray(py).unbind(),
            errors,
            merged_line_numbers,
            consumed_byte_count: consumed.byte_count,
            next_line_number: line_number + consumed.line_count,
        })
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<CsvReader>()?;
    module.add_class::<CsvRecords>()
}
