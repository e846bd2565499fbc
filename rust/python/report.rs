//! Bindings for a report's text processing. A missing text counts as an empty one.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::arrow::{ExportedArray, StringBuilder};
use super::cleaner::Cleaner;
use super::reader::Chunk;
use super::{Vector, value_error};
use crate::report::{self, Entities, PostScanner, WordEncoder};

type Indices<'py> = Vector<'py, isize>;
type EntityColumns<'py> = (ExportedArray, Indices<'py>);
type PostColumns<'py> = (
    Vector<'py, u64>,
    Vector<'py, u32>,
    Indices<'py>,
    EntityColumns<'py>,
    EntityColumns<'py>,
);

fn to_indices(py: Python<'_>, values: Vec<usize>) -> Indices<'_> {
    let indices: Vec<isize> = values.into_iter().map(usize::cast_signed).collect();
    indices.into_pyarray(py)
}

fn to_entity_columns(py: Python<'_>, entities: Entities) -> PyResult<EntityColumns<'_>> {
    let rows = entities.ends.into_iter().map(|end| (end, true));
    let names = StringBuilder::<i64>::from_parts(entities.text.into_bytes(), rows).finish()?;
    Ok((names, to_indices(py, entities.rows)))
}

/// Returns the duplicate hashes, the word ids, each text's word count, and the hashtags and the
/// mentions, each with their row indices.
#[pyfunction]
fn scan_posts<'py>(
    py: Python<'py>,
    cleaner: &Cleaner,
    chunk: &Chunk,
) -> PyResult<PostColumns<'py>> {
    let mut scanner = PostScanner::default();
    py.detach(|| chunk.for_each(|text| scanner.push(&cleaner.0, text.unwrap_or_default())))?;
    let posts = scanner.posts;
    Ok((
        posts.hashes.into_pyarray(py),
        posts.word_ids.into_pyarray(py),
        to_indices(py, posts.word_counts),
        to_entity_columns(py, posts.hashtags)?,
        to_entity_columns(py, posts.mentions)?,
    ))
}

/// Returns the distinct words, the texts as indices of words, and each text's word count.
#[pyfunction]
fn encode_words<'py>(
    py: Python<'py>,
    cleaner: &Cleaner,
    chunk: &Chunk,
) -> PyResult<(Vec<String>, Indices<'py>, Indices<'py>)> {
    let mut encoder = WordEncoder::default();
    py.detach(|| chunk.for_each(|text| encoder.push(&cleaner.0, text.unwrap_or_default())))?;
    Ok((
        encoder.words,
        to_indices(py, encoder.word_indices),
        to_indices(py, encoder.word_counts),
    ))
}

#[pyclass(frozen, module = "tweetsent._core")]
struct PhraseMatcher(report::PhraseMatcher);

#[pymethods]
#[expect(
    clippy::needless_pass_by_value,
    reason = "PyO3 extracts lists and arrays by value"
)]
impl PhraseMatcher {
    #[new]
    fn new(topics: Vec<Vec<String>>) -> Self {
        Self(report::PhraseMatcher::new(&topics))
    }

    /// Searches the texts at `rows`, where text i is `word_ids[offsets[i]..offsets[i + 1]]`.
    /// Returns, for each match, the index into `rows` and the topic index.
    fn find<'py>(
        &self,
        py: Python<'py>,
        word_ids: PyReadonlyArray1<u32>,
        offsets: PyReadonlyArray1<isize>,
        rows: PyReadonlyArray1<isize>,
    ) -> PyResult<(Indices<'py>, Indices<'py>)> {
        let word_ids = word_ids.as_slice()?;
        let offsets: &[usize] = bytemuck::cast_slice(offsets.as_slice()?);
        let get_text = |row: &isize| {
            let [start, end] = offsets.get(row.cast_unsigned()..)?.first_chunk()?;
            word_ids.get(*start..*end)
        };
        let texts = (rows.as_slice()?.iter().map(get_text))
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| value_error("rows and offsets must be in range."))?;
        let (indices, topics) = py.detach(|| self.0.find(texts.into_iter()));
        Ok((to_indices(py, indices), to_indices(py, topics)))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<PhraseMatcher>()?;
    module.add_function(wrap_pyfunction!(scan_posts, module)?)?;
    module.add_function(wrap_pyfunction!(encode_words, module)?)
}
