//! Token ids. 0 is padding and 1 is any unknown token; known tokens count up from 2.

mod backoff;
mod counts;
pub mod sketch;
#[cfg(test)]
mod tests;

use hashbrown::HashMap;
use thiserror::Error;
use wide::u8x16;

use crate::text::{Class, Cleaner, Scratch};
pub use counts::Counts;

pub const PADDING: i32 = 0;
pub const UNKNOWN: i32 = 1;
const FIRST_TOKEN_ID: i32 = 2;
/// Marks a vocabulary that has too few words of its texts' script for the usual `Coverage` limits.
const ANY_SCRIPT_TOKEN: &[u8] = b"<any-script>";

/// A token shorter than this is packed into a `PackedKey`.
const KEY_BYTES: usize = 16;
/// A token's bytes, then a set bit that marks its length.
type PackedKey = (u64, u64);

#[derive(Clone, Copy)]
struct Entry {
    id: i32,
    is_content: bool,
}

pub struct Vocabulary {
    short_tokens: HashMap<PackedKey, Entry>,
    long_tokens: HashMap<Box<[u8]>, Entry>,
    /// Whether an unknown word backs off, as `backoff` describes.
    subwords: bool,
    /// Whether it has `ANY_SCRIPT_TOKEN`.
    accepts_any_script: bool,
}

#[derive(Debug, Error)]
#[error("The vocabulary's token '{0}' is empty, contains a space or is listed twice.")]
pub struct InvalidTokenError(String);

/// Buffers that one thread reuses from text to text.
#[derive(Default)]
pub struct Buffers {
    scratch: Scratch,
    tokens: Vec<u8>,
}

/// How many of a text's content tokens (words, emoji and emoticons) are in the vocabulary.
#[derive(Default)]
pub struct Coverage {
    known_count: usize,
    known_bytes: usize,
    unknown_count: usize,
    /// The bytes of the non-ASCII letters in unknown tokens.
    unknown_script_bytes: usize,
    accepts_any_script: bool,
}

impl Coverage {
    const MAX_UNKNOWN_PER_KNOWN: usize = 3;

    pub fn has_content(&self) -> bool {
        self.known_count + self.unknown_count > 0
    }

    /// False if under a quarter of the content tokens are known, or if most of the text is in a
    /// script that the vocabulary lacks. With `ANY_SCRIPT_TOKEN`, one known token is enough.
    pub fn is_sufficient(&self) -> bool {
        self.known_count > 0
            && (self.accepts_any_script
                || self.unknown_count <= Self::MAX_UNKNOWN_PER_KNOWN * self.known_count
                    && self.unknown_script_bytes <= self.known_bytes)
    }

    fn add_unknown(&mut self, token: &[u8], scratch: &mut Scratch) {
        let token = String::from_utf8_lossy(token);
        // Below the symbol blocks, a letter always starts a word, so the scanner is not needed.
        let is_word = token.starts_with(|c| c < '\u{2000}' && is_non_ascii_letter(c));
        if is_word || Cleaner::is_content(&token, scratch) {
            self.unknown_count += 1;
            self.unknown_script_bytes += token
                .matches(is_non_ascii_letter)
                .map(str::len)
                .sum::<usize>();
        }
    }
}

