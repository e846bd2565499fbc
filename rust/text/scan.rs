//! The scanner: reads a normalized text once and classifies each token. Every byte but a space belongs
//! to exactly one token.

use std::ops::Range;

use super::chars::{LEFT_PADDING, PaddedText, RIGHT_PADDING};
use super::options::Kind;
use super::properties::Class;
use super::{ascii, emoji, emoticon, hashtag, link};

pub struct Scanner<'a> {
    text: PaddedText<'a>,
    offset: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: PaddedText<'a>, strip_retweet: bool) -> Self {
        let offset = if strip_retweet {
            link::skip_retweet_prefix(text, LEFT_PADDING)
        } else {
            LEFT_PADDING
        };
        Self { text, offset }
    }
}

impl Iterator for Scanner<'_> {
    type Item = (Kind, Range<usize>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let text = self.text;
        let mut start = self.offset + usize::from(text.byte(self.offset) == b' ');
        while text.byte(start) == b' ' {
            if start + RIGHT_PADDING >= text.0.len() {
                return None;
            }
            start += 1;
        }
        let (kind, end) = match_token(text, start);
        self.offset = end;
        Some((kind, start..end))
    }
}

#[inline]
fn match_token(text: PaddedText, start: usize) -> (Kind, usize) {
    let with_kind = |kind: Kind, end: Option<usize>| end.map(|end| (kind, end));
    let match_emoticon = || with_kind(Kind::Emoticon, emoticon::match_emoticon(text, start));
    let match_emoji = || (Kind::Emoji, text.skip(start, |byte| byte != b' '));
    let matched = match text.byte(start) {
        b'a'..=b'z' | b'A'..=b'Z' => {
            if let Some(host) = link::match_scheme(text, start) {
                return (Kind::Url, link::match_url(text, host));
            }
            let end = ascii::match_plain_run(text, start);
            if end > start {
                return (Kind::Plain, end);
            }
            let matched = link::match_address(text, start).or_else(match_emoticon);
            return matched.unwrap_or_else(|| (Kind::Word, match_word(text, start)));
        }
        b'.' | b',' | b'!' | b'?' | b'"' | b'\'' => None,
        base if emoji::is_keycap_base(base)
            && text
                .rest(start + 1)
                .starts_with(emoji::EMOJI_SELECTOR.as_bytes()) =>
        {
            return match_emoji();
        }
        b'0'..=b'9' => {
            let matched = link::match_address(text, start)
                .or_else(|| with_kind(Kind::Number, match_number(text, start)));
            return matched.unwrap_or_else(|| (Kind::Word, match_word(text, start)));
        }
        b'@' => with_kind(Kind::Mention, link::match_mention(text, start)).or_else(match_emoticon),
        b'#' => with_kind(Kind::Hashtag, hashtag::match_hashtag(text, start)),
        b'$' => with_kind(Kind::Cashtag, hashtag::match_cashtag(text, start)),
        b'<' => match_mask(text, start).or_else(match_emoticon),
        0..0x80 => match_emoticon(),
        _ if emoji::is_emoji(text.char(start)) => return match_emoji(),
        _ => match text.class(start) {
            Class::Other => None,
            Class::Wide => {
                let end = text.skip_chars(start, |c| {
                    matches!(Class::from_char(c), Class::Wide | Class::Mark)
                });
                Some((Kind::Word, end))
            }
            _ => Some((Kind::Word, match_word(text, start))),
        },
    };
    matched.unwrap_or_else(|| {
        let first = text.char(start);
        (Kind::Punctuation, text.skip_chars(start, |c| c == first))
    })
}

/// A mask from an earlier cleaning keeps its kind, so that cleaned text can be scored.
fn match_mask(text: PaddedText, start: usize) -> Option<(Kind, usize)> {
    Kind::MASKABLE
        .iter()
        .find(|(.., mask)| text.rest(start).starts_with(mask.as_bytes()))
        .map(|&(kind, _, mask)| (kind, start + mask.len()))
}

/// Returns `end`, or the start of a URL scheme that ends the letters in `start..end`.
pub fn truncate_at_scheme(text: PaddedText, start: usize, end: usize) -> usize {
    if text.byte(end) != b':' {
        return end;
    }
    (start.max(end.saturating_sub("https".len()))..end)
        .find(|&offset| link::match_scheme(text, offset).is_some())
        .unwrap_or(end)
}

fn skip_letters(text: PaddedText, start: usize) -> usize {
    let end = text.skip_chars(start, |c| {
        !matches!(Class::from_char(c), Class::Wide | Class::Other)
    });
    truncate_at_scheme(text, start, end)
}

/// Letters and digits, with the apostrophes between them.
fn match_word(text: PaddedText, start: usize) -> usize {
    let mut end = skip_letters(text, start);
    while text.byte(end) == b'\'' {
        match skip_letters(text, end + 1) {
            after if after == end + 1 => break,
            after => end = after,
        }
    }
    end
}

/// `7`, `3.5`, `1,000`, `10:30` or `10/10`, but not the start of `2day`.
fn match_number(text: PaddedText, start: usize) -> Option<usize> {
    let match_digits = |start: usize| {
        let end = text.skip(start, |byte| byte.is_ascii_digit());
        (end > start && skip_letters(text, end) == end).then_some(end)
    };
    let mut end = match_digits(start)?;
    while matches!(text.byte(end), b'.' | b',' | b':' | b'/')
        && let Some(group_end) = match_digits(end + 1)
    {
        end = group_end;
    }
    Some(end)
}
