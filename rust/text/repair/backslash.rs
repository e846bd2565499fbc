//! Python's `b'...'` literals, and backslash escapes in otherwise plain text.

use std::ops::Range;

use super::code_point::{parse_char, parse_hex};
use super::editor::Editor;

/// Unwraps the `repr` of a Python `bytes` object that is the whole text. A truncated literal has
/// no closing quote, so it needs a `\x` escape: `b'day wishes` is prose.
pub fn decode_bytes_literal(editor: &mut Editor) {
    let text = editor.text().trim_ascii_end();
    let (bytes, mut start) = (text.as_bytes(), 2);
    let end = match bytes {
        [b'b', opening @ (b'\'' | b'"'), .., closing] if opening == closing => bytes.len() - 1,
        [b'b', b'\'' | b'"', ..] if text.contains(r"\x") => bytes.len(),
        _ => return,
    };
    editor.replace(0..start, "");
    while let Some(offset) = memchr::memchr(b'\\', &bytes[start..end]) {
        start += offset;
        let escape = match bytes[start + 1..end] {
            [b'x', ..] => parse_hex_byte(&bytes[start + 2..end]).map(|byte| (byte, 4)),
            [letter, ..] => unescape_letter(letter).map(|byte| (byte, 2)),
            [] => None,
        };
        if let Some((byte, length)) = escape {
            editor.replace_with_byte(start..start + length, byte);
        }
        start += escape.map_or(1, |(_, length)| length);
    }
    if end < bytes.len() {
        editor.replace(end..bytes.len(), "");
    }
}

/// How likely a match is to be an escape, as opposed to a backslash that precedes a word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Confidence {
    /// Decoded only in a text that also has a more likely escape: `\t`, or `yes\no`.
    Low,
    /// Decoded unless the text contains a path: `\n` before a lowercase letter.
    Medium,
    High,
}

enum Value {
    Byte(u8),
    Char(char),
}

struct Escape {
    range: Range<usize>,
    value: Value,
    confidence: Confidence,
}

/// Decodes the escapes of JSON, Python and C. `\\` is left as it is.
pub fn decode_escapes(editor: &mut Editor) {
    let text = editor.text();
    let (mut escapes, mut has_path, mut next_start) = (Vec::new(), false, 0);
    for start in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if start < next_start {
            continue;
        }
        let escape = parse_escape(text.as_bytes(), start);
        has_path = has_path || is_path_separator(text, start, escape.is_some());
        next_start = match &escape {
            Some(escape) => escape.range.end,
            None => start + 1 + usize::from(text[start + 1..].starts_with('\\')),
        };
        escapes.extend(escape);
    }
    if has_path {
        escapes.retain(|escape| escape.confidence == Confidence::High);
    }
    if (escapes.iter()).all(|escape| escape.confidence == Confidence::Low) {
        return;
    }
    for escape in escapes {
        match escape.value {
            Value::Byte(byte) => editor.replace_with_byte(escape.range, byte),
            Value::Char(c) => editor.replace_with_char(escape.range, c),
        }
    }
}

