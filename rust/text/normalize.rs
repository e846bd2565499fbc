//! Character normalization: entities decoded, NFKC, straight quotes, no ignorable code points.
//!
//! In the result the only whitespace is U+0020, and each emoji is surrounded by spaces.

use icu_normalizer::ComposingNormalizerBorrowed;

use super::chars::{LEFT_PADDING, PaddedText, RIGHT_PADDING};
use super::properties::{Properties, get_ascii_equivalent};
use super::{ascii, emoji, entity};

/// Buffers that are reused from one text to the next.
#[derive(Default)]
pub struct Normalizer {
    decoded: String,
    run: String,
    padded: String,
}

impl Normalizer {
    pub fn normalize(&mut self, text: &str, skin_tones: bool) -> PaddedText<'_> {
        const SPACES: &str = "                                                ";
        let Self {
            decoded,
            run,
            padded,
        } = self;
        let mut text = if memchr::memchr(b'&', text.as_bytes()).is_some() {
            entity::decode_all(text, decoded);
            decoded.as_str()
        } else {
            text
        };
        padded.clear();
        padded.push_str(&SPACES[..LEFT_PADDING]);
        loop {
            let unchanged;
            (unchanged, text) = text.split_at(count_normalized_prefix(text));
            padded.push_str(unchanged);
            if text.is_empty() {
                break;
            }
            let keycap = unchanged
                .bytes()
                .last()
                .and_then(|key| emoji::consume_keycap(key, text, padded));
            text = match keycap {
                Some(rest) => rest,
                None if text.starts_with(emoji::is_emoji) => {
                    emoji::consume_sequence(text, skin_tones, padded)
                }
                None => normalize_unicode(text, run, padded),
            };
        }
        padded.push_str(&SPACES[..RIGHT_PADDING]);
        ascii::normalize_ascii(padded);
        PaddedText(padded)
    }
}

/// The number of leading bytes that need no Unicode normalization.
#[inline]
fn count_normalized_prefix(text: &str) -> usize {
    let mut end = 0;
    loop {
        end += ascii::count_ascii_prefix(&text.as_bytes()[end..]);
        let run_start = end;
        for c in text[end..].chars() {
            if c.is_ascii() || !Properties::from_char(c).is_normalized() {
                break;
            }
            end += c.len_utf8();
        }
        if end == run_start {
            return end;
        }
    }
}

/// Normalizes up to the next ASCII character other than a space, or up to the next emoji.
/// Returns the remaining text.
fn normalize_unicode<'a>(text: &'a str, run: &mut String, output: &mut String) -> &'a str {
    run.clear();
    let mut rest = text;
    for c in text.chars() {
        let properties = Properties::from_char(c);
        if (c.is_ascii() && c != ' ') || properties.is_emoji() {
            break;
        }
        match get_ascii_equivalent(c) {
            Some(equivalent) => run.push_str(equivalent),
            None if properties.is_ignorable() => {}
            None => run.push(c),
        }
        rest = &rest[c.len_utf8()..];
    }
    if run.is_ascii() {
        output.push_str(run);
    } else {
        // The run may start with an accent that belongs to the letter before it.
        run.insert(0, output.pop().unwrap_or(' '));
        ComposingNormalizerBorrowed::new_nfkc()
            .normalize_to(run, output)
            .expect("writing to a String cannot fail");
    }
    rest
}
