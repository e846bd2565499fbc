//! `TextEncoder`: one raw text to a model's input, with its language and the reason, if any, that
//! it gets no answer. A text with a reason leaves the output buffer unchanged.

use std::sync::Arc;

use crate::language::{self, CachedCosts, Detection, Language, LanguageSet, TextCosts, TokenCosts};
use crate::text::{Cleaner, Repairer};
use crate::vocab::{self, Vocabulary};

/// Why a text gets no answer. The discriminant is the code that Python sees; 0 means answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Reason {
    Empty = 1,
    NoWords,
    Placeholder,
    UnsupportedLanguage,
    UnknownWords,
    TargetAbsent,
    LowConfidence,
}

impl Reason {
    /// The name of each reason, in order of code from 1.
    pub const NAMES: [&str; 7] = [
        "empty",
        "no_words",
        "placeholder",
        "unsupported_language",
        "unknown_words",
        "target_absent",
        "low_confidence",
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextStatus {
    /// `None` if the text gets an answer.
    pub reason: Option<Reason>,
    pub language: Option<Language>,
}

impl TextStatus {
    pub fn reason_code(self) -> u8 {
        self.reason.map_or(0, |reason| reason as u8)
    }

    pub fn language_code(self) -> u8 {
        self.language.map_or(0, Language::code)
    }

    fn from_detection(detection: Detection, supported: Option<LanguageSet>) -> Self {
        let is_unsupported = supported.is_some_and(|set| detection.excludes(set));
        Self {
            reason: is_unsupported.then_some(Reason::UnsupportedLanguage),
            language: detection.language,
        }
    }
}

impl From<Reason> for TextStatus {
    fn from(reason: Reason) -> Self {
        Self {
            reason: Some(reason),
            language: None,
        }
    }
}

/// Buffers that one thread reuses from text to text.
#[derive(Default)]
pub struct Buffers {
    vocabulary: vocab::Buffers,
    language: language::Buffers,
    repairer: Repairer,
}

/// Clones share the cleaner and the vocabulary.
#[derive(Clone)]
pub struct TextEncoder {
    shared: Arc<SharedState>,
    languages: Option<LanguageSet>,
}

struct SharedState {
    cleaner: Cleaner,
    vocabulary: Vocabulary,
    /// By token id. `None` if the cleaner changes words, so that detection must clean the text again.
    token_costs: Option<Vec<CachedCosts>>,
}

impl TextEncoder {
    /// Returns an encoder with no language filter.
    pub fn new(cleaner: Cleaner, vocabulary: Vocabulary) -> Self {
        let token_costs = language::preserves_words(cleaner.options()).then(|| {
            std::iter::repeat_with(CachedCosts::default)
                .take(vocabulary.id_count())
                .collect()
        });
        Self {
            shared: Arc::new(SharedState {
                cleaner,
                vocabulary,
                token_costs,
            }),
            languages: None,
        }
    }

    /// Returns a copy that rejects texts in any other language. `None` disables the filter.
    #[must_use]
    pub fn with_languages(&self, languages: Option<LanguageSet>) -> Self {
        Self {
            languages,
            ..self.clone()
        }
    }

    pub fn cleaner(&self) -> &Cleaner {
        &self.shared.cleaner
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.shared.vocabulary
    }

    /// Appends the token ids of `text` to `ids`, unless the status has a reason.
    pub fn encode(&self, text: &str, buffers: &mut Buffers, ids: &mut Vec<i32>) -> TextStatus {
        let (start, vocabulary) = (ids.len(), self.vocabulary());
        let status = self.process(text, buffers, |token, id| {
            vocabulary.push_ids(token, id, ids);
        });
        if status.reason.is_some() {
            ids.truncate(start);
        }
        status
    }

    /// Returns the cleaned tokens of `text` after spelling backoff, separated by spaces, for
    /// another tokenizer. The string is empty if the status has a reason.
    pub fn respell(&self, text: &str, buffers: &mut Buffers) -> (String, TextStatus) {
        let mut output = Vec::with_capacity(text.len() + 1);
        let status = self.process(text, buffers, |token, _| {
            output.extend_from_slice(token);
            output.push(b' ');
        });
        let length = status.reason.map_or_else(|| output.len() - 1, |_| 0);
        (String::from_utf8_lossy(&output[..length]).into(), status)
    }

    /// Calls `emit` with each token of `text` and its id, and returns the text's status.
    #[inline]
    fn process(
        &self,
        text: &str,
        buffers: &mut Buffers,
        emit: impl FnMut(&[u8], i32),
    ) -> TextStatus {
        if let Some(reason) = screen_raw_text(text, &mut buffers.repairer) {
            return reason.into();
        }
        let SharedState {
            cleaner,
            vocabulary,
            token_costs,
        } = &*self.shared;
        let (stored_costs, mut text_costs) = (
            token_costs.as_deref().unwrap_or_default(),
            TextCosts::default(),
        );
        let add_costs = |token: &[u8], id: Option<i32>| match id {
            Some(id) => {
                if let Some(costs) = stored_costs.get(vocab::to_index(id)) {
                    text_costs.add(&costs.get_or_compute(token));
                }
            }
            None => text_costs.add(&TokenCosts::compute(token)),
        };
        let coverage =
            vocabulary.look_up_tokens(cleaner, text, &mut buffers.vocabulary, add_costs, emit);
        let detection = if token_costs.is_some() {
            language::detect_from_costs(text, text_costs, &mut buffers.language)
        } else {
            language::detect(text, &mut buffers.language)
        };
        let mut status = TextStatus::from_detection(detection, self.languages);
        if !coverage.has_content() {
            status.reason = Some(Reason::NoWords);
        } else if !coverage.is_sufficient() {
            status.reason.get_or_insert(Reason::UnknownWords);
        }
        status
    }
}

/// Returns the status of `text` for a model that has no word vocabulary.
///
/// With `languages` of `None`, only empty texts and placeholders are rejected: imported format 2
/// models answer every other text.
pub fn screen_text(
    text: &str,
    languages: Option<LanguageSet>,
    buffers: &mut Buffers,
) -> TextStatus {
    if let Some(reason) = screen_raw_text(text, &mut buffers.repairer) {
        return reason.into();
    }
    let detection = language::detect(text, &mut buffers.language);
    if languages.is_some() && !buffers.language.has_tokens() {
        return Reason::NoWords.into();
    }
    TextStatus::from_detection(detection, languages)
}

/// What databases, spreadsheets and platforms write in place of a missing or deleted text.
const PLACEHOLDERS: [&str; 34] = [
    "#div/0!",
    "#error!",
    "#n/a",
    "#name?",
    "#null!",
    "#num!",
    "#ref!",
    "#value!",
    "(blank)",
    "(empty)",
    "(none)",
    "(null)",
    "<media omitted>",
    "<na>",
    "<nil>",
    "<null>",
    "[ removed by moderator ]",
    "[ removed by reddit ]",
    "[deleted by user]",
    "[deleted]",
    "[null]",
    "[object object]",
    "[redacted]",
    "[removed]",
    "[unavailable]",
    "\\n",
    "n.a.",
    "n/a",
    "na",
    "nan",
    "nil",
    "none",
    "null",
    "undefined",
];
const MAX_PLACEHOLDER_BYTES: usize = 24;
const MAX_ESCAPED_PLACEHOLDER_BYTES: usize = 48;

/// Returns the reason that applies before cleaning, if any.
#[inline]
fn screen_raw_text(text: &str, repairer: &mut Repairer) -> Option<Reason> {
    let mut text = text.trim();
    // Only these end a bytes literal or an HTML element, as in `b'[deleted]'`.
    if text.len() <= MAX_ESCAPED_PLACEHOLDER_BYTES && text.ends_with(['\'', '"', '>']) {
        text = Some(repairer.repair(text).trim())
            .filter(|repaired| !repaired.is_empty())
            .unwrap_or(text);
    }
    let is_match = |placeholder: &&str| text.eq_ignore_ascii_case(placeholder);
    match text.len() {
        0 => Some(Reason::Empty),
        1..=MAX_PLACEHOLDER_BYTES if PLACEHOLDERS.iter().any(is_match) => Some(Reason::Placeholder),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{Action, Kind, Options};

    fn build_encoder() -> TextEncoder {
        let mut options = Options::default();
        options.actions[Kind::Mention as usize] = Action::Mask;
        let vocabulary = Vocabulary::new(["good", "day", "le", "est", "<user>"], true).unwrap();
        TextEncoder::new(Cleaner::new(options).unwrap(), vocabulary)
    }

    #[test]
    fn a_text_with_a_reason_appends_nothing() {
        let encoder = build_encoder().with_languages(LanguageSet::from_iso_codes(["en"]));
        let (mut buffers, mut ids) = (Buffers::default(), Vec::new());
        assert_eq!(
            encoder.encode("goood day", &mut buffers, &mut ids).reason,
            None
        );
        for (text, expected) in [
            (" \n", Reason::Empty),
            ("@sam !", Reason::NoWords),
            (" N/A ", Reason::Placeholder),
            (
                "le train est toujours en retard",
                Reason::UnsupportedLanguage,
            ),
            ("terrible weather", Reason::UnknownWords),
        ] {
            let status = encoder.encode(text, &mut buffers, &mut ids);
            assert_eq!(status.reason, Some(expected), "{text}");
            assert_eq!(encoder.respell(text, &mut buffers), (String::new(), status));
        }
        assert_eq!(ids, [2, 3]);
    }

    #[test]
    fn respell_joins_the_tokens_after_backoff() {
        let (text, _) = build_encoder().respell("goood  goodday zzq", &mut Buffers::default());
        assert_eq!(text, "good good day zzq");
    }

    #[test]
    fn every_placeholder_is_within_the_length_limit() {
        for placeholder in PLACEHOLDERS {
            let reason = screen_raw_text(placeholder, &mut Repairer::default());
            assert_eq!(reason, Some(Reason::Placeholder), "{placeholder}");
        }
    }
}