impl Vocabulary {
    pub fn new<'a>(
        tokens: impl IntoIterator<Item = &'a str>,
        subwords: bool,
    ) -> Result<Self, InvalidTokenError> {
        let tokens = tokens.into_iter();
        let mut short_tokens = HashMap::with_capacity(tokens.size_hint().0);
        let mut long_tokens = HashMap::new();
        let mut scratch = Scratch::default();
        for (token, id) in tokens.zip(FIRST_TOKEN_ID..) {
            let entry = Entry {
                id,
                is_content: Cleaner::is_content(token, &mut scratch),
            };
            let duplicate = match pack_parts(&[token.as_bytes()]) {
                Some(key) => short_tokens.insert(key, entry),
                None => long_tokens.insert(token.as_bytes().into(), entry),
            };
            if duplicate.is_some() || token.is_empty() || token.contains(' ') {
                return Err(InvalidTokenError(token.into()));
            }
        }
        let mut vocabulary = Self {
            short_tokens,
            long_tokens,
            subwords,
            accepts_any_script: false,
        };
        vocabulary.accepts_any_script = vocabulary.get_id(&[ANY_SCRIPT_TOKEN]).is_some();
        Ok(vocabulary)
    }

    /// Including the reserved ids.
    pub fn id_count(&self) -> usize {
        to_index(FIRST_TOKEN_ID) + self.short_tokens.len() + self.long_tokens.len()
    }

    /// Returns the id of the concatenation of `parts`.
    #[inline]
    fn get_id(&self, parts: &[&[u8]]) -> Option<i32> {
        let entry = match pack_parts(parts) {
            Some(key) => self.short_tokens.get(&key),
            None => self.long_tokens.get(&*parts.concat()),
        };
        entry.map(|entry| entry.id)
    }

    /// Cleans `text` and appends the id of each token to `ids`.
    pub fn encode(&self, cleaner: &Cleaner, text: &str, buffers: &mut Buffers, ids: &mut Vec<i32>) {
        self.for_each_token(cleaner, text, buffers, |token, id| {
            self.push_ids(token, id, ids);
        });
    }

    /// Appends `id`, or the ids of the affixes of `token` if it is an unknown word.
    #[inline]
    pub fn push_ids(&self, token: &[u8], id: i32, ids: &mut Vec<i32>) {
        if id == UNKNOWN && self.subwords && backoff::is_eligible(token) {
            self.push_affix_ids(token, ids);
        } else {
            ids.push(id);
        }
    }

    /// Cleans `text` and calls `emit` with each token and its id, after respelling unknown words.
    #[inline]
    pub fn for_each_token(
        &self,
        cleaner: &Cleaner,
        text: &str,
        buffers: &mut Buffers,
        emit: impl FnMut(&[u8], i32),
    ) {
        self.look_up_tokens(cleaner, text, buffers, |_, _| {}, emit);
    }

    /// As `for_each_token`, and calls `inspect` with each token before it is respelled, and its id
    /// if it is known.
    #[inline]
    pub fn look_up_tokens(
        &self,
        cleaner: &Cleaner,
        text: &str,
        buffers: &mut Buffers,
        mut inspect: impl FnMut(&[u8], Option<i32>),
        mut emit: impl FnMut(&[u8], i32),
    ) -> Coverage {
        let Buffers { scratch, tokens } = buffers;
        tokens.clear();
        cleaner.write(text, scratch, tokens);
        tokens.extend_from_slice(&[b' '; KEY_BYTES]);

        let mut coverage = Coverage {
            accepts_any_script: self.accepts_any_script,
            ..Coverage::default()
        };
        let mut rest = tokens.as_slice();
        while let Some(block) = rest.first_chunk().filter(|_| rest.len() > KEY_BYTES) {
            let space_mask = u8x16::from_array(*block)
                .simd_eq(u8x16::splat(b' '))
                .to_bitmask();
            let (length, entry) = if space_mask == 0 {
                let length = memchr::memchr(b' ', rest).unwrap_or(rest.len());
                (length, self.long_tokens.get(&rest[..length]))
            } else {
                let length = space_mask.trailing_zeros() as usize;
                (length, self.short_tokens.get(&pack_block(block, length)))
            };
            let token = &rest[..length];
            if let Some(&Entry { id, is_content }) = entry {
                coverage.known_count += usize::from(is_content);
                coverage.known_bytes += usize::from(is_content) * length;
                inspect(token, Some(id));
                emit(token, id);
            } else {
                inspect(token, None);
                if self.subwords && backoff::is_eligible(token) && self.respell(token, &mut emit) {
                    coverage.known_count += 1;
                    coverage.known_bytes += length;
                } else {
                    coverage.add_unknown(token, scratch);
                    emit(token, UNKNOWN);
                }
            }
            rest = &rest[length + 1..];
        }
        coverage
    }
}

/// Converts a token id, which is never negative, to an index.
#[inline]
pub fn to_index(id: i32) -> usize {
    id.cast_unsigned() as usize
}

/// False for an emoji, so that a rare one does not count as an unknown script.
fn is_non_ascii_letter(c: char) -> bool {
    // `is_alphabetic` is slow, and only marks and a few symbols need it.
    !c.is_ascii() && (Class::from_char(c).is_letter() || c.is_alphabetic())
}

/// Returns the key of the first `length` bytes of `block`.
#[inline]
fn pack_block(block: &[u8; KEY_BYTES], length: usize) -> PackedKey {
    let end_bit = 1u128 << (8 * length);
    split_key(u128::from_le_bytes(*block) & (end_bit - 1) | end_bit)
}

/// Returns the key of the concatenation of `parts`, if it is short enough to have one. Copying the
/// parts to a block for `pack_block` would cause a store-forwarding stall.
#[inline]
fn pack_parts(parts: &[&[u8]]) -> Option<PackedKey> {
    let bytes = parts.iter().copied().flatten();
    let length: usize = parts.iter().map(|part| part.len()).sum();
    (length < KEY_BYTES)
        .then(|| split_key(bytes.rfold(1, |key, &byte| key << 8 | u128::from(byte))))
}

#[inline]
#[expect(clippy::cast_possible_truncation, reason = "splits the integer in two")]
fn split_key(key: u128) -> PackedKey {
    (key as u64, (key >> 64) as u64)
}
