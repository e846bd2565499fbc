//! Bindings for `crate::knn`. Searches take a read lock and changes a write lock, without the GIL.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::value_error;
use crate::cpu::InstructionSet;
use crate::knn::{self, Error, FileError, Metric};

#[pyclass(frozen, module = "tweetsent._core")]
pub struct Index {
    inner: RwLock<knn::Index>,
    #[pyo3(get)]
    dimensions: usize,
    #[pyo3(get)]
    metric: &'static str,
}

type SearchResult<'py> = (Bound<'py, PyArray1<f32>>, Bound<'py, PyArray1<i64>>);

#[pymethods]
#[expect(clippy::needless_pass_by_value, reason = "PyO3 passes these by value")]
impl Index {
    #[new]
    fn new(dimensions: usize, metric: &str) -> PyResult<Self> {
        let parsed = Metric::ALL
            .into_iter()
            .find(|candidate| candidate.name() == metric);
        let make_error = || {
            value_error(format!(
                "metric='{metric}' must be 'cosine', 'dot' or 'l2'."
            ))
        };
        Ok(knn::Index::new(dimensions, parsed.ok_or_else(make_error)?)?.into())
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Ok(py.detach(|| knn::Index::open(&path))?.into())
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        Ok(py.detach(|| knn::Index::from_bytes(bytes))?.into())
    }

    #[staticmethod]
    fn kernel() -> &'static str {
        InstructionSet::detect_fastest().name()
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        self.with_read_lock(py, knn::Index::row_count)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        Ok(self.with_read_lock(py, |index| index.write(&mut File::create(path)?))?)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut bytes = Vec::new();
        self.with_read_lock(py, |index| index.write(&mut bytes))?;
        Ok(PyBytes::new(py, &bytes))
    }

    fn add(&self, py: Python<'_>, vectors: PyReadonlyArray2<f32>, threads: usize) -> PyResult<()> {
        let vectors = vectors.as_slice()?;
        Ok(self.with_write_lock(py, |index| index.add(vectors, threads))?)
    }

    /// Up to `count` evenly spaced rows, flattened.
    fn sample_rows<'py>(&self, py: Python<'py>, count: usize) -> Bound<'py, PyArray1<f32>> {
        (self.with_read_lock(py, |index| index.sample_rows(count))).into_pyarray(py)
    }

    fn set_axes(&self, py: Python<'_>, axes: PyReadonlyArray2<f32>) -> PyResult<()> {
        let (axes, instruction_set) = (axes.as_slice()?, InstructionSet::detect_fastest());
        Ok(self.with_write_lock(py, |index| index.set_axes(axes, instruction_set))?)
    }

    fn project_rows(&self, py: Python<'_>, max_row_count: usize, threads: usize) -> PyResult<bool> {
        Ok(self.with_write_lock(py, |index| index.project_rows(max_row_count, threads))?)
    }

    /// The values and the row indices of the hits, k for each query, flattened.
    fn search<'py>(
        &self,
        py: Python<'py>,
        queries: PyReadonlyArray2<f32>,
        first_query: usize,
        k: usize,
        threads: usize,
    ) -> PyResult<SearchResult<'py>> {
        let queries = queries.as_slice()?;
        let (values, rows): (Vec<_>, Vec<_>) = self.with_read_lock(py, |index| {
            let hits = index.search(
                queries,
                first_query,
                k,
                threads,
                InstructionSet::detect_fastest(),
            )?;
            let convert_hit =
                |hit: &knn::Hit| (index.metric().to_public_value(hit.score()), hit.row());
            Ok::<_, Error>(hits.iter().map(convert_hit).unzip())
        })?;
        Ok((values.into_pyarray(py), rows.into_pyarray(py)))
    }
}

impl Index {
    fn with_read_lock<T: Send>(
        &self,
        py: Python<'_>,
        operation: impl FnOnce(&knn::Index) -> T + Send,
    ) -> T {
        py.detach(|| operation(&self.inner.read().unwrap_or_else(PoisonError::into_inner)))
    }

    fn with_write_lock<T: Send>(
        &self,
        py: Python<'_>,
        operation: impl FnOnce(&mut knn::Index) -> T + Send,
    ) -> T {
        py.detach(|| operation(&mut self.inner.write().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl From<knn::Index> for Index {
    fn from(index: knn::Index) -> Self {
        Self {
            dimensions: index.dimensions(),
            metric: index.metric().name(),
            inner: RwLock::new(index),
        }
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
            _ => value_error(error),
        }
    }
}

impl From<FileError> for PyErr {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Io(error) => error.into(),
            _ => value_error(error),
        }
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Index>()
}
