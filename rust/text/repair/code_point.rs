//! Code points written in hexadecimal, and UTF-16 surrogate pairs.

/// The value of `digits`, if they are 1 to 8 hexadecimal digits.
pub fn parse_hex(digits: &[u8]) -> Option<u32> {
    let push_digit = |value: u32, &digit: &u8| Some(value << 4 | char::from(digit).to_digit(16)?);
    (digits.iter().try_fold(0, push_digit)).filter(|_| (1..=8).contains(&digits.len()))
}

/// Decodes the character at `start`, and returns it with its end offset.
///
/// `parse_unit` reads one code point or surrogate at an offset, and returns it with its end. Two
/// surrogates that form a pair become one character, and a lone one becomes U+FFFD.
pub fn parse_char(
    start: usize,
    parse_unit: impl Fn(usize) -> Option<(u32, usize)>,
) -> Option<(char, usize)> {
    let (mut value, mut end) = parse_unit(start).filter(|&(value, _)| value <= 0x10_ffff)?;
    if let 0xd800..0xdc00 = value
        && let Some((low @ 0xdc00..0xe000, pair_end)) = parse_unit(end)
    {
        (value, end) = (0x1_0000 + ((value & 0x3ff) << 10 | low & 0x3ff), pair_end);
    }
    let c = char::from_u32(value).unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((c, end))
}
