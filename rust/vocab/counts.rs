//! Token counts, and the selection of a vocabulary from them.

use std::cmp::Reverse;

use hashbrown::hash_map::{EntryRef, HashMap};
use smallvec::SmallVec;

use super::{Buffers, backoff};
use crate::text::Cleaner;

/// Affixes take at most `max_size / AFFIX_DIVISOR` ids.
const AFFIX_DIVISOR: usize = 8;
/// Beyond this rank, an elongated word gets a worse embedding than the word that it backs off to.
const MAX_ELONGATED_RANK: usize = 5_000;

/// Nearly every token is stored inline in its key, and so needs no allocation.
#[derive(Default)]
pub struct Counts(HashMap<SmallVec<u8, 16>, u64>);

impl Counts {
    pub fn add_text(&mut self, cleaner: &Cleaner, text: &str, buffers: &mut Buffers) {
        buffers.tokens.clear();
        cleaner.write(text, &mut buffers.scratch, &mut buffers.tokens);
        let tokens = buffers.tokens.split(|&byte| byte == b' ');
        for token in tokens.filter(|token| !token.is_empty()) {
            self.add_token(token);
        }
    }

    fn add_token(&mut self, token: &[u8]) {
        match self.0.entry_ref(token) {
            EntryRef::Occupied(mut entry) => *entry.get_mut() += 1,
            EntryRef::Vacant(entry) => _ = entry.insert_with_key(token.into(), 1),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.reserve(other.0.len());
        for (token, count) in other.0 {
            *self.0.entry(token).or_default() += count;
        }
    }

    /// Returns at most `max_size` tokens that occur at least `min_count` times, by descending
    /// count, with ties in code point order.
    pub fn select_tokens(&self, max_size: usize, min_count: u64) -> Vec<String> {
        let selected = self.sort_by_count(max_size, min_count).into_iter();
        selected.map(|(token, _)| decode_token(token)).collect()
    }

    /// As `select_tokens`, followed by the affixes that occur in the most unselected words.
    pub fn select_tokens_and_affixes(&self, max_size: usize, min_count: u64) -> Vec<String> {
        let max_affix_count = max_size / AFFIX_DIVISOR;
        let (mut tokens, mut affixes) = (Vec::new(), Self::default());
        for (token, count) in self.sort_by_count(usize::MAX, 1) {
            let can_back_off = backoff::is_eligible(token);
            if tokens.len() >= MAX_ELONGATED_RANK && can_back_off && backoff::is_elongated(token) {
                continue;
            }
            if count >= min_count && tokens.len() < max_size - max_affix_count {
                tokens.push(decode_token(token));
            } else if can_back_off {
                for affix in backoff::list_affixes(token) {
                    affixes.add_token(&affix);
                }
            }
        }
        tokens.extend(affixes.select_tokens(max_affix_count, min_count.max(2)));
        tokens
    }

    fn sort_by_count(&self, max_size: usize, min_count: u64) -> Vec<(&[u8], u64)> {
        let entries = self.0.iter().map(|(token, &count)| (&**token, count));
        let mut selected: Vec<_> = entries.filter(|&(_, count)| count >= min_count).collect();
        let sort_key = |&(token, count): &(_, u64)| (Reverse(count), token);
        if max_size < selected.len() {
            selected.select_nth_unstable_by_key(max_size, sort_key);
            selected.truncate(max_size);
        }
        selected.sort_unstable_by_key(sort_key);
        selected
    }
}

fn decode_token(token: &[u8]) -> String {
    String::from_utf8_lossy(token).into_owned()
}
