//! Cleans each post once, for its duplicate key, its words, its hashtags and its mentions.

use xxhash_rust::xxh3::xxh3_64;

use super::words::{hash_word, split_words};
use crate::deduplication::{is_letter_or_number, reduce_to_key};
use crate::text::{Cleaner, Kind, Scratch};

/// Lowercase hashtags or mentions with their sigils, in the layout of an Arrow string array.
#[derive(Default)]
pub struct Entities {
    pub text: String,
    pub ends: Vec<usize>,
    /// The index of each entity's post.
    pub rows: Vec<usize>,
}

impl Entities {
    fn push(&mut self, token: &str, row: usize) {
        // This excludes masks such as <user>, and emoticons such as @_@.
        if !token.starts_with(['#', '@']) || !token.chars().any(is_letter_or_number) {
            return;
        }
        let start = self.text.len();
        if token.is_ascii() {
            self.text.push_str(token);
            self.text[start..].make_ascii_lowercase();
        } else {
            self.text.push_str(&token.to_lowercase());
        }
        self.ends.push(self.text.len());
        self.rows.push(row);
    }
}

#[derive(Default)]
pub struct ScannedPosts {
    /// The hash of each post's duplicate key.
    pub hashes: Vec<u64>,
    pub word_ids: Vec<u32>,
    pub word_counts: Vec<usize>,
    pub hashtags: Entities,
    pub mentions: Entities,
}

#[derive(Default)]
pub struct PostScanner {
    pub posts: ScannedPosts,
    scratch: Scratch,
    cleaned: Vec<u8>,
}

impl PostScanner {
    /// Appends `text` to `posts`. `cleaner` must have the options of duplicate keys.
    pub fn push(&mut self, cleaner: &Cleaner, text: &str) {
        let posts = &mut self.posts;
        let (row, start) = (posts.hashes.len(), posts.word_ids.len());
        self.cleaned.clear();
        let collect_entity = |kind, token: &str| match kind {
            Kind::Hashtag => posts.hashtags.push(token, row),
            Kind::Mention => posts.mentions.push(token, row),
            _ => {}
        };
        cleaner.write_and_inspect(text, &mut self.scratch, &mut self.cleaned, collect_entity);
        let words = split_words(&self.cleaned);
        posts.word_ids.extend(words.map(hash_word));
        posts.word_counts.push(posts.word_ids.len() - start);
        let key = reduce_to_key(&mut self.cleaned, text);
        posts.hashes.push(xxh3_64(key));
    }
}
