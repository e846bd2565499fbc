//! Bindings for `crate::batch`: windows, batches, and their outputs in the order of the texts.

use std::num::NonZeroUsize;

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::{Matrix, Vector, matrix, value_error};
use crate::batch::{self, BatchConfig, Window};

#[pyclass(frozen, module = "tweetsent._core")]
pub struct Windows(batch::Windows);

#[pymethods]
impl Windows {
    /// `ids` holds the texts end to end. Only the first `max_text_length` ids of each are used.
    #[new]
    #[expect(
        clippy::needless_pass_by_value,
        reason = "PyO3 cannot lend these as slices"
    )]
    fn new(
        ids: PyReadonlyArray1<i32>,
        lengths: PyReadonlyArray1<i64>,
        max_length: NonZeroUsize,
        prefix: Vec<i32>,
        suffix: Vec<i32>,
        max_text_length: Option<usize>,
    ) -> PyResult<Self> {
        let mut remaining = ids.as_slice()?;
        let texts = lengths.as_slice()?.iter().map(|&length| {
            let text = remaining.split_off(..usize::try_from(length).ok()?)?;
            Some(&text[..text.len().min(max_text_length.unwrap_or(usize::MAX))])
        });
        let texts: Option<Vec<_>> = texts.collect();
        let texts = texts.ok_or_else(|| value_error("lengths does not match ids."))?;
        let windows = batch::Windows::new(texts.into_iter(), max_length.get(), &prefix, &suffix);
        Ok(Self(windows))
    }

    #[getter]
    fn ids<'py>(&self, py: Python<'py>) -> Vector<'py, i32> {
        PyArray1::from_slice(py, &self.0.ids)
    }

    #[getter]
    fn lengths<'py>(&self, py: Python<'py>) -> Vector<'py, isize> {
        collect_column(py, &self.0.windows, |w| w.range.len().cast_signed())
    }

    #[getter]
    fn text_indices<'py>(&self, py: Python<'py>) -> Vector<'py, isize> {
        collect_column(py, &self.0.windows, |w| w.text_index.cast_signed())
    }

    #[getter]
    fn weights<'py>(&self, py: Python<'py>) -> Vector<'py, f32> {
        collect_column(py, &self.0.windows, |w| w.weight)
    }

    fn make_batches<'py>(
        &self,
        py: Python<'py>,
        tokens_per_batch: NonZeroUsize,
        max_padding: usize,
        width_multiple: NonZeroUsize,
    ) -> PyResult<(BatchPlan, Vec<Matrix<'py, i32>>)> {
        let (plan, batches) = self.0.make_batches(BatchConfig {
            tokens_per_batch: tokens_per_batch.get(),
            max_padding,
            width_multiple: width_multiple.get(),
        });
        let arrays = batches.into_iter().map(|b| matrix(py, b.ids, b.width));
        Ok((BatchPlan(plan), arrays.collect::<PyResult<_>>()?))
    }
}

fn collect_column<'py, T: numpy::Element>(
    py: Python<'py>,
    windows: &[Window],
    get_value: impl Fn(&Window) -> T,
) -> Vector<'py, T> {
    PyArray1::from_iter(py, windows.iter().map(get_value))
}

#[pyclass(frozen, module = "tweetsent._core")]
pub struct BatchPlan(batch::BatchPlan);

#[pymethods]
impl BatchPlan {
    #[getter]
    fn text_indices<'py>(&self, py: Python<'py>) -> Vector<'py, isize> {
        collect_column(py, &self.0.windows, |w| w.text_index.cast_signed())
    }

    #[expect(
        clippy::needless_pass_by_value,
        reason = "PyO3 cannot lend a list as a slice"
    )]
    fn average<'py>(
        &self,
        py: Python<'py>,
        outputs: Vec<PyReadonlyArray2<f32>>,
        width: NonZeroUsize,
        activation: &str,
    ) -> PyResult<Matrix<'py, f32>> {
        let width = width.get();
        let row_count: usize = outputs.iter().map(|batch| batch.shape()[0]).sum();
        if row_count != self.0.windows.len() || outputs.iter().any(|b| b.shape()[1] != width) {
            return Err(value_error(format!(
                "The model's graph does not return {width} values for each text."
            )));
        }
        let batches = outputs.iter().map(PyReadonlyArray2::as_slice);
        let batches = batches.collect::<Result<Vec<_>, _>>()?.into_iter();
        let rows = batches.flat_map(|batch| batch.chunks_exact(width));
        let activation = activation.parse().map_err(value_error)?;
        matrix(py, self.0.average(rows, width, activation), width)
    }
}

#[pyfunction]
#[expect(clippy::needless_pass_by_value, reason = "PyO3 passes it by value")]
fn compute_scores(probabilities: PyReadonlyArray2<'_, f32>) -> PyResult<Vector<'_, f32>> {
    let rows = (probabilities.as_slice()?).chunks_exact(probabilities.shape()[1]);
    let scores = rows.map(batch::compute_score);
    Ok(PyArray1::from_iter(probabilities.py(), scores))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Windows>()?;
    module.add_class::<BatchPlan>()?;
    module.add_function(wrap_pyfunction!(compute_scores, module)?)
}
