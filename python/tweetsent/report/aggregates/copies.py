"""Counts pairs of rows that are copies of one post, for each group, in bounded memory.

The count is exact until there are over `MAX_SAMPLE_SIZE` distinct (group, post) entries. From then
on the entries are reduced by priority sampling, which keeps the count unbiased.
"""

import numpy as np

from tweetsent.utils.typing import Array

MAX_SAMPLE_SIZE = 250_000
# An entry packs a group's index above this many bits of a post's hash, so that it sorts quickly.
HASH_BITS = 36
HASH_MASK = np.uint64(2**HASH_BITS - 1)


class CopyCounter:
    """For each group, the sum of m(m - 1) over its posts, where m is a post's number of rows."""

    def __init__(self, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._entries, self._weights = np.empty(0, np.uint64), np.empty(0)
        self._pending_entries: list[Array] = []
        self.pair_counts: Array = np.empty(0)
        """By group index, as of the last call of `regroup`."""

    @property
    def is_full(self) -> bool:
        """Whether `regroup` must be called to keep the memory bounded."""
        return sum(map(len, self._pending_entries)) > MAX_SAMPLE_SIZE

    def add(self, group_indices: Array, post_hashes: Array) -> None:
        """Record one row for each pair of a group index and a 64-bit hash."""
        self._pending_entries.append(_pack(group_indices, post_hashes))

    def regroup(self, new_indices: Array, group_count: int) -> None:
        """Move group i to `new_indices[i]`, and count the copies that are now in one group.

        A group whose new index is `group_count` is dropped.
        """

        def reindex(entries: Array) -> Array:
            return _pack(new_indices[_get_group_indices(entries)], entries)

        def sum_by_group(indices: Array, values: Array) -> Array:
            return np.bincount(indices, values, group_count + 1)[:group_count]

        pending = np.sort(reindex(np.concatenate([self._entries[:0], *self._pending_entries])))
        entries = np.concatenate([reindex(self._entries), pending])
        weights = np.concatenate([self._weights, np.ones(len(pending))])
        # The stable sort merges two sorted runs in linear time.
        order = np.argsort(entries, kind="stable")
        order = order[: np.count_nonzero(_get_group_indices(entries) < group_count)]
        entries, weights = entries[order], weights[order]

        is_first = np.ones(len(entries), bool)
        is_first[1:] = entries[1:] != entries[:-1]
        run_indices = is_first.cumsum() - 1
        merged_weights = np.bincount(run_indices, weights)
        # Pairs inside an earlier entry were counted when it was merged.
        new_pairs = merged_weights**2 - np.bincount(run_indices, weights**2)
        self._entries, self._weights, self._pending_entries = entries[is_first], merged_weights, []
        self.pair_counts = sum_by_group(
            new_indices[: len(self.pair_counts)], self.pair_counts
        ) + sum_by_group(_get_group_indices(self._entries), new_pairs)
        if len(self._entries) > MAX_SAMPLE_SIZE:
            self._downsample()

    def _downsample(self) -> None:
        priorities = self._weights / (1 - self._rng.random(len(self._weights)))
        threshold = np.partition(priorities, -MAX_SAMPLE_SIZE - 1)[-MAX_SAMPLE_SIZE - 1]
        kept = np.flatnonzero(priorities > threshold)
        self._entries, self._weights = self._entries[kept], self._weights[kept].clip(threshold)


def compute_design_effect(row_counts: Array, pair_counts: Array) -> Array:
    """Return Kish's design effect, Σm² / Σm: the row count over the effective sample size."""
    row_counts = np.maximum(row_counts, 1)
    # A sampled pair count can exceed what the rows allow.
    return np.asarray(np.minimum(1 + pair_counts / row_counts, row_counts))


def _pack(group_indices: Array, post_hashes: Array) -> Array:
    shifted_indices = group_indices.astype(np.uint64) << np.uint64(HASH_BITS)
    return np.asarray(shifted_indices | post_hashes & HASH_MASK)


def _get_group_indices(entries: Array) -> Array:
    return (entries >> np.uint64(HASH_BITS)).view(np.int64)
