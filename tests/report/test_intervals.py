"""The coverage of the report's confidence intervals, by seeded simulation."""

import numpy as np
import pyarrow as pa
import pytest

from tweetsent.report.aggregates import copies
from tweetsent.report.aggregates.bias_correction import (
    MIN_GROUP_LABELS,
    TERMS_PER_MEASURE,
    LabelMoments,
    compute_label_terms,
)
from tweetsent.report.aggregates.counts import GroupedClassCounts, ScoredRows
from tweetsent.report.aggregates.totals import Totals
from tweetsent.utils.intervals import estimate_net_sentiment

CLASSES, PROPORTIONS = ("negative", "neutral", "positive"), [0.3, 0.5, 0.2]
TRUE_MEASURES = np.array([*PROPORTIONS, -0.1])
COPY_COUNTS = {
    "no copies": lambda rng: np.ones(1000, int),
    "equal copies": lambda rng: np.full(40, 100),
    "power law": lambda rng: rng.zipf(2, 400).clip(max=500),
}


def covers(table, expected):
    return (table["low"].to_numpy() <= expected) & (expected <= table["high"].to_numpy())


def simulate_probabilities(rng, true_indices, bias):
    odds = np.exp(2 * np.eye(3)[true_indices] + rng.normal(size=(len(true_indices), 3)) + bias)
    return odds / odds.sum(1, keepdims=True)


def build_rows(probabilities, true_indices, has_label, post_ids):
    terms = compute_label_terms(probabilities, np.where(has_label, true_indices, 3))
    return ScoredRows(probabilities.argmax(1), post_ids.astype(np.uint64), *terms)


def count_in_batches(keys, post_ids):
    counts = GroupedClassCounts(3, pa.int64())
    for indices in np.array_split(np.arange(len(keys)), 50):
        rows = ScoredRows(np.zeros(len(indices), int), post_ids[indices].astype(np.uint64))
        counts.add(pa.array(keys[indices]), rows)
    return counts


def compute_exact_design_effects(totals, keys, post_ids):
    sizes = [np.bincount(post_ids[keys == key]) for key in totals.keys.to_pylist()]
    return [(size**2).sum() / size.sum() for size in sizes]


@pytest.mark.parametrize("size", [10, 300])
def test_net_sentiment_interval_covers(size):
    counts = np.random.default_rng(0).multinomial(size, [0.1, 0.5, 0.4], 4000)
    _, low, high = estimate_net_sentiment(counts)
    assert 0.94 < np.mean((low <= 0.3) & (high >= 0.3)) < 0.99


@pytest.mark.parametrize("scenario", COPY_COUNTS)
def test_intervals_cover_despite_copies(scenario):
    rng, coverage = np.random.default_rng(0), []
    for _ in range(500):
        copy_counts = COPY_COUNTS[scenario](rng)
        post_ids = np.arange(len(copy_counts), dtype=np.uint64).repeat(copy_counts)
        totals = Totals(CLASSES, has_labels=False)
        totals.add(ScoredRows(rng.choice(3, len(copy_counts), p=PROPORTIONS)[post_ids], post_ids))
        coverage.append(covers(totals.compute_estimates().predicted, TRUE_MEASURES))
    # The coverage of Wilson's interval oscillates: it is 92.8% for 40 draws at a proportion of 0.2.
    assert np.mean(coverage, axis=0).min() > 0.9
    assert 0.93 < np.mean(coverage) < 0.99


def test_design_effect_is_exact_across_batches_and_merged_keys():
    rng = np.random.default_rng(0)
    keys, post_ids = rng.integers(0, 6, 5000), rng.zipf(1.5, 5000) % 1000
    counts = count_in_batches(keys, post_ids)
    old_keys = counts.compute_totals().keys.to_numpy()
    counts.replace_keys(pa.array(old_keys // 2, mask=old_keys >= 4))
    totals = counts.compute_totals()
    assert sorted(totals.keys.to_pylist()) == [0, 1]
    expected = compute_exact_design_effects(totals, keys // 2, post_ids)
    assert totals.design_effects == pytest.approx(expected)


def test_design_effect_is_accurate_past_the_memory_limit(monkeypatch):
    monkeypatch.setattr(copies, "MAX_SAMPLE_SIZE", 5000)
    rng = np.random.default_rng(0)
    # Group 0 has no copies, group 1 has 40 posts, and group 2 has about 3 copies of each post.
    keys = rng.choice(3, 100_000, p=[0.6, 0.04, 0.36])
    post_ids = np.choose(
        keys, [np.arange(100_000), *(rng.integers(0, n, 100_000) for n in (40, 12_000))]
    )
    counts = count_in_batches(keys, post_ids)
    totals = counts.compute_totals()
    assert len(counts._answered_copies._entries) <= 5000
    expected = compute_exact_design_effects(totals, keys, post_ids)
    assert totals.design_effects == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("copy_count", "labels_whole_posts"), [(1, False), (30, False), (10, True)]
)
def test_corrected_totals_cover_for_a_biased_model(copy_count, labels_whole_posts):
    rng, coverage, widths = np.random.default_rng(0), [], []
    post_ids = np.arange(3000) // copy_count
    for _ in range(400):
        true_indices = rng.choice(3, post_ids[-1] + 1, p=PROPORTIONS)
        probabilities = simulate_probabilities(rng, true_indices, [-1, 0, 1])
        has_label = post_ids < 60 if labels_whole_posts else rng.permutation(3000) < 300
        totals = Totals(CLASSES, has_labels=True)
        totals.add(build_rows(probabilities[post_ids], true_indices[post_ids], has_label, post_ids))
        corrected = totals.compute_estimates().corrected
        coverage.append(covers(corrected, TRUE_MEASURES))
        widths.append(corrected["high"][-1].as_py() - corrected["low"][-1].as_py())
        assert corrected["value"].to_numpy()[:3].sum() == pytest.approx(1)
    assert np.mean(coverage, axis=0) == pytest.approx([0.96] * 4, abs=0.035)
    if copy_count == 1:
        width_from_labels_alone = 2 * 1.96 * 0.7 / 300**0.5
        assert np.mean(widths) < 0.85 * width_from_labels_alone


@pytest.mark.parametrize("label_count", [MIN_GROUP_LABELS, 30, 100])
@pytest.mark.parametrize("proportions", [PROPORTIONS, [0.85, 0.1, 0.05]])
def test_corrected_groups_cover_when_each_has_its_own_bias(label_count, proportions):
    rng, group_count, group_size = np.random.default_rng(0), 1000, 200
    row_ids = np.arange(group_count * group_size)
    keys, true_indices = row_ids // group_size, rng.choice(3, len(row_ids), p=proportions)
    probabilities = simulate_probabilities(
        rng, true_indices, rng.normal(size=(group_count, 3))[keys]
    )
    rows = build_rows(probabilities, true_indices, row_ids % group_size < label_count, row_ids)
    totals, groups = (
        Totals(CLASSES, has_labels=True),
        GroupedClassCounts(3, pa.int64(), TERMS_PER_MEASURE),
    )
    totals.add(rows)
    groups.add(pa.array(keys), rows)
    weight = totals.compute_estimates().correction_weight
    _, low, high = LabelMoments(groups.compute_totals()).estimate_measures(weight, MIN_GROUP_LABELS)
    expected = proportions[2] - proportions[0]
    assert np.mean((low <= expected) & (expected <= high)) > 0.93
    assert np.mean(high - low) < 4 / label_count**0.5
