//! The key that copies of a post share: the letters and numbers of its cleaned text.

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

use crate::text::{Cleaner, Scratch};

/// Builds duplicate keys, reusing its buffers from text to text.
pub struct KeyBuilder<'a> {
    cleaner: &'a Cleaner,
    scratch: Scratch,
    key: Vec<u8>,
}

impl<'a> KeyBuilder<'a> {
    pub fn new(cleaner: &'a Cleaner) -> Self {
        Self {
            cleaner,
            scratch: Scratch::default(),
            key: Vec::new(),
        }
    }

    /// Returns the key in UTF-8. It is `text` itself if cleaning leaves no letter or number.
    pub fn build_key<'b>(&'b mut self, text: &'b str) -> &'b [u8] {
        self.key.clear();
        self.cleaner.write(text, &mut self.scratch, &mut self.key);
        reduce_to_key(&mut self.key, text)
    }
}

/// Returns the key of `text`, given the cleaner's output for it, which this overwrites.
pub(crate) fn reduce_to_key<'a>(cleaned: &'a mut Vec<u8>, text: &'a str) -> &'a [u8] {
    // This loop has no data-dependent branch, unlike `retain`.
    let (bytes, mut length) = (cleaned.as_mut_slice(), 0);
    for index in 0..bytes.len() {
        let byte = bytes[index];
        bytes[length] = byte;
        length += usize::from(IS_KEPT_BYTE[usize::from(byte)]);
    }
    cleaned.truncate(length);
    if !cleaned.is_ascii() {
        let mut key = String::from_utf8(std::mem::take(cleaned)).unwrap_or_default();
        key.retain(|character| character.is_ascii() || is_letter_or_number(character));
        *cleaned = key.into_bytes();
    }
    if cleaned.is_empty() {
        text.as_bytes()
    } else {
        cleaned
    }
}

/// ASCII letters and digits, and every byte of a non-ASCII character.
const IS_KEPT_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric();
        byte += 1;
    }
    table
};

pub(crate) fn is_letter_or_number(character: char) -> bool {
    GeneralCategoryGroup::Letter
        .union(GeneralCategoryGroup::Number)
        .contains(CodePointMapData::<GeneralCategory>::new().get(character))
}
