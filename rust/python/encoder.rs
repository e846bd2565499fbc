//! From chunks of raw text to token counts, token ids and sketches.

use numpy::IntoPyArray;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::cleaner::Cleaner;
use super::language::{StatusColumns, parse_languages};
use super::reader::Chunk;
use super::{Matrix, Vector, matrix, value_error};
use crate::batch::{self, Side};
use crate::encoder::{self, TextEncoder};
use crate::vocab::{self, Buffers, PADDING, Vocabulary, sketch};

#[pyclass(module = "tweetsent._core")]
#[derive(Default)]
pub struct Counts(vocab::Counts);

#[pymethods]
impl Counts {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[staticmethod]
    fn from_chunk(py: Python, cleaner: &Cleaner, chunk: &Chunk) -> PyResult<Self> {
        py.detach(|| {
            let (mut counts, mut buffers) = (vocab::Counts::default(), Buffers::default());
            chunk.for_each(|text| {
                counts.add_text(&cleaner.0, text.unwrap_or_default(), &mut buffers);
            })?;
            Ok(Self(counts))
        })
    }

    /// Adds the counts of `other`, which is left empty.
    fn merge(&mut self, py: Python, other: &mut Self) {
        py.detach(|| self.0.merge(std::mem::take(&mut other.0)));
    }

    fn select_tokens(
        &self,
        py: Python,
        max_size: usize,
        min_count: u64,
        subwords: bool,
    ) -> Vec<String> {
        let select = if subwords {
            vocab::Counts::select_tokens_and_affixes
        } else {
            vocab::Counts::select_tokens
        };
        py.detach(|| select(&self.0, max_size, min_count))
    }
}

/// `(ids, lengths, reasons, languages)`
type ModelInput<'py> = (
    Vector<'py, i32>,
    Vector<'py, i64>,
    Vector<'py, u8>,
    Vector<'py, u8>,
);

#[pyclass(frozen, module = "tweetsent._core")]
pub struct Encoder(pub TextEncoder);

impl Encoder {
    /// Returns the concatenated ids of all rows, unfiltered. `visit` is called after each row.
    fn encode_rows(
        &self,
        chunk: &Chunk,
        mut visit: impl FnMut(&mut Vec<i32>),
    ) -> PyResult<Vec<i32>> {
        let (cleaner, vocabulary) = (self.0.cleaner(), self.0.vocabulary());
        let (mut ids, mut buffers) = (allocate_ids(chunk), Buffers::default());
        chunk.for_each(|text| {
            vocabulary.encode(cleaner, text.unwrap_or_default(), &mut buffers, &mut ids);
            visit(&mut ids);
        })?;
        Ok(ids)
    }
}

fn allocate_ids(chunk: &Chunk) -> Vec<i32> {
    Vec::with_capacity(chunk.byte_count() / 4)
}

