"""`Totals`: class proportions and net sentiment over all posts, as predicted and as corrected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tweetsent.report.aggregates.bias_correction import MIN_LABELS, TERMS_PER_MEASURE, LabelMoments
from tweetsent.report.aggregates.counts import GroupedClassCounts, GroupTotals, ScoredRows
from tweetsent.utils.intervals import estimate_net_sentiment, estimate_proportions
from tweetsent.utils.typing import Array


@dataclass(frozen=True)
class OverallEstimates:
    """The tables have the columns `measure`, `value`, `low` and `high`.

    Args:
        predicted: The estimates from the model's labels.
        effective_posts: The effective sample size of the answered rows.
        corrected: The PPI++ estimates, if there are enough labels.
        correction_weight: Their λ.
        notes: Warnings about the labels.
    """

    predicted: pa.Table
    effective_posts: float
    corrected: pa.Table | None = None
    correction_weight: float | None = None
    notes: tuple[str, ...] = ()


class Totals:
    """Counts all rows as one group.

    Args:
        classes: The class names.
        has_labels: Whether the rows come with label terms.
        ordered: Whether the tables end with net sentiment.
    """

    def __init__(self, classes: Sequence[str], *, has_labels: bool, ordered: bool = True) -> None:
        self._classes, self._has_labels, self._ordered = classes, has_labels, ordered
        term_count = (len(classes) + 1) * TERMS_PER_MEASURE if has_labels else 0
        self._counts = GroupedClassCounts(len(classes), pa.int8(), term_count)

    def add(self, rows: ScoredRows) -> None:
        self._counts.add(pa.array(np.zeros(len(rows.class_indices), np.int8)), rows)

    def compute_totals(self) -> GroupTotals:
        """Return the counts, as one row."""
        return self._counts.compute_totals()

    def compute_estimates(self, *, uses_predictions: bool = True) -> OverallEstimates:
        """Return the estimates. At least one row must have been added.

        Args:
            uses_predictions: If false, λ is 0: the corrected estimates are the labels' own means.
        """
        totals = self._counts.compute_totals()
        counts, design_effect = totals.counts[0, :-1], float(totals.design_effects[0])
        proportions = estimate_proportions(counts, design_effect)
        net = estimate_net_sentiment(counts, design_effect)
        predicted = self._build_table(list(map(np.append, proportions, net, strict=True)))
        effective_posts = float(counts.sum() / design_effect)
        if not self._has_labels:
            return OverallEstimates(predicted, effective_posts)

        moments, notes = LabelMoments(totals), []
        if moments.label_counts[0] < MIN_LABELS:
            note = (
                f"The results are not corrected: that needs {MIN_LABELS} labels on rows with an "
                f"answer, and there are {moments.label_counts[0]}."
            )
            return OverallEstimates(predicted, effective_posts, notes=(note,))
        if not moments.is_sample_representative():
            notes.append(
                "The labelled rows differ significantly from the others. Unless they were "
                "picked at random, the corrected results are biased."
            )
        weight = moments.compute_weight() if uses_predictions else 0.0
        corrected = self._build_table([row for (row,) in moments.estimate_measures(weight, 0)])
        return OverallEstimates(predicted, effective_posts, corrected, weight, tuple(notes))

    def _build_table(self, estimate: Sequence[Array]) -> pa.Table:
        table = pa.table([[*self._classes, "net"], *estimate], ["measure", "value", "low", "high"])
        return table[: len(self._classes) + self._ordered]
