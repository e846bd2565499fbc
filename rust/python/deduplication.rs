//! Duplicate keys, as strings or as hashes. A missing text counts as an empty one.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Vector;
use super::cleaner::Cleaner;
use super::reader::Chunk;
use crate::deduplication::KeyBuilder;

fn map_keys<T: Send>(
    py: Python,
    cleaner: &Cleaner,
    chunk: &Chunk,
    convert: impl Fn(&[u8]) -> T + Sync,
) -> PyResult<Vec<T>> {
    py.detach(|| {
        let (mut builder, mut values) = (KeyBuilder::new(&cleaner.0), Vec::new());
        chunk.for_each(|text| values.push(convert(builder.build_key(text.unwrap_or_default()))))?;
        Ok(values)
    })
}

#[pyfunction]
fn get_duplicate_keys(py: Python, cleaner: &Cleaner, chunk: &Chunk) -> PyResult<Vec<String>> {
    map_keys(py, cleaner, chunk, |key| {
        String::from_utf8_lossy(key).into_owned()
    })
}

#[pyfunction]
fn hash_duplicate_keys<'py>(
    py: Python<'py>,
    cleaner: &Cleaner,
    chunk: &Chunk,
) -> PyResult<Vector<'py, u64>> {
    Ok(map_keys(py, cleaner, chunk, xxh3_64)?.into_pyarray(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(get_duplicate_keys, module)?)?;
    module.add_function(wrap_pyfunction!(hash_duplicate_keys, module)?)
}
