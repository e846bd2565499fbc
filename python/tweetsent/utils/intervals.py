"""Estimates with 95% confidence intervals, for posts drawn from a larger population."""

from statistics import NormalDist

import numpy as np

from tweetsent.utils.typing import Array

type Estimate = tuple[Array, Array, Array]
"""The point estimate, and the lower and upper bounds of its confidence interval."""


def get_critical_value(comparison_count: int = 1) -> float:
    """Return the two-sided 95% z value, with a Bonferroni correction for `comparison_count`."""
    return NormalDist().inv_cdf(1 - 0.025 / comparison_count)


Z_95 = get_critical_value()


def get_class_polarities(class_count: int) -> Array:
    """Return -1 for the lower half of ordered classes, 1 for the upper, and 0 for a middle one."""
    return np.sign(2 * np.arange(class_count) - (class_count - 1))


def estimate_proportions(counts: Array, design_effect: float = 1) -> Estimate:
    """Return each class's proportion with its Wilson score interval.

    Args:
        counts: The number of rows in each class.
        design_effect: The row count divided by the effective sample size.
    """
    effective_counts = counts / design_effect
    size = effective_counts.sum()
    center = (effective_counts + Z_95**2 / 2) / (size + Z_95**2)
    variance = effective_counts * (size - effective_counts) / (size or 1)
    half_width = Z_95 * np.sqrt(variance + Z_95**2 / 4) / (size + Z_95**2)
    value = divide_or_nan(counts, counts.sum())
    return value, (center - half_width).clip(0), (center + half_width).clip(max=1)


def estimate_net_sentiment(
    counts: Array, design_effect: Array | float = 1, z: float = Z_95
) -> Estimate:
    """Return the proportion of the upper classes minus that of the lower classes.

    As in the Agresti-Coull interval, z²/2 pseudo-observations of each polarity keep the interval
    of a small unanimous sample from collapsing.

    Args:
        counts: Counts of ordered classes, of shape [..., classes].
        design_effect: The row count divided by the effective sample size, of shape [...].
        z: The critical value.
    """
    polarities = get_class_polarities(counts.shape[-1])
    net_count, polar_count, total = counts @ polarities, counts @ np.abs(polarities), counts.sum(-1)
    adjusted_size = total / design_effect + z**2
    center = net_count / design_effect / adjusted_size
    variance = (polar_count / design_effect + z**2) / adjusted_size - center**2
    half_width = z * np.sqrt(variance / adjusted_size)
    value = divide_or_nan(net_count, total)
    return value, (center - half_width).clip(-1), (center + half_width).clip(max=1)


def divide_or_nan(numerator: Array, count: Array) -> Array:
    """Return `numerator / count`, or NaN where the integer `count` is not positive."""
    return np.asarray(np.where(count > 0, numerator / np.maximum(count, 1), np.nan))
