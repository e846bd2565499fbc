//! The offsets of the scanner's tokens in the original text.
//!
//! Normalization changes offsets, so each grapheme or entity is normalized separately here, and
//! each output byte records the range of code points that produced it.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::chars::{LEFT_PADDING, PaddedText, RIGHT_PADDING};
use super::normalize::Normalizer;
use super::options::Kind;
use super::repair::Repairer;
use super::scan::Scanner;
use super::{entity, hashtag};

pub struct Span {
    /// In code points, like Python string indices.
    pub range: Range<usize>,
    /// Whether this is one of several words in a hashtag.
    pub in_hashtag: bool,
}

/// Returns the ordered, disjoint spans of the tokens of `text`, excluding a retweet prefix.
///
/// With `repair`, they are the tokens of the repaired text, one for one, at their offsets in `text`.
pub fn find_spans(text: &str, repair: bool) -> Vec<Span> {
    let repaired = repair.then(|| Repairer::repair_with_origins(text));
    let Some((repaired, origins)) = repaired.flatten() else {
        return find_token_spans(text);
    };
    let mut spans = find_token_spans(&repaired);
    for Span { range, .. } in &mut spans {
        *range = origins[range.start].start..origins[range.end - 1].end;
    }
    spans
}

fn find_token_spans(text: &str) -> Vec<Span> {
    let (normalized, origins) = normalize_with_origins(text);
    let normalized = PaddedText(&normalized);
    let mut spans: Vec<Span> = Vec::new();
    let mut push_span = |bytes: Range<usize>, in_hashtag| {
        let range = origins[bytes.start].start..origins[bytes.end - 1].end;
        match spans.last_mut() {
            // One character can normalize to several tokens, as "½" does.
            Some(last) if last.range.end > range.start => last.range.end = range.end,
            _ => spans.push(Span { range, in_hashtag }),
        }
    };
    for (kind, bytes) in Scanner::new(normalized, true) {
        let split_words = || hashtag::split_words(normalized, bytes.start + 1..bytes.end);
        if kind == Kind::Hashtag && split_words().nth(1).is_some() {
            split_words().for_each(|word| push_span(word, true));
        } else {
            let mut offset = bytes.start;
            for word in normalized.0[bytes].split(' ') {
                push_span(offset..offset + word.len(), false);
                offset += word.len() + 1;
            }
        }
    }
    spans
}

fn normalize_with_origins(mut text: &str) -> (String, Vec<Range<usize>>) {
    let (mut output, mut origins) = (" ".repeat(LEFT_PADDING), vec![0..0; LEFT_PADDING]);
    let (mut normalizer, mut offset) = (Normalizer::default(), 0);
    while !text.is_empty() {
        let length = match text.as_bytes() {
            [b'&', ..] => entity::decode_first(text).1,
            [0..0x80, 0..0x80, ..] => 1,
            _ => text.graphemes(true).next().map_or(text.len(), str::len),
        };
        let unit;
        (unit, text) = text.split_at(length);
        if matches!(unit.as_bytes(), [b' '..=b'_' | b'a'..=b'~']) {
            output.push_str(unit);
        } else {
            let padded = normalizer.normalize(unit, true).0;
            output.push_str(&padded[LEFT_PADDING..padded.len() - RIGHT_PADDING]);
        }
        let end = offset + unit.chars().count();
        origins.resize(output.len(), offset..end);
        offset = end;
    }
    output.push_str(&" ".repeat(RIGHT_PADDING));
    (output, origins)
}
