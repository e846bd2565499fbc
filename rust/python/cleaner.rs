//! Bindings for cleaning, text repair and token spans.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::arrow::{ExportedArray, StringBuilder};
use super::reader::Chunk;
use super::value_error;
use crate::text::{self, OptionValue, Options, Repairer, Scratch};

#[pyclass(frozen, module = "tweetsent._core")]
pub struct Cleaner(pub text::Cleaner);

#[pymethods]
impl Cleaner {
    /// `values` maps option names to values. An option that it omits is disabled.
    #[new]
    fn new(values: &Bound<PyDict>) -> PyResult<Self> {
        let mut options = Options::default();
        for (name, value) in values {
            let value = extract_option_value(&value)?;
            options.set(name.extract()?, value).map_err(value_error)?;
        }
        text::Cleaner::new(options).map(Self).map_err(value_error)
    }

    fn clean(&self, py: Python, chunk: &Chunk) -> PyResult<CleanedRows> {
        py.detach(|| {
            let mut scratch = Scratch::default();
            let mut rows = text::CleanedRows::with_capacity(chunk.row_count(), chunk.byte_count());
            chunk.for_each(|text| rows.push(&self.0, text, &mut scratch))?;
            Ok(CleanedRows(rows))
        })
    }
}

fn extract_option_value(value: &Bound<PyAny>) -> PyResult<OptionValue> {
    if let Ok(mapping) = value.cast::<PyDict>() {
        return mapping.items().extract().map(OptionValue::Pairs);
    }
    (value.extract().map(OptionValue::Bool))
        .or_else(|_| value.extract().map(OptionValue::Action))
        .or_else(|_| value.extract().map(OptionValue::List))
        .or_else(|_| value.extract().map(OptionValue::Limit))
}

/// Each row after text repair, with no other cleaning.
#[pyfunction]
fn repair(py: Python, chunk: &Chunk) -> PyResult<Vec<Option<String>>> {
    py.detach(|| {
        let (mut rows, mut repairer) = (Vec::with_capacity(chunk.row_count()), Repairer::default());
        chunk.for_each(|text| rows.push(text.map(|text| repairer.repair(text).into())))?;
        Ok(rows)
    })
}

/// For each row, the start and end of each token, and whether it is one word of a hashtag.
#[pyfunction]
fn spans(py: Python, chunk: &Chunk, repair: bool) -> PyResult<Vec<Vec<(usize, usize, bool)>>> {
    py.detach(|| {
        let mut rows = Vec::with_capacity(chunk.row_count());
        chunk.for_each(|text| {
            let spans = text::find_spans(text.unwrap_or_default(), repair).into_iter();
            let spans = spans.map(|span| (span.range.start, span.range.end, span.in_hashtag));
            rows.push(spans.collect());
        })?;
        Ok(rows)
    })
}

#[pyclass(module = "tweetsent._core")]
#[derive(Default)]
pub struct CleanedRows(text::CleanedRows);

#[pymethods]
impl CleanedRows {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn extend(&mut self, py: Python, other: &Self) {
        py.detach(|| self.0.extend(&other.0));
    }

    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Vec<Option<Bound<'py, PyString>>>> {
        let rows = self.0.rows();
        rows.map(|row| row.map(|bytes| PyString::from_bytes(py, bytes)).transpose())
            .collect()
    }

    /// Moves the rows into a `large_string` array.
    fn take_arrow(&mut self) -> PyResult<ExportedArray> {
        let (bytes, ends, validity) = std::mem::take(&mut self.0).into_parts();
        StringBuilder::<i64>::from_parts(bytes, ends.into_iter().zip(validity)).finish()
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<CleanedRows>()?;
    module.add_class::<Cleaner>()?;
    module.add_function(wrap_pyfunction!(repair, module)?)?;
    module.add_function(wrap_pyfunction!(spans, module)?)
}
