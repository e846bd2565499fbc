"""The report's timeline: date order, interval, outliers and messages."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from tweetsent.errors import InputError
from tweetsent.files import ReadOptions, Source, dataframes
from tweetsent.report import summarise
from tweetsent.report.aggregates import timeline

TIME = datetime(2024, 3, 15, 12, 30)
MIDNIGHT = datetime(2024, 3, 15)


def summarise_dates(dates, **arguments):
    return summarise({"date": dates, "text": ["a good day"] * len(dates)}, **arguments)


def get_period_starts(dates, **arguments):
    return summarise_dates(dates, **arguments).timeline["start"].to_pylist()


def summarise_files(directory, dates_by_name, **arguments):
    for name, dates in dates_by_name.items():
        (directory / name).write_text("date,text\n" + "".join(f"{d},I love it\n" for d in dates))
    paths = [str(directory / name) for name in dates_by_name]
    return summarise(Source(paths, ReadOptions()), **arguments)


def test_ambiguous_order_requires_date_format():
    dates = ["03/04/2024", "04/04/2024"]
    with pytest.raises(InputError, match=r"'03/04/2024'.*`date_format=\"dmy\"`"):
        get_period_starts(dates)
    assert get_period_starts(dates, date_format="dmy")[0] == datetime(2024, 4, 3)
    assert get_period_starts(dates, date_format="mdy")[0] == datetime(2024, 3, 4)
    assert get_period_starts(["x 2024|04|03"], date_format="x %Y|%m|%d") == [datetime(2024, 4, 3)]


def test_date_in_a_later_batch_decides_the_order():
    assert get_period_starts(["03/04/2024"] * 40_000 + ["13/04/2024"])[0] == datetime(2024, 4, 3)
    assert get_period_starts(["03/04/2024"] * 40_000 + ["03/13/2024"])[0] == datetime(2024, 3, 4)
    with pytest.raises(InputError, match="two orders"):
        get_period_starts(["13/04/2024", "04/13/2024"])


def test_order_is_decided_for_each_file(tmp_path):
    files = {"uk.csv": ["15/03/2024", "11/03/2024"], "us.csv": ["03/12/2024", "03/14/2024"]}
    starts = summarise_files(tmp_path, files).timeline["start"].to_pylist()
    assert starts == [datetime(2024, 3, day) for day in (11, 12, 14, 15)]


def test_one_file_does_not_decide_the_order_of_another(tmp_path):
    files = {"uk.csv": ["15/03/2024"], "us.csv": ["03/04/2024", "03/05/2024"]}
    with pytest.raises(InputError, match=r"us\.csv.*day or the month first"):
        summarise_files(tmp_path, files)
    summary = summarise_files(tmp_path, files, date_format="mdy")
    assert summary.timeline["start"].to_pylist() == [datetime(2024, 3, d) for d in (4, 5, 15)]
    assert summary.notes == ["uk.csv: the dates are not valid as mdy, and were read as dmy."]


@pytest.mark.parametrize(
    "dates", [["24-03-15", "24-03-16"], ["24/03/15", "24/03/16"], ["24-03-15"], ["99-03-15"]]
)
def test_plausible_leading_year_requires_date_format(dates):
    with pytest.raises(InputError, match=r"year first or last.*`date_format=\"ymd\"`"):
        get_period_starts(dates)
    year = 1999 if dates[0].startswith("99") else 2024
    assert get_period_starts(dates, date_format="ymd")[0] == datetime(year, 3, 15)


@pytest.mark.parametrize(
    "dates", [["15/03/24", "16/03/24"], ["15-03-24", "16-03-24"], ["3/15/24"], ["15.03.24"]]
)
def test_two_digit_year_is_otherwise_last(dates):
    assert get_period_starts(dates)[0] == MIDNIGHT


def test_unknown_time_zone_gives_a_note():
    (note,) = summarise_dates(["2024-03-15 09:00 XYZT", "2024-03-14 22:00 UTC"]).notes
    assert "time zone 'XYZT' is unknown" in note


def test_unreadable_date_column_gives_a_note():
    summary = summarise_dates(["2 years ago", "yesterday"])
    assert summary.timeline is None
    assert "'date' has values that are not readable as dates, such as '2 y" in summary.notes[0]


def test_dates_may_start_after_the_sample():
    summary = summarise_dates([None] * 300 + ["2024-03-15"])
    assert summary.timeline["start"].to_pylist() == [MIDNIGHT]
    assert summary.notes == ["Rows left out of the timeline, with no readable date: 300."]


def test_future_date_is_left_out():
    summary = summarise_dates(["2024-03-15", "2199-01-01", "2024-03-16"])
    assert (summary.step, summary.timeline.num_rows) == ("day", 2)
    assert summary.notes == ["Rows left out of the timeline, dated in the future: 1."]


def test_next_date_field_replaces_a_future_date():
    posts = {"date": ["2024-03-15", "2199-01-01"], "repost.date": [None, "2024-03-16"]}
    summary = summarise(posts | {"text": ["a good day"] * 2})
    assert summary.timeline["start"].to_pylist() == [MIDNIGHT, datetime(2024, 3, 16)]


@pytest.mark.parametrize(
    ("day_count", "row_count", "interval", "first_start"),
    [
        (0.04, 2000, "minute", TIME),
        (3, 2000, "hour", datetime(2024, 3, 15, 12)),
        (60, 2000, "day", MIDNIGHT),
        (400, 2000, "week", datetime(2024, 3, 11)),
        (1000, 2000, "month", datetime(2024, 3, 1)),
        (10, 20, "day", MIDNIGHT),
    ],
)
def test_interval_ignores_an_outlier(day_count, row_count, interval, first_start):
    times = [TIME + timedelta(day_count * index / row_count) for index in range(row_count)]
    summary = summarise_dates([datetime(1990, 1, 1), *times])
    assert (summary.step, summary.timeline["start"][1].as_py()) == (interval, first_start)
    assert sum(summary.timeline["posts"].to_pylist()) == row_count + 1


def test_small_collection_keeps_its_first_and_last_dates():
    minutes = np.array([0, 100, 101, 102, 200]) * 24 * 60
    assert timeline.get_inlier_range(minutes, np.ones(5)) == (minutes[0], minutes[-1])


def test_many_distinct_times_are_counted_by_day(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_KEYS", 100)
    monkeypatch.setattr(dataframes, "BATCH_ROWS", 150)
    starts = get_period_starts([TIME + timedelta(hours=index) for index in range(1000)])
    assert starts[:2] == [MIDNIGHT, MIDNIGHT + timedelta(1)]


def test_date_parameter_overrides_detection():
    posts = {"id": [1710505800], "dob": ["1980-01-01"], "text": ["a good day"]}
    assert summarise(posts).timeline is None
    assert summarise(posts, date="id").timeline["start"].to_pylist() == [TIME]
    with pytest.raises(InputError, match="No date could be read"):
        summarise(posts, date="text")


def test_page_names_the_date_column_and_labels_the_axis():
    page = summarise_dates(list(pd.date_range("2026-03-01", periods=42).repeat(20))).html()
    assert "“<bdi>date</bdi>”" in page
    assert "1 Mar 2026 to 11 Apr 2026" in page
    assert ">5 Apr</small>" in page


def test_every_sample_export_gets_a_timeline(data_directory):
    paths = [path for path in data_directory.glob("formats/*") if path.stat().st_size < 2_000_000]
    assert len(paths) >= 10
    for path in paths:
        summary = summarise(path)
        assert sum(summary.timeline["posts"].to_pylist()) >= summary.rows - 1, path.name
