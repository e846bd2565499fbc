//! The evidence of one token: its script, and its scores in the trained table.

use std::sync::LazyLock;

use icu_properties::CodePointMapData;
use icu_properties::props::Script;

use super::codes::{LanguageSet, UNNAMED};
use super::weights::{self, NAT, WordScores};
use crate::text::Class;

/// The score that a word gives to every language written in its script, unless that is Latin.
const SCRIPT_SCORE: i16 = 9 * NAT;
/// A script without spaces has a word for about this many characters.
const CHARS_PER_WORD: usize = 4;
/// Keeps the score of one token within an `i16`.
const MAX_WORDS_PER_TOKEN: i16 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// The trained table tells the script's languages apart.
    Table,
    ScriptOnly,
    /// As `ScriptOnly`, where one token is a run of several words.
    Unspaced,
}

/// The languages of each script but Latin. "?" stands for those that are not named.
#[rustfmt::skip]
const SCRIPTS: [(Script, &str, Evidence); 22] = [
    (Script::Arabic, "ar fa ur", Evidence::Table),
    (Script::Cyrillic, "ru uk bg sr ?", Evidence::Table),
    (Script::Devanagari, "hi", Evidence::ScriptOnly),
    (Script::Ethiopic, "am ti", Evidence::Table),
    (Script::Han, "zh ja", Evidence::Unspaced),
    (Script::Hiragana, "ja", Evidence::Unspaced),
    (Script::Katakana, "ja", Evidence::Unspaced),
    (Script::Thai, "th", Evidence::Unspaced),
    (Script::Myanmar, "my", Evidence::Unspaced),
    (Script::Khmer, "km", Evidence::Unspaced),
    (Script::Hangul, "ko", Evidence::ScriptOnly),
    (Script::Greek, "el", Evidence::ScriptOnly),
    (Script::Hebrew, "he", Evidence::ScriptOnly),
    (Script::Armenian, "hy", Evidence::ScriptOnly),
    (Script::Georgian, "ka", Evidence::ScriptOnly),
    (Script::Bengali, "bn", Evidence::ScriptOnly),
    (Script::Tamil, "ta", Evidence::ScriptOnly),
    (Script::Telugu, "te", Evidence::ScriptOnly),
    (Script::Gujarati, "gu", Evidence::ScriptOnly),
    (Script::Gurmukhi, "pa", Evidence::ScriptOnly),
    (Script::Kannada, "kn", Evidence::ScriptOnly),
    (Script::Malayalam, "ml", Evidence::ScriptOnly),
];

static SCRIPT_LANGUAGES: LazyLock<[LanguageSet; SCRIPTS.len()]> = LazyLock::new(|| {
    SCRIPTS.map(|(_, iso_codes, _)| {
        let named = iso_codes.split(' ').filter(|&code| code != "?");
        let named = LanguageSet::from_iso_codes(named).expect("the codes are listed");
        LanguageSet(named.0 | u64::from(iso_codes.contains('?')) << UNNAMED)
    })
});

/// Whether `token` is letters, digits and apostrophes, with a letter among them. No link, mention,
/// mask, number or emoji is, so a model's options for those do not change a text's language.
#[inline]
pub fn is_word(token: &[u8]) -> bool {
    if token.iter().all(u8::is_ascii_lowercase) {
        return !token.is_empty();
    }
    let ascii_length = (token.iter())
        .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'\'')
        .count();
    let (ascii, rest) = token.split_at(ascii_length);
    let mut has_letter = ascii.iter().any(u8::is_ascii_alphabetic);
    match rest.first() {
        None => has_letter,
        Some(0..0x80) => false,
        Some(_) => {
            str::from_utf8(rest).is_ok_and(|rest| {
                rest.chars().all(|character| {
                    let class = Class::from_char(character);
                    has_letter |= class.is_letter();
                    class != Class::Other || character == '\''
                })
            }) && has_letter
        }
    }
}

/// Adds the scores of a lowercase `word` to `scores`. Returns true if the word belongs to a script
/// of the trained table but is not in it, so that only its n-grams can give more evidence.
#[inline]
pub fn add_scores(word: &[u8], scores: &mut WordScores) -> bool {
    let uses_table = starts_with_latin(word) || add_script_scores(word, scores);
    uses_table && !weights::add_word_scores(word, scores)
}

/// Whether `word` starts below U+0300, where every letter is Latin.
#[inline]
pub fn starts_with_latin(word: &[u8]) -> bool {
    word.first().is_some_and(|&byte| byte < 0xCC)
}

/// Returns whether the trained table covers the script of `word`.
fn add_script_scores(word: &[u8], scores: &mut WordScores) -> bool {
    let word = str::from_utf8(word).unwrap_or_default();
    let mut scripts = (word
        .chars()
        .map(|character| CodePointMapData::<Script>::new().get(character)))
    .filter(|script| ![Script::Common, Script::Inherited].contains(script));
    let Some(mut script) = scripts.next() else {
        return false;
    };
    if script == Script::Latin {
        return true;
    }
    // A single letter is more often part of a kaomoji or a formula than a word.
    if scripts.clone().next().is_none() {
        return false;
    }
    if script == Script::Han {
        script = scripts
            .find(|&other| other != Script::Han)
            .unwrap_or(script);
    }
    let (languages, evidence) = match SCRIPTS.iter().position(|entry| entry.0 == script) {
        Some(index) => (SCRIPT_LANGUAGES[index], SCRIPTS[index].2),
        None => (LanguageSet(1 << UNNAMED), Evidence::ScriptOnly),
    };
    let word_count = match evidence {
        Evidence::Unspaced => word.chars().count() / CHARS_PER_WORD,
        _ => 1,
    };
    let word_count = i16::try_from(word_count).unwrap_or(i16::MAX);
    for code in languages.codes() {
        scores[code] += SCRIPT_SCORE * word_count.clamp(1, MAX_WORDS_PER_TOKEN);
    }
    evidence == Evidence::Table
}
