//! JSON Lines to Arrow string columns, and Arrow columns back into each record's text.

use memchr::memchr_iter;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::arrow::{Column, ExportedArray, ImportedArray, StringBuilder, import_columns};
use super::{Vector, value_error};
use crate::files::json_lines::{FieldExtractor, write_extended_object};

/// The result of [`read_json_lines`]. It has a row for each line that is not blank.
#[pyclass(frozen, get_all, module = "tweetsent._core")]
pub struct JsonRecords {
    lines: Py<ExportedArray>,
    /// Each row's index among all lines.
    line_indices: Py<PyArray1<usize>>,
    line_count: usize,
    /// For each field, a string column, or `None` if no row has a string there.
    columns: Py<PyList>,
    /// The rows that are null in `columns` and must be parsed again. They may be invalid.
    unresolved_rows: Py<PyArray1<usize>>,
    /// The top-level keys of all rows, if they are known.
    keys: Option<Vec<String>>,
}

/// Extracts `fields` from each complete line of the UTF-8 `content`. Returns `None` if a line is
/// neither blank nor enclosed in braces.
#[pyfunction]
#[expect(
    clippy::needless_pass_by_value,
    reason = "PyO3 cannot lend a list as a slice"
)]
fn read_json_lines(
    py: Python,
    content: &[u8],
    fields: Vec<String>,
) -> PyResult<Option<JsonRecords>> {
    let (mut line_indices, mut unresolved_rows, mut line_count) = (vec![], vec![], 0);
    let mut extractor = FieldExtractor::new(fields.iter().map(String::as_str));
    let arrays = py.detach(|| -> PyResult<_> {
        let content = simdutf8::basic::from_utf8(content).map_err(value_error)?;
        let mut lines = StringBuilder::<i32>::with_capacity(0, content.len());
        let mut columns: Vec<Option<StringBuilder<i32>>> = fields.iter().map(|_| None).collect();
        let mut start = 0;
        for end in memchr_iter(b'\n', content.as_bytes()) {
            let line = content[start..end].trim_matches([' ', '\t', '\r']);
            (start, line_count) = (end + 1, line_count + 1);
            if line.is_empty() {
                continue;
            }
            // Within a value, "{" never follows "}". So these lines cannot be parts of one value.
            if !(line.starts_with('{') && line.ends_with('}')) {
                return Ok(None);
            }
            let row = lines.row_count();
            if !extractor.parse(line) {
                unresolved_rows.push(row);
            }
            for (index, column) in columns.iter_mut().enumerate() {
                let text = extractor.get_text(index).map(str::as_bytes);
                if text.is_some() || column.is_some() {
                    let create_nulls = || {
                        let mut nulls = StringBuilder::with_capacity(row, 0);
                        (0..row).for_each(|_| nulls.push(None));
                        nulls
                    };
                    column.get_or_insert_with(create_nulls).push(text);
                }
            }
            lines.push(Some(line.as_bytes()));
            line_indices.push(line_count - 1);
        }
        let columns = (columns.into_iter()).map(|c| c.map(StringBuilder::finish).transpose());
        Ok(Some((
            lines.finish()?,
            columns.collect::<PyResult<Vec<_>>>()?,
        )))
    })?;
    let Some((lines, columns)) = arrays else {
        return Ok(None);
    };
    Ok(Some(JsonRecords {
        lines: Py::new(py, lines)?,
        line_indices: line_indices.into_pyarray(py).unbind(),
        line_count,
        columns: PyList::new(py, columns)?.unbind(),
        unresolved_rows: unresolved_rows.into_pyarray(py).unbind(),
        keys: (extractor.get_keys()).map(|keys| keys.map(String::from).collect()),
    }))
}

/// Returns the JSON `objects` with a field for each of `keys`, and `separator` between them.
/// `keys` and the string columns `values` hold JSON text. A null is written as `null`.
#[pyfunction]
#[expect(
    clippy::needless_pass_by_value,
    reason = "PyO3 cannot lend a list as a slice"
)]
fn extend_json_objects<'py>(
    objects: &Bound<'py, PyAny>,
    keys: Vec<String>,
    values: &Bound<'py, PyAny>,
    separator: &str,
) -> PyResult<Vector<'py, u8>> {
    let py = objects.py();
    let objects = Column::new(ImportedArray::new(objects)?)?;
    let values = import_columns(values, Column::new)?;
    let row_count = objects.row_count();
    let output = py.detach(|| {
        let row_bytes: usize = keys.iter().map(|key| key.len() + ",:null".len()).sum();
        let value_bytes: usize = values.iter().map(Column::count_bytes).sum();
        let mut output = Vec::with_capacity(
            objects.count_bytes() + value_bytes + row_count * (row_bytes + separator.len()),
        );
        for row in 0..row_count {
            if row > 0 {
                output.extend_from_slice(separator.as_bytes());
            }
            let fields = (keys.iter().zip(&values))
                .map(|(key, column)| (key.as_bytes(), column.get(row).unwrap_or(b"null")));
            write_extended_object(objects.get(row).unwrap_or(b"{}"), fields, &mut output);
        }
        output
    });
    Ok(output.into_pyarray(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<JsonRecords>()?;
    module.add_function(wrap_pyfunction!(extend_json_objects, module)?)?;
    module.add_function(wrap_pyfunction!(read_json_lines, module)?)
}
