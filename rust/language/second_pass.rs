//! The second pass, for doubtful texts. It scores every language, reads the n-grams of rare words,
//! counts a repeated word once, and discounts capitalized words, which are often names.

use hashbrown::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::codes::{
    CHINESE, CODE_COUNT, ENGLISH, HINDI, Language, LanguageSet, PRIMARY_COUNT, UNNAMED,
};
use super::weights::{self, NAT};
use super::{Detection, REJECTION_MARGIN, word};

/// The weight of a word that is lowercase or not in Latin script. Scores
/// are summed in units of `1 / FULL_WEIGHT`.
const FULL_WEIGHT: i16 = 8;
const UPPERCASE_WEIGHT: i16 = 6;
const CAPITALIZED_WEIGHT: i16 = 4;
/// The score of the likeliest language of a word that is not in the table.
const MAX_NGRAM_SCORE: i16 = 9 * NAT / 2;
/// Such a word may be in a language that the table was not trained on, whatever its spelling.
const MIN_UNNAMED_SCORE: i16 = 4 * NAT;
/// A text is not named English if its words have a lower mean score in the table.
const MIN_MEAN_ENGLISH_SCORE: i16 = NAT;
/// The number of distinct words after which the rest of a text is ignored.
const MAX_WORD_COUNT: usize = 400;

#[derive(Default)]
pub struct Buffers {
    lowercase_word: String,
    word_hashes: HashSet<u64>,
}

/// Returns how much less likely than English a language is before the text is read.
fn get_prior_penalty(code: usize) -> i16 {
    match code {
        ENGLISH => 0,
        UNNAMED => 9 * NAT / 2,
        // Han characters with no kana are Chinese, not Japanese.
        CHINESE => 2 * NAT - 1,
        // Romanized Hindi shares many names with English posts from India.
        HINDI => 7 * NAT / 2,
        2..PRIMARY_COUNT => 2 * NAT,
        _ => 7 * NAT / 2,
    }
}

/// Detects the language of cleaned `tokens` that keep their case.
pub fn detect<'a>(tokens: impl Iterator<Item = &'a [u8]>, buffers: &mut Buffers) -> Detection {
    let (totals, has_english_words) = sum_scores(tokens, buffers);
    let scale = |score: i16| i32::from(score) * i32::from(FULL_WEIGHT);
    let get_posterior = |code: usize| totals[code] - scale(get_prior_penalty(code));
    let best_code = (0..CODE_COUNT)
        .rev()
        .max_by_key(|&code| get_posterior(code))
        .unwrap_or(ENGLISH);
    // A model expects its own languages, so they are compared without their prior penalty.
    let threshold = get_posterior(best_code) - scale(REJECTION_MARGIN);
    let candidates = (0..CODE_COUNT).fold(0, |bits, code| {
        bits | u64::from(totals[code] > threshold) << code
    });
    let is_doubtful = match best_code {
        ENGLISH => !has_english_words,
        _ => totals[ENGLISH] > threshold,
    };
    Detection {
        language: Language::from_code(best_code).filter(|_| !is_doubtful),
        candidates: LanguageSet(candidates),
    }
}

/// Returns each language's weighted sum of word scores, and whether its known words could make the
/// text English. N-grams cannot show that, since random strings are commonest in English posts.
fn sum_scores<'a>(
    tokens: impl Iterator<Item = &'a [u8]>,
    buffers: &mut Buffers,
) -> ([i32; CODE_COUNT], bool) {
    let Buffers {
        lowercase_word,
        word_hashes,
    } = buffers;
    word_hashes.clear();
    let (mut totals, mut english_surplus, mut previous_length) = ([0; CODE_COUNT], 0, 0);
    for token in tokens.filter(|token| word::is_word(token)) {
        let token = str::from_utf8(token).unwrap_or_default();
        write_lowercase(token, lowercase_word);
        // "F a k e" is not four words.
        let is_spelled_out =
            std::mem::replace(&mut previous_length, token.len()) == 1 && token.len() == 1;
        if is_spelled_out || !word_hashes.insert(xxh3_64(lowercase_word.as_bytes())) {
            continue;
        }
        let mut scores = [0; CODE_COUNT];
        let is_rare = word::add_scores(lowercase_word.as_bytes(), &mut scores);
        let english_word_score = scores[ENGLISH];
        if is_rare {
            weights::add_ngram_scores(lowercase_word, MAX_NGRAM_SCORE, &mut scores);
            if word::starts_with_latin(token.as_bytes()) {
                scores[UNNAMED] = scores[UNNAMED].max(MIN_UNNAMED_SCORE);
            }
        }
        let weight = i32::from(
            if token == lowercase_word || !word::starts_with_latin(token.as_bytes()) {
                FULL_WEIGHT
            } else if token.contains(char::is_lowercase) {
                CAPITALIZED_WEIGHT
            } else {
                UPPERCASE_WEIGHT
            },
        );
        for (total, score) in totals.iter_mut().zip(scores) {
            *total += i32::from(score) * weight;
        }
        english_surplus += i32::from(english_word_score - MIN_MEAN_ENGLISH_SCORE) * weight;
        if word_hashes.len() == MAX_WORD_COUNT {
            break;
        }
    }
    (totals, english_surplus > 0)
}

/// Replaces `output` with `word` in lowercase, as the cleaner writes it.
fn write_lowercase(word: &str, output: &mut String) {
    if word.is_ascii() {
        word.clone_into(output);
        output.make_ascii_lowercase();
    } else {
        *output = word.to_lowercase();
    }
}
