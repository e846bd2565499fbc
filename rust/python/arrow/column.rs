//! Reads every Arrow string layout as rows of bytes. Arrow's C interface does not validate UTF-8, so
//! no row is treated as a `str` here.
//!
//! Integers are read from byte arrays, because the interface does not require aligned buffers.
//! Offsets, views and dictionary keys are bounds-checked against the buffer sizes that it implies.

use std::ffi::c_void;

use arrow_schema::DataType;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::export::StringBuilder;
use super::ffi::ArrowArray;
use super::import::ImportedArray;
use crate::python::value_error;

/// The longest string that a view holds inline.
const MAX_INLINE_BYTES: usize = 12;

pub struct Column(Storage);

enum Storage {
    Built(StringBuilder<i64>),
    /// `strings` borrows the buffers of `_owner`, and is only lent for the lifetime of the column.
    Imported {
        strings: Strings<'static>,
        _owner: ArrowArray,
    },
}

impl Column {
    pub fn new(ImportedArray { array, data_type }: ImportedArray) -> PyResult<Self> {
        // SAFETY: `array` has the layout of `data_type`, and its buffers stay in place until it is
        // dropped, wherever the struct moves.
        let strings = unsafe { Strings::new(&array, &data_type) }?;
        Ok(Self(Storage::Imported {
            strings,
            _owner: array,
        }))
    }

    pub fn row_count(&self) -> usize {
        match &self.0 {
            Storage::Built(strings) => strings.row_count(),
            Storage::Imported { strings, .. } => strings.row_count,
        }
    }

    /// The total size of the rows.
    pub fn count_bytes(&self) -> usize {
        let rows = (0..self.row_count()).filter_map(|row| self.get(row));
        rows.map(<[u8]>::len).sum()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        match &self.0 {
            Storage::Built(strings) => strings.get(row),
            Storage::Imported { strings, .. } => strings.get(row),
        }
    }
}

impl From<StringBuilder<i64>> for Column {
    fn from(strings: StringBuilder<i64>) -> Self {
        Self(Storage::Built(strings))
    }
}

/// A float64 column. Its slices borrow the buffers of `_owner`.
pub struct NumberColumn {
    validity: Validity<'static>,
    values: &'static [[u8; 8]],
    _owner: ArrowArray,
}

impl NumberColumn {
    pub fn new(imported: ImportedArray) -> PyResult<Self> {
        assert!(imported.is_float64());
        let buffers = Buffers::new(&imported.array)?;
        // SAFETY: a float64 array has a validity bitmap and a buffer of 8-byte values.
        let (validity, values) = unsafe { (buffers.get_validity()?, buffers.get_rows(1, 0)?) };
        Ok(Self {
            validity,
            values,
            _owner: imported.array,
        })
    }

    pub fn row_count(&self) -> usize {
        self.values.len()
    }

    pub fn get(&self, row: usize) -> Option<f64> {
        (self.validity.is_valid(row)).then(|| f64::from_ne_bytes(self.values[row]))
    }
}

struct Strings<'a> {
    row_count: usize,
    validity: Validity<'a>,
    layout: Layout<'a>,
}

enum Layout<'a> {
    Utf8(&'a [[u8; 4]], &'a [u8]),
    LargeUtf8(&'a [[u8; 8]], &'a [u8]),
    View(&'a [[u8; 16]], Vec<&'a [u8]>),
    Dictionary(Keys<'a>, Box<Strings<'a>>),
    Null,
}

