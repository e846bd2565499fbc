//! Takes ownership of the arrays that a Python object offers through the Arrow `PyCapsule` interface.

use std::ffi::{CStr, c_int};

use arrow_schema::DataType;
use arrow_schema::ffi::FFI_ArrowSchema;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::ffi::{ArrowArray, ArrowArrayStream};
use crate::python::value_error;

/// Invariant: `array` is not released, and has the layout of `data_type`.
pub struct ImportedArray {
    pub(super) array: ArrowArray,
    pub(super) data_type: DataType,
}

impl ImportedArray {
    /// Imports an object that has `__arrow_c_array__`.
    pub fn new(object: &Bound<PyAny>) -> PyResult<Self> {
        let capsules = object.call_method0(intern!(object.py(), "__arrow_c_array__"))?;
        let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = capsules.extract()?;
        let schema_pointer = schema.pointer_checked(Some(c"arrow_schema"))?;
        let array_pointer = array.pointer_checked(Some(c"arrow_array"))?;
        // SAFETY: the names of the capsules give the types of their contents. A consumer moves a
        // struct by leaving a released one behind, which the capsule's destructor skips.
        let (schema, array) = unsafe {
            (
                FFI_ArrowSchema::from_raw(schema_pointer.cast().as_ptr()),
                array_pointer.cast().replace(ArrowArray::default()),
            )
        };
        if array.release.is_none() {
            return Err(released_error());
        }
        let data_type = parse_schema(&schema)?;
        Ok(Self { array, data_type })
    }

    pub fn is_float64(&self) -> bool {
        self.data_type == DataType::Float64
    }
}

/// An iterator over the arrays of an object that has `__arrow_c_array__` or `__arrow_c_stream__`.
pub struct ArrayReader(Source);

enum Source {
    Array(Option<ImportedArray>),
    Stream(ArrowArrayStream, DataType),
}

impl ArrayReader {
    pub fn new(object: &Bound<PyAny>) -> PyResult<Self> {
        if object.hasattr(intern!(object.py(), "__arrow_c_array__"))? {
            return Ok(Self(Source::Array(Some(ImportedArray::new(object)?))));
        }
        let capsule = object.call_method0(intern!(object.py(), "__arrow_c_stream__"))?;
        let capsule = capsule.cast::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: as in `ImportedArray::new`.
        let mut stream = unsafe { pointer.cast().replace(ArrowArrayStream::default()) };
        let get_schema = (stream.release.and(stream.get_schema)).ok_or_else(released_error)?;
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is not released, and `schema` is an output parameter.
        let status = unsafe { get_schema(&raw mut stream, &raw mut schema) };
        check_status(&mut stream, status)?;
        Ok(Self(Source::Stream(stream, parse_schema(&schema)?)))
    }
}

impl Iterator for ArrayReader {
    type Item = PyResult<ImportedArray>;

    fn next(&mut self) -> Option<Self::Item> {
        let (stream, data_type) = match &mut self.0 {
            Source::Array(array) => return array.take().map(Ok),
            Source::Stream(stream, data_type) => (stream, data_type.clone()),
        };
        let mut array = ArrowArray::default();
        // SAFETY: the stream is not released, and `array` is an output parameter.
        let status = unsafe { stream.get_next?(stream, &raw mut array) };
        let result = check_status(stream, status);
        // A released array marks the end. A stream that has ended or failed is not called again.
        if result.is_err() || array.release.is_none() {
            self.0 = Source::Array(None);
            return result.err().map(Err);
        }
        Some(Ok(ImportedArray { array, data_type }))
    }
}

/// Imports each array of the iterable `arrays`, and applies `convert` to it.
pub fn import_columns<T>(
    arrays: &Bound<PyAny>,
    convert: fn(ImportedArray) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    (arrays.try_iter()?)
        .map(|array| convert(ImportedArray::new(&array?)?))
        .collect()
}

fn parse_schema(schema: &FFI_ArrowSchema) -> PyResult<DataType> {
    if schema.release().is_none() {
        return Err(released_error());
    }
    DataType::try_from(schema).map_err(value_error)
}

/// Converts the `errno` value that the last call on `stream` returned.
fn check_status(stream: &mut ArrowArrayStream, status: c_int) -> PyResult<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: the last call failed, so `get_last_error` may be called. It returns null, or a C
    // string that is valid until the next call.
    let message = stream.get_last_error.and_then(|get_last_error| unsafe {
        let message = get_last_error(stream);
        (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned())
    });
    let message = message.unwrap_or_else(|| format!("error code {status}"));
    Err(value_error(format!(
        "Reading the Arrow stream failed: {message}"
    )))
}

fn released_error() -> PyErr {
    value_error("The Arrow data was already consumed or released.")
}
