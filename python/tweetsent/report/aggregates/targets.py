"""Sentiment towards each tracked term and listed mention, from a bounded sample of its rows."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from tweetsent.inference.model import Model
from tweetsent.report.aggregates.counts import GroupedClassCounts, GroupTotals, ScoredRows
from tweetsent.report.aggregates.groups import TERMS
from tweetsent.report.aggregates.segments import SegmentScan
from tweetsent.report.aggregates.terms import Term
from tweetsent.report.excerpts import repair_texts
from tweetsent.utils.intervals import estimate_net_sentiment

MAX_GROUP_SAMPLE_SIZE, MAX_TOTAL_SAMPLE_SIZE = 400, 10_000


def get_target_sample_size(group_count: int) -> int:
    """Return the number of rows to score in each of `group_count` groups."""
    return min(MAX_GROUP_SAMPLE_SIZE, MAX_TOTAL_SAMPLE_SIZE // max(group_count, 1))


def score_targets(model: Model, scan: SegmentScan, terms: Mapping[str, Term]) -> GroupTotals:
    """Return each segment's class counts towards its name, in the order of `scan.segments`."""
    texts: list[str] = []
    targets: list[str | None] = []
    for segment, sample in zip(scan.segments, scan.samples, strict=True):
        group_texts = repair_texts([scan.posts.texts[index] for index in sample.random])
        texts += group_texts
        if segment.grouping == TERMS:
            targets += map(terms[segment.keys[0]].find_spelling, group_texts)
        else:
            targets += [*segment.keys[:1]] * len(group_texts)
    indices = [sample.random for sample in scan.samples]
    rows = ScoredRows(
        model.predict(texts, target=targets).codes, scan.posts.post_hashes[np.concatenate(indices)]
    )
    counts = GroupedClassCounts(len(model.classes), pa.int64())
    counts.add_empty_groups(pa.array(range(len(indices))))
    counts.add(pa.array(np.arange(len(indices)).repeat(list(map(len, indices)))), rows)
    return counts.compute_totals()


def add_target_columns(table: pa.Table, rows: Sequence[int], totals: GroupTotals) -> pa.Table:
    """Return `table` with the estimates of `totals` at `rows`, and nulls in its other rows."""
    counts = totals.counts[:, :-1]
    net, low, high = estimate_net_sentiment(counts, totals.design_effects)
    positions = np.full(len(table), -1)
    positions[rows] = np.where(counts.any(1), np.arange(len(rows)), -1)
    columns = {"posts": counts.sum(1), "net": net, "low": low, "high": high}
    for name, values in columns.items():
        column = pa.array(values).take(pa.array(positions, mask=positions < 0))
        table = table.append_column(f"target_{name}", column)
    return table
