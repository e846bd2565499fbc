"""Finds the groups and periods that differ from the other posts.

With no real difference, the chance of finding any is under `GROUP_ALPHA + PERIOD_ALPHA`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, permutations

import numpy as np

from tweetsent.report.aggregates.copies import compute_design_effect
from tweetsent.report.aggregates.counts import GroupTotals
from tweetsent.report.aggregates.timeline import Periods, get_inlier_range
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.report.significance import compute_mean, compute_z_scores, get_min_z_score
from tweetsent.utils.typing import Array

GROUP_ALPHA = PERIOD_ALPHA = 0.02
MIN_EFFECTIVE_POSTS = 10
# In millions of posts a smaller difference is significant too, but not worth a sentence.
MIN_DIFFERENCE = 0.02
MAX_NOTABLE_PERIODS = MAX_CLASS_DIFFERENCES = 3
# Window lengths grow by about this factor, which keeps the number of tests small.
WINDOW_GROWTH = 1.15
# A window that starts the timeline and is at least this long is the state before a change.
MIN_BASELINE_PROPORTION = 0.25


@dataclass(frozen=True)
class Difference:
    """A significant difference in one of `ClassScheme.measures`.

    Args:
        rows: The rows of the counts that were compared: one group, or consecutive periods.
        measure: The measure's name.
        value: Its value in those rows.
        other_value: Its value in the posts that they were compared with.
        is_extreme: Whether no other group that was tested goes further in that direction.
    """

    rows: range
    measure: str
    value: float
    other_value: float
    is_extreme: bool = False


def find_group_differences(
    groups: GroupTotals, overall: GroupTotals | None, scheme: ClassScheme, grouping_count: int
) -> list[Difference]:
    """Return the lowest and highest groups or, for unordered classes, the highest in some classes.

    Args:
        groups: The counts of one grouping.
        overall: The counts of all posts, or None to compare each group with the other groups.
        scheme: The model's classes.
        grouping_count: The number of groupings that share `GROUP_ALPHA`.
    """
    whole = overall or groups
    other_counts = whole.counts[:, :-1].sum(0) - groups.counts[:, :-1]
    other_pair_counts = whole.pair_counts.sum() - groups.pair_counts
    counts, others = groups.effective_counts, _to_effective_counts(other_counts, other_pair_counts)
    rows = np.flatnonzero(np.minimum(counts.sum(1), others.sum(1)) >= MIN_EFFECTIVE_POSTS)
    rows = rows[np.array([key != "" for key in groups.keys.take(rows).to_pylist()], bool)]
    min_z = get_min_z_score(GROUP_ALPHA / grouping_count, len(rows) * len(scheme.measures))

    z_by_difference = {}
    for measure, values in scheme.measures.items():
        means, other_means = compute_mean(counts[rows], values), compute_mean(others[rows], values)
        z_scores = compute_z_scores(counts[rows], others[rows], values)
        z_scores[np.abs(means - other_means) < MIN_DIFFERENCE] = 0
        for sign in (-1, 1) if scheme.ordered else (1,):
            if len(significant := np.flatnonzero(sign * z_scores > min_z)):
                best = significant[np.argmax(sign * means[significant])]
                is_extreme = bool(sign * means[best] >= (sign * means).max())
                row = range(rows[best], rows[best] + 1)
                difference = Difference(row, measure, means[best], other_means[best], is_extreme)
                z_by_difference[difference] = z_scores[best]
    ranked = sorted(z_by_difference, key=lambda item: -abs(z_by_difference[item]))
    if not scheme.ordered or len(ranked) < 2:
        return ranked[:MAX_CLASS_DIFFERENCES]

    # One very negative group makes every other look positive, so the weaker result must also hold
    # without the stronger one's group.
    stronger, weaker = (item.rows.start for item in ranked)
    remaining = (other_counts[[weaker]] - groups.counts[stronger, :-1]).clip(0)
    remaining = _to_effective_counts(remaining, other_pair_counts[[weaker]])[0]
    z_score = compute_z_scores(counts[weaker], remaining, scheme.measures[ranked[1].measure])
    is_confirmed = np.sign(z_by_difference[ranked[1]]) * z_score > min_z
    return (
        [*z_by_difference] if is_confirmed or remaining.sum() < MIN_EFFECTIVE_POSTS else ranked[:1]
    )


def find_period_differences(periods: Periods, scheme: ClassScheme) -> list[Difference]:
    """Return disjoint runs of periods that differ from the remaining ones, strongest first."""
    first, last = get_inlier_range(periods.starts, periods.totals.counts.sum(1))
    start, stop = periods.starts.searchsorted([first, last + 1]).tolist()
    is_remaining = np.zeros(len(periods.starts), bool)
    is_remaining[start:stop] = True
    windows = np.fromiter(chain(*_iter_windows(start, stop)), np.int64).reshape(-1, 2)
    min_z = get_min_z_score(PERIOD_ALPHA, len(windows) * len(scheme.measures))

    differences: list[Difference] = []
    while len(windows) and len(differences) < MAX_NOTABLE_PERIODS:
        counts, other_counts = _count_windows(periods, is_remaining, windows)
        sizes, other_sizes = counts.sum(1), other_counts.sum(1)
        is_testable = np.minimum(sizes, other_sizes) >= MIN_EFFECTIVE_POSTS
        candidates = []
        for measure, values in scheme.measures.items():
            means, other_means = compute_mean(counts, values), compute_mean(other_counts, values)
            z_scores = compute_z_scores(counts, other_counts, values)
            z_scores = np.abs(z_scores) if scheme.ordered else z_scores
            z_scores *= is_testable & (np.abs(means - other_means) >= MIN_DIFFERENCE)
            best = int(z_scores.argmax())
            candidate = Difference(range(*windows[best]), measure, means[best], other_means[best])
            candidates.append((z_scores[best], candidate))
        z_score, difference = max(candidates, key=lambda item: item[0])
        if z_score <= min_z:
            break
        differences.append(difference)
        rows = difference.rows
        is_remaining[rows.start : rows.stop] = False
        windows = windows[(windows[:, 1] <= rows.start) | (windows[:, 0] >= rows.stop)]

    differences = _merge_adjacent_runs(differences, periods, scheme)
    # Every run is described against one baseline: the periods that are in none of them.
    baseline = periods.totals.counts[is_remaining, :-1].sum(0)
    described = []
    for item in differences:
        other_value = float(compute_mean(baseline, scheme.measures[item.measure]))
        if (item.value < other_value) == (item.value < item.other_value):
            described.append(replace(item, other_value=other_value))
    return described


def _merge_adjacent_runs(
    differences: list[Difference], periods: Periods, scheme: ClassScheme
) -> list[Difference]:
    """Join runs that touch and differ in one direction, such as a dip and its slow recovery."""
    for first, second in permutations(differences, 2):
        is_alike = (first.value < first.other_value) == (second.value < second.other_value)
        if is_alike and first.measure == second.measure and first.rows.stop == second.rows.start:
            rows = range(first.rows.start, second.rows.stop)
            counts = periods.totals.counts[rows, :-1].sum(0)
            value = float(compute_mean(counts, scheme.measures[first.measure]))
            merged = replace(first, rows=rows, value=value)
            remaining = dict.fromkeys(merged if x in (first, second) else x for x in differences)
            return _merge_adjacent_runs([*remaining], periods, scheme)
    return differences


def _iter_windows(start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Yield the ranges to test: every change that lasts to the end, and the shorter episodes."""
    min_baseline = max(round(MIN_BASELINE_PROPORTION * (stop - start)), 1)
    yield from ((first, stop) for first in range(start + min_baseline, stop))
    length = 1
    while 2 * length <= stop - start:
        first_start = start + (length >= min_baseline)
        yield from ((first, first + length) for first in range(first_start, stop - length))
        length = max(length + 1, int(length * WINDOW_GROWTH))


