"""Parses a column of dates as minutes since 1970, in UTC where a value has a time zone.

Arrow casts ISO 8601 and numbers. Any other value is split into its time of day, which is parsed
with array operations, and the rest, which has few distinct values and goes to `dateutil`.
"""

import contextlib
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.errors import InputError
from tweetsent.files.time_zones import get_utc_offset
from tweetsent.utils.typing import Array

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = DATE_ORDERS = "dmy", "mdy", "ymd"
MINUTES_PER_DAY = 24 * 60
UNIX_EPOCH = datetime(1970, 1, 1)
# From 1900 to 2200. Placeholders such as 0001-01-01 and 9999-12-31 are outside it.
MIN_MINUTES, MAX_MINUTES = -25_567 * MINUTES_PER_DAY, 84_006 * MINUTES_PER_DAY
MAX_DATE_LENGTH = 100

# A spreadsheet's serial date counts days from 1899-12-30.
SERIAL_DATE_RANGE, UNIX_EPOCH_SERIAL_DATE = (30_000, 70_000), 25_569
EPOCH_SECONDS_RANGE = 4e8, 4e9

# RE2 patterns, for whole columns.
NUMBER = r"^\d+(\.\d+)?([eE]\+?\d\d?)?$"
TIME_OF_DAY = (
    r"(?s)^(?P<prefix>(?:.*?\D)??)(?P<hour>\d\d?):(?P<minute>\d\d?)(?::\d\d?(?:[.,:]\d+)?)?"
    r"(?P<suffix>.*)$"
)
TIME_MARKER = "\0"
PADDING = " \t\r\n\"'"

SUFFIX = re.compile(r" ?(?:(?P<meridiem>[AP])\.? ?M\b\.?)? ?(?P<rest>.*?)(?P<year> \d{4})?")
NUMERIC_DATE = re.compile(
    r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\W+)?"
    r"(\d{1,4})[-/. 年년] ?(\d\d?)[-/. 月월] ?(\d{1,4})[.日일]?"
)
STRPTIME_FORMATS = {
    DAY_FIRST: ("%d %m %Y", "%d %m %y"),
    MONTH_FIRST: ("%m %d %Y", "%m %d %y"),
    YEAR_FIRST: ("%y %m %d",),
}
# A month's name beside digits, or ISO 8601's basic format.
DATEUTIL_INPUT = re.compile(
    r"(?=.*\d)(?:.*[^A-Z])?(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC).*"
    r"|(?:19|20)\d{6}(?:T?\d{4}(?:\d\d)?Z?)?"
)
NOT_A_DATE = (np.nan,) * len(DATE_ORDERS)


@dataclass(frozen=True)
class Timestamps:
    """The values of one column.

    Args:
        minutes_by_order: For each of `DATE_ORDERS`, minutes since 1970, or NaN for a value that
            is not a date in that order. The arrays differ only for dates such as 03/04/24.
        warnings: Phrases about unknown or ambiguous time zones.
    """

    minutes_by_order: dict[str, Array]
    warnings: tuple[str, ...] = ()

    def get_earliest_minutes(self) -> Array:
        """Return each value's earliest interpretation, or NaN if it has none."""
        return functools.reduce(np.fmin, self.minutes_by_order.values())


def validate_date_format(date_format: str | None) -> None:
    """Raise `InputError` unless `date_format` is None, in `DATE_ORDERS` or a strptime pattern."""
    if date_format not in (None, *DATE_ORDERS) and "%" not in str(date_format):
        raise InputError(
            f"`date_format` is {date_format!r}, but must be dmy, mdy, ymd or a strptime pattern "
            "such as '%d/%m/%Y'."
        )


def parse_timestamps(texts: pa.Array, date_format: str | None = None) -> Timestamps:
    """Parse a string array of dates.

    Args:
        texts: The values. Surrounding whitespace and quotes are ignored.
        date_format: A strptime pattern to use instead of detecting each value's format. A name
            from `DATE_ORDERS` has no effect here.

    Returns:
        One timestamp for each value and date order.
    """
    texts = pc.ascii_trim(texts, PADDING)
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    warnings: Iterable[str] = ()
    if date_format is not None and date_format not in DATE_ORDERS:
        minutes = _to_minutes(pc.strptime(texts, date_format, "s", error_is_null=True))
    elif (iso_times := _cast_iso_8601(texts)) is not None:
        minutes = _to_minutes(iso_times)
    else:
        minutes, warnings = _parse_mixed_formats(texts)
    # Exports write a missing date as 1970-01-01.
    is_valid = (minutes >= MIN_MINUTES) & (minutes < MAX_MINUTES) & (minutes != 0)
    minutes = np.broadcast_to(np.where(is_valid, minutes, np.nan), (len(DATE_ORDERS), len(texts)))
    return Timestamps(dict(zip(DATE_ORDERS, minutes, strict=True)), tuple(warnings))


def _cast_iso_8601(texts: pa.Array) -> pa.Array | None:
    for timestamp_type in pa.timestamp("ns", "UTC"), pa.timestamp("ns"):
        with contextlib.suppress(pa.ArrowInvalid):
            # A failing cast is slow, since it still visits every value.
            texts[:32].cast(timestamp_type)
            return texts.cast(timestamp_type)
    return None


