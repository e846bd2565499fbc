//! The core of tweetsent: raw posts to padded batches of token ids, and nearest-neighbour search.
//!
//! The text code works on one thread. The Python package spreads chunks of rows over cores.

pub mod batch;
pub mod cnn;
pub mod cpu;
pub mod deduplication;
pub mod encoder;
pub mod files;
pub mod knn;
pub mod language;
pub mod occlusion;
#[cfg(feature = "python")]
mod python;
pub mod report;
pub mod text;
pub mod vocab;
