//! Backoff for an unknown word: collapse its repeated letters, segment it into known words, or use
//! its prefix and suffix. A token's id is its frequency rank, so a lower id is more probable.
//!
//! Saved models depend on these rules, so a change needs a new format version.

use std::ops::RangeInclusive;

use super::{KEY_BYTES, UNKNOWN, Vocabulary, pack_block};

const MAX_WORD_LENGTH: usize = 40;
/// Each run of a repeated letter has two spellings, and all their combinations are tried.
const MAX_RUN_COUNT: usize = 5;
/// Shorter words, especially names, too often have a spurious segmentation.
const MIN_SEGMENTED_LENGTH: usize = 7;
const MIN_MEAN_SEGMENT_LENGTH: usize = 3;
/// Added to the cost of each segment, in bits, so that fewer segments are preferred.
const SEGMENT_PENALTY: u32 = 3;
/// The exclusive limit on the id of a segment, by its length from 1. Almost any string of two or
/// three letters is a rare token, so a short segment must be a frequent one.
const SEGMENT_ID_LIMITS: [i32; 4] = [60, 360, 2_160, 12_960];
const AFFIX_MARKER: &[u8] = b"##";
const PREFIX_LENGTHS: RangeInclusive<usize> = 4..=7;
const SUFFIX_LENGTHS: RangeInclusive<usize> = 4..=6;

/// Whether backoff applies to `token`.
pub fn is_eligible(token: &[u8]) -> bool {
    token.len() <= MAX_WORD_LENGTH && token.iter().all(u8::is_ascii_lowercase)
}

/// Whether a letter occurs three times in a row.
pub fn is_elongated(word: &[u8]) -> bool {
    word.array_windows().any(|[a, b, c]| a == b && b == c)
}

/// Returns every affix token of `word`: prefixes such as `star##` and suffixes such as `##ding`.
pub fn list_affixes(word: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let prefixes =
        PREFIX_LENGTHS.filter_map(|length| Some([word.get(..length)?, AFFIX_MARKER].concat()));
    let suffixes = SUFFIX_LENGTHS
        .filter_map(|length| Some([AFFIX_MARKER, get_suffix(word, length)?].concat()));
    prefixes.chain(suffixes)
}

fn get_suffix(word: &[u8], length: usize) -> Option<&[u8]> {
    Some(&word[word.len().checked_sub(length)?..])
}

impl Vocabulary {
    /// Calls `emit` with the known words that replace an unknown `word`. Returns false if none do.
    pub(super) fn respell(&self, word: &[u8], emit: &mut impl FnMut(&[u8], i32)) -> bool {
        if let Some((id, spelling)) = self.collapse_repeats(word) {
            emit(&spelling, id);
            return true;
        }
        word.len() >= MIN_SEGMENTED_LENGTH && self.segment_words(word, emit)
    }

    /// Returns the most frequent word that has one or two letters for each run in `word`.
    fn collapse_repeats(&self, word: &[u8]) -> Option<(i32, Vec<u8>)> {
        if !is_elongated(word) && !matches!(word, [.., a, b] if a == b) {
            return None;
        }
        let groups = || word.chunk_by(u8::eq);
        let run_count = groups().filter(|group| group.len() > 1).count();
        if run_count > MAX_RUN_COUNT {
            return None;
        }
        // `doubled_mask` has a bit for each run, set if the run keeps two letters.
        let look_up_spelling = |mut doubled_mask: usize| {
            let mut spelling = Vec::with_capacity(word.len());
            for group in groups() {
                spelling.push(group[0]);
                if group.len() > 1 {
                    spelling.extend_from_slice(&group[..doubled_mask & 1]);
                    doubled_mask >>= 1;
                }
            }
            Some((self.get_id(&[&spelling])?, spelling))
        };
        (0..1 << run_count).filter_map(look_up_spelling).min()
    }

    /// Calls `emit` with the segments of the lowest-cost segmentation of `word` into known words.
    /// Returns false if there is none, or its segments are too short.
    fn segment_words(&self, word: &[u8], emit: &mut impl FnMut(&[u8], i32)) -> bool {
        #[derive(Clone, Copy, Default)]
        struct Segmentation {
            cost: u32,
            segment_count: usize,
            first_length: usize,
            first_id: i32,
        }
        // The best segmentation of `word[index..]`. A tie goes to the longer first segment.
        let mut best = [None; MAX_WORD_LENGTH + 1];
        best[word.len()] = Some(Segmentation::default());
        let mut padded = [0; MAX_WORD_LENGTH + KEY_BYTES];
        padded[..word.len()].copy_from_slice(word);
        for end in (1..=word.len()).rev() {
            let Some(rest) = best[end] else { continue };
            for start in 0..end {
                let length = end - start;
                let id = match padded[start..].first_chunk() {
                    Some(block) if length < KEY_BYTES => {
                        let entry = self.short_tokens.get(&pack_block(block, length));
                        entry.map(|entry| entry.id)
                    }
                    _ => self.get_id(&[&word[start..end]]),
                };
                let Some(id) = id.filter(|&id| is_valid_segment(id, length)) else {
                    continue;
                };
                let cost = rest.cost + id.ilog2() + SEGMENT_PENALTY;
                if best[start].is_none_or(|current| cost < current.cost) {
                    best[start] = Some(Segmentation {
                        cost,
                        segment_count: rest.segment_count + 1,
                        first_length: length,
                        first_id: id,
                    });
                }
            }
        }
        if best[0].is_none_or(|whole| MIN_MEAN_SEGMENT_LENGTH * whole.segment_count > word.len()) {
            return false;
        }
        let mut start = 0;
        while let Some(rest) = best[start].filter(|_| start < word.len()) {
            emit(&word[start..start + rest.first_length], rest.first_id);
            start += rest.first_length;
        }
        true
    }

    /// Appends the ids of the longest known prefix of `word` and the longest known suffix after it.
    pub(super) fn push_affix_ids(&self, word: &[u8], ids: &mut Vec<i32>) {
        let prefix = (PREFIX_LENGTHS.rev())
            .find_map(|length| Some((length, self.get_id(&[word.get(..length)?, AFFIX_MARKER])?)));
        let rest = &word[prefix.map_or(0, |(length, _)| length)..];
        let suffix_id = (SUFFIX_LENGTHS.rev())
            .find_map(|length| self.get_id(&[AFFIX_MARKER, get_suffix(rest, length)?]));
        match (prefix, suffix_id) {
            (None, None) => ids.push(UNKNOWN),
            _ => ids.extend(prefix.map(|(_, id)| id).into_iter().chain(suffix_id)),
        }
    }
}

fn is_valid_segment(id: i32, length: usize) -> bool {
    SEGMENT_ID_LIMITS
        .get(length - 1)
        .is_none_or(|&limit| id < limit)
}
