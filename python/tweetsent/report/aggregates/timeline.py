"""Class counts over time. Each row's date is stored, since the order of day and month, and the
step, are known only after the last row."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from tweetsent.errors import InputError
from tweetsent.files import Batch, ReadDiagnostics
from tweetsent.files.detection import columns, dates
from tweetsent.files.detection.date_order import DateOrderDetector
from tweetsent.files.timestamps import DATE_ORDERS, MINUTES_PER_DAY, validate_date_format
from tweetsent.report.aggregates.counts import GroupedClassCounts, GroupTotals, ScoredRows
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.report.periods import (
    STEP_MINUTES,
    convert_to_local,
    floor_to_step,
    has_times_of_day,
    validate_step,
)
from tweetsent.report.spill import SpillFile
from tweetsent.utils.typing import Array

MIN_PERIODS, MAX_PERIODS = 12, 120
# With fewer posts in the average period, the chart shows mostly noise.
MIN_POSTS_PER_PERIOD = 10
MAX_REQUESTED_PERIODS = 2_000
# So many distinct minutes, or hours, span more than a step of that length could show.
MAX_KEYS = 20_000
NO_DATE, NO_PERIOD = np.iinfo(np.int32).min, -1
MAX_NOTES = 10
MAX_QUOTED_LENGTH = 40


@dataclass
class _InputState:
    """What is known about the dates of the input being read."""

    diagnostics: ReadDiagnostics
    fields: Sequence[str]
    order_detector: DateOrderDetector
    is_converted: bool = False
    """Whether the times are converted to the report's time zone."""
    warnings: dict[str, None] = field(default_factory=dict)
    unreadable_example: str | None = None


@dataclass(frozen=True)
class Periods:
    """The periods that have posts, in order.

    Args:
        totals: The counts, whose keys are the periods' first minutes.
        step: A key of `STEP_MINUTES`.
        last_minute: Later dates are in no period.
        overall_pair_count: The ordered pairs of copies among all answered rows.
    """

    totals: GroupTotals
    step: str
    last_minute: int
    overall_pair_count: float

    @property
    def starts(self) -> Array:
        return np.asarray(self.totals.keys.to_numpy())

    def build_table(self, scheme: ClassScheme) -> pa.Table:
        """Return `Summary.timeline`."""
        return pa.table({"start": to_timestamps(self.starts), **self.totals.to_columns(scheme)})


