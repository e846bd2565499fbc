//! What a report needs from each post's text, from one pass of the cleaner.

mod phrases;
mod scan;
mod words;

pub use phrases::PhraseMatcher;
pub use scan::{Entities, PostScanner, ScannedPosts};
pub use words::WordEncoder;