fn parse_escape(bytes: &[u8], start: usize) -> Option<Escape> {
    use Confidence::{High, Low, Medium};
    if let Some((c, end)) = parse_char(start, |offset| parse_unicode_escape(bytes, offset)) {
        return Some(Escape {
            range: start..end,
            value: Value::Char(c),
            confidence: High,
        });
    }
    let body = skip_backslashes(bytes, start)?;
    let is_doubled = body - start == 2;
    let low_unless = |condition| if condition { Medium } else { Low };
    let (byte, length, confidence) = match bytes[body..] {
        [b'x', ref digits @ ..] => (parse_hex_byte(digits)?, 3, Medium),
        [b'n', b'a'..=b'z' | b'0'..=b'9' | b'_' | b'.', ..] => {
            let is_word = is_doubled || is_negation(&bytes[body..]);
            (b'\n', 1, low_unless(!is_word))
        }
        [b'n', ..] => (b'\n', 1, High),
        [b'r', b'\\', ..] => (b'\r', 1, Low),
        _ if is_doubled => return None,
        [
            a @ b'2'..=b'3',
            b @ b'0'..=b'7',
            c @ b'0'..=b'7',
            ref rest @ ..,
        ] => {
            let byte = (a - b'0') << 6 | (b - b'0') << 3 | (c - b'0');
            let is_lead_byte = matches!(rest, [b'\\', b'2', b'0'..=b'7', b'0'..=b'7', ..]);
            (byte, 3, low_unless(byte >= 0xc2 && is_lead_byte))
        }
        [quote @ (b'"' | b'\''), ..] => (quote, 1, Medium),
        [b'/', ref rest @ ..] => {
            // `\/` alone is a drawing; `writer\/director` and `http:\/\/` are JSON.
            let is_json = match bytes[..start].last() {
                Some(b':') => rest.starts_with(br"\/"),
                before => [before, rest.first()]
                    .iter()
                    .all(|byte| byte.is_some_and(u8::is_ascii_alphanumeric)),
            };
            (b'/', 1, low_unless(is_json))
        }
        [letter @ (b'r' | b't'), ..] => (unescape_letter(letter)?, 1, Low),
        _ => return None,
    };
    Some(Escape {
        range: start..body + length,
        value: Value::Byte(byte),
        confidence,
    })
}

/// The offset after the backslash at `start`, or after two: text is often escaped twice.
fn skip_backslashes(bytes: &[u8], start: usize) -> Option<usize> {
    match bytes[start..] {
        [b'\\', b'\\', ..] => Some(start + 2),
        [b'\\', ..] => Some(start + 1),
        _ => None,
    }
}

/// `\u2019` or `\U0001f60d`.
fn parse_unicode_escape(bytes: &[u8], start: usize) -> Option<(u32, usize)> {
    let letter = skip_backslashes(bytes, start)?;
    let end = match bytes.get(letter)? {
        b'u' => letter + 5,
        b'U' => letter + 9,
        _ => return None,
    };
    Some((parse_hex(bytes.get(letter + 1..end)?)?, end))
}

fn parse_hex_byte(digits: &[u8]) -> Option<u8> {
    parse_hex(digits.get(..2)?)?.try_into().ok()
}

fn unescape_letter(letter: u8) -> Option<u8> {
    match letter {
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'\\' | b'\'' | b'"' => Some(letter),
        _ => None,
    }
}

/// In `yes\no` the backslash stands for a slash, and decoding it would delete the negation.
fn is_negation(bytes: &[u8]) -> bool {
    let length = bytes.iter().take_while(|byte| byte.is_ascii_alphabetic());
    matches!(
        &bytes[..length.count()],
        b"no" | b"not" | b"nor" | b"nothing"
    )
}

/// Whether the backslash at `start` shows that the text contains a Windows path or LaTeX.
fn is_path_separator(text: &str, start: usize, is_escape: bool) -> bool {
    let (before, after) = (&text[..start], &text.as_bytes()[start + 1..]);
    let mut previous = before.chars().rev();
    let follows_root = match std::array::from_fn::<_, 4, _>(|_| previous.next().unwrap_or(' ')) {
        // "Q:" and "A:" introduce questions and answers, and "it's:" ends in no drive letter.
        [':', 'A' | 'Q', ..] => false,
        [':', _, '\'' | '’', letter] if letter.is_alphanumeric() => false,
        [':', drive, boundary, _] => drive.is_ascii_alphabetic() && !boundary.is_alphanumeric(),
        ['%', variable, ..] => variable.is_ascii_alphabetic(),
        // `\\server\share`
        [' ', ..] if let [b'\\', host @ ..] = after => {
            let length = (host.iter().take_while(|byte| byte.is_ascii_alphanumeric())).count();
            length > 1 && matches!(host[length..], [b'\\', b'a'..=b'z', ..])
        }
        _ => false,
    };
    // One letter is not enough: `\o/` and `\m/` are emoticons.
    let starts_word =
        matches!(after, [a, b, ..] if a.is_ascii_alphabetic() && b.is_ascii_alphabetic());
    follows_root || (starts_word && !is_escape)
}
