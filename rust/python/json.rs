//! The server's response body. Each row equals the dict from `Predictions.to_list`, which takes
//! several times as long to build as a CNN takes to predict it.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use super::cnn::CnnKernel;
use super::reader::Chunk;
use super::value_error;
use crate::batch::{Activation, compute_score};
use crate::encoder::Reason;
use crate::language::ISO_CODES;

/// Room for a row with three classes.
const TYPICAL_ROW_BYTES: usize = 192;

/// Encodes the predictions of one task.
#[pyclass(frozen, module = "tweetsent._core")]
pub struct JsonEncoder {
    /// An open JSON object, up to the colon before the array of rows.
    prefix: Vec<u8>,
    /// Each class name as a JSON string.
    quoted_classes: Vec<String>,
    ordered: bool,
    thresholds: Option<Vec<f64>>,
}

impl JsonEncoder {
    /// The quoted label and its confidence. The first class wins a tie.
    fn select_label(&self, probabilities: &[f32]) -> (&str, f32) {
        let strongest = (probabilities.iter().copied().enumerate())
            .filter(|&(class, value)| {
                self.thresholds
                    .as_ref()
                    .is_none_or(|t| f64::from(value) >= t[class])
            })
            .reduce(|best, other| if other.1 > best.1 { other } else { best });
        match strongest {
            Some((class, probability)) => (&self.quoted_classes[class], probability),
            None => (
                r#""none""#,
                1.0 - probabilities.iter().copied().fold(0.0, f32::max),
            ),
        }
    }

    fn start_response(&self, row_count: usize) -> Vec<u8> {
        let mut json = Vec::with_capacity(self.prefix.len() + TYPICAL_ROW_BYTES * row_count);
        json.extend_from_slice(&self.prefix);
        json.push(b'[');
        json
    }

    /// Writes a row and a comma.
    fn write_row(
        &self,
        json: &mut Vec<u8>,
        row: &[f32],
        mut reason: u8,
        language: u8,
        min_confidence: f32,
    ) {
        let answer = (row.iter().all(|x| x.is_finite())).then(|| self.select_label(row));
        match answer {
            Some((label, confidence)) if confidence >= min_confidence => {
                self.write_answer(json, label, confidence, row);
            }
            _ => {
                if answer.is_some() {
                    reason = Reason::LowConfidence as u8;
                }
                json.extend_from_slice(
                    br#"{"label":null,"score":null,"confidence":null,"probabilities":null"#,
                );
            }
        }
        json.extend_from_slice(br#","language":"#);
        write_name(json, &ISO_CODES, language);
        json.extend_from_slice(br#","reason":"#);
        write_name(json, &Reason::NAMES, reason);
        json.extend_from_slice(b"},");
    }

    fn write_answer(&self, json: &mut Vec<u8>, label: &str, confidence: f32, row: &[f32]) {
        json.extend_from_slice(br#"{"label":"#);
        json.extend_from_slice(label.as_bytes());
        json.extend_from_slice(br#","score":"#);
        if self.ordered {
            write_number(json, compute_score(row));
        } else {
            json.extend_from_slice(b"null");
        }
        json.extend_from_slice(br#","confidence":"#);
        write_number(json, confidence);
        json.extend_from_slice(br#","probabilities":"#);
        for (index, (class, &probability)) in self.quoted_classes.iter().zip(row).enumerate() {
            json.push(if index == 0 { b'{' } else { b',' });
            json.extend_from_slice(class.as_bytes());
            json.push(b':');
            write_number(json, probability);
        }
        json.push(b'}');
    }
}

#[pymethods]
impl JsonEncoder {
    #[new]
    fn new(
        prefix: Vec<u8>,
        quoted_classes: Vec<String>,
        ordered: bool,
        thresholds: Option<Vec<f64>>,
    ) -> PyResult<Self> {
        let class_count = quoted_classes.len();
        if class_count < 2 || thresholds.as_ref().is_some_and(|t| t.len() != class_count) {
            return Err(value_error(
                "quoted_classes must have two or more names, and thresholds one value for each.",
            ));
        }
        Ok(Self {
            prefix,
            quoted_classes,
            ordered,
            thresholds,
        })
    }

    #[expect(clippy::needless_pass_by_value, reason = "PyO3 passes them by value")]
    fn encode<'py>(
        &self,
        py: Python<'py>,
        probabilities: PyReadonlyArray2<'_, f32>,
        reason_codes: PyReadonlyArray1<'_, u8>,
        language_codes: PyReadonlyArray1<'_, u8>,
        min_confidence: f32,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let (reasons, languages) = (reason_codes.as_slice()?, language_codes.as_slice()?);
        let shape = [reasons.len(), self.quoted_classes.len()];
        if probabilities.shape() != shape || languages.len() != reasons.len() {
            return Err(value_error(format!(
                "probabilities must have the shape {shape:?}, and language_codes as many rows."
            )));
        }
        let mut json = self.start_response(shape[0]);
        for (index, row) in probabilities.as_slice()?.chunks_exact(shape[1]).enumerate() {
            self.write_row(
                &mut json,
                row,
                reasons[index],
                languages[index],
                min_confidence,
            );
        }
        Ok(finish_response(py, json))
    }

    /// For a few short texts, where a chunk and arrays would cost more than the model. It keeps the GIL.
    fn predict_and_encode<'py>(
        &self,
        py: Python<'py>,
        kernel: &CnnKernel,
        texts: &Bound<'py, PyList>,
        output_name: &str,
        min_confidence: f32,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let output = kernel.find_output(output_name)?;
        if output.width != self.quoted_classes.len() {
            return Err(value_error(format!(
                "output_name={output_name:?} does not have one value for each class."
            )));
        }
        let activation = match self.thresholds {
            Some(_) => Activation::Sigmoid,
            None => Activation::Softmax,
        };
        let mut json = self.start_response(texts.len());
        for text in texts {
            let (row, status) = if text.is_none() {
                kernel.predict_text("", output, activation)?
            } else if let Ok(text) = text.cast::<PyString>()?.to_str() {
                kernel.predict_text(text, output, activation)?
            } else {
                // A chunk has the rule for lone surrogates.
                let mut repaired = String::new();
                Chunk::new(text)?.for_each(|text| repaired.push_str(text.unwrap_or_default()))?;
                kernel.predict_text(&repaired, output, activation)?
            };
            let (reason, language) = (status.reason_code(), status.language_code());
            self.write_row(&mut json, &row, reason, language, min_confidence);
        }
        Ok(finish_response(py, json))
    }
}

fn finish_response(py: Python<'_>, mut json: Vec<u8>) -> Bound<'_, PyBytes> {
    json.pop_if(|last| *last == b',');
    json.extend_from_slice(b"]}");
    PyBytes::new(py, &json)
}

/// Writes the shortest decimal that reads back as the finite `value`.
fn write_number(json: &mut Vec<u8>, value: f32) {
    json.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
}

/// Codes count from 1, and 0 is null. No name needs an escape.
fn write_name(json: &mut Vec<u8>, names: &[&str], code: u8) {
    match usize::from(code).checked_sub(1).and_then(|i| names.get(i)) {
        Some(name) => {
            json.push(b'"');
            json.extend_from_slice(name.as_bytes());
            json.push(b'"');
        }
        None => json.extend_from_slice(b"null"),
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<JsonEncoder>()
}
