//! Finds which topics occur in each text, given as word ids. A topic is a set of phrases.

use hashbrown::HashMap;

use super::words::hash_word;

pub struct PhraseMatcher {
    /// The word ids and the topic index of each phrase, by its first word.
    phrases: HashMap<u32, Vec<(Vec<u32>, usize)>>,
    topic_count: usize,
}

impl PhraseMatcher {
    /// Each of `topics` lists phrases, whose words are separated by single spaces.
    pub fn new(topics: &[Vec<String>]) -> Self {
        let mut phrases = HashMap::<_, Vec<_>>::new();
        for (index, topic) in topics.iter().enumerate() {
            for phrase in topic {
                let words = phrase.split(' ').map(str::as_bytes);
                let ids: Vec<u32> = words.map(hash_word).collect();
                phrases.entry(ids[0]).or_default().push((ids, index));
            }
        }
        Self {
            phrases,
            topic_count: topics.len(),
        }
    }

    /// Returns the distinct pairs of a text index and a topic index, in text order.
    pub fn find<'a>(&self, texts: impl Iterator<Item = &'a [u32]>) -> (Vec<usize>, Vec<usize>) {
        let (mut rows, mut topics) = (Vec::new(), Vec::new());
        let mut last_rows = vec![usize::MAX; self.topic_count];
        for (row, text) in texts.enumerate() {
            for (start, id) in text.iter().enumerate() {
                for (phrase, topic) in self.phrases.get(id).into_iter().flatten() {
                    if last_rows[*topic] != row && text[start..].starts_with(phrase) {
                        last_rows[*topic] = row;
                        rows.push(row);
                        topics.push(*topic);
                    }
                }
            }
        }
        (rows, topics)
    }
}

#[test]
fn topic_matches_once_and_never_across_texts() {
    let topics = [vec!["bag".into(), "bags".into()], vec!["on hold".into()]];
    let texts = ["bag bags on", "hold", "", "on hold bags"].map(|text| {
        let words = text.split(' ').map(str::as_bytes);
        words.map(hash_word).collect::<Vec<_>>()
    });
    let matches = PhraseMatcher::new(&topics).find(texts.iter().map(Vec::as_slice));
    assert_eq!(matches, (vec![0, 3, 3], vec![0, 1, 0]));
}
