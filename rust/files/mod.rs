//! File formats that are parsed or written in Rust.

pub mod csv;
pub mod csv_writer;
pub mod json_lines;
pub mod shared_strings;
pub mod xlsx;
