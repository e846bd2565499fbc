//! The trained table: scores for frequent words, and character n-gram weights for all others.
//! `train/language_identifier.py` writes it, and must hash alike.

use wide::{i8x16, i16x16};

use super::codes::CODE_COUNT;

/// A score is a log-likelihood ratio, in this many units for each nat.
pub const NAT: i16 = 8;
/// The score of each language code.
pub type WordScores = [i16; CODE_COUNT];

const WORD_BUCKET_COUNT: u32 = 10_240;
const NGRAM_BUCKET_BITS: u32 = 13;
const NGRAM_LANGUAGE_COUNT: usize = 48;
const MAX_NGRAM_LENGTH: usize = 4;
const NGRAM_UNITS_PER_NAT: i16 = 32;
/// Limits the time for a word, and keeps the sum of its n-gram weights within an `i16`.
const MAX_WORD_CHARS: usize = 30;

/// A bucket fills one cache line. Its entries are little-endian: a 20-bit fingerprint of the word,
/// a 6-bit language code and a 6-bit score. A word has an entry for each language that it favors.
type WordBucket = [[u8; 4]; 16];
type NgramBucket = [[i8; 16]; NGRAM_LANGUAGE_COUNT / 16];

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Weights {
    words: [WordBucket; WORD_BUCKET_COUNT as usize],
    ngrams: [NgramBucket; 1 << NGRAM_BUCKET_BITS],
}

#[inline]
fn get_weights() -> &'static Weights {
    #[repr(align(64))]
    struct Aligned([u8; size_of::<Weights>()]);
    static BYTES: Aligned = Aligned(*include_bytes!("weights.bin"));
    bytemuck::from_bytes(&BYTES.0)
}

/// Adds the scores of a lowercase `word` to `scores`. Returns false if it is not in the table.
#[inline]
pub fn add_word_scores(word: &[u8], scores: &mut WordScores) -> bool {
    let [low, high] = split_hash(xxhash_rust::xxh3::xxh3_64(word));
    let bucket = get_weights().words[(low % WORD_BUCKET_COUNT) as usize].map(u32::from_le_bytes);
    let fingerprint = high >> 12;
    let mut matches = wide::u32x16::from_array(bucket.map(|entry| entry >> 12))
        .simd_eq(wide::u32x16::splat(fingerprint))
        .to_bitmask();
    let is_found = matches != 0;
    while matches != 0 {
        let entry = bucket[matches.trailing_zeros() as usize % bucket.len()];
        scores[(entry >> 6) as usize % CODE_COUNT] += i16::from((entry & 63) as u8);
        matches &= matches - 1;
    }
    is_found
}

#[expect(clippy::cast_possible_truncation, reason = "splits the integer in two")]
fn split_hash(hash: u64) -> [u32; 2] {
    [hash as u32, (hash >> 32) as u32]
}

/// Adds the scores of the spelling of a lowercase `word` to `scores`: `max_score` for the likeliest
/// language, and no less than 0 for any.
pub fn add_ngram_scores(word: &str, max_score: i16, scores: &mut WordScores) {
    let mut logits = [i16x16::ZERO; NGRAM_LANGUAGE_COUNT / 16];
    // The hash of each n-gram that ends at the current character, by length.
    let mut hashes = [0u32; MAX_NGRAM_LENGTH + 1];
    let padded = [' ']
        .into_iter()
        .chain(word.chars().take(MAX_WORD_CHARS))
        .chain([' ']);
    for (index, character) in padded.enumerate() {
        for length in (1..=MAX_NGRAM_LENGTH).rev() {
            hashes[length] = (hashes[length - 1] ^ u32::from(character)).wrapping_mul(0x9E37_79B1);
            if length <= index + 1 {
                let bucket =
                    &get_weights().ngrams[(hashes[length] >> (32 - NGRAM_BUCKET_BITS)) as usize];
                for (sum, weights) in logits.iter_mut().zip(bucket) {
                    *sum += i16x16::from_i8x16(i8x16::from_array(*weights));
                }
            }
        }
    }
    let logits: [i16; NGRAM_LANGUAGE_COUNT] = bytemuck::cast(logits);
    let max_logit = logits.into_iter().fold(i16::MIN, i16::max);
    for (score, logit) in scores.iter_mut().zip(logits) {
        *score += (max_score - (max_logit - logit) / (NGRAM_UNITS_PER_NAT / NAT)).max(0);
    }
}
