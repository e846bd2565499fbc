"""`Breakdown`: chooses the groups and periods to describe, and builds their tables and findings."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tweetsent.inference.model import Model
from tweetsent.report import findings
from tweetsent.report.aggregates.counts import GroupTotals
from tweetsent.report.aggregates.groups import (
    MENTIONS,
    TERMS,
    build_group_table,
    select_listed_groups,
)
from tweetsent.report.aggregates.highlights import EXAMPLE_COUNT, Highlights
from tweetsent.report.aggregates.segments import Segment, SegmentScan
from tweetsent.report.aggregates.targets import (
    add_target_columns,
    get_target_sample_size,
    score_targets,
)
from tweetsent.report.aggregates.timeline import to_timestamps
from tweetsent.report.aggregates.totals import OverallEstimates
from tweetsent.report.differences import (
    Difference,
    find_group_differences,
    find_period_differences,
)
from tweetsent.report.first_pass import FirstPass
from tweetsent.report.masking import mask_contacts
from tweetsent.report.periods import format_time, format_time_range, get_period_ends, to_datetime
from tweetsent.report.topics.counting import TOPIC_SCHEMA, SegmentTopics
from tweetsent.utils.intervals import estimate_proportions
from tweetsent.utils.parallel import get_default_thread_count, map_in_threads

# The numbers of distinct posts in which topics are found, for posts of up to `TYPICAL_WORD_COUNT`
# words. They shrink for longer texts, and when many groups share `MAX_GROUP_SAMPLE_TOTAL`.
OVERALL_SAMPLE_SIZE, SEGMENT_SAMPLE_SIZE, ENTITY_SAMPLE_SIZE = 20_000, 4_000, 600
TYPICAL_WORD_COUNT, MAX_GROUP_SAMPLE_TOTAL = 40, 40_000
# Truncated retweets of one post can fill many of these.
OVERALL_STRONGEST_COUNT, GROUP_STRONGEST_COUNT = 50 * EXAMPLE_COUNT, 2 * EXAMPLE_COUNT
TASK_SCHEMA = pa.schema(
    dict.fromkeys(["grouping", "group", "task", "class"], pa.string())
    | dict.fromkeys(["share", "low", "high"], pa.float64())
)


class _ListedGroups(NamedTuple):
    rows: list[int]
    """Indices into the grouping's table."""
    segments: range


