//! UTF-8 that was decoded as Latin-1 or Windows-1252, and Windows-1252 decoded as Latin-1.
//!
//! Correct text can also spell valid UTF-8: in `café…”` the last three characters do. So each
//! sequence is classified, and an ambiguous one is decoded only if the rest of the text agrees.

use std::ops::Range;

use super::code_point::parse_char;
use super::editor::Editor;

/// Windows-1252's characters for 0x80..0xA0. Its five undefined bytes map to C1 controls.
#[rustfmt::skip]
const WINDOWS_1252: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8d}', 'Ž', '\u{8f}',
    '\u{90}', '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9d}', 'ž', 'Ÿ',
];
/// Continuation bytes that are punctuation at the end of a word.
const CLOSING_PUNCTUATION: &str = "…’”“»«–—\u{a0}";
/// The other continuation bytes that can follow an accented letter in correct text.
const PLAUSIBLE_AFTER_LETTER: &str = "‘›•·¡¿´¨°¬ºª®™©²³ŠšŽž\u{ad}";

struct Sequence {
    range: Range<usize>,
    decoded: char,
    /// Whether a byte was lost, so that `decoded` is inferred from the others.
    is_lossy: bool,
}

/// False only if neither pass of this module can change `text`.
pub fn has_candidate(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(0xc2, 0xc3, bytes).any(|start| match bytes[start..] {
        [0xc2, second, ..] => second < 0xa0,
        [_, 0x82 | 0x83, b' ', ..] | [_, 0xa2, b'?', ..] | [_, _, 0xc2..=0xff, ..] => {
            parse_sequence(text, start).is_some()
        }
        _ => false,
    })
}

/// Removes one layer of mis-decoding.
pub fn decode_utf8(editor: &mut Editor) {
    let text = editor.text();
    let has_raw_bytes = editor.take_raw_bytes_flag();
    let mut sequences: Vec<Sequence> = Vec::new();
    for start in memchr::memchr_iter(0xc3, text.as_bytes()) {
        if sequences.last().is_none_or(|last| last.range.end <= start) {
            sequences.extend(parse_sequence(text, start));
        }
    }
    let is_certain = |index: usize| {
        let range = &sequences[index].range;
        let is_adjacent = (index > 0 && sequences[index - 1].range.end == range.start)
            || (sequences.get(index + 1)).is_some_and(|next| next.range.start == range.end);
        is_mojibake(text, &sequences[index], is_adjacent)
    };
    let decode_all = has_raw_bytes
        || ((0..sequences.len()).any(is_certain) && is_ascii_between(text, &sequences));
    for (index, sequence) in sequences.iter().enumerate() {
        if decode_all || is_certain(index) {
            editor.replace_with_char(sequence.range.clone(), sequence.decoded);
        }
    }
}

/// Replaces C1 controls by the Windows-1252 characters of the same value, as HTML5 does.
pub fn decode_c1_controls(editor: &mut Editor) {
    let bytes = editor.text().as_bytes();
    for start in memchr::memchr_iter(0xc2, bytes) {
        if let Some(&c) = WINDOWS_1252.get(usize::from(bytes[start + 1] - 0x80)) {
            editor.replace_with_char(start..start + 2, c);
        }
    }
}

/// The byte that Latin-1 or Windows-1252 decodes to the character at `start`, and its end offset.
fn parse_byte(text: &str, start: usize) -> Option<(u8, usize)> {
    let c = text[start..].chars().next()?;
    let byte = u8::try_from(c).ok().or_else(|| {
        let mut entries = (0x80..).zip(WINDOWS_1252);
        entries.find_map(|(byte, known)| (known == c).then_some(byte))
    })?;
    Some((byte, start + c.len_utf8()))
}

fn parse_continuation(text: &str, start: usize) -> Option<(u8, usize)> {
    parse_byte(text, start).filter(|(byte, _)| (0x80..0xc0).contains(byte))
}

/// Decodes one UTF-8 sequence. Surrogates are allowed, since R and Java encode them singly.
fn parse_code_point(text: &str, start: usize) -> Option<(u32, usize)> {
    let (lead, mut end) = parse_byte(text, start)?;
    let (continuation_count, minimum) = match lead {
        0xc2..0xe0 => (1, 0x80),
        0xe0..0xf0 => (2, 0x800),
        0xf0..0xf5 => (3, 0x1_0000),
        _ => return None,
    };
    let mut value = u32::from(lead & 0x3f >> continuation_count);
    for _ in 0..continuation_count {
        let byte;
        (byte, end) = parse_continuation(text, end)?;
        value = value << 6 | u32::from(byte & 0x3f);
    }
    (value >= minimum).then_some((value, end))
}