impl<'a> Strings<'a> {
    /// An array of any other type is accepted if all its rows are null.
    ///
    /// # Safety
    /// `array` must have the layout of `data_type`, and must not be released during `'a`.
    unsafe fn new(array: &ArrowArray, data_type: &DataType) -> PyResult<Self> {
        let buffers = Buffers::new(array)?;
        let row_count = buffers.row_count;
        let nulls = Self {
            row_count,
            validity: Validity(None),
            layout: Layout::Null,
        };
        // An empty array need not have offsets.
        if row_count == 0 || data_type.is_null() {
            return Ok(nulls);
        }
        // SAFETY: each arm reads the buffers that the columnar format specifies for its type.
        unsafe {
            let layout = match data_type {
                DataType::Utf8 => {
                    let offsets = buffers.get_rows(1, 1)?;
                    let byte_count = to_size(i32::from_ne_bytes(offsets[row_count]))?;
                    Layout::Utf8(offsets, buffers.get(2, byte_count)?)
                }
                DataType::LargeUtf8 => {
                    let offsets = buffers.get_rows(1, 1)?;
                    let byte_count = to_size(i64::from_ne_bytes(offsets[row_count]))?;
                    Layout::LargeUtf8(offsets, buffers.get(2, byte_count)?)
                }
                DataType::Utf8View => {
                    // The validity bitmap, the views, the data buffers, then the sizes of those.
                    let data_count = to_size(array.n_buffers - 3)?;
                    let sizes = buffers.get::<[u8; 8]>(2 + data_count, data_count)?;
                    let data = (sizes.iter().zip(2..)).map(|(&size, index)| {
                        buffers.get(index, to_size(i64::from_ne_bytes(size))?)
                    });
                    Layout::View(buffers.get_rows(1, 0)?, data.collect::<PyResult<_>>()?)
                }
                DataType::Dictionary(key_type, value_type) => {
                    let values = array.dictionary.as_ref().ok_or_else(invalid_array_error)?;
                    let values = Box::new(Self::new(values, value_type)?);
                    Layout::Dictionary(Keys::new(&buffers, key_type)?, values)
                }
                // These two have no validity bitmap.
                DataType::Union(..) | DataType::RunEndEncoded(..) => {
                    return Err(type_error(data_type));
                }
                _ => {
                    let validity = buffers.get_validity()?;
                    let has_values = (0..row_count).any(|row| validity.is_valid(row));
                    return (!has_values)
                        .then_some(nulls)
                        .ok_or_else(|| type_error(data_type));
                }
            };
            Ok(Self {
                row_count,
                validity: buffers.get_validity()?,
                layout,
            })
        }
    }

    #[inline]
    fn get(&self, row: usize) -> Option<&'a [u8]> {
        if !self.validity.is_valid(row) {
            return None;
        }
        Some(match &self.layout {
            Layout::Utf8(offsets, data) => {
                &data[read_index(offsets[row])..read_index(offsets[row + 1])]
            }
            Layout::LargeUtf8(offsets, data) => {
                &data[read_index(offsets[row])..read_index(offsets[row + 1])]
            }
            Layout::View(views, data) => {
                let view = &views[row];
                let [length, _prefix, buffer, start] = bytemuck::cast::<_, [[u8; 4]; 4]>(*view);
                match read_index(length) {
                    length @ ..=MAX_INLINE_BYTES => &view[4..4 + length],
                    length => &data[read_index(buffer)][read_index(start)..][..length],
                }
            }
            Layout::Dictionary(keys, values) => return values.get_dictionary_value(keys.get(row)),
            Layout::Null => return None,
        })
    }

    /// Separate from `get`, so that the recursion does not prevent inlining it.
    #[inline(never)]
    fn get_dictionary_value(&self, key: usize) -> Option<&'a [u8]> {
        self.get(key)
    }
}

/// Dictionary keys by width. A valid key is not negative, so signed ones are read as unsigned.
enum Keys<'a> {
    Int8(&'a [[u8; 1]]),
    Int16(&'a [[u8; 2]]),
    Int32(&'a [[u8; 4]]),
    Int64(&'a [[u8; 8]]),
}

impl Keys<'_> {
    /// # Safety
    /// As for [`Strings::new`], with a dictionary array whose keys are of `key_type`.
    unsafe fn new(buffers: &Buffers, key_type: &DataType) -> PyResult<Self> {
        // SAFETY: buffer 1 has one key for each row.
        unsafe {
            match key_type.primitive_width() {
                Some(1) => buffers.get_rows(1, 0).map(Self::Int8),
                Some(2) => buffers.get_rows(1, 0).map(Self::Int16),
                Some(4) => buffers.get_rows(1, 0).map(Self::Int32),
                Some(8) => buffers.get_rows(1, 0).map(Self::Int64),
                _ => Err(invalid_array_error()),
            }
        }
    }

    fn get(&self, row: usize) -> usize {
        match self {
            Self::Int8(keys) => read_index(keys[row]),
            Self::Int16(keys) => read_index(keys[row]),
            Self::Int32(keys) => read_index(keys[row]),
            Self::Int64(keys) => read_index(keys[row]),
        }
    }
}

/// A bitmap and the bit index of row 0, or `None` if no row is null.
struct Validity<'a>(Option<(&'a [u8], usize)>);

