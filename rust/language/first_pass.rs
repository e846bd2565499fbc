//! The first pass: a sum of 16 costs for each token, which settles most texts.
//!
//! A token's costs depend on nothing but its bytes, so a vocabulary can store them, and a text has
//! the same language under every vocabulary.

use std::sync::atomic::{AtomicU64, Ordering};

use wide::{i16x16, u8x16};
use xxhash_rust::xxh3::xxh3_64;

use super::codes::{CODE_COUNT, ENGLISH, Language, LanguageSet, PRIMARY_COUNT, UNNAMED};
use super::weights::NAT;
use super::{Detection, REJECTION_MARGIN, word};

/// What a word that is not in the table costs each primary language.
const RARE_WORD_COST: i16 = 3 * NAT / 2;
/// A language other than English must lead every other by `MIN_LEAD`, and English by more.
const MIN_LEAD: i16 = 2 * NAT;
const MIN_ENGLISH_DEFICIT: i16 = 10 * NAT;
/// The cost for English from which a word is evidence against it.
const FOREIGN_WORD_COST: i16 = 3 * NAT;
/// With fewer distinct words against English, the evidence may be a repetition: "die die die".
const MIN_FOREIGN_WORD_COUNT: u32 = 3;

#[derive(Clone, Copy, Default)]
pub struct TokenCosts {
    /// How far each primary language's score is below the highest. Index 0 holds the lowest cost
    /// among all other languages, so its sum is a lower bound for each of them.
    costs: [u8; PRIMARY_COUNT],
    /// One bit, chosen by the token's hash, if it is evidence against English.
    foreign_bit: u32,
}

impl TokenCosts {
    pub fn compute(token: &[u8]) -> Self {
        if !word::is_word(token) {
            return Self::default();
        }
        let mut scores = [0; CODE_COUNT];
        if word::add_scores(token, &mut scores) {
            scores[UNNAMED] += RARE_WORD_COST;
        }
        let mut primary: [i16; PRIMARY_COUNT] = std::array::from_fn(|code| scores[code]);
        let others = scores[PRIMARY_COUNT..].iter().copied();
        primary[UNNAMED] = others.fold(primary[UNNAMED], i16::max);
        let max_score = primary.iter().copied().fold(0, i16::max);
        let to_cost = |score: i16| (max_score - score).min(255).to_le_bytes()[0];
        let is_foreign = max_score - primary[ENGLISH] >= FOREIGN_WORD_COST;
        Self {
            costs: primary.map(to_cost),
            foreign_bit: if is_foreign {
                1 << (xxh3_64(token) % 32)
            } else {
                0
            },
        }
    }
}

/// One token's `TokenCosts`, computed on first use so that a vocabulary loads fast.
///
/// Threads that race store the same values. A lock could stay held in a forked child.
#[derive(Default)]
pub struct CachedCosts {
    costs: [AtomicU64; 2],
    /// 0 until `costs` is stored, then `foreign_bit` and a set bit above it.
    state: AtomicU64,
}

impl CachedCosts {
    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "selects the low half")]
    pub fn get_or_compute(&self, token: &[u8]) -> TokenCosts {
        let mut state = self.state.load(Ordering::Acquire);
        if state == 0 {
            state = self.compute(token);
        }
        // Returning the costs from `compute` would pass both paths through memory, and stall.
        let halves = (self.costs.each_ref()).map(|half| half.load(Ordering::Relaxed));
        TokenCosts {
            costs: bytemuck::cast(wide::u64x2::from_array(halves)),
            foreign_bit: state as u32,
        }
    }

    #[cold]
    fn compute(&self, token: &[u8]) -> u64 {
        let computed = TokenCosts::compute(token);
        let halves: [u64; 2] = bytemuck::cast(computed.costs);
        for (half, value) in self.costs.iter().zip(halves) {
            half.store(value, Ordering::Relaxed);
        }
        let state = 1 << 32 | u64::from(computed.foreign_bit);
        self.state.store(state, Ordering::Release);
        state
    }
}

/// The sum of the `TokenCosts` of a text. Costs are summed, not scores, so that in a long text the
/// likeliest language is the last to saturate.
#[derive(Clone, Copy, Default)]
pub struct TextCosts {
    costs: i16x16,
    /// A Bloom filter of the words that are evidence against English.
    foreign_bits: u32,
}

impl TextCosts {
    #[inline]
    pub fn add(&mut self, token: &TokenCosts) {
        self.costs = self
            .costs
            .saturating_add(u8x16::from_array(token.costs).into());
        self.foreign_bits |= token.foreign_bit;
    }

    /// Returns `None` if the text needs the second pass.
    #[inline]
    pub(super) fn decide(self) -> Option<Detection> {
        let (min_cost, max_cost) = (self.costs.reduce_min(), self.costs.reduce_max());
        if max_cost == 0 {
            return Some(Detection::NO_EVIDENCE);
        }
        let english_cost = self.costs.to_array()[ENGLISH];
        let english_deficit = english_cost - min_cost;
        // Some language is in another script, so `max_cost` corresponds to a score of 0.
        let english_score = max_cost - english_cost;
        // English needs only two thirds of the highest score, since its posts have many names.
        if english_deficit < english_score / 2 {
            return Some(Detection {
                language: Language::from_code(ENGLISH),
                candidates: self.select_candidates(english_cost, REJECTION_MARGIN),
            });
        }
        let candidates = self.select_candidates(min_cost, MIN_LEAD);
        let is_certain = candidates.0.is_power_of_two()
            && english_deficit >= MIN_ENGLISH_DEFICIT
            && self.foreign_bits.count_ones() >= MIN_FOREIGN_WORD_COUNT;
        is_certain.then(|| Detection {
            language: candidates.codes().next().and_then(Language::from_code),
            candidates,
        })
    }

    /// Returns the languages that may cost less than `cost + margin`.
    #[inline]
    fn select_candidates(self, cost: i16, margin: i16) -> LanguageSet {
        let limit = i16x16::splat(cost.saturating_add(margin));
        let primary = u64::from(self.costs.simd_lt(limit).to_bitmask());
        let others = if primary & 1 << UNNAMED == 0 {
            0
        } else {
            u64::MAX << PRIMARY_COUNT
        };
        LanguageSet(primary | others)
    }
}