class Timeline:
    """Reads each input's dates.

    Args:
        date_column: The column to read, or None to detect one in each input.
        date_format: "dmy", "mdy", "ymd", a strptime pattern or None.
        step: A key of `STEP_MINUTES`, or None to choose one.
        zone: The time zone to convert to, if any.
        exit_stack: Deletes the stored dates when it closes.
    """

    def __init__(
        self,
        date_column: str | None,
        date_format: str | None,
        step: str | None,
        zone: ZoneInfo | None,
        exit_stack: ExitStack,
    ) -> None:
        validate_date_format(date_format)
        validate_step(step)
        self._date_column, self._date_format = date_column, date_format
        self._step, self._zone, self._row_count = step, zone, 0
        self._stored_dates: SpillFile[tuple[int, dict[str, Array]]] = SpillFile(exit_stack)
        self._input_orders: list[str] = []
        self._input: _InputState | None = None
        self.date_columns: list[str] = []
        """The column of each input that has one, without duplicates."""
        self.notes: list[str] = []

    def add(self, batch: Batch) -> None:
        """Store a batch's dates. Raises `InputError` if an input's date order is undecidable."""
        if self._input is None or self._input.diagnostics is not batch.diagnostics:
            self._finish_input()
            self._input = self._start_input(batch)
        state = self._input
        self._row_count += len(batch.rows)
        minutes_by_order = dict.fromkeys(
            state.order_detector.candidates, np.full(len(batch.rows), NO_DATE, np.int32)
        )
        if state.fields:
            minutes_by_order = self._read_minutes(batch, state)
        self._stored_dates.append((len(self._input_orders), minutes_by_order))

    def count_periods(self, batches: SpillFile[ScoredRows], overall: GroupTotals) -> Periods | None:
        """Return the counts of each period, or None if there are no dates.

        Args:
            batches: The rows of each batch that was added.
            overall: The counts of all rows.

        Raises:
            InputError: The order of the dates is undecidable, `step` gives too many periods, or
                the caller passed a date parameter and no date is readable.
        """
        self._finish_input()
        minutes, post_counts = self._build_histogram()
        if not len(minutes):
            if self._date_column or self._date_format or self._step or self._zone:
                message = "No date could be read. Check `date` and `date_format`."
                raise InputError(" ".join([message, *self.notes[:1]]))
            return None
        if undated_count := self._row_count - post_counts.sum():
            self.notes.append(
                f"Rows left out of the timeline, with no readable date: {undated_count:,}."
            )

        last_minute = int(dates.get_latest_plausible_minute())
        # If most dates are in the future, the data is synthetic or this machine's clock is wrong.
        if 2 * post_counts[minutes > last_minute].sum() > post_counts.sum():
            last_minute = np.iinfo(np.int32).max
        is_past = minutes <= last_minute
        step = _choose_step(minutes[is_past], post_counts[is_past], self._step)

        counts = GroupedClassCounts(overall.counts.shape[1] - 1, pa.int64())
        for minutes, rows in zip(self._iter_minutes(), batches, strict=True):
            row_indices = np.flatnonzero((minutes != NO_DATE) & (minutes <= last_minute))
            counts.add(pa.array(floor_to_step(minutes[row_indices], step)), rows, row_indices)
        totals = counts.compute_totals()
        if future_count := post_counts.sum() - totals.counts.sum():
            self.notes.append(
                f"Rows left out of the timeline, dated in the future: {future_count:,}."
            )
        totals = totals.take(np.argsort(totals.keys.to_numpy()))
        return Periods(totals, step, last_minute, float(overall.pair_counts[0]))

    def iter_period_indices(self, periods: Periods | None) -> Iterator[Array]:
        """Yield, for each batch, each row's index in `periods`, or `NO_PERIOD`."""
        for minutes in self._iter_minutes():
            if periods is None:
                yield np.full(len(minutes), NO_PERIOD)
            else:
                indices = periods.starts.searchsorted(minutes, "right") - 1
                yield np.where(minutes <= periods.last_minute, indices, NO_PERIOD)

    def _read_minutes(self, batch: Batch, state: _InputState) -> dict[str, Array]:
        texts, timestamps = dates.read_timestamps(batch.rows, state.fields, self._date_format)
        state.order_detector.add(texts, timestamps)
        state.warnings |= dict.fromkeys(timestamps.warnings[: MAX_NOTES - len(state.warnings)])
        if state.unreadable_example is None:
            unreadable = texts.filter(np.isnan(timestamps.get_earliest_minutes())).unique()
            state.unreadable_example = next(filter(None, unreadable[:3].to_pylist()), None)

        minutes_by_order = {}
        for order in state.order_detector.candidates:
            minutes = timestamps.minutes_by_order[order]
            # A date with no time of day would otherwise move to the previous day.
            if self._zone and (state.is_converted or has_times_of_day(minutes)):
                state.is_converted, minutes = True, convert_to_local(minutes, self._zone)
            minutes_by_order[order] = np.where(np.isnan(minutes), NO_DATE, minutes).astype(np.int32)
        return minutes_by_order

    def _iter_minutes(self) -> Iterator[Array]:
        for input_index, minutes_by_order in self._stored_dates:
            yield minutes_by_order[self._input_orders[input_index]].astype(np.int64)

    def _build_histogram(self) -> tuple[Array, Array]:
        """Return the distinct minutes, rounded down if there are many, and their post counts."""
        keys, counts, resolution = np.empty(0, np.int64), np.empty(0), 1
        for minutes in self._iter_minutes():
            if len(keys) > MAX_KEYS:
                resolution = STEP_MINUTES["hour" if resolution == 1 else "day"]
            minutes = np.concatenate([keys, minutes[minutes != NO_DATE]])
            encoded = pa.array(minutes - minutes % resolution).dictionary_encode()
            weights = np.append(counts, np.ones(len(minutes) - len(keys)))
            keys = encoded.dictionary.to_numpy()
            counts = np.bincount(encoded.indices.to_numpy(), weights, len(keys))
        return keys, counts.astype(np.int64)

    def _start_input(self, batch: Batch) -> _InputState:
        diagnostics, fields = batch.diagnostics, list(batch.info.date_fields)
        if self._date_column is not None:
            fields = [
                columns.resolve_column(self._date_column, batch.rows.get_sample(), diagnostics)
            ]
        else:
            fields = fields or dates.find_date_fields(batch.rows.get_sample(), self._date_format)
            diagnostics.inferred_settings += [f"dates in {name!r}" for name in fields[:1]]
        self.date_columns += [name for name in fields[:1] if name not in self.date_columns]
        detector = DateOrderDetector(self._date_format, diagnostics)
        return _InputState(diagnostics, fields, detector)

    def _finish_input(self) -> None:
        if (state := self._input) is None:
            return
        order, warnings = state.order_detector.resolve_order(), list(state.warnings)
        self._input_orders.append(order)
        if self._date_format in DATE_ORDERS and order != self._date_format:
            warnings.append(
                f"the dates are not valid as {self._date_format}, and were read as {order}"
            )
        if state.unreadable_example is not None:
            example = state.unreadable_example
            example = example[:MAX_QUOTED_LENGTH] + "…" * (len(example) > MAX_QUOTED_LENGTH)
            warnings.append(
                f"the column {state.fields[0]!r} has values that are not readable as dates, "
                f"such as {example!r}"
            )
        name = Path(state.diagnostics.name).name
        self.notes += [f"{name}: {warning}." for warning in warnings][: MAX_NOTES - len(self.notes)]
        self._input = None


