"""Parsing dates as exports write them, and finding their column."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetsent.files.detection.dates import find_date_fields
from tweetsent.files.timestamps import UNIX_EPOCH, parse_timestamps

TIME = datetime(2024, 3, 15, 12, 30)
MIDNIGHT = datetime(2024, 3, 15)
FORMATS = {
    "Fri Mar 15 12:30:45 +0000 2024": TIME,
    "Fri Mar 15 05:30:45 PDT 2024": TIME,
    "2024-03-15T12:30:45.123Z": TIME,
    "2024-03-15T12:30:45.123456789+00:00": TIME,
    "2024-03-15 18:00:00+05:30": TIME,
    "2024-03-15 07:30:00 -0500": TIME,
    "2024-03-15 12:30:00 UTC": TIME,
    "2024-03-15 23:30 AEDT": TIME,
    "2024-03-15 15:30 MSK": TIME,
    "2024-03-15T13:30:00+01:00[Europe/Paris]": TIME,
    "2024-03-15 12:30:00 +0000 UTC": TIME,
    '"2024-03-15T12:30:45.000Z"': TIME,
    "'2024-03-15 12:30'": TIME,
    "2024-3-15 9:5:7": datetime(2024, 3, 15, 9, 5),
    "Fri Mar 15 2024 13:30:45 GMT+0100 (Central European Standard Time)": TIME,
    "Fri Mar 15 2024 07:30:45 GMT-0500 (CDT)": TIME,
    "2024-03-15\n12:30": TIME,
    " 2024/3/15 ": MIDNIGHT,
    "2024年3月15日 12:30": TIME,
    "20240315": MIDNIGHT,
    "20240315123045": TIME,
    "20240315T123045Z": TIME,
    "1710505800": TIME,
    "1710505800.25": TIME,
    "1710505800000": TIME,
    "1.7105058e+15": TIME,
    "45366": MIDNIGHT,
    "45366.5208333333": TIME,
    "15.03.2024 12:30": TIME,
    "3/15/24 12:30\u202fPM": TIME,
    "3/15/2024, 1:30:00 p.m. CET": TIME,
    "3/15/2024 12:00:00 AM": MIDNIGHT,
    "Friday, 15/03/2024": MIDNIGHT,
    "15/03/99": datetime(1999, 3, 15),
    "15-Mar-24": MIDNIGHT,
    "15/Mar/2024:12:30:45 +0000": TIME,
    "Fri, 15 Mar 2024 12:30:00 GMT": TIME,
    "March 15th, 2024 at 12:30PM": TIME,
    "Mar 15, 2024 · 12:30 PM UTC": TIME,
    "12:30 PM · Mar 15, 2024": TIME,
    "12:30 PM - 15 Mar 2024": TIME,
}
NON_DATES = [
    *["", None, "soon", "7", "9" * 400, "12:30", "2 years ago", "March 2024", "15 March"],
    *["2023-02-29", "13/13/2024", "2024-03-15 25:00", "0001-01-01T00:00:00Z", "1970-01-01"],
    *["you may have 2", "1 May 99999999999999999999"],
]


def parse_times(texts):
    minutes = parse_timestamps(pa.array(texts, pa.string())).minutes_by_order
    return [
        None if np.isnan(value) else UNIX_EPOCH + timedelta(minutes=value)
        for value in np.fmax(minutes["dmy"], minutes["mdy"])
    ]


@pytest.mark.parametrize(
    ("text", "expected"), [*FORMATS.items(), *dict.fromkeys(NON_DATES).items()]
)
def test_parses_one_value(text, expected):
    assert parse_times([text]) == [expected]


def test_mixed_formats_parse_as_each_does_alone():
    texts = ["2024-03-15T12:30:00Z"] * 40 + [*FORMATS, *NON_DATES]
    assert parse_times(texts) == [TIME] * 40 + [*FORMATS.values(), *[None] * len(NON_DATES)]


@given(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)))
def test_formatted_times_round_trip(time):
    patterns = "%a %b %d %H:%M:%S +0000 %Y", "%B %d, %Y %I:%M %p", "%Y/%m/%d %H:%M:%S.%f"
    expected = time.replace(second=0, microsecond=0)
    assert parse_times([time.strftime(pattern) for pattern in patterns]) == [expected] * 3


@pytest.mark.parametrize(
    ("zone", "warning"),
    [("XYZT", "'XYZT' is unknown"), ("IST", "'IST' is ambiguous"), ("CST", "read as UTC-6")],
)
def test_uncertain_time_zone_gives_a_warning(zone, warning):
    (actual,) = parse_timestamps(pa.array([f"2024-03-15 09:00 {zone}"])).warnings
    assert warning in actual


def test_known_time_zones_give_no_warning():
    assert parse_timestamps(pa.array(list(FORMATS))).warnings == ()


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ({"dob": ["1980-01-01"], "Date of Birth": ["2005-01-01"]}, []),
        ({"geburtstag": ["1980-01-01", "1991-05-05"]}, []),
        ({"id": [1710505800], "user_created_at": ["2020-01-01"]}, []),
        ({"fecha": ["15.03.2024"]}, ["fecha"]),
        ({"post_date_created": ["2024-01-02"], "date_created": ["2024-03-15"]}, ["date_created"]),
        ({"updated_at": ["2024-03-16"], "sent": ["2024-03-15"]}, ["sent"]),
        ({"time": ["2 years ago"], "time_parsed": [1710505800.5]}, ["time_parsed"]),
        (
            {"timestamp_collected": [1720000000000], "data.taken_at": [1710505800]},
            ["data.taken_at"],
        ),
        ({"createdAt.$date": [1710505800000]}, ["createdAt.$date"]),
        ({"page.created_at": ["2024-01-02"], "sent": ["2024-03-15"]}, ["sent"]),
        ({"page.date": ["2024-01-02"], "date": ["2024-03-15"]}, ["date"]),
        ({"date": [None], "note": ["x"]}, ["date"]),
    ],
)
def test_finds_the_field_that_dates_the_post(sample, expected):
    assert find_date_fields(sample) == expected