def _to_minutes(times: pa.Array) -> Array:
    minutes = times.to_numpy(zero_copy_only=False).astype("datetime64[m]")
    return np.asarray(np.where(np.isnat(minutes), np.nan, minutes.astype(np.int64)))


def _parse_mixed_formats(texts: pa.Array) -> tuple[Array, list[str]]:
    """Return minutes of shape [date orders, texts], and the warnings."""
    encoded = pc.fill_null(texts, "").dictionary_encode()
    values = encoded.dictionary
    minutes = np.full((len(DATE_ORDERS), len(values)), np.nan)
    rows = pc.indices_nonzero(pc.match_substring_regex(values, NUMBER)).to_numpy()
    minutes[:, rows] = _convert_numbers(values.take(rows).cast(pa.float64()).to_numpy())

    is_short = pc.binary_length(values).to_numpy() <= MAX_DATE_LENGTH
    rows = np.flatnonzero(np.isnan(minutes[0]) & is_short)
    warnings: list[str] = []
    if len(rows):
        minutes[:, rows], warnings = _parse_dates_with_times(values.take(rows))
    return minutes[:, encoded.indices.to_numpy()], warnings


def _convert_numbers(numbers: Array) -> Array:
    """Convert serial dates, and Unix times in seconds, milli-, micro- or nanoseconds."""
    is_serial = (numbers >= SERIAL_DATE_RANGE[0]) & (numbers < SERIAL_DATE_RANGE[1])
    serial_seconds = ((numbers - UNIX_EPOCH_SERIAL_DATE) * MINUTES_PER_DAY * 60).round()
    seconds = np.where(is_serial, serial_seconds, np.nan)
    for ticks_per_second in 1, 1e3, 1e6, 1e9:
        scaled = numbers / ticks_per_second
        is_in_range = (scaled >= EPOCH_SECONDS_RANGE[0]) & (scaled < EPOCH_SECONDS_RANGE[1])
        seconds = np.where(is_in_range, scaled, seconds)
    return np.asarray(np.floor(seconds / 60))


def _parse_dates_with_times(values: pa.Array) -> tuple[Array, list[str]]:
    prefix, hour, minute, suffix = pc.extract_regex(values, TIME_OF_DAY).flatten()
    remainders = pc.binary_join_element_wise(prefix, suffix, pa.scalar(TIME_MARKER, values.type))
    encoded = pc.coalesce(remainders, values).dictionary_encode()
    parsed = map(_parse_remainder, encoded.dictionary.to_pylist())
    day_starts, meridiem_hours, warnings = zip(*parsed, strict=True)

    indices = encoded.indices.to_numpy()
    hours, minutes = (pc.fill_null(part.cast(pa.int64()), 0).to_numpy() for part in (hour, minute))
    added_hours = np.array(meridiem_hours, np.float64)[indices]
    is_valid = (hours <= 24) & (minutes < 60)
    hours = np.where(np.isnan(added_hours), hours, hours % 12 + added_hours)
    times_of_day = np.where(is_valid, 60 * hours + minutes, np.nan)
    return np.array(day_starts).T[:, indices] + times_of_day, sorted(set(warnings) - {None})


@functools.lru_cache(maxsize=2**15)
def _parse_remainder(remainder: str) -> tuple[tuple[float, ...], int | None, str | None]:
    """Parse a value whose time of day was replaced by `TIME_MARKER`.

    Returns:
        The UTC minute of local midnight for each date order; 0 for AM, 12 for PM or None; and a
        warning about the time zone.
    """
    date, _, suffix = (" ".join(part.split()) for part in remainder.upper().partition(TIME_MARKER))
    match = SUFFIX.fullmatch(suffix)
    assert match is not None  # Every group is optional.
    if date:
        date, zone = date + (match["year"] or ""), match["rest"]
    else:
        date, zone = match["rest"] + (match["year"] or ""), ""
    day_starts = _parse_date(re.sub(r"^\W+|(?:(?<=\d)T|\W+AT|[\W_]+)$", "", date))
    if np.isnan(day_starts).all():
        return NOT_A_DATE, None, None
    offset, warning = get_utc_offset(zone)
    meridiem_hours = {"A": 0, "P": 12}.get(match["meridiem"])
    return tuple(start - offset for start in day_starts), meridiem_hours, warning


def _parse_date(date: str) -> tuple[float, ...]:
    if match := NUMERIC_DATE.fullmatch(date):
        numbers = " ".join(match.groups())
        if len(match[1]) == 4:
            return (_parse_with_formats(numbers, ["%Y %m %d"]),) * len(DATE_ORDERS)
        return tuple(_parse_with_formats(numbers, STRPTIME_FORMATS[order]) for order in DATE_ORDERS)
    if DATEUTIL_INPUT.fullmatch(date):
        from dateutil import parser

        with contextlib.suppress(ValueError, OverflowError):
            # dateutil takes a missing year, month or day from `default`, so two defaults reveal it.
            first, second = (
                parser.parse(date, default=default, ignoretz=True)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
            )
            if first == second:
                return (_count_minutes(first),) * len(DATE_ORDERS)
    return NOT_A_DATE


def _parse_with_formats(text: str, formats: Iterable[str]) -> float:
    for pattern in formats:
        with contextlib.suppress(ValueError):
            return _count_minutes(datetime.strptime(text, pattern))
    return np.nan


def _count_minutes(time: datetime) -> int:
    return (time - UNIX_EPOCH) // timedelta(minutes=1)