def to_timestamps(minutes: Array) -> pa.Array:
    """Return minutes since 1970 as naive Arrow timestamps."""
    return pa.array(minutes * 60, pa.timestamp("s"))


def get_inlier_range(minutes: Array, post_counts: Array) -> tuple[int, int]:
    """Return the first and last of the distinct `minutes`, ignoring a few distant outliers."""
    order = np.argsort(minutes)
    minutes, ranks = minutes[order], post_counts[order].cumsum()
    total = ranks[-1]
    first, last = minutes[ranks.searchsorted([0.01 * total, 0.99 * total])]
    low, high = first - (last - first), last + (last - first)
    # In a small collection one post is more than the 1% that is trimmed above.
    if 5 <= total <= 100:
        first, last = minutes[ranks.searchsorted([2, total - 1])]
        margin = max(10 * (last - first), STEP_MINUTES["year"])
        low, high = first - margin, last + margin
    inliers = minutes[(minutes >= low) & (minutes <= high)]
    return int(inliers[0]), int(inliers[-1])


def _choose_step(minutes: Array, post_counts: Array, requested_step: str | None) -> str:
    first, last = get_inlier_range(minutes, post_counts)
    if requested_step:
        period_count = (last - first) // STEP_MINUTES[requested_step] + 1
        if period_count > MAX_REQUESTED_PERIODS:
            raise InputError(
                f"`step={requested_step!r}` gives {period_count:,} periods, and the limit is "
                f"{MAX_REQUESTED_PERIODS:,}. Pass a longer step, or select dates with `where`."
            )
        return requested_step
    max_periods = np.clip(post_counts.sum() / MIN_POSTS_PER_PERIOD, MIN_PERIODS, MAX_PERIODS)
    # Dates with no time of day get no step under a day.
    min_length = 1 if has_times_of_day(minutes) else MINUTES_PER_DAY
    for name, length in STEP_MINUTES.items():
        if length >= min_length and last - first < max_periods * length:
            return name
    return "year"
