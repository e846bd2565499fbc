"""Calendar arithmetic on minutes since 1970: steps, time zones and labels."""

import functools
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from tweetsent.errors import InputError
from tweetsent.files.timestamps import MINUTES_PER_DAY, UNIX_EPOCH
from tweetsent.utils.formatting import format_names
from tweetsent.utils.typing import Array

STEP_MINUTES = {
    "minute": 1,
    "10 minutes": 10,
    "hour": 60,
    "6 hours": 360,
    "day": MINUTES_PER_DAY,
    "week": 7 * MINUTES_PER_DAY,
    "month": 30 * MINUTES_PER_DAY,
    "year": 365 * MINUTES_PER_DAY,
}


def validate_step(step: str | None) -> None:
    """Raise `InputError` unless `step` is None or a key of `STEP_MINUTES`."""
    if step is not None and step not in STEP_MINUTES:
        raise InputError(f"`step` is {step!r}, but must be one of {format_names(STEP_MINUTES)}.")


def floor_to_step(minutes: Array, step: str) -> Array:
    """Return the first minute of the period that holds each of `minutes`."""
    if step in ("month", "year"):
        starts = minutes.astype("datetime64[m]").astype(f"datetime64[{step[0].upper()}]")
        return starts.astype("datetime64[m]").astype(np.int64)
    # Weeks start on Monday, and 1970 began on a Thursday.
    shift = 3 * MINUTES_PER_DAY * (step == "week")
    return np.asarray(minutes - (minutes + shift) % STEP_MINUTES[step])


def get_period_ends(starts: Array, step: str) -> Array:
    """Return the first minute after each period."""
    return floor_to_step(starts + 3 * STEP_MINUTES[step] // 2, step)


def to_datetime(minute: int) -> datetime:
    """Return the naive time that is `minute` minutes after 1970 began."""
    return UNIX_EPOCH + timedelta(minutes=int(minute))


def format_time(time: datetime, step: str) -> str:
    """Return `time` at the precision of `step`, as in "3 Mar 2024 14:00" or "Mar 2024"."""
    if step in ("month", "year"):
        return f"{time:%Y}" if step == "year" else f"{time:%b %Y}"
    return f"{time.day} {time:%b %Y}" + f" {time:%H:%M}" * (STEP_MINUTES[step] < MINUTES_PER_DAY)


def format_time_range(start: datetime, end: datetime, step: str) -> str:
    """Return the periods from `start` up to `end`, as in "3 Mar 2024 to 9 Mar 2024"."""
    is_whole_days = STEP_MINUTES[step] >= MINUTES_PER_DAY
    first, last = format_time(start, step), format_time(end - timedelta(is_whole_days), step)
    if not is_whole_days and start.date() == end.date():
        last = f"{end:%H:%M}"
    return first if first == last else f"{first} to {last}"


def load_time_zone(name: str | None) -> ZoneInfo | None:
    """Return the IANA zone `name`, if there is a name. Raises `InputError` if it is unknown."""
    try:
        return None if name is None else ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InputError(
            f"`timezone` is {name!r}, but must be an IANA name such as 'Europe/London' or 'UTC'."
        ) from None


def has_times_of_day(minutes: Array) -> bool:
    """Return whether any of `minutes`, which may be NaN, is not at midnight."""
    return bool((minutes % MINUTES_PER_DAY > 0).any())


def convert_to_local(minutes: Array, zone: ZoneInfo) -> Array:
    """Return the wall-clock times in `zone` of UTC `minutes`, which may be NaN."""

    def get_offsets(values: Array) -> Array:
        return np.array([_get_utc_offset(value, zone) for value in values.tolist()], float)

    known_minutes = np.nan_to_num(minutes)
    days, day_indices = np.unique(known_minutes // MINUTES_PER_DAY, return_inverse=True)
    first, last = (get_offsets(MINUTES_PER_DAY * day)[day_indices] for day in (days, days + 1))
    # Only on a day when the offset changes does each time need its own lookup.
    is_transition = first != last
    first[is_transition] = get_offsets(known_minutes[is_transition])
    return np.asarray(minutes + first)


@functools.lru_cache(maxsize=2**15)
def _get_utc_offset(minute: int, zone: ZoneInfo) -> int:
    offset = to_datetime(minute).replace(tzinfo=UTC).astimezone(zone).utcoffset()
    return (offset or timedelta()) // timedelta(minutes=1)
