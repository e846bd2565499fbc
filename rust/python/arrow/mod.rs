//! Exchanges string and float64 columns with Python through the Arrow `PyCapsule` interface.
//!
//! Schemas come from `arrow-schema`. The array and stream structs are declared here, because the
//! crates that have them double the time of a build from source.

mod column;
mod export;
mod ffi;
mod import;

pub use column::{Column, NumberColumn};
pub use export::{ExportedArray, StringBuilder};
pub use import::{ArrayReader, ImportedArray, import_columns};

/// Arrow numbers the bits of a byte from the least significant one.
#[inline]
fn get_bit(bitmap: &[u8], index: usize) -> bool {
    bitmap[index / 8] >> (index % 8) & 1 == 1
}
