//! Splits any input into chunks of rows that can be processed without the GIL.

use std::ops::Range;
use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyString};

use super::arrow::{ArrayReader, Column, StringBuilder};
use super::value_error;
use crate::text::chunking::{BYTES_PER_ROW, ChunkExtent, MAX_TEXT_BYTES, RowError};

#[pyclass(frozen, module = "tweetsent._core")]
#[derive(Default)]
pub struct Chunk {
    slices: Vec<(Arc<Column>, Range<usize>)>,
    extent: ChunkExtent,
}

impl Chunk {
    pub fn row_count(&self) -> usize {
        self.extent.rows.len()
    }

    pub fn byte_count(&self) -> usize {
        self.extent.byte_count
    }

    /// Calls `visit` with each row's text, or `None` where it is missing.
    pub fn for_each(&self, mut visit: impl FnMut(Option<&str>)) -> PyResult<()> {
        let cells = self
            .slices
            .iter()
            .flat_map(|(column, rows)| rows.clone().map(|row| column.get(row)));
        for (cell, row) in cells.zip(self.extent.rows.clone()) {
            let text = cell.map(simdutf8::basic::from_utf8).transpose();
            visit(text.map_err(|_| value_error(RowError::InvalidUtf8(row)))?);
        }
        Ok(())
    }

    fn append_objects<'py>(
        &mut self,
        mut items: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
        max_rows: usize,
    ) -> PyResult<()> {
        let expected_rows = items.size_hint().0.min(max_rows);
        let mut texts = StringBuilder::with_capacity(expected_rows, expected_rows * BYTES_PER_ROW);
        while self.extent.has_capacity(max_rows)
            && let Some(item) = items.next().transpose()?
        {
            if let Ok(text) = item.cast::<PyString>() {
                with_utf8(text, |text| {
                    self.extent
                        .add_row(text.len())
                        .map(|()| texts.push(Some(text)))
                })?
                .map_err(value_error)?;
            } else if is_missing(&item)? {
                self.extent.add_row(0).map_err(value_error)?;
                texts.push(None);
            } else {
                return Err(PyTypeError::new_err(format!(
                    "Row {} is of type {}, not str. Convert it to text, or use None for a missing one.",
                    self.extent.rows.end,
                    item.get_type().name()?
                )));
            }
        }
        let rows = 0..texts.row_count();
        self.slices.push((Arc::new(texts.into()), rows));
        Ok(())
    }
}

#[pymethods]
impl Chunk {
    /// A chunk of one text.
    #[new]
    pub fn new(text: Bound<PyAny>) -> PyResult<Self> {
        let mut chunk = Self::default();
        chunk.append_objects(std::iter::once(Ok(text)), 1)?;
        Ok(chunk)
    }

    /// The start and stop indices of the chunk's rows in the whole input.
    #[getter]
    fn row_range(&self) -> (usize, usize) {
        (self.extent.rows.start, self.extent.rows.end)
    }

    /// One chunk of all `texts`, however many there are.
    #[staticmethod]
    fn from_list(texts: &Bound<PyAny>) -> PyResult<Self> {
        let mut chunk = Self::default();
        chunk.append_objects(texts.try_iter()?, usize::MAX)?;
        Ok(chunk)
    }

    fn to_list(&self) -> PyResult<Vec<Option<String>>> {
        let mut texts = Vec::with_capacity(self.row_count());
        self.for_each(|text| texts.push(text.map(String::from)))?;
        Ok(texts)
    }
}

/// `to_str` would permanently cache a UTF-8 copy in each of the caller's non-ASCII strings.
fn with_utf8<T>(text: &Bound<PyString>, read: impl FnOnce(&[u8]) -> T) -> PyResult<T> {
    let bytes = text.encode_utf8().or_else(|_| {
        // Surrogates: a pair becomes its character, and a lone one becomes U+FFFD.
        let units = text.call_method1("encode", ("utf-16", "surrogatepass"))?;
        PyString::from_encoded_object(&units, Some(c"utf-16"), Some(c"replace"))?.encode_utf8()
    })?;
    Ok(read(bytes.as_bytes()))
}

/// `None`, NaN, and the missing values of pandas and of masked arrays.
#[pyfunction]
pub fn is_missing(item: &Bound<PyAny>) -> PyResult<bool> {
    Ok(item.is_none()
        || matches!(
            item.get_type().name()?.to_str()?,
            "NAType" | "NaTType" | "MaskedConstant"
        )
        || item.extract::<f64>().is_ok_and(f64::is_nan))
}

/// Whether `texts` is one text, or one missing value, and not a collection of them.
#[pyfunction]
pub fn is_one_text(texts: &Bound<PyAny>) -> PyResult<bool> {
    Ok(texts.is_instance_of::<PyString>()
        || (!texts.hasattr(intern!(texts.py(), "__iter__"))? && is_missing(texts)?))
}

enum Source {
    Objects(Py<PyIterator>),
    Arrow {
        arrays: ArrayReader,
        column: Arc<Column>,
        unread_rows: Range<usize>,
    },
}

/// An iterator over chunks of at most `max_rows` rows.
#[pyclass(module = "tweetsent._core")]
pub struct Reader {
    source: Source,
    max_rows: usize,
    next_row: usize,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(texts: &Bound<PyAny>, is_arrow: bool, max_rows: usize) -> PyResult<Self> {
        let source = if is_arrow {
            Source::Arrow {
                arrays: ArrayReader::new(texts)?,
                column: Arc::new(StringBuilder::with_capacity(0, 0).into()),
                unread_rows: 0..0,
            }
        } else {
            Source::Objects(texts.try_iter()?.unbind())
        };
        Ok(Self {
            source,
            max_rows,
            next_row: 0,
        })
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<Chunk>> {
        let mut chunk = Chunk {
            extent: ChunkExtent::starting_at(self.next_row),
            ..Chunk::default()
        };
        match &mut self.source {
            Source::Objects(items) => {
                chunk.append_objects(items.bind(py).clone(), self.max_rows)?;
            }
            Source::Arrow {
                arrays,
                column,
                unread_rows,
            } => {
                while chunk.extent.has_capacity(self.max_rows) {
                    if Range::is_empty(unread_rows) {
                        let Some(array) = arrays.next().transpose()? else {
                            break;
                        };
                        *column = Arc::new(Column::new(array)?);
                        *unread_rows = 0..column.row_count();
                    }
                    let start = unread_rows.start;
                    while chunk.extent.has_capacity(self.max_rows)
                        && let Some(row) = unread_rows.next()
                    {
                        let byte_count = column.get(row).map_or(0, <[u8]>::len);
                        chunk.extent.add_row(byte_count).map_err(value_error)?;
                    }
                    chunk
                        .slices
                        .push((column.clone(), start..unread_rows.start));
                }
            }
        }
        self.next_row = chunk.extent.rows.end;
        Ok((chunk.row_count() > 0).then_some(chunk))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Chunk>()?;
    module.add_class::<Reader>()?;
    module.add_function(wrap_pyfunction!(is_missing, module)?)?;
    module.add_function(wrap_pyfunction!(is_one_text, module)?)?;
    module.add("MAX_TEXT_BYTES", MAX_TEXT_BYTES)
}
