"""A report's findings: what they say, and how often chance alone produces one."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from tweetsent.report import summarise
from tweetsent.report.aggregates.counts import GroupedClassCounts, ScoredRows
from tweetsent.report.aggregates.timeline import Periods
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.report.differences import find_group_differences, find_period_differences
from tweetsent.report.significance import compare_proportions

BACKGROUND = ["I love the coffee, thank you", "The meeting is at 3", "The rent is awful, I hate it"]
OUTAGE = "This outage is terrible"


def make_posts(is_affected):
    rng = np.random.default_rng(0)
    shops, days = rng.choice([*"abcd"], 3000), rng.integers(1, 31, 3000)
    has_outage = is_affected(shops, days) & (rng.random(3000) < 0.5)
    texts = np.where(has_outage, OUTAGE, rng.choice(BACKGROUND, 3000))
    return {
        "text": [f"{text} {index}" for index, text in enumerate(texts)],
        "shop": shops.tolist(),
        "date": [f"2024-03-{day:02}" for day in days],
    }


def count_keys(keys, rows):
    counts = GroupedClassCounts(3, pa.int64())
    counts.add(pa.array(keys), rows)
    totals = counts.compute_totals()
    return totals.take(np.argsort(totals.keys.to_numpy()))


def test_unrelated_groups_and_dates_give_no_finding():
    summary = summarise(make_posts(lambda shops, days: days > 0), by="shop")
    assert summary.findings == []
    assert "No group or period that was tested" in summary.html()


def test_worst_group_is_named_with_its_topic_and_listed_first():
    summary = summarise(make_posts(lambda shops, days: shops == "c"), by="shop")
    assert len(summary.findings) == 1
    assert summary.findings[0].startswith("c has the lowest net sentiment by shop: −")
    assert summary.findings[0].endswith("Negative posts about “outage” stand out.")
    table = summary.html().partition("By shop")[2]
    assert min("abcd", key=lambda shop: table.index(f"<bdi>{shop}</bdi>")) == "c"


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (10, 12, "was lower from 10 Mar 2024 to 12 Mar 2024:"),
        (1, 1, "was lower on 1 Mar 2024:"),
        (11, 30, "fell from 11 Mar 2024 on:"),
    ],
)
def test_change_is_dated_and_explained(first, last, expected):
    summary = summarise(make_posts(lambda shops, days: (days >= first) & (days <= last)))
    (finding,) = summary.findings
    assert finding.startswith(f"Net sentiment {expected}")
    assert finding.endswith("Negative posts about “outage” stand out.")
    (period,) = summary.notable_periods.to_pylist()
    assert (period["start"], period["end"]) == (
        datetime(2024, 3, first),
        datetime(2024, 3, last + 1),
    )
    assert summary.period_topics["topic"][0].as_py() == "outage"


def test_dip_and_its_recovery_are_one_period():
    odd_rows = np.arange(3000) % 2 == 1
    posts = make_posts(lambda shops, days: (days >= 10) & ((days <= 13) | (days <= 19) & odd_rows))
    posts["text"] = [
        f"{OUTAGE} {index}" if "03-10" <= date[5:] <= "03-12" else text
        for index, (text, date) in enumerate(zip(posts["text"], posts["date"], strict=True))
    ]
    (period,) = summarise(posts).notable_periods.to_pylist()
    assert period["start"] == datetime(2024, 3, 10)
    assert period["end"] >= datetime(2024, 3, 16)


def test_proportion_test_is_the_g_test():
    table = [[30, 70], [100, 800]]
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert compare_proportions(np.array(30), 100, np.array(100), 900) ** 2 == pytest.approx(
        expected
    )


@pytest.mark.parametrize("proportions", [[0.3, 0.5, 0.2], [0.94, 0.03, 0.03]])
@pytest.mark.parametrize("max_copies", [1, 200])
def test_shuffled_labels_rarely_give_a_finding(proportions, max_copies):
    rng, scheme = np.random.default_rng(0), ClassScheme(("negative", "neutral", "positive"))
    post_ids = np.arange(3000).repeat(rng.zipf(2, 3000).clip(max=max_copies))
    # The copies of a post stay in one group, and spread over the following days.
    groups = rng.zipf(1.3, 3000)[post_ids]
    days = rng.integers(0, 60, 3000)[post_ids] + rng.integers(0, 4, len(post_ids))
    finding_count = 0
    for _ in range(200):
        rows = ScoredRows(rng.choice(3, 3000, p=proportions)[post_ids], post_ids.astype(np.uint64))
        overall = count_keys(0 * days, rows)
        periods = Periods(count_keys(1440 * days, rows), "day", 2**31, overall.pair_counts[0])
        finding_count += bool(
            find_group_differences(count_keys(groups, rows), overall, scheme, 1)
            or find_period_differences(periods, scheme)
        )
    assert finding_count <= 10
