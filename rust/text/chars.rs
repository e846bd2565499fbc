//! The padded view of a text that the scanner's rules read.

use super::properties::Class;

/// Spaces before a normalized text, so that a rule can look behind without a bounds check of its own.
pub const LEFT_PADDING: usize = 4;
/// Spaces after it, so that a rule can look ahead or load a whole vector.
pub const RIGHT_PADDING: usize = 48;

/// Whether `byte` can be part of a user name or a host name.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    const IS_NAME_BYTE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    IS_NAME_BYTE[usize::from(byte)]
}

/// A normalized text between `LEFT_PADDING` and `RIGHT_PADDING` spaces. Positions are byte offsets.
#[derive(Clone, Copy)]
pub struct PaddedText<'a>(pub &'a str);

impl<'a> PaddedText<'a> {
    #[inline]
    pub fn byte(self, offset: usize) -> u8 {
        self.0.as_bytes()[offset]
    }

    #[inline]
    pub fn rest(self, offset: usize) -> &'a [u8] {
        &self.0.as_bytes()[offset..]
    }

    #[inline]
    pub fn char(self, offset: usize) -> char {
        match self.byte(offset) {
            byte @ 0..0x80 => byte.into(),
            _ => self.0[offset..].chars().next().unwrap_or(' '),
        }
    }

    #[inline]
    pub fn class(self, offset: usize) -> Class {
        Class::from_char(self.char(offset))
    }

    /// Returns the end of the bytes from `offset` that satisfy `predicate`, which must reject a space.
    #[inline]
    pub fn skip(self, mut offset: usize, predicate: impl Fn(u8) -> bool) -> usize {
        while predicate(self.byte(offset)) {
            offset += 1;
        }
        offset
    }

    /// Like `skip`, by character.
    #[inline]
    pub fn skip_chars(self, mut offset: usize, mut predicate: impl FnMut(char) -> bool) -> usize {
        loop {
            let c = self.char(offset);
            if !predicate(c) {
                return offset;
            }
            offset += c.len_utf8();
        }
    }
}