#[pymethods]
impl Encoder {
    #[new]
    #[expect(
        clippy::needless_pass_by_value,
        reason = "PyO3 cannot borrow a list as a slice"
    )]
    fn new(cleaner: &Cleaner, tokens: Vec<PyBackedStr>, subwords: bool) -> PyResult<Self> {
        let vocabulary =
            Vocabulary::new(tokens.iter().map(|token| &**token), subwords).map_err(value_error)?;
        Ok(Self(TextEncoder::new(cleaner.0.clone(), vocabulary)))
    }

    /// Returns a copy that rejects texts in any other language. `None` disables the filter.
    fn with_languages(&self, languages: Option<Vec<String>>) -> PyResult<Self> {
        Ok(Self(self.0.with_languages(parse_languages(languages)?)))
    }

    fn encode_padded<'py>(
        &self,
        py: Python<'py>,
        chunk: &Chunk,
        max_length: usize,
        pad_left: bool,
        truncate_left: bool,
    ) -> PyResult<Matrix<'py, i32>> {
        let [pad_side, truncate_side] =
            [pad_left, truncate_left].map(|is_left| if is_left { Side::Left } else { Side::Right });
        let mut output = Vec::new();
        output
            .try_reserve_exact(chunk.row_count().saturating_mul(max_length))
            .map_err(|_| {
                PyMemoryError::new_err(format!("max_length={max_length} needs too much memory."))
            })?;
        py.detach(|| {
            self.encode_rows(chunk, |ids| {
                let start = output.len();
                output.resize(start + max_length, PADDING);
                batch::pad_or_truncate(ids, &mut output[start..], pad_side, truncate_side);
                ids.clear();
            })
        })?;
        matrix(py, output, max_length)
    }

    /// Returns the concatenated ids of all rows, and the length of each row.
    fn encode_ragged<'py>(
        &self,
        py: Python<'py>,
        chunk: &Chunk,
    ) -> PyResult<(Vector<'py, i32>, Vector<'py, i64>)> {
        let (mut lengths, mut start) = (Vec::with_capacity(chunk.row_count()), 0);
        let ids = py.detach(|| {
            self.encode_rows(chunk, |ids| {
                lengths.push(((ids.len() - start) as u64).cast_signed());
                start = ids.len();
            })
        })?;
        Ok((ids.into_pyarray(py), lengths.into_pyarray(py)))
    }

    /// As `encode_ragged`, with each row's reason and language. A row with a reason has length 0.
    fn encode_for_model<'py>(&self, py: Python<'py>, chunk: &Chunk) -> PyResult<ModelInput<'py>> {
        let (mut ids, mut lengths) = (allocate_ids(chunk), Vec::with_capacity(chunk.row_count()));
        let mut statuses = StatusColumns::with_capacity(chunk.row_count());
        py.detach(|| {
            let mut buffers = encoder::Buffers::default();
            chunk.for_each(|text| {
                let start = ids.len();
                statuses.push(
                    self.0
                        .encode(text.unwrap_or_default(), &mut buffers, &mut ids),
                );
                lengths.push(((ids.len() - start) as u64).cast_signed());
            })
        })?;
        let (reasons, languages) = statuses.into_arrays(py);
        Ok((
            ids.into_pyarray(py),
            lengths.into_pyarray(py),
            reasons,
            languages,
        ))
    }

    /// Returns each row cleaned and respelled for another tokenizer, its reason and its language.
    /// A row with a reason is empty.
    fn respell_for_model<'py>(
        &self,
        py: Python<'py>,
        chunk: &Chunk,
    ) -> PyResult<(Vec<String>, Vector<'py, u8>, Vector<'py, u8>)> {
        let mut rows = Vec::with_capacity(chunk.row_count());
        let mut statuses = StatusColumns::with_capacity(chunk.row_count());
        py.detach(|| {
            let mut buffers = encoder::Buffers::default();
            chunk.for_each(|text| {
                let (row, status) = self.0.respell(text.unwrap_or_default(), &mut buffers);
                rows.push(row);
                statuses.push(status);
            })
        })?;
        let (reasons, languages) = statuses.into_arrays(py);
        Ok((rows, reasons, languages))
    }

    fn compute_sketches<'py>(&self, py: Python<'py>, chunk: &Chunk) -> PyResult<Matrix<'py, f32>> {
        let (cleaner, vocabulary) = (self.0.cleaner(), self.0.vocabulary());
        let mut sketches = Vec::with_capacity(chunk.row_count());
        py.detach(|| {
            let mut buffers = Buffers::default();
            chunk.for_each(|text| {
                let mut sum = [0.0; sketch::DIMENSIONS];
                vocabulary.for_each_token(
                    cleaner,
                    text.unwrap_or_default(),
                    &mut buffers,
                    |token, id| {
                        sketch::add_token(&mut sum, token, id);
                    },
                );
                sketches.push(sum);
            })
        })?;
        matrix(py, sketches.into_flattened(), sketch::DIMENSIONS)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Counts>()?;
    module.add_class::<Encoder>()?;
    module.add("SKETCH_DIMENSIONS", sketch::DIMENSIONS)
}
