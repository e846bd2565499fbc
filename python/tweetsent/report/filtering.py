"""`RowFilter`: keeps the rows that satisfy every condition of `where`."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.errors import InputError
from tweetsent.files import Batch, ReadDiagnostics
from tweetsent.files.detection.columns import resolve_column
from tweetsent.files.timestamps import (
    DATE_ORDERS,
    DAY_FIRST,
    MINUTES_PER_DAY,
    MONTH_FIRST,
    parse_timestamps,
)
from tweetsent.labels import get_label_key
from tweetsent.report.periods import convert_to_local, has_times_of_day
from tweetsent.utils.typing import Array

CONDITION = re.compile(r"\s*(.+?)\s*(!=|<=|>=|==?|<|>|~)\s*(.*?)\s*", re.DOTALL)
COMPARISONS: dict[str, Callable[[Array, float], Array]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?$"
NUMBER_WITH_THOUSANDS = r"^[+-]?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?$"
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[ T]\d\d:\d\d)?")
MAX_QUOTED_LENGTH = 40


@dataclass(frozen=True)
class _Condition:
    column: str
    operator: str
    value: str

    @classmethod
    def parse(cls, text: str) -> _Condition:
        match = CONDITION.fullmatch(text)
        if not match:
            raise InputError(
                f"`where` has the condition {text!r}, but needs a column, an operator "
                "(= != ~ < <= > >=) and a value, as in 'country=UK'."
            )
        condition = cls(*match.groups())
        is_number = re.fullmatch(NUMBER, condition.value)
        if condition.operator in COMPARISONS and not is_number and np.isnan(condition.get_minute()):
            raise InputError(
                f"`where` compares with {condition.value!r}, which must be a number or a date "
                "such as 2024-03-15 or 2024-03-15 12:30."
            )
        return condition

    def get_minute(self) -> float:
        if not ISO_DATE.fullmatch(self.value):
            return np.nan
        return float(parse_timestamps(pa.array([self.value])).get_earliest_minutes()[0])


class RowFilter:
    """Applies conditions such as "country=UK|IE" and "date>=2024-03-01".

    Args:
        conditions: The caller's `where`.
        date_format: The caller's `date_format`, for comparisons with a date.
        zone: The time zone of the dates in `conditions`, if not UTC.

    Raises:
        InputError: A condition is malformed.
    """

    def __init__(
        self, conditions: Sequence[str], date_format: str | None, zone: ZoneInfo | None
    ) -> None:
        self._conditions = list(map(_Condition.parse, conditions))
        self._date_format, self._zone = date_format, zone
        self._current_input: ReadDiagnostics | None = None
        self._fields: list[str] = []
        self.excluded_count = 0

    def filter_batch(self, batch: Batch) -> Batch:
        """Return the matching rows. Raises `InputError` if a column is missing or unreadable."""
        if not self._conditions or not len(batch.rows):
            return batch
        if batch.diagnostics is not self._current_input:
            self._current_input, sample = batch.diagnostics, batch.rows.get_sample()
            self._fields = [
                resolve_column(condition.column, sample, batch.diagnostics)
                for condition in self._conditions
            ]
        is_kept = np.ones(len(batch.rows), bool)
        for condition, field in zip(self._conditions, self._fields, strict=True):
            cells = pc.utf8_trim_whitespace(pc.fill_null(batch.rows.coalesce_as_text([field]), ""))
            encoded = cells.dictionary_encode()
            is_match = self._evaluate(condition, encoded.dictionary, batch.diagnostics)
            is_kept &= is_match[encoded.indices.to_numpy()]
        indices = np.flatnonzero(is_kept)
        self.excluded_count += len(is_kept) - len(indices)
        return replace(batch, rows=batch.rows.take(indices), texts=batch.texts.take(indices))

    def _evaluate(
        self, condition: _Condition, cells: pa.Array, diagnostics: ReadDiagnostics
    ) -> Array:
        if condition.operator in COMPARISONS:
            return self._compare(condition, cells, diagnostics)
        values = set(map(get_label_key, condition.value.split("|")))
        keys = map(get_label_key, cells.to_pylist())
        if condition.operator == "~":
            return np.array([any(value in key for value in values) for key in keys])
        return np.array([(key in values) != (condition.operator == "!=") for key in keys])

    def _compare(
        self, condition: _Condition, cells: pa.Array, diagnostics: ReadDiagnostics
    ) -> Array:
        def reject_first(is_invalid: Array, problem: str) -> None:
            if is_invalid.any():
                cell = cells[int(is_invalid.argmax())].as_py()[:MAX_QUOTED_LENGTH]
                diagnostics.raise_input_error(
                    f"`where` compares {condition.column!r}, whose value {cell!r} {problem}"
                )

        if date := ISO_DATE.fullmatch(condition.value):
            minutes = parse_timestamps(cells, self._date_format).minutes_by_order
            if self._date_format in DATE_ORDERS:
                values = minutes[self._date_format]
            else:
                reject_first(
                    np.abs(minutes[DAY_FIRST] - minutes[MONTH_FIRST]) > 0,
                    'may have the day or the month first. Pass `date_format="dmy"` or '
                    '`date_format="mdy"`.',
                )
                values = np.fmin(minutes[DAY_FIRST], minutes[MONTH_FIRST])
            if self._zone and has_times_of_day(values):
                values = convert_to_local(values, self._zone)
            # A date with no time stands for its whole day.
            values = values if date["time"] else values - values % MINUTES_PER_DAY
            return COMPARISONS[condition.operator](values, condition.get_minute())

        has_thousands = pc.match_substring_regex(cells, NUMBER_WITH_THOUSANDS)
        numbers = pc.if_else(has_thousands, pc.replace_substring(cells, ",", ""), cells)
        numbers = pc.if_else(pc.match_substring_regex(numbers, NUMBER), numbers, None)
        values = numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)
        has_digit = pc.match_substring_regex(cells, r"\d").to_numpy(zero_copy_only=False)
        reject_first(np.isnan(values) & has_digit, "is not a plain number.")
        return COMPARISONS[condition.operator](values, float(condition.value))
