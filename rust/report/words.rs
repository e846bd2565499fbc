//! The words that topics are made of: as hashes for counting, and as indices for discovery.

use hashbrown::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::text::{Cleaner, Scratch};

/// Splits cleaned text. Hyphens and possessive endings are dropped, so "wi-fi's" matches "wi fi".
pub(super) fn split_words(cleaned: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b' ', cleaned)
        .map(move |end| &cleaned[std::mem::replace(&mut start, end + 1)..end])
        .filter(|word| *word != b"-")
        .map(|word| word.strip_suffix(b"'s").unwrap_or(word))
}

/// Returns the id of a word.
#[expect(clippy::cast_possible_truncation, reason = "any 32 bits are a hash")]
pub(super) fn hash_word(word: &[u8]) -> u32 {
    xxh3_64(word) as u32
}

/// Encodes texts as indices into `words`, which grows in order of first appearance.
#[derive(Default)]
pub struct WordEncoder {
    pub words: Vec<String>,
    pub word_indices: Vec<usize>,
    pub word_counts: Vec<usize>,
    index_by_word: HashMap<Vec<u8>, usize>,
    scratch: Scratch,
    cleaned: Vec<u8>,
}

impl WordEncoder {
    pub fn push(&mut self, cleaner: &Cleaner, text: &str) {
        self.cleaned.clear();
        cleaner.write(text, &mut self.scratch, &mut self.cleaned);
        let start = self.word_indices.len();
        for word in split_words(&self.cleaned) {
            let index = self.index_by_word.entry_ref(word).or_insert_with(|| {
                self.words.push(String::from_utf8_lossy(word).into_owned());
                self.words.len() - 1
            });
            self.word_indices.push(*index);
        }
        self.word_counts.push(self.word_indices.len() - start);
    }
}

#[test]
fn hyphens_and_possessives_are_dropped() {
    let words: Vec<_> = split_words(b"wi - fi's down ! ").collect();
    assert_eq!(words, [b"wi".as_slice(), b"fi", b"down", b"!"]);
}
