"""Class counts by hashtag, by mention, by the values of a column and by tracked term."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.files import Batch, ReadDiagnostics
from tweetsent.files.detection.columns import resolve_column
from tweetsent.labels import choose_spellings, get_label_key
from tweetsent.report.aggregates.bias_correction import (
    MIN_GROUP_LABELS,
    TERMS_PER_MEASURE,
    LabelMoments,
)
from tweetsent.report.aggregates.counts import (
    GroupedClassCounts,
    GroupTotals,
    Memberships,
    ScoredRows,
)
from tweetsent.report.aggregates.terms import KEEP_HASHTAGS, Term
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.report.scanning import ScannedPosts, truncate_keys
from tweetsent.text.cleaning import clean
from tweetsent.utils.intervals import estimate_net_sentiment, get_critical_value

HASHTAGS, MENTIONS, TERMS = "hashtags", "mentions", "terms"
MAX_GROUPS = 500_000
MAX_LARGEST_GROUPS, MAX_SIGNIFICANT_GROUPS, MAX_LISTED_TERMS = 12, 5, 200


class Groups:
    """Counts the posts of every group, in each of several groupings.

    Args:
        scheme: The model's classes.
        column_names: The columns whose values are groups.
        terms: The words or phrases to track.
        threads: The maximum number of threads for cleaning.
        has_labels: Whether the rows come with label terms.
    """

    def __init__(
        self,
        scheme: ClassScheme,
        column_names: Sequence[str],
        terms: Sequence[str],
        threads: int | None,
        *,
        has_labels: bool,
    ) -> None:
        self._threads, self.terms = threads, {text: Term(text) for text in terms}
        self._column_names = {f"by {name}": name for name in column_names}
        self.requested_groupings = [*[TERMS] * bool(terms), *self._column_names]
        # Groups are corrected in net sentiment only, which is the last measure.
        term_count = TERMS_PER_MEASURE if has_labels and scheme.ordered else 0
        self._counts = {
            grouping: GroupedClassCounts(len(scheme.classes), pa.large_string(), term_count)
            for grouping in [*self.requested_groupings, HASHTAGS, MENTIONS]
        }
        if terms:
            self._counts[TERMS].add_empty_groups(pa.array(list(self.terms)))
        self._current_input: ReadDiagnostics | None = None
        self._fields: dict[str, str] = {}
        self._variants: dict[str, dict[str, list[str]]] = {}
        self.truncated_groupings: set[str] = set()
        """The groupings that exceeded `MAX_GROUPS`, and lost their smallest groups."""

    def find_memberships(self, batch: Batch, scanned: ScannedPosts) -> dict[str, Memberships]:
        """Return each grouping's groups of the rows. Raises `InputError` for a missing column."""
        memberships = {HASHTAGS: scanned.hashtags, MENTIONS: scanned.mentions}
        if self._column_names and batch.diagnostics is not self._current_input:
            self._current_input, sample = batch.diagnostics, batch.rows.get_sample()
            self._fields = {
                grouping: resolve_column(name, sample, batch.diagnostics)
                for grouping, name in self._column_names.items()
            }
        for grouping, field in self._fields.items():
            keys = pc.utf8_trim_whitespace(pc.fill_null(batch.rows.coalesce_as_text([field]), ""))
            memberships[grouping] = Memberships.from_keys(truncate_keys(keys))
        if self.terms:
            cleaned = clean(batch.texts, threads=self._threads, **KEEP_HASHTAGS)
            matches = [
                term.find_rows(batch.texts, cleaned, self._threads) for term in self.terms.values()
            ]
            key_indices = np.arange(len(matches)).repeat(list(map(len, matches)))
            memberships[TERMS] = Memberships(
                pa.array(list(self.terms)), key_indices, np.concatenate(matches).astype(np.int32)
            )
        return memberships

    def add(self, memberships: dict[str, Memberships], rows: ScoredRows) -> None:
        """Count a batch, given the result of `find_memberships`."""
        for grouping, counts in self._counts.items():
            counts.add_memberships(memberships[grouping], rows)
            if counts.key_count > MAX_GROUPS:
                self._evict_smallest_groups(grouping)

    def compute_totals(self) -> dict[str, GroupTotals]:
        """Return each grouping's counts, with the largest group first."""
        totals_by_grouping = {}
        for grouping, counts in self._counts.items():
            if grouping in self._column_names:
                self._variants[grouping] = _merge_spellings(counts)
            totals = counts.compute_totals()
            sort_keys = pa.table({"size": -totals.counts.sum(1), "key": totals.keys})
            order = pc.sort_indices(sort_keys, [("size", "ascending"), ("key", "ascending")])
            totals_by_grouping[grouping] = totals.take(order.to_numpy())
        return totals_by_grouping

    def get_keys(self, grouping: str, group: str) -> list[str]:
        """Return the keys of `find_memberships` that `compute_totals` merged into `group`."""
        return [group, *self._variants.get(grouping, {}).get(group, [])]

    def _evict_smallest_groups(self, grouping: str) -> None:
        totals = self._counts[grouping].compute_totals()
        if len(totals.keys) > MAX_GROUPS * 3 // 4:
            is_kept = np.zeros(len(totals.keys), bool)
            is_kept[np.argsort(-totals.counts.sum(1), kind="stable")[: MAX_GROUPS // 2]] = True
            self._counts[grouping].replace_keys(pc.if_else(is_kept, totals.keys, None))
            self.truncated_groupings.add(grouping)


def build_group_table(
    totals: GroupTotals, scheme: ClassScheme, overall_net: float, correction_weight: float | None
) -> pa.Table:
    """Return one grouping's table.

    Args:
        totals: The grouping's counts.
        scheme: The model's classes.
        overall_net: The predicted net sentiment of all posts, if the classes are ordered.
        correction_weight: PPI++'s λ, or None for no corrected columns.
    """
    columns = {"group": totals.keys.cast(pa.string()), **totals.to_columns(scheme)}
    if scheme.ordered:
        z = get_critical_value(max(len(totals.keys), 1))
        _, low, high = estimate_net_sentiment(totals.counts[:, :-1], totals.design_effects, z)
        columns["lead"] = (low - overall_net).clip(0) + (high - overall_net).clip(max=0)
        if correction_weight is not None:
            columns |= _build_corrected_columns(totals, correction_weight)
    return pa.table(columns)


def select_listed_groups(grouping: str, table: pa.Table) -> list[int]:
    """Return the rows of the largest groups, and of those that differ most from all posts."""
    indices = [*range(len(table))[: MAX_LISTED_TERMS if grouping == TERMS else MAX_LARGEST_GROUPS]]
    if "lead" in table.column_names:
        for leads in table["lead"].to_numpy(), -table["lead"].to_numpy():
            significant = np.flatnonzero(leads < 0)
            indices += significant[np.argsort(leads[significant])[:MAX_SIGNIFICANT_GROUPS]].tolist()
    return sorted(set(indices))


def _build_corrected_columns(totals: GroupTotals, weight: float) -> dict[str, pa.Array]:
    moments = LabelMoments(totals)
    estimate = moments.estimate_measures(weight, MIN_GROUP_LABELS)
    names = "corrected_net", "corrected_low", "corrected_high"
    return {"labels": pa.array(moments.label_counts)} | {
        name: pa.array(values[:, 0], from_pandas=True)
        for name, values in zip(names, estimate, strict=True)
    }


def _merge_spellings(counts: GroupedClassCounts) -> dict[str, list[str]]:
    """Give values that differ only in case or Unicode form their most common spelling.

    Returns:
        The other spellings of each value that has any.
    """
    totals = counts.compute_totals()
    post_counts = dict(zip(totals.keys.to_pylist(), totals.counts.sum(1).tolist(), strict=True))
    spellings = choose_spellings(Counter(post_counts))
    variants: dict[str, list[str]] = {}
    if len(spellings) < len(post_counts):
        new_keys = [spellings[get_label_key(key)] for key in post_counts]
        counts.replace_keys(pa.array(new_keys, totals.keys.type))
        for key, new_key in zip(post_counts, new_keys, strict=True):
            if key != new_key:
                variants.setdefault(new_key, []).append(key)
    return variants
