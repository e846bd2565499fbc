//! Bindings for `crate::cnn`: from raw text to a CNN's results in one call.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::sync::Arc;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyDict;

use super::encoder::Encoder;
use super::language::StatusColumns;
use super::reader::Chunk;
use super::{Matrix, Vector, matrix, value_error};
use crate::batch::{Activation, Windows, compute_score};
use crate::cnn::{Cnn, EMBEDDING_OUTPUT, Error, Output};
use crate::cpu::InstructionSet;
use crate::encoder::{Buffers, TextEncoder, TextStatus};

/// Up to this size, one text takes microseconds: less than a contended GIL takes to come back.
const MAX_BYTES_WITH_GIL: usize = 2000;

/// `(probabilities of each output, reasons, languages)`
type Predictions<'py> = (Vec<Matrix<'py, f32>>, Vector<'py, u8>, Vector<'py, u8>);

#[pyclass(frozen, module = "tweetsent._core")]
pub struct CnnKernel {
    cnn: Arc<Cnn>,
    encoder: TextEncoder,
    window: usize,
    instruction_set: InstructionSet,
}

impl CnnKernel {
    pub fn find_output(&self, name: &str) -> PyResult<Output<'_>> {
        Ok(self.cnn.find_output(name)?)
    }

    /// An output that has at least the two classes that a score needs.
    fn find_score_output(&self, name: &str) -> PyResult<Output<'_>> {
        let output = self.find_output(name)?;
        if output.width < 2 {
            return Err(value_error(format!(
                "output_name={name:?} has one class, and a score needs at least two."
            )));
        }
        Ok(output)
    }

    /// For each of `outputs`, a row-major matrix with a row for each of `texts`.
    fn run<'a>(
        &self,
        texts: impl Iterator<Item = &'a [i32]>,
        outputs: &[Output],
        activations: &[Activation],
    ) -> PyResult<Vec<Vec<f32>>> {
        let windows = Windows::new(texts, self.window, &[], &[]);
        let mut results = (self.cnn).run(
            &windows.ids,
            &windows.windows,
            outputs,
            self.instruction_set,
        )?;
        let plan = windows.into_plan();
        for ((result, output), &activation) in results.iter_mut().zip(outputs).zip(activations) {
            *result = plan.average(result.chunks_exact(output.width), output.width, activation);
        }
        Ok(results)
    }

    /// Encodes all rows first, so that the encoder and the network each have the cache in turn.
    fn run_chunk(
        &self,
        chunk: &Chunk,
        outputs: &[Output],
        activations: &[Activation],
    ) -> PyResult<(Vec<Vec<f32>>, StatusColumns)> {
        let (mut ids, mut buffers) = (
            Vec::with_capacity(chunk.byte_count() / 4),
            Buffers::default(),
        );
        let mut ranges = Vec::with_capacity(chunk.row_count());
        let mut statuses = StatusColumns::with_capacity(chunk.row_count());
        chunk.for_each(|text| {
            let start = ids.len();
            statuses.push((self.encoder).encode(text.unwrap_or_default(), &mut buffers, &mut ids));
            ranges.push(start..ids.len());
        })?;
        let texts = ranges.into_iter().map(|range| &ids[range]);
        Ok((self.run(texts, outputs, activations)?, statuses))
    }

    /// One short text's probabilities and status, with no chunk or array to allocate.
    pub fn predict_text(
        &self,
        text: &str,
        output: Output,
        activation: Activation,
    ) -> PyResult<(Vec<f32>, TextStatus)> {
        thread_local! {
            /// Only short texts use these, so they stay small.
            static BUFFERS: RefCell<Buffers> = RefCell::default();
        }
        let mut ids = Vec::with_capacity(text.len());
        let status =
            BUFFERS.with_borrow_mut(|buffers| self.encoder.encode(text, buffers, &mut ids));
        let texts = std::iter::once(ids.as_slice());
        let mut results = self.run(texts, &[output], &[activation])?;
        Ok((results.swap_remove(0), status))
    }
}

