//! Explanations by occlusion, for any model: the variants of a text that each lack one token, and
//! each token's weight from the scores of those variants.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::{Repairer, find_spans};

/// The work grows with the square of a passage's length, so a longer text is split into several.
const MAX_UNSPLIT_TOKENS: usize = 100;
/// Scores are only promised to this precision.
const MIN_WEIGHT: f64 = 1e-4;

struct Token {
    /// In bytes of `Occlusion::text`.
    range: Range<usize>,
    /// In code points of the original text.
    original_range: Range<usize>,
    in_hashtag: bool,
}

/// The variants are, for each passage in turn, the whole passage and then the passage without each
/// of its tokens. The default value has none.
#[derive(Default)]
pub struct Occlusion {
    /// After repair, since cutting the original could break an escape sequence.
    text: String,
    tokens: Vec<Token>,
    passage_count: usize,
}

impl Occlusion {
    /// A text of more than 100 tokens is split into passages of at most `passage_length` tokens.
    pub fn new(original: &str, repairer: Option<&mut Repairer>, passage_length: usize) -> Self {
        let text = repairer.map_or(original, |repairer| repairer.repair(original));
        let spans = find_spans(text, false);
        let original_spans = (text != original).then(|| find_spans(original, true));
        let original_spans = original_spans.as_ref().unwrap_or(&spans);
        let offsets = text.char_indices().map(|(offset, _)| offset);
        let offsets: Vec<_> = offsets.chain([text.len()]).collect();

        let mut tokens: Vec<Token> = Vec::with_capacity(spans.len());
        let mut previous_key = None;
        for (span, original_span) in spans.iter().zip(original_spans) {
            let range = offsets[span.range.start]..offsets[span.range.end];
            let key = Some((&text[range.clone()], span.in_hashtag));
            match tokens.last_mut() {
                // A run of one token counts once: removing one copy would change nothing.
                Some(last) if key == previous_key => {
                    last.range.end = range.end;
                    last.original_range.end = original_span.range.end;
                }
                _ => tokens.push(Token {
                    range,
                    original_range: original_span.range.clone(),
                    in_hashtag: span.in_hashtag,
                }),
            }
            previous_key = key;
        }
        let passage_count = match tokens.len() {
            0 => 0,
            1..=MAX_UNSPLIT_TOKENS => 1,
            token_count => token_count.div_ceil(passage_length),
        };
        Self {
            text: text.into(),
            tokens,
            passage_count,
        }
    }

    pub fn passage_count(&self) -> usize {
        self.passage_count
    }

    pub fn variant_count(&self) -> usize {
        self.passage_count + self.tokens.len()
    }

    /// The range of a passage in `tokens`. All passages are about as long.
    fn locate_passage(&self, passage: usize) -> Range<usize> {
        let get_start = |passage| passage * self.tokens.len() / self.passage_count;
        get_start(passage)..get_start(passage + 1)
    }

    pub fn generate_variants(&self, passage: usize) -> impl Iterator<Item = Cow<'_, str>> {
        let indices = self.locate_passage(passage);
        let start = if passage == 0 {
            0
        } else {
            self.tokens[indices.start].range.start
        };
        let end = (self.tokens.get(indices.end)).map_or(self.text.len(), |next| next.range.start);
        let occluded = self.tokens[indices].iter().map(move |token| {
            let before = &self.text[start..token.range.start];
            let after = &self.text[token.range.end..end];
            if token.in_hashtag {
                return [before, after].concat().into();
            }
            match [before.trim(), after.trim()] {
                [only, ""] | ["", only] => only.into(),
                parts => parts.join(" ").into(),
            }
        });
        std::iter::once(self.text[start..end].into()).chain(occluded)
    }

    /// The range in the original text and the weight of each token that moves the score.
    /// `scores` has one value for each variant.
    #[expect(clippy::cast_precision_loss, reason = "far fewer than 2^52 tokens")]
    pub fn compute_weights(&self, scores: &[f32]) -> Vec<(Range<usize>, f64)> {
        let mut weights = Vec::with_capacity(self.tokens.len());
        for passage in 0..self.passage_count {
            let indices = self.locate_passage(passage);
            let fraction = indices.len() as f64 / self.tokens.len() as f64;
            let scores = &scores[indices.start + passage..];
            for (token, &score) in self.tokens[indices].iter().zip(&scores[1..]) {
                let difference = f64::from(scores[0]) - f64::from(score);
                if difference.abs() >= MIN_WEIGHT {
                    weights.push((token.original_range.clone(), difference * fraction));
                }
            }
        }
        weights
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_lack_one_token_or_one_run() {
        let occlusion = Occlusion::new(" é 😍😍 #BadDay", None, 100);
        let variants: Vec<_> = occlusion.generate_variants(0).collect();
        let expected = [
            " é 😍😍 #BadDay",
            "😍😍 #BadDay",
            "é #BadDay",
            " é 😍😍 #Day",
            " é 😍😍 #Bad",
        ];
        assert_eq!(variants, expected);
        let weights = occlusion.compute_weights(&[0.5, 0.5, 0.25, 1.0, 0.5]);
        assert_eq!(weights, [(3..5, 0.25), (7..10, -0.5)]);
    }

    #[test]
    fn a_long_text_is_split_into_passages_that_share_the_weight() {
        let text = "good day ".repeat(60);
        let occlusion = Occlusion::new(&text, None, 30);
        let passages: String = (0..occlusion.passage_count())
            .filter_map(|passage| occlusion.generate_variants(passage).next())
            .collect();
        assert_eq!((occlusion.variant_count(), passages), (124, text));
        let mut scores = [0.5; 124];
        scores[123] = 0.0;
        assert_eq!(occlusion.compute_weights(&scores), [(536..539, 0.125)]);
    }
}