impl Validity<'_> {
    #[inline]
    fn is_valid(&self, row: usize) -> bool {
        (self.0).is_none_or(|(bitmap, offset)| super::get_bit(bitmap, offset + row))
    }
}

struct Buffers<'a> {
    pointers: &'a [*const c_void],
    offset: usize,
    row_count: usize,
    may_have_nulls: bool,
}

impl<'a> Buffers<'a> {
    fn new(array: &'a ArrowArray) -> PyResult<Self> {
        Ok(Self {
            // SAFETY: `buffers` points to `n_buffers` pointers.
            pointers: unsafe { to_slice(array.buffers, to_size(array.n_buffers)?) }?,
            offset: to_size(array.offset)?,
            row_count: to_size(array.length)?,
            may_have_nulls: array.null_count != 0,
        })
    }

    /// # Safety
    /// Buffer `index` must hold `length` values during `'b`, and `T` must have an alignment of 1.
    unsafe fn get<'b, T>(&self, index: usize, length: usize) -> PyResult<&'b [T]> {
        let pointer = self.pointers.get(index).ok_or_else(invalid_array_error)?;
        // SAFETY: guaranteed by the caller.
        unsafe { to_slice(pointer.cast(), length) }
    }

    /// The value of each row in buffer `index`, and `extra_count` values after those.
    ///
    /// # Safety
    /// The buffer must have that layout during `'b`.
    unsafe fn get_rows<'b, const WIDTH: usize>(
        &self,
        index: usize,
        extra_count: usize,
    ) -> PyResult<&'b [[u8; WIDTH]]> {
        // SAFETY: a buffer also holds the values that `offset` skips.
        let values = unsafe { self.get(index, self.offset + self.row_count + extra_count) }?;
        Ok(&values[self.offset..])
    }

    /// # Safety
    /// Buffer 0 must be a validity bitmap during `'b`, or null.
    unsafe fn get_validity<'b>(&self) -> PyResult<Validity<'b>> {
        if !self.may_have_nulls || self.pointers.first().is_none_or(|p| p.is_null()) {
            return Ok(Validity(None));
        }
        // SAFETY: the bitmap also holds the bits that `offset` skips.
        let bitmap = unsafe { self.get(0, (self.offset + self.row_count).div_ceil(8)) }?;
        Ok(Validity(Some((bitmap, self.offset))))
    }
}

/// # Safety
/// `pointer` must be null, or valid for `length` values during `'a`.
unsafe fn to_slice<'a, T>(pointer: *const T, length: usize) -> PyResult<&'a [T]> {
    match length {
        // An empty buffer may be null.
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(invalid_array_error()),
        // SAFETY: guaranteed by the caller.
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, length) }),
    }
}

fn to_size(value: impl TryInto<usize>) -> PyResult<usize> {
    value.try_into().map_err(|_| invalid_array_error())
}

/// Reads a native-endian unsigned integer. One that `usize` cannot hold fails every bounds check.
#[inline]
fn read_index<const WIDTH: usize>(bytes: [u8; WIDTH]) -> usize {
    let mut extended = [0; 8];
    let start = if cfg!(target_endian = "little") {
        0
    } else {
        8 - WIDTH
    };
    extended[start..start + WIDTH].copy_from_slice(&bytes);
    usize::try_from(u64::from_ne_bytes(extended)).unwrap_or(usize::MAX)
}

fn type_error(data_type: &DataType) -> PyErr {
    PyTypeError::new_err(format!(
        "texts is a column of {data_type}, not of text. Pass one string column."
    ))
}

fn invalid_array_error() -> PyErr {
    value_error("The Arrow array is invalid: a buffer is missing, or a size is negative.")
}
