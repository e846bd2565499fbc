//! The sizes of a workbook's shared strings.

use pyo3::prelude::*;

use crate::files::shared_strings::{measure_strings, sum_cell_sizes};

#[pyclass(module = "tweetsent._core")]
#[derive(Default)]
pub struct SharedStringSizes(Vec<usize>);

#[pymethods]
impl SharedStringSizes {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Adds the strings in the next part of `sharedStrings.xml`, which ends with a whole string.
    fn extend(&mut self, py: Python, markup: &[u8]) {
        py.detach(|| self.0.extend(measure_strings(markup)));
    }

    #[getter]
    fn max_size(&self) -> usize {
        self.0.iter().copied().max().unwrap_or(0)
    }

    #[getter]
    fn total_size(&self) -> usize {
        self.0.iter().sum()
    }

    /// The total size of the strings that the cells in the sheet's `markup` refer to.
    fn sum_cell_sizes(&self, py: Python, markup: &[u8]) -> usize {
        py.detach(|| sum_cell_sizes(markup, &self.0))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<SharedStringSizes>()
}
