//! Bindings for `crate::occlusion`. Python scores the variants, with any model.

use std::num::NonZeroUsize;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::reader::Chunk;
use super::{Vector, value_error};
use crate::occlusion::Occlusion;
use crate::text::Repairer;

/// `(start, end, weight)`
type WeightedSpan = (usize, usize, f64);

/// The occlusion of each row of a chunk.
#[pyclass(frozen, module = "tweetsent._core")]
pub struct Occlusions {
    rows: Vec<Occlusion>,
    /// The row index and the index within that row of each passage.
    passages: Vec<(usize, usize)>,
}

#[pymethods]
impl Occlusions {
    /// A row whose item of `is_answered` is false has no variants.
    #[new]
    fn new(
        py: Python,
        chunk: &Chunk,
        is_answered: Vec<bool>,
        repair: bool,
        passage_length: NonZeroUsize,
    ) -> PyResult<Self> {
        py.detach(|| {
            let (mut rows, mut passages) = (Vec::with_capacity(chunk.row_count()), Vec::new());
            let (mut is_answered, mut repairer) =
                (is_answered.into_iter(), repair.then(Repairer::default));
            chunk.for_each(|text| {
                let row = match (text, is_answered.next()) {
                    (Some(text), Some(true)) => {
                        Occlusion::new(text, repairer.as_mut(), passage_length.get())
                    }
                    _ => Occlusion::default(),
                };
                passages.extend((0..row.passage_count()).map(|passage| (rows.len(), passage)));
                rows.push(row);
            })?;
            Ok(Self { rows, passages })
        })
    }

    #[getter]
    fn passage_count(&self) -> usize {
        self.passages.len()
    }

    /// For each row.
    #[getter]
    fn variant_counts<'py>(&self, py: Python<'py>) -> Vector<'py, isize> {
        let counts = self
            .rows
            .iter()
            .map(|row| row.variant_count().cast_signed());
        PyArray1::from_iter(py, counts)
    }

    /// One passage at a time, since all variants together can be 100 times the size of the chunk.
    fn generate_variants<'py>(
        &self,
        py: Python<'py>,
        index: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let &(row, passage) = self.passages.get(index).ok_or_else(|| {
            value_error(format!(
                "index={index} must be below {}.",
                self.passages.len()
            ))
        })?;
        let variants: Vec<_> = self.rows[row].generate_variants(passage).collect();
        PyList::new(py, variants)
    }

    /// The spans of each row, from the `scores` of the variants of all passages in order.
    #[expect(clippy::needless_pass_by_value, reason = "PyO3 passes it by value")]
    fn compute_spans(&self, scores: PyReadonlyArray1<f32>) -> PyResult<Vec<Vec<WeightedSpan>>> {
        let mut scores = scores.as_slice()?;
        let compute_row = |row: &Occlusion| {
            let row_scores = (scores.split_off(..row.variant_count()))
                .ok_or_else(|| value_error("scores must have a value for each variant."))?;
            let weights = row.compute_weights(row_scores).into_iter();
            Ok(weights
                .map(|(range, weight)| (range.start, range.end, weight))
                .collect())
        };
        self.rows.iter().map(compute_row).collect()
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Occlusions>()
}
