//! Cleaning: `repair` undoes escaping, `normalize` canonicalizes characters, `scan` finds the
//! tokens, and `cleaner` applies the options to them. Time is linear in the length of the text.

mod ascii;
mod chars;
pub mod chunking;
mod cleaned_rows;
mod cleaner;
mod emoji;
mod emoticon;
mod entity;
mod hashtag;
mod link;
mod normalize;
mod options;
mod properties;
mod repair;
mod scan;
mod spans;
mod stem;

pub use cleaned_rows::CleanedRows;
pub use cleaner::{Cleaner, Scratch};
pub use options::{Action, Kind, OptionError, OptionValue, Options};
pub use properties::Class;
pub use repair::Repairer;
pub use spans::{Span, find_spans};
