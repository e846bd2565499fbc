//! The Unicode properties that cleaning needs, packed into one byte per character.
//!
//! ICU answers each property by a separate search, so the results are cached on first use.

use std::sync::atomic::{AtomicU8, Ordering};

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{DefaultIgnorableCodePoint, Emoji, EmojiPresentation, GeneralCategory};
use icu_properties::{CodePointMapData, CodePointSetData};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Upper = 1,
    Lower,
    /// A letter with no case.
    Letter,
    /// A letter from U+3000 up, where the scripts written without spaces are.
    Wide,
    Digit,
    Mark,
    Other,
}

impl Class {
    #[inline]
    pub fn from_char(c: char) -> Self {
        match Properties::from_char(c).0 & Properties::CLASS_MASK {
            1 => Self::Upper,
            2 => Self::Lower,
            3 => Self::Letter,
            4 => Self::Wide,
            5 => Self::Digit,
            6 => Self::Mark,
            _ => Self::Other,
        }
    }

    pub fn is_letter(self) -> bool {
        matches!(self, Self::Upper | Self::Lower | Self::Letter | Self::Wide)
    }

    /// A letter or digit of a script written with spaces.
    pub fn is_spaced_alphanumeric(self) -> bool {
        matches!(self, Self::Upper | Self::Lower | Self::Letter | Self::Digit)
    }

    fn look_up(c: char) -> Self {
        use GeneralCategory as G;
        match CodePointMapData::<G>::new().get(c) {
            G::UppercaseLetter
            | G::LowercaseLetter
            | G::TitlecaseLetter
            | G::ModifierLetter
            | G::OtherLetter
                if c >= '\u{3000}' =>
            {
                Self::Wide
            }
            G::UppercaseLetter => Self::Upper,
            G::LowercaseLetter => Self::Lower,
            G::TitlecaseLetter | G::ModifierLetter | G::OtherLetter => Self::Letter,
            G::DecimalNumber => Self::Digit,
            G::NonspacingMark | G::SpacingMark | G::EnclosingMark => Self::Mark,
            _ => Self::Other,
        }
    }
}

/// Planes 0 and 1. Zero means not yet computed; threads that race store the same value.
static CACHE: [AtomicU8; 0x2_0000] = [const { AtomicU8::new(0) }; 0x2_0000];

/// A `Class` in the low bits, which are never all zero, and flags above it.
#[derive(Clone, Copy)]
pub struct Properties(u8);

impl Properties {
    const CLASS_MASK: u8 = 0b111;
    const EMOJI: u8 = 1 << 3;
    const EMOJI_PRESENTATION: u8 = 1 << 4;
    const IGNORABLE: u8 = 1 << 5;
    const NORMALIZED: u8 = 1 << 6;
    const CHANGES_WHEN_LOWERCASED: u8 = 1 << 7;

    #[inline]
    pub fn from_char(c: char) -> Self {
        match CACHE
            .get(c as usize)
            .map(|entry| entry.load(Ordering::Relaxed))
        {
            Some(bits @ 1..) => Self(bits),
            _ => Self::look_up(c),
        }
    }

    /// ASCII digits, `#` and `*` have the Emoji property too, but count only in a keycap sequence.
    pub fn is_emoji(self) -> bool {
        self.0 & Self::EMOJI != 0
    }

    /// Whether an emoji needs no variation selector.
    pub fn has_emoji_presentation(self) -> bool {
        self.0 & Self::EMOJI_PRESENTATION != 0
    }

    pub fn is_ignorable(self) -> bool {
        self.0 & Self::IGNORABLE != 0
    }

    /// Whether normalization copies a non-ASCII character unchanged, whatever precedes it.
    pub fn is_normalized(self) -> bool {
        self.0 & Self::NORMALIZED != 0
    }

    pub fn changes_when_lowercased(self) -> bool {
        self.0 & Self::CHANGES_WHEN_LOWERCASED != 0
    }

    #[cold]
    fn look_up(c: char) -> Self {
        let class = Class::look_up(c);
        let is_emoji = !c.is_ascii() && CodePointSetData::new::<Emoji>().contains(c);
        let has_presentation = CodePointSetData::new::<EmojiPresentation>().contains(c);
        let is_ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c);
        // Besides marks, Hangul jamo and two Kirat Rai vowels compose with the previous character.
        let is_combining = class == Class::Mark
            || matches!(c, '\u{1161}'..='\u{11c2}' | '\u{16d67}' | '\u{16d68}');
        let is_normalized = !(is_emoji || is_ignorable || is_combining)
            && get_ascii_equivalent(c).is_none()
            && ComposingNormalizerBorrowed::new_nfkc().is_normalized(c.encode_utf8(&mut [0; 4]));
        let flag = |flag: u8, is_set: bool| if is_set { flag } else { 0 };
        let bits = class as u8
            | flag(Self::EMOJI, is_emoji)
            | flag(Self::EMOJI_PRESENTATION, has_presentation)
            | flag(Self::IGNORABLE, is_ignorable)
            | flag(Self::NORMALIZED, is_normalized)
            | flag(Self::CHANGES_WHEN_LOWERCASED, c.to_lowercase().ne([c]));
        if let Some(entry) = CACHE.get(c as usize) {
            entry.store(bits, Ordering::Relaxed);
        }
        Self(bits)
    }
}

/// What normalization writes for a curly quote, an ellipsis, whitespace or a control character.
#[inline]
pub fn get_ascii_equivalent(c: char) -> Option<&'static str> {
    match c {
        '‘' | '’' | '‚' | '‛' | 'ʼ' | '´' | '′' => Some("'"),
        '“' | '”' | '„' | '‟' | '″' => Some("\""),
        '…' => Some("..."),
        _ if c.is_whitespace() || c.is_control() || c == '\u{fffd}' => Some(" "),
        _ => None,
    }
}

#[test]
fn no_normalized_character_composes_or_reorders_with_its_predecessor() {
    let nfd = icu_normalizer::DecomposingNormalizerBorrowed::new_nfd();
    let combining_classes = icu_normalizer::properties::CanonicalCombiningClassMapBorrowed::new();
    for c in '\u{80}'..'\u{20000}' {
        let is_starter = combining_classes.get_u8(c) == 0;
        assert!(
            is_starter || !Properties::from_char(c).is_normalized(),
            "{c:?}"
        );
        for part in nfd.normalize_iter([c].into_iter()).skip(1) {
            assert!(
                !Properties::from_char(part).is_normalized(),
                "{part:?} in {c:?}"
            );
        }
    }
}
