//! What R writes for text outside the locale: `<U+2764>` for a code point, `<ed>` for a byte.

use super::code_point::{parse_char, parse_hex};
use super::editor::Editor;

pub fn decode_escapes(editor: &mut Editor) {
    let bytes = editor.text().as_bytes();
    for start in memchr::memchr_iter(b'<', bytes) {
        if start < editor.consumed() {
            continue;
        }
        if let Some((c, end)) = parse_char(start, |offset| parse_code_point(bytes, offset)) {
            editor.replace_with_char(start..end, c);
        } else if let Some(byte) = parse_byte(bytes, start) {
            editor.replace_with_byte(start..start + "<ed>".len(), byte);
        }
    }
}

fn parse_code_point(bytes: &[u8], start: usize) -> Option<(u32, usize)> {
    let digits = bytes[start..].strip_prefix(b"<U+")?;
    let length = digits.iter().take(9).position(|&byte| byte == b'>')?;
    let value = parse_hex(&digits[..length]).filter(|_| length >= 4)?;
    Some((value, start + "<U+>".len() + length))
}

/// A non-ASCII byte that touches a letter or another escape. Between spaces, `<ad>` and `<90>`
/// are prose.
fn parse_byte(bytes: &[u8], start: usize) -> Option<u8> {
    let [
        _,
        high @ (b'8' | b'9' | b'a'..=b'f'),
        low @ (b'0'..=b'9' | b'a'..=b'f'),
        b'>',
        ref rest @ ..,
    ] = bytes[start..]
    else {
        return None;
    };
    let is_attached = |neighbor: Option<&u8>, bracket: u8| {
        neighbor.is_some_and(|&byte| byte == bracket || byte.is_ascii_alphabetic() || byte > 0x7f)
    };
    let byte = parse_hex(&[high, low])?.try_into().ok()?;
    (is_attached(bytes[..start].last(), b'>') || is_attached(rest.first(), b'<')).then_some(byte)
}