fn parse_sequence(text: &str, start: usize) -> Option<Sequence> {
    let complete = parse_char(start, |offset| parse_code_point(text, offset));
    let (decoded, end) = complete.or_else(|| parse_lossy_sequence(text, start))?;
    Some(Sequence {
        range: start..end,
        decoded,
        is_lossy: complete.is_none(),
    })
}

/// The common sequences that lose a byte. Decoders drop Windows-1252's undefined bytes or replace
/// them by `?` or U+FFFD, and other tools turn 0xA0, the no-break space, into a space.
fn parse_lossy_sequence(text: &str, start: usize) -> Option<(char, usize)> {
    let skip_placeholder = |offset: usize| {
        let rest = &text[offset..];
        text.len() - rest.strip_prefix(['?', '\u{fffd}']).unwrap_or(rest).len()
    };
    let (lead, lead_end) = parse_byte(text, start)?;
    if lead == 0xe2
        && let Some((0xa4, end)) = parse_byte(text, skip_placeholder(lead_end))
    {
        return Some(('❤', end));
    }
    let (second, end) = parse_byte(text, lead_end)?;
    let after = skip_placeholder(end);
    match [lead, second] {
        [0xc2, b' '] => Some(('\u{a0}', lead_end)),
        [0xc3, b' '] => Some(('à', lead_end)),
        // "â™" starts the gender signs, which follow a zero-width joiner.
        [0xe2, 0x80] if text[after..].starts_with("â™") => Some(('\u{200d}', after)),
        [0xe2, 0x80] => Some(('”', after)),
        [0xef, 0xb8] => Some(('\u{fe0f}', after)),
        // 😍, 😏 and 😐 differ only in the lost byte.
        [0xf0, 0x9f] => {
            let end = parse_continuation(text, after).map_or(after, |(_, end)| end);
            Some((char::REPLACEMENT_CHARACTER, skip_placeholder(end)))
        }
        _ => None,
    }
}

/// Whether `sequence` is implausible as correct text. `is_adjacent` says that it touches another.
fn is_mojibake(text: &str, sequence: &Sequence, is_adjacent: bool) -> bool {
    let previous = text[..sequence.range.start]
        .chars()
        .next_back()
        .unwrap_or(' ');
    let next = text[sequence.range.end..].chars().next().unwrap_or(' ');
    let mut chars = text[sequence.range.clone()].chars();
    let lead = chars.next().unwrap_or(' ');
    let continuations = chars.map(|c| match u8::try_from(c) {
        Ok(byte @ 0x80..0xa0) => WINDOWS_1252[usize::from(byte - 0x80)],
        _ => c,
    });
    // These leads encode the accented Latin letters, and are themselves uppercase.
    if previous.is_lowercase() && ('Â'..='Ì').contains(&lead) {
        return true;
    }
    if sequence.is_lossy && lead.is_uppercase() {
        // "Ã la" and "Ã  Paris", but not "IRMÃ e" or "V E R Ã O".
        let after_space = text[sequence.range.end + 1..].chars().next();
        let continues = after_space.is_some_and(|c| c == ' ' || c.is_lowercase());
        return lead == 'Ã' && !previous.is_uppercase() && continues;
    }
    if (continuations.clone()).all(|c| CLOSING_PUNCTUATION.contains(c)) {
        // "AMANHÃ…" and "café…”" end a word, but "LÃ“PEZ" does not.
        let separates_words = continuations.clone().any(|c| "…’\u{a0}".contains(c));
        let is_inside_word = next.is_alphabetic() && !separates_words;
        return match lead {
            // "IÂ’m", but not the Turkish "HÂLÂ…".
            'Â' => !previous.is_uppercase() || continuations.ne(['…']),
            'Ã' => is_inside_word || !previous.is_uppercase(),
            'Ä' | 'Å' => is_inside_word,
            _ => false,
        };
    }
    let is_plausible = |c| CLOSING_PUNCTUATION.contains(c) || PLAUSIBLE_AFTER_LETTER.contains(c);
    match lead {
        'Â' | 'Ã' | 'â' | 'ï' | 'ð' => true,
        'Ä' | 'Å' if next.is_alphabetic() => true,
        // One Greek, Cyrillic, Hebrew or Arabic letter does not follow a Latin one: "2×£5".
        'Î'..='ß' if previous.is_alphanumeric() || lead == '×' => is_adjacent,
        _ => is_adjacent || !continuations.into_iter().all(is_plausible),
    }
}

/// Whether every non-ASCII character belongs to a sequence, as in a text mis-decoded as a whole.
fn is_ascii_between(text: &str, sequences: &[Sequence]) -> bool {
    let mut end = 0;
    sequences.iter().all(|sequence| {
        let gap = std::mem::replace(&mut end, sequence.range.end)..sequence.range.start;
        text[gap].is_ascii()
    }) && text[end..].is_ascii()
}
