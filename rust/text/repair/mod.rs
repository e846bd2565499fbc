//! Text repair: undoes the escaping and mis-decoding that export tools apply to posts.
//!
//! Each pass is linear and runs a bounded number of times, outermost layer first. Text with none
//! of the trigger bytes costs one vectorized scan.

mod backslash;
mod code_point;
mod editor;
mod html;
mod mojibake;
mod r_escapes;
mod twint;

use std::ops::Range;

use wide::u8x16;

use editor::{Buffer, Editor};

/// The maximum number of nested layers of one kind that are removed.
const MAX_LAYERS: usize = 3;

/// Buffers that are reused from one text to the next.
#[derive(Default)]
pub struct Repairer {
    current: Buffer,
    next: Buffer,
}

impl Repairer {
    /// Returns `text` with its escaping undone, or `text` itself if it has none.
    #[inline]
    pub fn repair<'a>(&'a mut self, text: &'a str) -> &'a str {
        if !needs_passes(text) {
            return text;
        }
        self.current.reset(text, false);
        self.run_passes();
        &self.current.text
    }

    /// Returns the repaired text, and for each of its characters the range of code points in
    /// `text` that produced it. The ranges are non-empty, ordered and disjoint.
    ///
    /// Returns `None` if repair leaves `text` unchanged.
    pub(super) fn repair_with_origins(text: &str) -> Option<(String, Vec<Range<usize>>)> {
        let mut repairer = needs_passes(text).then(Self::default)?;
        repairer.current.reset(text, true);
        repairer.run_passes();
        (repairer.current.text != text).then(|| repairer.current.into_char_origins())
    }

    #[inline(never)]
    fn run_passes(&mut self) {
        self.repeat_pass(backslash::decode_bytes_literal);
        self.run_pass(backslash::decode_escapes);
        self.run_pass(html::strip_markup);
        self.run_pass(r_escapes::decode_escapes);
        self.run_pass(twint::decode_emoji_names);
        self.repeat_pass(mojibake::decode_utf8);
        self.run_pass(mojibake::decode_c1_controls);
    }

    /// Runs `pass` until it changes nothing, at most `MAX_LAYERS` times.
    fn repeat_pass(&mut self, pass: fn(&mut Editor)) {
        for _ in 0..MAX_LAYERS {
            if !self.run_pass(pass) {
                break;
            }
        }
    }

    /// Returns whether `pass` changed the text.
    fn run_pass(&mut self, pass: fn(&mut Editor)) -> bool {
        let mut editor = Editor::new(&self.current, &mut self.next);
        pass(&mut editor);
        let changed = editor.finish();
        if changed {
            std::mem::swap(&mut self.current, &mut self.next);
        }
        changed
    }
}

/// False only if no pass can change `text`.
#[inline]
fn needs_passes(text: &str) -> bool {
    let bytes = text.as_bytes();
    let (mut has_escape, mut has_latin1) = (u8x16::splat(0), u8x16::splat(0));
    let mut scan = |block: &[u8; 16]| {
        let block = u8x16::from_array(*block);
        has_escape |= block.simd_eq(u8x16::splat(b'\\')) | block.simd_eq(u8x16::splat(b'<'));
        // 0xC2 and 0xC3 are the lead bytes of U+0080..=U+00FF.
        has_latin1 |= (block | u8x16::splat(1)).simd_eq(u8x16::splat(0xc3));
    };
    bytes.as_chunks().0.iter().for_each(&mut scan);
    scan(&bytes.last_chunk().copied().unwrap_or_else(|| {
        let mut block = [0; 16];
        block[..bytes.len()].copy_from_slice(bytes);
        block
    }));
    has_escape.to_bitmask() != 0
        || (has_latin1.to_bitmask() != 0 && mojibake::has_candidate(text))
        || matches!(bytes, [b'b', b'\'' | b'"', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn origins_cover_the_escapes_through_every_layer() {
        let text = r"b'<p>a\xc3\xa2\xe2\x82\xac\xe2\x84\xa2&lt;</p>'";
        let (repaired, origins) = Repairer::repair_with_origins(text).unwrap();
        assert_eq!(repaired, "a’<");
        assert_eq!(origins, [5..6, 6..38, 38..42]);
    }

    #[test]
    fn a_replacement_of_several_characters_has_disjoint_origins() {
        let (repaired, origins) = Repairer::repair_with_origins("é<br>&fjlig;").unwrap();
        assert_eq!(repaired, "é\nfj");
        assert_eq!(origins, [0..1, 1..5, 5..11, 11..12]);
    }

    #[test]
    fn an_escape_is_found_at_every_offset() {
        let mut repairer = Repairer::default();
        for length in 0..50 {
            for offset in 0..=length {
                for (escaped, expected) in [(r"\u00e9", "é"), ("<U+00E9>", "é"), ("Ã©", "é")] {
                    let pad = |middle| "-".repeat(offset) + middle + &"-".repeat(length - offset);
                    assert_eq!(repairer.repair(&pad(escaped)), pad(expected));
                }
            }
        }
    }
}
