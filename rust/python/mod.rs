//! `tweetsent._core`. These bindings convert, release the GIL, call, and map errors.

mod arrow;
mod cleaner;
mod cnn;
mod csv;
mod deduplication;
mod encoder;
mod index;
mod json;
mod json_lines;
mod language;
mod occlusion;
mod plan;
mod reader;
mod report;
mod shared_strings;
mod sheet;

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

fn value_error(error: impl std::fmt::Display) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(error.to_string())
}

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Matrix<'py, T> = Bound<'py, PyArray2<T>>;

fn matrix<T: numpy::Element>(
    py: Python<'_>,
    values: Vec<T>,
    width: usize,
) -> PyResult<Matrix<'_, T>> {
    let array = Array2::from_shape_vec((values.len() / width, width), values);
    Ok(array.map_err(value_error)?.into_pyarray(py))
}

/// The cores this process may use, given its CPU affinity and its container's quota.
#[pyfunction]
fn allowed_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pymodule(name = "_core")]
fn initialize_module(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(allowed_cores, module)?)?;
    cleaner::register(module)?;
    cnn::register(module)?;
    csv::register(module)?;
    deduplication::register(module)?;
    encoder::register(module)?;
    index::register(module)?;
    json::register(module)?;
    json_lines::register(module)?;
    language::register(module)?;
    occlusion::register(module)?;
    plan::register(module)?;
    reader::register(module)?;
    report::register(module)?;
    shared_strings::register(module)?;
    sheet::register(module)?;
    Ok(())
}
