//! Emoticons: `:-)`, `(:`, `<3`, `xD`, `^_^`. Only a smile can be followed directly by a
//! letter, so `note:please` contains none.

use super::chars::PaddedText;
use super::properties::Class;

/// Returns the end of the emoticon at `start`, if there is one.
pub fn match_emoticon(text: PaddedText, start: usize) -> Option<usize> {
    let skip_repeats = |offset: usize| text.skip(offset, |byte| byte == text.byte(offset));
    let require_boundary = |end: usize| (text.class(end) == Class::Other).then_some(end);
    let match_western = |eyes: usize| {
        let mouth = eyes + 1 + usize::from(b"'^-".contains(&text.byte(eyes + 1)));
        match text.byte(mouth) {
            b')' => Some(skip_repeats(mouth)),
            byte if b"(][DPpOoSs/\\|*".contains(&byte) => require_boundary(skip_repeats(mouth)),
            _ => None,
        }
    };
    let match_eastern = |right_eyes: &[u8]| {
        let eye = if text.byte(start + 1) == b'.' {
            start + 2
        } else {
            skip_repeats(start + 1)
        };
        right_eyes
            .contains(&text.byte(eye))
            .then(|| require_boundary(eye + 1))?
    };
    let require_space_before =
        |length: usize| (text.byte(start - 1) == b' ').then_some(start + length);
    match *text.rest(start) {
        [b'>', b'_' | b'.', ..] => match_eastern(b"<"),
        [b'o' | b'O', b'_' | b'.', ..] => match_eastern(b"oO"),
        [
            eye @ (b'^' | b'-' | b'T' | b't' | b';' | b'*' | b'@' | b'x' | b'X'),
            b'_' | b'.',
            ..,
        ] => match_eastern(&[eye]),
        [b':' | b';' | b'=', ..] => match_western(start),
        [b'>', b':' | b';' | b'=', ..] => match_western(start + 1),
        [b'<', b'3', ..] | [b'x' | b'X', b'D', ..] | [b'^', b'^', ..] => {
            require_boundary(skip_repeats(start + 1))
        }
        [b'<', b'/', b'3', ..] => require_boundary(skip_repeats(start + 2)),
        [b'(' | b')', b':' | b';', b' ', ..] | [b'D', b':', b' ', ..] => require_space_before(2),
        [b'(' | b')', b'-', b':' | b';', b' ', ..] => require_space_before(3),
        _ => None,
    }
}
