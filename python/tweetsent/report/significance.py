"""The tests behind findings. They stay valid in the far tails, as Bonferroni's method needs."""

from statistics import NormalDist

import numpy as np

from tweetsent.utils.typing import Array

EPSILON = 1e-12


def get_min_z_score(alpha: float, comparison_count: int) -> float:
    """Return the |z| that any of `comparison_count` tests passes with a chance under `alpha`."""
    return -NormalDist().inv_cdf(alpha / 2 / max(comparison_count, 1))


def compute_mean(counts: Array, values: Array) -> Array:
    """Return the mean of `values` for `counts` of shape [..., classes]; 0 if they are all 0."""
    return np.asarray(counts @ values / np.maximum(counts.sum(-1), EPSILON))


def compute_z_scores(counts: Array, other_counts: Array, values: Array) -> Array:
    """Return the signed root of the likelihood ratio statistic for two samples having one mean.

    Args:
        counts, other_counts: Effective counts of each class, of shape [..., classes].
        values: The measure's value for each class: -1, 0 or 1.
    """
    pooled_counts = counts + other_counts
    negative, positive = (
        compute_mean(pooled_counts, values == sign).clip(EPSILON) for sign in (-1, 1)
    )
    mean, other_mean = compute_mean(counts, values), compute_mean(other_counts, values)
    log_ratio = counts.sum(-1) * _compute_divergence(mean, negative, positive)
    log_ratio += other_counts.sum(-1) * _compute_divergence(other_mean, negative, positive)
    return np.asarray(np.sign(mean - other_mean) * np.sqrt(2 * log_ratio.clip(0)))


def compare_proportions(counts: Array, size: int, other_counts: Array, other_size: int) -> Array:
    """Return `compute_z_scores` for `counts` out of `size`, and `other_counts` of `other_size`."""
    return compute_z_scores(
        np.stack([size - counts, counts], -1),
        np.stack([other_size - other_counts, other_counts], -1),
        np.array([0, 1]),
    )


def _compute_divergence(mean: Array, negative: Array, positive: Array) -> Array:
    """Return the least KL divergence from a distribution on -1, 0 and 1 to one with `mean`."""
    # The problem is symmetric, and the root below loses precision for a negative mean.
    lower, upper = np.where(mean < 0, (positive, negative), (negative, positive))
    middle, mean = (1 - lower - upper).clip(0), np.abs(mean).clip(max=1 - EPSILON)
    discriminant = (mean * middle) ** 2 + 4 * lower * upper * (1 - mean**2)
    tilt = (mean * middle + np.sqrt(discriminant)) / (2 * upper * (1 - mean))
    return np.asarray(mean * np.log(tilt) - np.log(lower / tilt + middle + upper * tilt))