#[pymethods]
impl CnnKernel {
    #[new]
    #[pyo3(signature = (graph, encoder, window, instruction_set = None, logit_offsets = Vec::new()))]
    fn new(
        graph: PyBackedBytes,
        encoder: &Encoder,
        window: NonZeroUsize,
        instruction_set: Option<&str>,
        logit_offsets: Vec<(PyBackedStr, Vec<f32>)>,
    ) -> PyResult<Self> {
        let instruction_set = InstructionSet::detect_all()
            .find(|set| instruction_set.is_none_or(|name| name == set.name()))
            .ok_or_else(|| {
                value_error(format!(
                    "instruction_set={:?} must be one that this CPU supports: {}.",
                    instruction_set.unwrap_or_default(),
                    detect_instruction_sets().join(", ")
                ))
            })?;
        let mut cnn = Cnn::from_onnx(graph)?;
        for (name, offsets) in logit_offsets {
            cnn.add_logit_offsets(&name, &offsets)?;
        }
        Ok(Self {
            cnn: Arc::new(cnn),
            encoder: encoder.0.clone(),
            window: window.get(),
            instruction_set,
        })
    }

    /// Returns a kernel with another encoder that shares this one's weights and folded table.
    fn with_encoder(&self, encoder: &Encoder) -> Self {
        Self {
            cnn: Arc::clone(&self.cnn),
            encoder: encoder.0.clone(),
            ..*self
        }
    }

    #[getter]
    fn instruction_set(&self) -> &'static str {
        self.instruction_set.name()
    }

    /// The type of the folded table's values: "int8", or the slower "int16".
    #[getter]
    fn table_dtype(&self) -> &'static str {
        self.cnn.precision().name()
    }

    #[getter]
    fn output_widths<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let widths = self.cnn.outputs().map(|output| (output.name, output.width));
        pyo3::types::IntoPyDict::into_py_dict(widths, py)
    }

    /// `outputs` has the name and the activation of each result.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        chunk: &Chunk,
        outputs: Vec<(PyBackedStr, PyBackedStr)>,
    ) -> PyResult<Predictions<'py>> {
        let (outputs, activations): (Vec<_>, Vec<Activation>) = (outputs.into_iter())
            .map(|(name, activation)| {
                let activation = activation.parse::<Activation>().map_err(value_error)?;
                Ok((self.find_output(&name)?, activation))
            })
            .collect::<PyResult<_>>()?;
        let (results, statuses) = py.detach(|| self.run_chunk(chunk, &outputs, &activations))?;
        let matrices = (results.into_iter().zip(outputs))
            .map(|(values, output)| matrix(py, values, output.width))
            .collect::<PyResult<_>>()?;
        let (reasons, languages) = statuses.into_arrays(py);
        Ok((matrices, reasons, languages))
    }

    fn score<'py>(
        &self,
        py: Python<'py>,
        chunk: &Chunk,
        output_name: &str,
    ) -> PyResult<Vector<'py, f32>> {
        let output = self.find_score_output(output_name)?;
        let scores = py.detach(|| {
            let (results, _) = self.run_chunk(chunk, &[output], &[Activation::Softmax])?;
            let rows = results[0].chunks_exact(output.width);
            PyResult::Ok(rows.map(compute_score).collect())
        })?;
        Ok(PyArray1::from_vec(py, scores))
    }

    /// The score of one `str` or missing value, with no array to allocate.
    fn score_text(&self, text: Bound<PyAny>, output_name: &str) -> PyResult<f32> {
        let (py, output) = (text.py(), self.find_score_output(output_name)?);
        // `to_str` would keep a UTF-8 copy in the caller's string.
        if let Ok(string) = text.cast::<pyo3::types::PyString>()
            && let Ok(bytes) = string.encode_utf8()
            && bytes.as_bytes().len() <= MAX_BYTES_WITH_GIL
            && let Ok(text) = simdutf8::basic::from_utf8(bytes.as_bytes())
        {
            let (probabilities, _) = self.predict_text(text, output, Activation::Softmax)?;
            return Ok(compute_score(&probabilities));
        }
        let chunk = Chunk::new(text)?;
        let (results, _) =
            py.detach(|| self.run_chunk(&chunk, &[output], &[Activation::Softmax]))?;
        Ok(compute_score(&results[0]))
    }

    fn embed<'py>(&self, py: Python<'py>, chunk: &Chunk) -> PyResult<Matrix<'py, f32>> {
        let output = self.find_output(EMBEDDING_OUTPUT)?;
        let (mut results, _) =
            py.detach(|| self.run_chunk(chunk, &[output], &[Activation::Identity]))?;
        matrix(py, results.swap_remove(0), output.width)
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        value_error(error)
    }
}

/// The names of the SIMD instruction sets that this CPU supports, fastest first.
#[pyfunction]
fn detect_instruction_sets() -> Vec<&'static str> {
    (InstructionSet::detect_all().map(InstructionSet::name)).collect()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<CnnKernel>()?;
    module.add_function(wrap_pyfunction!(detect_instruction_sets, module)?)
}