class Breakdown:
    """Runs the passes over the stored rows.

    Args:
        first_pass: The finished first pass.
        overall: Its overall estimates.
        load_target_model: Returns the model that scores towards a name, or is None if none does.
        exit_stack: Deletes temporary files when it closes.

    Attributes:
        periods: The timeline's counts, if there are dates.
        group_tables: `Summary.groups`.
        target_model: The model that scored some groups towards their names, if any did.
        highlights: The examples and the phrases.
        scan: The segments: all posts, then the notable periods, then the listed groups.
    """

    def __init__(
        self,
        first_pass: FirstPass,
        overall: OverallEstimates,
        load_target_model: Callable[[], Model] | None,
        exit_stack: ExitStack,
    ) -> None:
        self._first_pass, self._scheme = first_pass, first_pass.scheme
        self._show_contacts, store = first_pass.options.show_contacts, first_pass.store
        self._overall_totals = first_pass.totals.compute_totals()
        threads = first_pass.options.threads or get_default_thread_count()
        self.periods, self._group_totals = _run_both(
            lambda: first_pass.timeline.count_periods(store.rows, self._overall_totals),
            first_pass.groups.compute_totals,
            threads,
        )
        self._period_differences = (
            find_period_differences(self.periods, self._scheme) if self.periods else []
        )
        net = overall.predicted["value"][-1].as_py()
        self.group_tables = {
            grouping: build_group_table(totals, self._scheme, net, overall.correction_weight)
            for grouping, totals in self._group_totals.items()
        }
        self._tested_groupings = first_pass.groups.requested_groupings or [MENTIONS]
        self._group_differences = {
            grouping: self._test_groups(self._group_totals[grouping], self._overall_totals)
            for grouping in first_pass.groups.requested_groupings
        }
        self._listed: dict[str, _ListedGroups] = {}
        segments = self._create_segments(has_targets=load_target_model is not None)
        period_indices = first_pass.timeline.iter_period_indices(self.periods)
        self.scan = SegmentScan(segments, store, period_indices, self._scheme, exit_stack)
        period_count = len(self.periods.starts) if self.periods else 0
        highlights = Highlights(
            first_pass.predictor, self._scheme, self.scan, show_contacts=self._show_contacts
        )
        # A caller's predictor is never used here, so it need not be thread-safe.
        self._topics, self.highlights = _run_both(
            lambda: SegmentTopics(self.scan, store, self._scheme, period_count, threads),
            highlights.build_tables,
            threads,
        )

        self.target_model: Model | None = None
        self._target_groupings: set[str] = set()
        if load_target_model and any(len(sample.random) for sample in self.scan.samples):
            self.target_model = load_target_model()
            self._add_targets(self.target_model)

    def get_listed_rows(self) -> dict[str, list[int]]:
        """Return `Summary.listed_groups`."""
        return {grouping: listed.rows for grouping, listed in self._listed.items()}

    def build_findings(self) -> list[str]:
        """Return a sentence or two for each significant difference: groups first, then periods."""
        sentences = []
        for grouping, differences in self._group_differences.items():
            listed = self._listed[grouping]
            for difference in differences:
                index = listed.segments[listed.rows.index(difference.rows.start)]
                sentences.append(
                    findings.describe_group(
                        difference,
                        self._mask(grouping),
                        self._mask(self.scan.segments[index].keys[0]),
                        self._topics.find_explanations(index, findings.get_side(difference)),
                        is_target=grouping in self._target_groupings,
                    )
                )
        for index, difference in enumerate(self._period_differences, 1):
            assert self.periods is not None
            start, end = map(to_datetime, self._get_minute_range(difference))
            lasts_to_end, step = difference.rows.stop == len(self.periods.starts), self.periods.step
            time = format_time(start, step) if lasts_to_end else format_time_range(start, end, step)
            topics = self._topics.find_explanations(index, findings.get_side(difference))
            sentences.append(
                findings.describe_period(
                    difference,
                    time,
                    topics,
                    lasts_to_end=lasts_to_end,
                    is_only_period=len(self._period_differences) == 1,
                )
            )
        return sentences

    def build_topic_tables(self) -> tuple[pa.Table, pa.Table, pa.Table]:
        """Return the topics of all posts, of the notable periods and of the listed groups."""
        overall, *tables = (
            self._topics.build_table(index, show_contacts=self._show_contacts)
            for index in range(len(self.scan.segments))
        )
        period_table, period_count = self.build_period_table(), len(self._period_differences)
        groups = self.scan.segments[1 + period_count :]
        group_keys = {
            "grouping": pa.array([segment.grouping for segment in groups], pa.string()),
            "group": pa.array([segment.keys[0] for segment in groups], pa.string()),
        }
        return (
            overall,
            _concatenate_topics(period_table.select(["start", "end"]), tables[:period_count]),
            _concatenate_topics(pa.table(group_keys), tables[period_count:]),
        )

    def build_period_table(self) -> pa.Table:
        """Return `Summary.notable_periods`."""
        differences = self._period_differences
        minutes = np.array(list(map(self._get_minute_range, differences)), np.int64).reshape(-1, 2)
        post_counts = self.periods.totals.counts.sum(1) if self.periods else np.empty(0)
        columns = {
            "start": to_timestamps(minutes[:, 0]),
            "end": to_timestamps(minutes[:, 1]),
            "posts": pa.array([post_counts[item.rows].sum() for item in differences], pa.int64()),
            "measure": pa.array([item.measure for item in differences], pa.string()),
            "value": pa.array([item.value for item in differences], pa.float64()),
            "other_value": pa.array([item.other_value for item in differences], pa.float64()),
        }
        return pa.table(columns)

    def build_group_timelines(self) -> pa.Table | None:
        """Return `Summary.group_timelines`."""
        if self.periods is None:
            return None
        totals, segment_indices, period_indices = self.scan.compute_timelines()
        segments = self.scan.segments
        groupings = pa.array([segment.grouping for segment in segments], pa.string())
        names = pa.array([next(iter(segment.keys), None) for segment in segments], pa.string())
        keys = {
            "grouping": groupings.take(segment_indices),
            "group": names.take(segment_indices),
            "start": to_timestamps(self.periods.starts[period_indices]),
        }
        return pa.table(keys | totals.to_columns(self._scheme))

    def build_task_table(self) -> pa.Table:
        """Return `Summary.task_shares`."""
        members = [(0, self._overall_totals, 0)] + [
            (index, self._group_totals[grouping], row)
            for grouping, listed in self._listed.items()
            for index, row in zip(listed.segments, listed.rows, strict=True)
        ]
        rows = []
        for index, totals, row in members:
            segment, answered_count = self.scan.segments[index], totals.counts[row, :-1].sum()
            keys = segment.grouping, next(iter(segment.keys), None)
            for flag_index, flag in enumerate(
                self._first_pass.tasks.flags if answered_count else ()
            ):
                count = self.scan.flag_counts[index, flag_index]
                counts = np.array([count, answered_count - count])
                estimate = [x[0] for x in estimate_proportions(counts, totals.design_effects[row])]
                rows.append(dict(zip(TASK_SCHEMA.names, (*keys, *flag, *estimate), strict=True)))
        return pa.Table.from_pylist(rows, TASK_SCHEMA)

    def _test_groups(self, groups: GroupTotals, overall: GroupTotals | None) -> list[Difference]:
        return find_group_differences(groups, overall, self._scheme, len(self._tested_groupings))

    def _create_segments(self, *, has_targets: bool) -> list[Segment]:
        groups, store = self._first_pass.groups, self._first_pass.store
        scale = min(1, TYPICAL_WORD_COUNT * store.row_count / max(store.word_count, 1))
        segments = [
            Segment(int(scale * OVERALL_SAMPLE_SIZE) + 1, strongest_count=OVERALL_STRONGEST_COUNT),
            *(
                Segment(int(scale * SEGMENT_SAMPLE_SIZE), periods=difference.rows)
                for difference in self._period_differences
            ),
        ]
        rows_by_grouping = {
            grouping: sorted(
                {item.rows.start for item in self._group_differences.get(grouping, ())}
                | {*select_listed_groups(grouping, table)}
            )
            for grouping, table in self.group_tables.items()
        }
        requested_count = sum(len(rows_by_grouping[name]) for name in groups.requested_groupings)
        requested_size = min(SEGMENT_SAMPLE_SIZE, MAX_GROUP_SAMPLE_TOTAL // max(requested_count, 1))
        name_count = sum(len(rows_by_grouping.get(name, ())) for name in (TERMS, MENTIONS))
        # Examples are drawn across the first `by` column or, without one, across the terms.
        example_groupings = sorted(groups.requested_groupings, key=lambda name: name == TERMS)[:1]
        for grouping, rows in rows_by_grouping.items():
            is_requested = grouping in groups.requested_groupings
            is_name = has_targets and grouping in (TERMS, MENTIONS)
            self._listed[grouping] = _ListedGroups(
                rows, range(len(segments), len(segments) + len(rows))
            )
            segments += [
                Segment(
                    int(scale * (requested_size if is_requested else ENTITY_SAMPLE_SIZE)),
                    grouping,
                    groups.get_keys(grouping, self.group_tables[grouping]["group"][row].as_py()),
                    target_sample_size=get_target_sample_size(name_count) * is_name,
                    strongest_count=GROUP_STRONGEST_COUNT * (grouping in example_groupings),
                )
                for row in rows
            ]
        return segments

    def _add_targets(self, model: Model) -> None:
        """Add the target columns, and test them in place of the posts' mood."""
        segment_totals = score_targets(model, self.scan, self._first_pass.groups.terms)
        for grouping, (rows, segments) in self._listed.items():
            if grouping not in (TERMS, MENTIONS) or not rows:
                continue
            totals = segment_totals.take(np.array(segments))
            self.group_tables[grouping] = add_target_columns(
                self.group_tables[grouping], rows, totals
            )
            self._target_groupings.add(grouping)
            if grouping in self._tested_groupings:
                self._group_differences[grouping] = [
                    replace(item, rows=range(rows[item.rows.start], rows[item.rows.start] + 1))
                    for item in self._test_groups(totals, None)
                ]

    def _get_minute_range(self, difference: Difference) -> tuple[int, int]:
        assert self.periods is not None
        starts = self.periods.starts[difference.rows]
        return starts[0], get_period_ends(starts, self.periods.step)[-1]

    def _mask(self, text: str) -> str:
        return text if self._show_contacts else mask_contacts(text)


def _run_both[A, B](first: Callable[[], A], second: Callable[[], B], threads: int) -> tuple[A, B]:
    calls: list[Callable[[], Any]] = [first, second]
    results = [*map_in_threads(lambda call: call(), calls, threads=threads, prefetch_count=2)]
    return results[0], results[1]


def _concatenate_topics(keys: pa.Table, tables: list[pa.Table]) -> pa.Table:
    """Return the rows of each of `tables`, after the columns of its row of `keys`."""
    topics = pa.concat_tables([TOPIC_SCHEMA.empty_table(), *tables])
    keys = keys.take(np.arange(len(tables)).repeat(list(map(len, tables))))
    return pa.table([*keys.columns, *topics.columns], keys.column_names + topics.column_names)
