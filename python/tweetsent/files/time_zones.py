"""Converts the time zone of a timestamp to its UTC offset. No zone is guessed without a warning."""

import functools
import re
import zoneinfo
from collections import defaultdict
from datetime import datetime, timedelta

NUMERIC_OFFSET = re.compile(r"(?:[A-Z]{3,4} ?)?([+-])([01]?\d):?([0-5]\d)?(?![\d:])")
UTC_NAMES = frozenset({"", "Z", "UT", "UTC", "GMT", "COORDINATED UNIVERSAL TIME"})
# These are also abbreviations of zones in China, Cuba and the Philippines.
NORTH_AMERICAN_OFFSETS = {"CST": -360, "CDT": -300, "PST": -480}
MAX_QUOTED_LENGTH = 40


def get_utc_offset(zone: str) -> tuple[int, str | None]:
    """Return the offset of `zone` in minutes east of UTC, and a warning if it is uncertain.

    Args:
        zone: A numeric offset ("+05:30", "GMT+0100 (CET)") or an abbreviation ("AEDT"), in
            upper case. An unknown zone has the offset 0.
    """
    if match := NUMERIC_OFFSET.match(zone):
        sign, hours, minutes = match.groups()
        return int(f"{sign}1") * (60 * int(hours) + int(minutes or 0)), None
    zone = zone.strip("()[] ")
    if zone in UTC_NAMES:
        return 0, None
    if offset := NORTH_AMERICAN_OFFSETS.get(zone):
        return offset, f"the time zone {zone!r} is ambiguous, and was read as UTC{offset // 60}"
    offsets = _load_offsets_by_abbreviation().get(zone, set())
    if len(offsets) == 1:
        return min(offsets), None
    return 0, (
        f"the time zone {zone[:MAX_QUOTED_LENGTH]!r} is {'ambiguous' if offsets else 'unknown'}, "
        "so its times were not converted to UTC"
    )


@functools.cache
def _load_offsets_by_abbreviation() -> dict[str, set[int]]:
    """Return the abbreviations of the IANA database, for standard and daylight saving time."""
    offsets = defaultdict(set)
    for key in zoneinfo.available_timezones():
        zone = zoneinfo.ZoneInfo(key)
        # A fixed year keeps the result independent of the clock.
        for time in datetime(2025, 1, 15, tzinfo=zone), datetime(2025, 7, 15, tzinfo=zone):
            offset = time.utcoffset() or timedelta()
            offsets[(time.tzname() or "").upper()].add(offset // timedelta(minutes=1))
    return dict(offsets)
