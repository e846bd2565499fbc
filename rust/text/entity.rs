//! HTML character references that end in a semicolon, however many times their `&` was escaped.

use std::borrow::Cow;

/// Decodes the `&` that `text` starts with. Returns the result and the number of bytes consumed.
pub fn decode_first(text: &str) -> (Cow<'static, str>, usize) {
    let after_ampersand = text[1..].trim_start_matches("amp;");
    match split_name(after_ampersand).filter(|(name, _)| is_entity(name)) {
        Some((name, rest)) => (
            htmlize::unescape(format!("&{name};")),
            text.len() - rest.len(),
        ),
        None => ("&".into(), text.len() - after_ampersand.len()),
    }
}

/// Replaces the contents of `output` with `text`, with every entity decoded.
pub fn decode_all(mut text: &str, output: &mut String) {
    output.clear();
    while let Some(start) = memchr::memchr(b'&', text.as_bytes()) {
        let (decoded, length) = decode_first(&text[start..]);
        output.push_str(&text[..start]);
        output.push_str(&decoded);
        text = &text[start + length..];
    }
    output.push_str(text);
}

/// `htmlize::unescape` alone would decode "&notes;" as "¬es;".
fn is_entity(name: &str) -> bool {
    name.starts_with('#') || htmlize::ENTITIES.contains_key(format!("&{name};").as_bytes())
}

/// Splits `lt;rest`, `#60;rest` or `#x3c;rest` at the semicolon.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let end = text.bytes().take(32).position(|byte| byte == b';')?;
    let is_valid = match &text.as_bytes()[..end] {
        [b'#', b'x' | b'X', hex @ ..] => {
            (1..=6).contains(&hex.len()) && hex.iter().all(u8::is_ascii_hexdigit)
        }
        [b'#', digits @ ..] => {
            (1..=7).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit)
        }
        name => name.iter().all(u8::is_ascii_alphanumeric),
    };
    is_valid.then(|| (&text[..end], &text[end + 1..]))
}
