"""A report's `where`, `step`, `timezone` and term spellings."""

from datetime import datetime

import pytest

from tweetsent.errors import InputError
from tweetsent.report import summarise

POSTS = {
    "text": ["I love it", "a good day", "so bad", "awful wifi"],
    "country": ["UK", " uk", "IE", None],
    "likes": ["1,200", "7", "", "-1.5"],
    "date": ["2024-03-30T23:30Z", "2024-03-31T00:30Z", "2024-03-31T01:30Z", "2024-03-31T23:30Z"],
}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("country=uk", 2),
        ("Country = UK|ie", 3),
        ("country!=UK", 2),
        ("country=", 1),
        ("text~GOOD|wifi", 2),
        ("likes>7", 1),
        ("likes<=7", 2),
        ("date<=2024-03-30", 1),
        ("date>2024-03-31 01:00", 2),
        (["country=UK", "date>=2024-03-31"], 1),
    ],
)
def test_where_selects_rows(where, expected):
    summary = summarise(POSTS, where=where)
    assert (summary.rows, summary.excluded) == (expected, 4 - expected)
    assert sum(summary.timeline["posts"].to_pylist()) == expected


def test_time_zone_follows_daylight_saving_time():
    summary = summarise(POSTS, timezone="Europe/London", step="hour")
    hours = [(start.day, start.hour) for start in summary.timeline["start"].to_pylist()]
    assert hours == [(30, 23), (31, 0), (31, 2), (1, 0)]
    assert summarise(POSTS, timezone="Europe/London", where="date>=2024-04-01").rows == 1


def test_time_zone_leaves_plain_dates_unchanged():
    summary = summarise({"text": ["good"], "date": ["2024-03-15"]}, timezone="America/New_York")
    assert summary.timeline["start"].to_pylist() == [datetime(2024, 3, 15)]


@pytest.mark.parametrize("step", ["10 minutes", "6 hours", "day", "week", "month", "year"])
def test_step_sets_the_period(step):
    summary = summarise(POSTS, step=step)
    assert (summary.step, sum(summary.timeline["posts"].to_pylist())) == (step, 4)
    assert f"Posts per {step}" in summary.html()


def test_term_matches_each_of_its_spellings_once():
    posts = ["my bag, my bags", "#LostLuggage, sad", "bad baggage", "bad cabbage", "hi @Acme_Air"]
    table = summarise(posts, track=["bag|bags|luggage", "bag*", "acme air"]).groups["terms"]
    assert table.select(["group", "posts"]).to_pydict() == {
        "group": ["bag*", "bag|bags|luggage", "acme air"],
        "posts": [2, 2, 1],
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"where": "country"}, "needs a column, an operator"),
        ({"where": "shop=a"}, "no column 'shop'"),
        ({"where": "likes>many"}, "must be a number or a date"),
        ({"where": "date>5"}, "is not a plain number"),
        ({"where": "country=FR"}, "`where` excludes all 4 rows"),
        ({"step": "fortnight"}, "`step` is 'fortnight'"),
        ({"timezone": "Mars"}, "IANA name"),
        ({"track": "bag||luggage"}, "blank or a link"),
    ],
)
def test_invalid_option_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        summarise(POSTS, **arguments)


def test_step_with_too_many_periods_is_refused():
    posts = {"text": ["good"] * 2, "date": ["2024-01-01 10:00", "2024-02-01 10:00"]}
    with pytest.raises(InputError, match="44,641 periods"):
        summarise(posts, step="minute")


def test_ambiguous_dates_are_not_compared_by_guessing():
    posts = {"text": ["good"] * 2, "date": ["03/04/2024", "05/03/2024"]}
    with pytest.raises(InputError, match="day or the month first"):
        summarise(posts, where="date>=2024-04-01")
    summary = summarise(posts, where="date>=2024-04-01", date_format="dmy")
    assert summary.timeline["start"].to_pylist() == [datetime(2024, 4, 3)]
