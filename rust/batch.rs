//! From rows of token ids to windows and padded batches, and from the batches' outputs back to one
//! result for each text. Training and inference split and frame texts with the same code.

use std::ops::Range;
use std::str::FromStr;

use thiserror::Error;

use crate::vocab::PADDING;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// Copies `ids` into a `row` that is full of padding, dropping ids on one side if they do not fit.
pub fn pad_or_truncate(ids: &[i32], row: &mut [i32], pad: Side, truncate: Side) {
    let length = ids.len().min(row.len());
    let source = usize::from(truncate == Side::Left) * (ids.len() - length);
    let destination = usize::from(pad == Side::Left) * (row.len() - length);
    row[destination..][..length].copy_from_slice(&ids[source..][..length]);
}

/// Splits `length` tokens into the fewest ranges of at most `max_length`, all about as long.
/// Each comes with its share of the tokens.
#[expect(
    clippy::cast_precision_loss,
    reason = "a text has far fewer than 2^24 tokens"
)]
pub fn split_windows(
    length: usize,
    max_length: usize,
) -> impl Iterator<Item = (Range<usize>, f32)> {
    let count = length.div_ceil(max_length);
    (0..count).map(move |index| {
        let range = index * length / count..(index + 1) * length / count;
        let weight = range.len() as f32 / length as f32;
        (range, weight)
    })
}

/// A part of one text that goes through the network as one row.
#[derive(Clone)]
pub struct Window {
    pub text_index: usize,
    /// Its range in `Windows::ids`.
    pub range: Range<usize>,
    /// Its share of the text's tokens.
    pub weight: f32,
}

/// The windows of several texts, each between a tokenizer's special ids.
pub struct Windows {
    pub ids: Vec<i32>,
    pub windows: Vec<Window>,
    text_count: usize,
}

impl Windows {
    /// A text with no ids has no window. `max_length` does not count `prefix` and `suffix`.
    pub fn new<'a>(
        texts: impl Iterator<Item = &'a [i32]>,
        max_length: usize,
        prefix: &[i32],
        suffix: &[i32],
    ) -> Self {
        let (mut ids, mut windows, mut text_count) = (Vec::new(), Vec::new(), 0);
        for text in texts {
            for (range, weight) in split_windows(text.len(), max_length) {
                let start = ids.len();
                for part in [prefix, &text[range], suffix] {
                    ids.extend_from_slice(part);
                }
                windows.push(Window {
                    text_index: text_count,
                    range: start..ids.len(),
                    weight,
                });
            }
            text_count += 1;
        }
        Self {
            ids,
            windows,
            text_count,
        }
    }

    /// The plan for a backend that returns a row for each window, in order, with no batches.
    pub fn into_plan(self) -> BatchPlan {
        BatchPlan {
            windows: self.windows,
            text_count: self.text_count,
        }
    }

    /// Groups the windows into batches of similar length.
    pub fn make_batches(&self, config: BatchConfig) -> (BatchPlan, Vec<Batch>) {
        let mut windows = self.windows.clone();
        windows.sort_by_key(|window| std::cmp::Reverse(window.range.len()));
        let max_length = windows.first().map_or(0, |window| window.range.len());
        let get_width = |window: &Window| {
            (window.range.len().next_multiple_of(config.width_multiple)).min(max_length)
        };
        let mut batches = Vec::new();
        let mut remaining = windows.as_slice();
        while let Some(first) = remaining.first() {
            let width = get_width(first);
            let mut padding = 0;
            let row_count = (remaining.iter())
                .take(config.tokens_per_batch.div_ceil(width))
                .take_while(|window| {
                    padding += width - get_width(window);
                    padding <= config.max_padding
                })
                .count();
            let mut ids = vec![PADDING; row_count * width];
            for (window, row) in remaining.iter().zip(ids.chunks_exact_mut(width)) {
                let window_ids = &self.ids[window.range.clone()];
                pad_or_truncate(window_ids, row, Side::Right, Side::Right);
            }
            batches.push(Batch { ids, width });
            remaining = &remaining[row_count..];
        }
        let text_count = self.text_count;
        (
            BatchPlan {
                windows,
                text_count,
            },
            batches,
        )
    }
}

/// How windows become batches for one network on one device.
#[derive(Clone, Copy)]
pub struct BatchConfig {
    pub tokens_per_batch: usize,
    /// The padding in a batch that costs as much as one more run of the network.
    pub max_padding: usize,
    /// Widths are rounded up to a multiple of this, but never past the longest row.
    pub width_multiple: usize,
}

/// A row-major matrix of ids, padded on the right.
pub struct Batch {
    pub ids: Vec<i32>,
    pub width: usize,
}

