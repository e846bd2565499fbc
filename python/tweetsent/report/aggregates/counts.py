"""`GroupedClassCounts`: for each key, such as a hashtag or an hour, the posts in each class."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.report.aggregates.copies import CopyCounter, compute_design_effect
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.utils.intervals import estimate_net_sentiment
from tweetsent.utils.typing import Array

MIN_PENDING_KEYS = 100_000


@dataclass(frozen=True)
class ScoredRows:
    """What the aggregates need from one batch.

    Args:
        class_indices: Each row's predicted class, or the class count for no answer.
        post_hashes: A uint64 that copies of a post share.
        label_terms: Values of shape [rows, terms] to sum for each key, if there are labels.
        is_labeled: Whether each row has both a true label and an answer, if there are labels.
    """

    class_indices: Array
    post_hashes: Array
    label_terms: Array | None = None
    is_labeled: Array | None = None


class Memberships(NamedTuple):
    """Distinct pairs: row `row_indices[i]` of a batch is in the group `keys[key_indices[i]]`."""

    keys: pa.Array
    key_indices: Array
    row_indices: Array

    @classmethod
    def from_keys(cls, keys: pa.Array, row_indices: Array | None = None) -> Self:
        """Put row `row_indices[i]`, by default row i, in the group `keys[i]`, at most once."""
        encoded = keys.dictionary_encode()
        key_indices = encoded.indices.to_numpy()
        if row_indices is None:
            return cls(encoded.dictionary, key_indices, np.arange(len(keys), dtype=np.int32))
        # Sorting is several times faster than the hash table of `np.unique`.
        pairs = np.sort(row_indices.astype(np.int64) << 32 | key_indices)
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return cls(encoded.dictionary, pairs.astype(np.int32), (pairs >> 32).astype(np.int32))


@dataclass(frozen=True)
class GroupTotals:
    """One row for each distinct key.

    Args:
        keys: The keys.
        counts: Shape [keys, classes + 1]; the last column counts the rows with no answer.
        design_effects: The design effect of each key's answered rows.
        label_sums: The sums of `ScoredRows.label_terms`, of shape [keys, terms].
        labeled_pair_counts: The pairs of copies among each key's labeled rows.
    """

    keys: pa.Array
    counts: Array
    design_effects: Array
    label_sums: Array
    labeled_pair_counts: Array

    @property
    def effective_counts(self) -> Array:
        """Shape [keys, classes]: the answered rows' counts, divided by their design effect."""
        return np.asarray(self.counts[:, :-1] / self.design_effects[:, None])

    @property
    def pair_counts(self) -> Array:
        """The ordered pairs of copies among each key's answered rows."""
        return np.asarray((self.design_effects - 1) * self.counts[:, :-1].sum(1))

    def take(self, indices: Array) -> GroupTotals:
        """Return the rows at `indices`."""
        arrays = self.counts, self.design_effects, self.label_sums, self.labeled_pair_counts
        return GroupTotals(self.keys.take(indices), *(array[indices] for array in arrays))

    def to_columns(self, scheme: ClassScheme) -> dict[str, pa.Array]:
        """Return the columns that the tables of groups and of periods share."""
        columns = {
            "posts": self.counts.sum(1),
            **{f"n_{name}": self.counts[:, index] for index, name in enumerate(scheme.classes)},
            "no_answer": self.counts[:, -1],
        }
        if scheme.ordered:
            estimate = estimate_net_sentiment(self.counts[:, :-1], self.design_effects)
            columns |= zip(("net", "net_low", "net_high"), estimate, strict=True)
        columns["effective_posts"] = self.counts[:, :-1].sum(1) / self.design_effects
        return {name: pa.array(column, from_pandas=True) for name, column in columns.items()}


class GroupedClassCounts:
    """Appends each batch's counts, and merges equal keys from time to time."""

    def __init__(self, class_count: int, key_type: pa.DataType, term_count: int = 0) -> None:
        self._class_count, self._term_count = class_count, term_count
        self._key_parts = [pa.array([], key_type)]
        self._sum_parts = [np.zeros((0, class_count + 1 + term_count))]
        self._answered_copies, self._labeled_copies = CopyCounter(), CopyCounter()

    @property
    def key_count(self) -> int:
        """The number of stored keys, which may include duplicates."""
        return sum(map(len, self._key_parts))

    def add(self, keys: pa.Array, rows: ScoredRows, row_indices: Array | None = None) -> None:
        """Count row `row_indices[i]`, by default row i, once under `keys[i]`."""
        self.add_memberships(Memberships.from_keys(keys, row_indices), rows)

    def add_memberships(self, memberships: Memberships, rows: ScoredRows) -> None:
        """Count each of `rows` under the keys of its `memberships`."""
        keys, key_count = memberships.keys, len(memberships.keys)
        key_indices, row_indices = (indices.astype(np.intp) for indices in memberships[1:])
        class_indices, width = rows.class_indices[row_indices], self._class_count + 1
        counts = np.bincount(key_indices * width + class_indices, minlength=key_count * width)
        sums = [counts.reshape(key_count, width)]

        masks = {self._answered_copies: class_indices < self._class_count}
        if self._term_count and rows.label_terms is not None and rows.is_labeled is not None:
            terms = rows.label_terms[row_indices, -self._term_count :]
            sums.append(_sum_rows(terms, key_indices, key_count))
            masks[self._labeled_copies] = rows.is_labeled[row_indices]
        for copies, mask in masks.items():
            copies.add(self.key_count + key_indices[mask], rows.post_hashes[row_indices[mask]])
        self._append(keys, np.hstack(sums))

        # Merging only once the key count has doubled keeps the time linear.
        has_doubled = self.key_count > MIN_PENDING_KEYS + 2 * len(self._key_parts[0])
        if has_doubled or self._answered_copies.is_full:
            self._merge_parts()

    def add_empty_groups(self, keys: pa.Array) -> None:
        """Make `keys` appear in the totals even if no row has them."""
        self._append(keys, np.zeros((len(keys), self._sum_parts[0].shape[1])))

    def compute_totals(self) -> GroupTotals:
        """Return the counts of each distinct key, in order of first appearance."""
        self._merge_parts()
        counts, label_sums = np.hsplit(self._sum_parts[0], [self._class_count + 1])
        counts = counts.astype(np.int64)
        design_effects = compute_design_effect(
            counts[:, :-1].sum(1), self._answered_copies.pair_counts
        )
        return GroupTotals(
            self._key_parts[0], counts, design_effects, label_sums, self._labeled_copies.pair_counts
        )

    def replace_keys(self, new_keys: pa.Array) -> None:
        """Replace the keys that `compute_totals` last returned. Equal keys merge; nulls drop."""
        encoded = new_keys.dictionary_encode()
        key_count = len(encoded.dictionary)
        new_indices = pc.fill_null(encoded.indices, key_count).to_numpy()
        sums = _sum_rows(np.vstack(self._sum_parts), new_indices, key_count + 1)
        self._key_parts, self._sum_parts = [encoded.dictionary], [sums[:key_count]]
        for copies in self._answered_copies, self._labeled_copies:
            copies.regroup(new_indices, key_count)

    def _append(self, keys: pa.Array, sums: Array) -> None:
        self._key_parts.append(keys.cast(self._key_parts[0].type))
        self._sum_parts.append(sums)

    def _merge_parts(self) -> None:
        if len(self._key_parts) > 1:
            self.replace_keys(pa.concat_arrays(self._key_parts))


def _sum_rows(values: Array, group_indices: Array, group_count: int) -> Array:
    return np.column_stack([np.bincount(group_indices, column, group_count) for column in values.T])
