//! Builds string arrays, and offers them to Python without a copy.

use std::ffi::c_void;
use std::sync::Arc;

use arrow_schema::DataType;
use arrow_schema::ffi::{FFI_ArrowSchema, Flags};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::ffi::ArrowArray;
use crate::python::value_error;

pub trait Offset: Copy + Default + TryFrom<usize> + TryInto<usize> + Send + Sync + 'static {
    const DATA_TYPE: DataType;
}

impl Offset for i32 {
    const DATA_TYPE: DataType = DataType::Utf8;
}

impl Offset for i64 {
    const DATA_TYPE: DataType = DataType::LargeUtf8;
}

/// Invariant: `offsets` starts at 0, does not decrease, and ends within `bytes`. `validity` has one
/// bit for each row.
pub struct StringBuilder<O> {
    bytes: Vec<u8>,
    offsets: Vec<O>,
    validity: Vec<u8>,
    null_count: usize,
}

impl<O: Offset> StringBuilder<O> {
    pub fn with_capacity(row_count: usize, byte_count: usize) -> Self {
        let mut offsets = Vec::with_capacity(row_count + 1);
        offsets.push(O::default());
        Self {
            bytes: Vec::with_capacity(byte_count),
            offsets,
            validity: Vec::with_capacity(row_count.div_ceil(8)),
            null_count: 0,
        }
    }

    /// `rows` has the end offset in `bytes` of each row, and whether the row is present.
    pub fn from_parts(bytes: Vec<u8>, rows: impl ExactSizeIterator<Item = (usize, bool)>) -> Self {
        let mut builder = Self::with_capacity(rows.len(), 0);
        let mut start = 0;
        for (end, is_valid) in rows {
            assert!((start..=bytes.len()).contains(&end));
            builder.end_row(end, is_valid);
            start = end;
        }
        Self { bytes, ..builder }
    }

    /// # Panics
    /// If the total size overflows `O`.
    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) {
        self.bytes.extend_from_slice(value.unwrap_or_default());
        self.end_row(self.bytes.len(), value.is_some());
    }

    #[inline]
    fn end_row(&mut self, end: usize, is_valid: bool) {
        let row = self.row_count();
        if row.is_multiple_of(8) {
            self.validity.push(u8::MAX);
        }
        if !is_valid {
            self.validity[row / 8] &= !(1 << (row % 8));
            self.null_count += 1;
        }
        let end = O::try_from(end).ok();
        self.offsets.push(end.expect("the offset should fit"));
    }

    pub fn row_count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        super::get_bit(&self.validity, row)
            .then(|| &self.bytes[self.get_offset(row)..self.get_offset(row + 1)])
    }

    #[inline]
    fn get_offset(&self, index: usize) -> usize {
        self.offsets[index].try_into().unwrap_or(usize::MAX)
    }

    /// Fails unless every row is valid UTF-8, which consumers assume.
    pub fn finish(self) -> PyResult<ExportedArray> {
        let is_valid = simdutf8::basic::from_utf8(&self.bytes).is_ok_and(|text| {
            (0..self.offsets.len()).all(|index| text.is_char_boundary(self.get_offset(index)))
        });
        if !is_valid {
            return Err(value_error("A string column is not valid UTF-8."));
        }
        Ok(ExportedArray(Arc::new(self)))
    }
}

trait Exportable: Send + Sync {
    fn get_data_type(&self) -> DataType;
    fn to_ffi(self: Arc<Self>) -> ArrowArray;
}

impl<O: Offset> Exportable for StringBuilder<O> {
    fn get_data_type(&self) -> DataType {
        O::DATA_TYPE
    }

    fn to_ffi(self: Arc<Self>) -> ArrowArray {
        let to_i64 = |count: usize| (count as u64).cast_signed();
        let (length, null_count) = (to_i64(self.row_count()), to_i64(self.null_count));
        let validity = (null_count > 0).then(|| self.validity.as_ptr());
        let buffers = [
            validity.unwrap_or_default().cast(),
            self.offsets.as_ptr().cast(),
            self.bytes.as_ptr().cast(),
        ];
        let private_data = Box::into_raw(Box::new(PrivateData {
            buffers,
            _owner: self,
        }));
        ArrowArray {
            length,
            null_count,
            offset: 0,
            n_buffers: 3,
            n_children: 0,
            // SAFETY: `private_data` was just allocated.
            buffers: unsafe { &raw mut (*private_data).buffers }.cast(),
            children: std::ptr::null_mut(),
            dictionary: std::ptr::null_mut(),
            release: Some(release_array),
            private_data: private_data.cast(),
        }
    }
}

struct PrivateData {
    buffers: [*const c_void; 3],
    _owner: Arc<dyn Exportable>,
}

unsafe extern "C" fn release_array(array: *mut ArrowArray) {
    // SAFETY: a consumer calls this once, on an array from `to_ffi`, which it may have moved.
    unsafe {
        drop(Box::from_raw((*array).private_data.cast::<PrivateData>()));
        (*array).release = None;
    }
}

/// A string array for `pyarrow.array` or any other consumer of the Arrow `PyCapsule` interface.
#[pyclass(frozen, module = "tweetsent._core")]
pub struct ExportedArray(Arc<dyn Exportable>);

#[pymethods]
impl ExportedArray {
    /// The interface allows ignoring `requested_schema`: the consumer then casts.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        drop(requested_schema);
        let schema = FFI_ArrowSchema::try_from(self.0.get_data_type())
            .and_then(|schema| schema.with_flags(Flags::NULLABLE))
            .map_err(value_error)?;
        // A capsule drops its struct, which releases it unless the consumer has moved it.
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, self.0.clone().to_ffi(), c"arrow_array")?,
        ))
    }
}
