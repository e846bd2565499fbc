"""The second pass. A segment is all posts, a listed group or a notable period; each gets a
timeline, task shares and bounded samples."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.report.aggregates.counts import GroupedClassCounts, GroupTotals, Memberships
from tweetsent.report.aggregates.sampling import StratifiedSample
from tweetsent.report.aggregates.timeline import NO_PERIOD
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.report.row_store import RowStore, SampledPosts
from tweetsent.report.spill import SpillFile
from tweetsent.utils.typing import Array

STRENGTH_BITS = 24


@dataclass(frozen=True, eq=False)
class Segment:
    """A set of rows: by default all of them.

    Args:
        topic_sample_size: The number of distinct posts to find topics in.
        grouping: For a group, its grouping.
        keys: For a group, its name and then its other spellings.
        periods: For a notable period, its indices in the timeline.
        target_sample_size: The number of random rows to score towards the group's name.
        strongest_count: The number of strongest posts to keep on each side.
    """

    topic_sample_size: int
    grouping: str | None = None
    keys: Sequence[str] = ()
    periods: range | None = None
    target_sample_size: int = 0
    strongest_count: int = 0


@dataclass(frozen=True)
class SegmentSample:
    """Indices into `SampledPosts`.

    Args:
        distinct: A random sample of the segment's distinct posts that have an answer.
        random: A random sample of its rows.
        strongest: For each side, its strongest distinct posts, strongest first.
        outside: The first segment's `distinct` posts that are not in this one.
    """

    distinct: Array
    random: Array
    strongest: list[Array]
    outside: Array


class SegmentScan:
    """Reads the stored rows once. The first of `segments` must be all posts.

    Args:
        segments: The sets of rows.
        store: The rows.
        period_indices: For each batch, each row's period.
        scheme: The model's classes.
        exit_stack: Deletes `members` when it closes.

    Attributes:
        members: For each batch, each row's period, and each segment's row indices.
        flag_counts: Shape [segments, flags]: the rows that have each flag of `ExtraTasks`.
        posts: The rows of every sample.
        samples: Each segment's samples.
    """

    def __init__(
        self,
        segments: Sequence[Segment],
        store: RowStore,
        period_indices: Iterator[Array],
        scheme: ClassScheme,
        exit_stack: ExitStack,
    ) -> None:
        self.segments, self._scheme = segments, scheme
        self.members: SpillFile[tuple[Array, list[Array]]] = SpillFile(exit_stack)
        self.flag_counts: Array = np.zeros((len(segments), 1), np.int64)
        self._timelines = GroupedClassCounts(len(scheme.classes), pa.int64())
        self._distinct = StratifiedSample([item.topic_sample_size for item in segments])
        self._random = StratifiedSample([item.target_sample_size for item in segments])
        self._strongest = [
            StratifiedSample([item.strongest_count for item in segments]) for _ in scheme.sides
        ]
        self._scan_batches(store, period_indices)
        self.posts, self.samples = self._read_samples(store)

    def compute_timelines(self) -> tuple[GroupTotals, Array, Array]:
        """Return the counts of each group in each period, and their segment and period indices."""
        totals = self._timelines.compute_totals()
        totals = totals.take(np.argsort(totals.keys.to_numpy()))
        segment_indices, period_indices = np.divmod(totals.keys.to_numpy(), 2**32)
        return totals, segment_indices, period_indices

    def _scan_batches(self, store: RowStore, period_indices: Iterator[Array]) -> None:
        rng, first_row = np.random.default_rng(0), 0
        batches = zip(store.rows, store.details, store.memberships, period_indices, strict=True)
        for rows, details, memberships, periods in batches:
            members = self._find_members(memberships, periods)
            self.members.append((periods.astype(np.int32), members))
            sides = self._scheme.side_indices[rows.class_indices]
            is_answered = rows.class_indices < len(self._scheme.classes)
            ranks = _rank_by_strength(details.strengths, rows.post_hashes)
            for index, (segment, indices) in enumerate(zip(self.segments, members, strict=True)):
                answered = indices[is_answered[indices]]
                self._distinct.add(index, first_row + answered, rows.post_hashes[answered])
                if segment.target_sample_size:
                    priorities = rng.integers(2**64, size=len(answered), dtype=np.uint64)
                    self._random.add(index, first_row + answered, priorities)
                for side, sample in enumerate(self._strongest if segment.strongest_count else ()):
                    on_side = indices[sides[indices] == side]
                    sample.add(index, first_row + on_side, ranks[on_side])
            flag_counts = [details.task_flags[indices].sum(0) for indices in members]
            self.flag_counts = self.flag_counts + flag_counts

            groups = [index for index, item in enumerate(self.segments) if item.grouping]
            if groups and (periods != NO_PERIOD).any():
                indices = np.concatenate([members[index] for index in groups])
                keys = np.repeat(groups, [len(members[index]) for index in groups]) * 2**32
                is_dated = periods[indices] != NO_PERIOD
                keys = pa.array((keys + periods[indices])[is_dated])
                self._timelines.add(keys, rows, indices[is_dated])
            first_row += len(periods)

    def _find_members(self, memberships: dict[str, Memberships], periods: Array) -> list[Array]:
        members = [np.arange(len(periods))] * len(self.segments)
        for grouping, (keys, key_indices, row_indices) in memberships.items():
            segment_by_key = {
                key: index
                for index, segment in enumerate(self.segments)
                if segment.grouping == grouping
                for key in segment.keys
            }
            positions = pc.index_in(keys, pa.array(list(segment_by_key), keys.type))
            segment_indices = np.array([*segment_by_key.values(), 0])
            pair_segments = segment_indices[pc.fill_null(positions, -1).to_numpy()][key_indices]
            is_listed = pair_segments > 0
            pair_segments, pair_rows = pair_segments[is_listed], row_indices[is_listed]
            for index in set(segment_by_key.values()):
                members[index] = pair_rows[pair_segments == index].astype(np.intp)
        for index, segment in enumerate(self.segments):
            if span := segment.periods:
                members[index] = np.flatnonzero((periods >= span.start) & (periods < span.stop))
        return members

    def _read_samples(self, store: RowStore) -> tuple[SampledPosts, list[SegmentSample]]:
        samples = [self._distinct, self._random, *self._strongest]
        row_numbers = [sample.get_row_numbers() for sample in samples]
        all_numbers = np.sort(np.concatenate([rows for lists in row_numbers for rows in lists]))
        posts = store.read_posts(all_numbers[np.diff(all_numbers, prepend=-1) > 0])

        reference_rows, first_row = np.sort(row_numbers[0][0]), 0
        outside_parts: list[list[Array]] = [[] for _ in self.segments]
        for periods, members in self.members:
            start, end = reference_rows.searchsorted([first_row, first_row + len(periods)])
            batch_rows = reference_rows[start:end]
            for parts, indices in zip(outside_parts, members, strict=True):
                is_outside = np.ones(len(periods), bool)
                is_outside[indices] = False
                parts.append(batch_rows[is_outside[batch_rows - first_row]])
            first_row += len(periods)
        results = []
        for parts, *rows in zip(outside_parts, *row_numbers, strict=True):
            distinct, random, *strongest = map(posts.get_indices, rows)
            outside = posts.get_indices(np.concatenate(parts))
            results.append(SegmentSample(distinct, random, strongest, outside))
        return posts, results


def _rank_by_strength(strengths: Array, post_hashes: Array) -> Array:
    """Return priorities that are lowest for the strongest posts, and equal only for copies."""
    weakness = (1 - np.nan_to_num(strengths).clip(0, 1)) * (2**STRENGTH_BITS - 1)
    high_bits = weakness.astype(np.uint64) << np.uint64(64 - STRENGTH_BITS)
    return np.asarray(high_bits | post_hashes >> np.uint64(STRENGTH_BITS))
