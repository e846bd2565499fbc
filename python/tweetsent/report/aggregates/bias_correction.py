"""Corrects the model's bias with a random sample of true labels: PPI++, from sums alone.

For a measure with true value y and predicted value f, the estimate is
mean(y over labeled rows) + λ (mean(f over all rows) - mean(f over labeled rows)).
The measures are each class's proportion, then net sentiment.
"""

import numpy as np

from tweetsent.report.aggregates.copies import compute_design_effect
from tweetsent.report.aggregates.counts import GroupTotals
from tweetsent.utils.intervals import Z_95, Estimate, divide_or_nan, get_class_polarities
from tweetsent.utils.typing import Array

MIN_LABELS, MIN_GROUP_LABELS = 30, 10
TERMS_PER_MEASURE = 8
# A random sample's mean is this many standard errors from the population's once in 1,000 samples.
MAX_Z_SCORE = 3.3


def compute_label_terms(probabilities: Array, true_indices: Array) -> tuple[Array, Array]:
    """Return `ScoredRows.label_terms` and `ScoredRows.is_labeled`.

    Args:
        probabilities: Shape [rows, classes], with NaN for no answer.
        true_indices: Each row's true class, or the class count if it has no label.
    """
    row_count, class_count = probabilities.shape
    measures = np.column_stack([np.eye(class_count), get_class_polarities(class_count)])
    is_labeled = (true_indices < class_count) & ~np.isnan(probabilities[:, 0])
    indicator = np.broadcast_to(is_labeled[:, None], (row_count, class_count + 1))
    predicted = np.nan_to_num(probabilities) @ measures
    f, y = predicted * indicator, measures[true_indices % class_count] * indicator
    terms = np.stack([predicted, predicted**2, indicator, f, y, f * f, y * y, f * y], axis=-1)
    return terms.reshape(row_count, -1), is_labeled


class LabelMoments:
    """Means and sample variances, each of shape [groups, measures], and NaN without labels."""

    def __init__(self, totals: GroupTotals) -> None:
        measure_count = totals.label_sums.shape[1] // TERMS_PER_MEASURE
        sums = totals.label_sums.reshape(len(totals.keys), measure_count, TERMS_PER_MEASURE)
        all_f, all_ff, n, f, y, ff, yy, fy = np.moveaxis(sums, -1, 0)
        answered_counts = totals.counts[:, :-1].sum(1, keepdims=True)

        def compute_covariance(product: Array, a: Array, b: Array, count: Array) -> Array:
            return divide_or_nan(product - divide_or_nan(a * b, count), count - 1)

        self.label_counts = n[:, 0].astype(np.int64)
        self._true_mean = divide_or_nan(y, n)
        self._mean_shift = divide_or_nan(all_f, answered_counts) - divide_or_nan(f, n)
        self._overall_variance = compute_covariance(all_ff, all_f, all_f, answered_counts)
        self._predicted_variance = compute_covariance(ff, f, f, n)
        self._true_variance = compute_covariance(yy, y, y, n)
        self._covariance = compute_covariance(fy, f, y, n)
        labeled_design_effects = compute_design_effect(n[:, 0], totals.labeled_pair_counts)
        self._effective_label_count = n.clip(1) / labeled_design_effects[:, None]
        self._effective_row_count = answered_counts.clip(1) / totals.design_effects[:, None]

    def compute_weight(self) -> float:
        """Return the λ that minimizes the summed variance. One λ keeps the proportions' sum 1."""
        weight = self._covariance.sum() / max(self._predicted_variance.sum(), 1e-12)
        return float(np.clip(weight, 0, 2))

    def estimate_measures(self, weight: float, min_labels: int) -> Estimate:
        """Return the corrected measures for λ = `weight`; NaN with under `min_labels` labels."""
        value = self._true_mean + weight * self._mean_shift
        residual_variance = (
            self._true_variance
            - 2 * weight * self._covariance
            + weight**2 * self._predicted_variance
        ).clip(0)
        variance = (
            residual_variance / self._effective_label_count
            + (self._true_variance - residual_variance).clip(0) / self._effective_row_count
        )
        # The rule of three: a class that none of n labels has may still have the proportion 3/n.
        half_width = np.hypot(Z_95 * np.sqrt(variance), 3 / self._effective_label_count)
        value = np.where(self.label_counts[:, None] >= min_labels, value, np.nan)
        minimum = np.append(np.zeros(value.shape[1] - 1), -1)
        low, high = value - half_width, value + half_width
        return value.clip(minimum, 1), low.clip(minimum, 1), high.clip(minimum, 1)

    def is_sample_representative(self) -> bool:
        """Return whether the labeled rows' mean predictions are within chance of all rows'."""
        standard_errors = np.sqrt(self._overall_variance.clip(1e-12) / self.label_counts[:, None])
        return bool((np.abs(self._mean_shift) <= MAX_Z_SCORE * standard_errors).all())