def _count_windows(periods: Periods, is_remaining: Array, windows: Array) -> tuple[Array, Array]:
    """Return the effective class counts inside each window, and in the other remaining periods."""
    counts, pair_counts = periods.totals.counts[:, :-1], periods.totals.pair_counts
    columns = np.column_stack([counts, pair_counts, np.sqrt(pair_counts.clip(0))])
    sums = np.cumulative_sum(columns * is_remaining[:, None], axis=0, include_initial=True)
    inside = sums[windows[:, 1]] - sums[windows[:, 0]]
    cross_pair_count = max(periods.overall_pair_count - pair_counts.sum(), 0)

    def estimate_effective_counts(window_sums: Array) -> Array:
        window_counts, within_pairs, roots = window_sums[:, :-2], *window_sums[:, -2:].T
        # Pairs of copies in different periods are known only in total. A window has at least its
        # proportional part of them, and more if its periods have many copies of their own.
        proportional_pairs = cross_pair_count * (window_counts.sum(1) / counts.sum().clip(1)) ** 2
        cross_pairs = (roots**2 - within_pairs).clip(proportional_pairs, cross_pair_count)
        return _to_effective_counts(window_counts, within_pairs + cross_pairs)

    return estimate_effective_counts(inside), estimate_effective_counts(sums[-1] - inside)


def _to_effective_counts(counts: Array, pair_counts: Array) -> Array:
    return np.asarray(counts / compute_design_effect(counts.sum(1), pair_counts.clip(0))[:, None])
