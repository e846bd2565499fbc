//! Language identification of short posts: naive Bayes over cleaned words, in two passes.
//!
//! The result depends on the text alone, not on a model's vocabulary or cleaning options.

mod codes;
mod first_pass;
mod second_pass;
#[cfg(test)]
mod tests;
mod weights;
mod word;

use std::sync::LazyLock;

use crate::text::{Action, Cleaner, Kind, Options, Scratch};
pub use codes::{ISO_CODES, Language, LanguageSet};
pub use first_pass::{CachedCosts, TextCosts, TokenCosts};

/// A language is ruled out if its score is this far below the likeliest language's.
const REJECTION_MARGIN: i16 = 4 * weights::NAT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detection {
    /// `None` if the evidence is too weak, or the language is not one of `ISO_CODES`.
    pub language: Option<Language>,
    /// The languages that the evidence does not rule out.
    candidates: LanguageSet,
}

impl Detection {
    const NO_EVIDENCE: Self = Self {
        language: None,
        candidates: LanguageSet::ALL,
    };

    /// Whether the evidence rules out all of `languages`.
    pub fn excludes(self, languages: LanguageSet) -> bool {
        self.candidates.0 & languages.0 == 0
    }
}

/// Buffers that one thread reuses from text to text.
#[derive(Default)]
pub struct Buffers {
    scratch: Scratch,
    tokens: Vec<u8>,
    second_pass: second_pass::Buffers,
}

impl Buffers {
    /// Whether the last text given to `detect` had a token other than a link or a mention.
    pub fn has_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    fn clean(&mut self, cleaner: &Cleaner, text: &str) {
        self.tokens.clear();
        cleaner.write(text, &mut self.scratch, &mut self.tokens);
    }
}

const MAX_REPEAT: Option<usize> = Some(3);
static LOWERCASE_CLEANER: LazyLock<Cleaner> = LazyLock::new(|| build_cleaner(true));
static CASED_CLEANER: LazyLock<Cleaner> = LazyLock::new(|| build_cleaner(false));

fn build_cleaner(lowercase: bool) -> Cleaner {
    let mut options = Options {
        repair: true,
        lowercase,
        max_repeat: MAX_REPEAT,
        strip_retweet: true,
        ..Options::default()
    };
    options.actions[Kind::Url as usize] = Action::Remove;
    options.actions[Kind::Mention as usize] = Action::Remove;
    options.actions[Kind::Hashtag as usize] = Action::Split;
    Cleaner::new(options).expect("the options are valid")
}

/// Whether a cleaner with `options` gives the same words as the detector's own, so that the
/// `TextCosts` of its tokens can be passed to `detect_from_costs`.
///
/// `repair` is not compared: it leaves undamaged text as it is, and a model that was saved without
/// it would otherwise clean every text twice.
pub fn preserves_words(options: &Options) -> bool {
    options.lowercase
        && options.max_repeat == MAX_REPEAT
        && options.strip_retweet
        && options.actions[Kind::Hashtag as usize] == Action::Split
        && options.actions[Kind::Emoticon as usize] == Action::Keep
        && !options.stem
        && options.stop_words.is_empty()
        && options.replace.is_empty()
}

pub fn detect(text: &str, buffers: &mut Buffers) -> Detection {
    buffers.clean(&LOWERCASE_CLEANER, text);
    let mut costs = TextCosts::default();
    for token in split_tokens(&buffers.tokens) {
        costs.add(&TokenCosts::compute(token));
    }
    detect_from_costs(text, costs, buffers)
}

/// As `detect`, given the summed costs of the tokens of `text`.
#[inline]
pub fn detect_from_costs(text: &str, costs: TextCosts, buffers: &mut Buffers) -> Detection {
    costs.decide().unwrap_or_else(|| {
        buffers.clean(&CASED_CLEANER, text);
        second_pass::detect(split_tokens(&buffers.tokens), &mut buffers.second_pass)
    })
}

fn split_tokens(tokens: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens.split(|&byte| byte == b' ')
}
