//! The fast path: ASCII, a vector at a time (SSE2 or NEON, which every target CPU supports).

use wide::{u8x16, u8x32};

use super::chars::{PaddedText, RIGHT_PADDING};

const WIDTH: usize = 32;

#[inline]
fn load_block(bytes: &[u8]) -> u8x32 {
    u8x32::from_array(*bytes.first_chunk().expect("the text is padded"))
}

#[inline]
fn is_in_range(bytes: u8x32, low: u8, high: u8) -> u8x32 {
    let offset = bytes - u8x32::splat(low);
    offset.min(u8x32::splat(high - low)).simd_eq(offset)
}

#[inline]
fn mask_equal(bytes: u8x32, byte: u8) -> u32 {
    bytes.simd_eq(u8x32::splat(byte)).to_bitmask()
}

/// The number of ASCII bytes that `bytes` starts with.
#[inline]
pub fn count_ascii_prefix(bytes: &[u8]) -> usize {
    let (blocks, tail) = bytes.as_chunks::<16>();
    let mask_high_bits = |block: &[u8; 16]| u8x16::from_array(*block).to_bitmask();
    for (index, block) in blocks.iter().enumerate() {
        if mask_high_bits(block) != 0 {
            return index * 16 + mask_high_bits(block).trailing_zeros() as usize;
        }
    }
    match bytes.last_chunk() {
        Some(last) => bytes.len() - 16 + (mask_high_bits(last) | 1 << 16).trailing_zeros() as usize,
        None => tail.iter().take_while(|byte| byte.is_ascii()).count(),
    }
}

/// Turns control characters into spaces and backticks into apostrophes, in a padded text.
#[inline]
pub fn normalize_ascii(padded: &mut str) {
    const { assert!(RIGHT_PADDING >= WIDTH) };
    // SAFETY: only ASCII bytes change, and they stay ASCII, so the text stays UTF-8.
    for block in unsafe { padded.as_bytes_mut() }.as_chunks_mut::<WIDTH>().0 {
        let bytes = u8x32::from_array(*block);
        let replace =
            |from: u8, to: u8| bytes.simd_eq(u8x32::splat(from)) & u8x32::splat(from ^ to);
        let replaced = bytes ^ replace(b'`', b'\'') ^ replace(0x7f, b' ');
        *block = replaced.max(u8x32::splat(b' ')).to_array();
    }
}

/// Returns the end of the `Kind::Plain` run at `start`, where there is an ASCII letter. Returns
/// `start` if the first word needs the general rules.
#[inline]
pub fn match_plain_run(text: PaddedText, start: usize) -> usize {
    let case_bit = u8x32::splat(0x20);
    let (mut offset, mut end) = (start, start);
    loop {
        let bytes = &text.rest(offset - 1)[..WIDTH + 3];
        let (previous, current, next) = (
            load_block(bytes),
            load_block(&bytes[1..]),
            load_block(&bytes[2..]),
        );
        let mask_letters = |block: u8x32| is_in_range(block | case_bit, b'a', b'z').to_bitmask();
        let lower = current | case_bit;
        let spaces = mask_equal(current, b' ');
        let separators = (spaces | mask_equal(current, b'\'')) & mask_letters(next);
        let triple_letters =
            (lower.simd_eq(previous | case_bit) & lower.simd_eq(next | case_bit)).to_bitmask();
        let xd_emoticons = mask_equal(lower, b'x') & mask_equal(next, b'D');
        let stop_mask = !(mask_letters(current) | separators) | triple_letters | xd_emoticons;

        let plain_spaces = spaces & stop_mask.wrapping_sub(1) & !stop_mask;
        if plain_spaces != 0 {
            end = offset + plain_spaces.ilog2() as usize;
        }
        if stop_mask != 0 {
            let stop = offset + stop_mask.trailing_zeros() as usize;
            let ends_word = match text.byte(stop) {
                b' ' | b',' | b'!' | b'?' | b'"' | b'(' | b')' => true,
                b'.' => matches!(text.byte(stop + 1), b' ' | b'.'),
                b':' => text.byte(stop + 1) == b' ' && text.byte(stop - 1) != b'D',
                _ => false,
            };
            return if ends_word { stop } else { end };
        }
        offset += WIDTH;
    }
}

/// Appends the first `length` bytes of `padded`, lowercasing ASCII letters if `lowercase` is set.
#[inline]
pub fn append_padded(padded: &[u8], length: usize, lowercase: bool, output: &mut Vec<u8>) {
    let case_bit = u8x32::splat(if lowercase { 0x20 } else { 0 });
    let end = output.len() + length;
    let mut rest = padded;
    loop {
        let block = load_block(rest);
        output.extend_from_slice(&(block | (is_in_range(block, b'A', b'Z') & case_bit)).to_array());
        if output.len() >= end {
            return output.truncate(end);
        }
        rest = &rest[WIDTH..];
    }
}

/// False only if no character occurs three times in a row, ignoring ASCII case, in the first
/// `length` bytes of `padded`.
#[inline]
pub fn may_contain_triple(padded: &[u8], length: usize) -> bool {
    // Such a run repeats with the width of its character as the period. Blocks overlap by a byte.
    (0..length).step_by(15).any(|offset| {
        let window: &[u8; 24] = padded[offset..].first_chunk().expect("the text is padded");
        let load = |shift: usize| {
            let block = window[shift..].first_chunk().expect("shift is at most 8");
            u8x16::from_array(*block) | u8x16::splat(0x20)
        };
        let mask_period = |period: usize| {
            (load(0).simd_eq(load(period)) & load(0).simd_eq(load(2 * period))).to_bitmask()
        };
        // Letters of one script share their lead byte, so two bytes in a row must match.
        let mask_multibyte = |period: usize| mask_period(period) & mask_period(period) >> 1;
        let matches = mask_period(1) | mask_multibyte(2) | mask_multibyte(3) | mask_multibyte(4);
        offset + (matches.trailing_zeros() as usize) < length.min(offset + 16)
    })
}
