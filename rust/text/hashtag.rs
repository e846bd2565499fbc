//! Hashtags and cashtags: where they end, and the words in a hashtag.

use std::ops::Range;

use super::chars::{PaddedText, is_name_byte};
use super::properties::Class;
use super::scan::truncate_at_scheme;

/// Returns the end of the hashtag at `start`. It needs a letter: `#1` is a number.
pub fn match_hashtag(text: PaddedText, start: usize) -> Option<usize> {
    let end = text.skip_chars(text.skip(start + 1, is_name_byte), |c| {
        Class::from_char(c) != Class::Other
            || matches!(c, '_' | '·' | '־' | '׳' | '״' | '་' | '〃' | '〜' | '・')
    });
    let end = truncate_at_scheme(text, start + 1, end);
    text.0[start..end]
        .chars()
        .any(|c| Class::from_char(c).is_letter())
        .then_some(end)
}

/// Returns the end of the cashtag at `start`: up to six letters, and a share class as in `$BRK.A`.
pub fn match_cashtag(text: PaddedText, start: usize) -> Option<usize> {
    let match_letters = |start: usize, max_length: usize| {
        let end = text.skip(start, |byte| byte.is_ascii_alphabetic());
        ((1..=max_length).contains(&(end - start)) && text.class(end) == Class::Other)
            .then_some(end)
    };
    if !matches!(text.byte(start - 1), b' ' | b'(') {
        return None;
    }
    let end = match_letters(start + 1, 6)?;
    match text.byte(end) {
        b'.' | b'_' => match_letters(end + 1, 2).or(Some(end)),
        _ => Some(end),
    }
}

/// Splits a hashtag's body at underscores, at digits and at changes of case (`NBA|Finals|2019`).
pub fn split_words(text: PaddedText, mut body: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = text.skip(body.start, |byte| byte == b'_');
        if start >= body.end {
            return None;
        }
        let mut previous = text.char(start);
        let mut offset = start + previous.len_utf8();
        while offset < body.end {
            let c = text.char(offset);
            let next = offset + c.len_utf8();
            let starts_word = Class::from_char(c) == Class::Upper
                && match Class::from_char(previous) {
                    Class::Lower => true,
                    Class::Upper => next < body.end && text.class(next) == Class::Lower,
                    _ => false,
                };
            if starts_word || c == '_' || c.is_ascii_digit() != previous.is_ascii_digit() {
                break;
            }
            (previous, offset) = (c, next);
        }
        body.start = offset;
        Some(start..offset)
    })
}