/// The window behind each row of each batch, in batch order.
pub struct BatchPlan {
    pub windows: Vec<Window>,
    text_count: usize,
}

impl BatchPlan {
    /// For each text, the weighted mean of `activation` over its windows' output `rows`.
    /// A text with no window gets `Activation::missing_value`.
    pub fn average<'a>(
        &self,
        rows: impl Iterator<Item = &'a [f32]>,
        width: usize,
        activation: Activation,
    ) -> Vec<f32> {
        let mut sums = vec![0.0; self.text_count * width];
        let mut total_weights = vec![0.0; self.text_count];
        let mut values = vec![0.0; width];
        for (window, row) in self.windows.iter().zip(rows) {
            values.copy_from_slice(row);
            activation.apply(&mut values);
            for (sum, value) in sums[window.text_index * width..].iter_mut().zip(&values) {
                *sum += value * window.weight;
            }
            total_weights[window.text_index] += window.weight;
        }
        for (row, total_weight) in sums.chunks_exact_mut(width).zip(total_weights) {
            if total_weight == 0.0 {
                row.fill(activation.missing_value());
            } else {
                // The weights sum to 1 only up to rounding.
                for sum in row {
                    *sum /= total_weight;
                }
            }
        }
        sums
    }
}

/// The function from a graph's output to a text's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    /// For embeddings.
    Identity,
    /// Probabilities of exclusive classes.
    Softmax,
    /// Independent probabilities, for a multi-label task.
    Sigmoid,
}

impl Activation {
    #[inline]
    pub fn apply(self, values: &mut [f32]) {
        match self {
            Self::Identity => {}
            Self::Softmax => {
                let max = values.iter().copied().fold(f32::MIN, f32::max);
                for value in &mut *values {
                    *value = (*value - max).exp();
                }
                let total: f32 = values.iter().sum();
                for value in values {
                    *value /= total;
                }
            }
            Self::Sigmoid => {
                for value in values {
                    *value = 1.0 / (1.0 + (-*value).exp());
                }
            }
        }
    }

    /// The result of a text with no answer: zero in an embedding, and NaN as a probability.
    pub fn missing_value(self) -> f32 {
        if self == Self::Identity {
            0.0
        } else {
            f32::NAN
        }
    }
}

#[derive(Debug, Error)]
#[error("activation={0:?} must be \"identity\", \"softmax\" or \"sigmoid\".")]
pub struct UnknownActivation(String);

impl FromStr for Activation {
    type Err = UnknownActivation;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "identity" => Ok(Self::Identity),
            "softmax" => Ok(Self::Softmax),
            "sigmoid" => Ok(Self::Sigmoid),
            _ => Err(UnknownActivation(name.into())),
        }
    }
}

/// The expected value of ordered classes that are spread evenly on 0..1.
#[expect(clippy::cast_precision_loss, reason = "there are few classes")]
pub fn compute_score(probabilities: &[f32]) -> f32 {
    let sum: f32 = (probabilities.iter().enumerate())
        .map(|(class, probability)| class as f32 * probability)
        .sum();
    (sum / (probabilities.len() - 1) as f32).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: BatchConfig = BatchConfig {
        tokens_per_batch: 100,
        max_padding: 1,
        width_multiple: 1,
    };

    fn make_windows() -> Windows {
        let texts: [&[i32]; 3] = [&[1], &[], &[2, 3, 4, 5, 6]];
        Windows::new(texts.into_iter(), 3, &[8], &[9])
    }

    #[test]
    fn long_text_is_split_into_framed_windows() {
        let (plan, batches) = make_windows().make_batches(CONFIG);
        assert_eq!(batches[0].ids, [8, 4, 5, 6, 9, 8, 2, 3, 9, PADDING]);
        assert_eq!(batches[1].ids, [8, 1, 9]);
        let text_indices: Vec<_> = plan.windows.iter().map(|w| w.text_index).collect();
        assert_eq!(text_indices, [2, 2, 0]);
    }

    #[test]
    fn sigmoid_is_averaged_by_window_length_and_not_normalized() {
        let (plan, _) = make_windows().make_batches(CONFIG);
        let logits: [&[f32]; 3] = [&[99.0, 99.0], &[-99.0, 99.0], &[0.0, 0.0]];
        let actual = plan.average(logits.into_iter(), 2, Activation::Sigmoid);
        for (index, expected) in [(0, 0.5), (1, 0.5), (4, 0.6), (5, 1.0)] {
            assert!((actual[index] - expected).abs() < 1e-6, "{actual:?}");
        }
        assert!(actual[2].is_nan() && actual[3].is_nan());
    }
}
