//! The languages that the detector names, and sets of them. Code 0 stands for every other
//! language. The table in `weights` is indexed by these codes: reordering them needs retraining.

use std::num::NonZeroU8;

/// The number of codes, 0 included.
pub const CODE_COUNT: usize = 64;
/// The first pass tells the codes below this apart, and counts all others as code 0.
pub const PRIMARY_COUNT: usize = 16;

/// ISO 639-1 codes, in order of `Language::code` from 1.
#[rustfmt::skip]
pub const ISO_CODES: [&str; CODE_COUNT - 1] = [
    "en", "es", "pt", "fr", "de", "it", "id", "ar", "ru", "nl", "tr", "pl", "tl", "ja", "hi",
    "sv", "da", "no", "fi", "cs", "sk", "hu", "ro", "hr", "ca", "vi", "uk", "bg", "sr", "fa", "ur",
    "am", "ti", "ha", "ig", "yo", "sw", "rw", "om", "ts", "tw", "lt", "lv", "et", "sl", "sq", "az",
    // These are detected by their script alone.
    "zh", "ko", "th", "el", "he", "hy", "ka", "bn", "ta", "te", "gu", "pa", "kn", "ml", "my", "km",
];

pub const UNNAMED: usize = 0;
pub const ENGLISH: usize = 1;
pub const HINDI: usize = 15;
pub const CHINESE: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language(NonZeroU8);

impl Language {
    pub(super) fn from_code(code: usize) -> Option<Self> {
        NonZeroU8::new(code.try_into().ok()?).map(Self)
    }

    pub fn from_iso_code(iso_code: &str) -> Option<Self> {
        Self::from_code(1 + ISO_CODES.iter().position(|&code| code == iso_code)?)
    }

    pub fn code(self) -> u8 {
        self.0.get()
    }
}

/// A bit for each code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LanguageSet(pub(super) u64);

impl LanguageSet {
    pub(super) const ALL: Self = Self(u64::MAX);

    /// Returns `None` if the detector cannot name one of the languages, and so cannot filter.
    pub fn from_iso_codes<'a>(iso_codes: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        iso_codes.into_iter().try_fold(Self(0), |set, iso_code| {
            Some(Self(set.0 | 1 << Language::from_iso_code(iso_code)?.code()))
        })
    }

    pub(super) fn codes(self) -> impl Iterator<Item = usize> {
        let mut bits = self.0;
        std::iter::from_fn(move || {
            let code = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(code)
        })
    }
}
