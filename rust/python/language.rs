//! Language detection, and the reasons and languages of a chunk as arrays of codes.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::reader::Chunk;
use super::{Vector, value_error};
use crate::encoder::{self, Buffers, Reason, TextStatus};
use crate::language::{ISO_CODES, LanguageSet};

/// The reason code and the language code of each row of a chunk.
pub struct StatusColumns {
    reasons: Vec<u8>,
    languages: Vec<u8>,
}

impl StatusColumns {
    pub fn with_capacity(row_count: usize) -> Self {
        Self {
            reasons: Vec::with_capacity(row_count),
            languages: Vec::with_capacity(row_count),
        }
    }

    pub fn push(&mut self, status: TextStatus) {
        self.reasons.push(status.reason_code());
        self.languages.push(status.language_code());
    }

    /// Returns `(reasons, languages)`.
    pub fn into_arrays(self, py: Python<'_>) -> (Vector<'_, u8>, Vector<'_, u8>) {
        (
            self.reasons.into_pyarray(py),
            self.languages.into_pyarray(py),
        )
    }
}

/// Converts a model's languages to a filter. `None` means that every language is accepted.
pub fn parse_languages(languages: Option<Vec<String>>) -> PyResult<Option<LanguageSet>> {
    let Some(languages) = languages else {
        return Ok(None);
    };
    let is_iso_code = |code: &String| {
        (2..=3).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    if languages.is_empty() || !languages.iter().all(is_iso_code) {
        return Err(value_error(format!(
            "`languages` must be one or more lowercase ISO 639 codes, such as [\"en\", \"es\"], not {languages:?}."
        )));
    }
    Ok(LanguageSet::from_iso_codes(
        languages.iter().map(String::as_str),
    ))
}

/// Returns the reason and the language of each row, for a model that has no word vocabulary.
#[pyfunction]
fn screen_texts<'py>(
    py: Python<'py>,
    chunk: &Chunk,
    languages: Option<Vec<String>>,
) -> PyResult<(Vector<'py, u8>, Vector<'py, u8>)> {
    let languages = parse_languages(languages)?;
    let mut statuses = StatusColumns::with_capacity(chunk.row_count());
    py.detach(|| {
        let mut buffers = Buffers::default();
        chunk.for_each(|text| {
            statuses.push(encoder::screen_text(
                text.unwrap_or_default(),
                languages,
                &mut buffers,
            ));
        })
    })?;
    Ok(statuses.into_arrays(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    for (name, values) in [
        ("REASONS", &Reason::NAMES[..]),
        ("LANGUAGES", &ISO_CODES[..]),
    ] {
        let by_code: Vec<_> = std::iter::once(None)
            .chain(values.iter().map(Some))
            .collect();
        module.add(name, PyTuple::new(module.py(), by_code)?)?;
    }
    module.add_function(wrap_pyfunction!(screen_texts, module)?)
}
