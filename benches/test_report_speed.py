"""`report` against VADER's in-memory rate, and how often shuffled data gives a finding."""

import json
import subprocess
import sys
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import tweetsent
from exports import save_table
from tweetsent.report.aggregates.counts import GroupedClassCounts, ScoredRows
from tweetsent.report.aggregates.timeline import Periods
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.report.differences import find_group_differences, find_period_differences
from tweetsent.text.deduplication import hash_duplicate_keys

VADER_ROWS, SHUFFLE_COUNT = 20_000, 1_000


def test_vader(measure_rate, million_posts):
    vader, texts = SentimentIntensityAnalyzer(), million_posts[:VADER_ROWS]
    call = lambda: list(map(vader.polarity_scores, texts))
    assert len(measure_rate("report", "VADER", len(texts), call, peer=True, rounds=3)) == len(texts)


def test_report(measure_rate, million_posts, tmp_path):
    seconds = np.random.default_rng(0).integers(1_700_000_000, 1_730_000_000, len(million_posts))
    dates = np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC")
    save_table(pa.table({"created_at": dates, "text": million_posts}), tmp_path / "in.csv")
    # A named model leaves out the time for targets, which does not grow with the input.
    command = [sys.executable, "-m", "tweetsent", "report", "in.csv", "-q", "--model", "cnn", "-o"]
    call = lambda: subprocess.run([*command, "out.html"], cwd=tmp_path, check=True)
    measure_rate("report", "`report`", len(million_posts), call, rounds=3)

    subprocess.run([*command, "out.json"], cwd=tmp_path, check=True)
    tables = json.loads((tmp_path / "out.json").read_bytes())
    negative_count = np.count_nonzero(tweetsent.predict(million_posts).codes == 0)
    assert sum(row["n_negative"] for row in tables["timeline"]) == negative_count
    assert all(row["posts"] == sum(row["trend"]) > 0 for row in tables["topics"])


def count_keys(keys, rows):
    counts = GroupedClassCounts(3, pa.int64())
    counts.add(pa.array(keys), rows)
    totals = counts.compute_totals()
    return totals.take(np.argsort(totals.keys.to_numpy()))


@pytest.mark.parametrize("unit", ["row", "post"])
def test_findings_on_shuffled_labels(read_dataset, tables, unit):
    """Shuffles the airline posts' labels among the rows, or among the distinct posts."""
    posts, rng = read_dataset("airline/posts"), np.random.default_rng(0)
    predictions, hashes = tweetsent.predict(posts["text"]), hash_duplicate_keys(posts["text"])
    groups = np.unique(posts["airline"], return_inverse=True)[1]
    seconds = [
        datetime.strptime(x, "%Y-%m-%d %H:%M:%S %z").timestamp() for x in posts["created_at"]
    ]
    starts = np.array(seconds, np.int64) // 21_600 * 360
    units = hashes if unit == "post" else np.arange(len(hashes))
    _, first_rows, unit_indices = np.unique(units, return_index=True, return_inverse=True)
    scheme, finding_count = ClassScheme(predictions.classes), 0
    for _ in range(SHUFFLE_COUNT):
        rows = ScoredRows(rng.permutation(predictions.codes[first_rows])[unit_indices], hashes)
        overall = count_keys(0 * groups, rows)
        periods = Periods(count_keys(starts, rows), "6 hours", 2**31, overall.pair_counts[0])
        finding_count += bool(
            find_group_differences(count_keys(groups, rows), overall, scheme, 1)
            or find_period_differences(periods, scheme)
        )
    rate = finding_count / SHUFFLE_COUNT
    tables.put("false findings", f"Shuffled by {unit}", {"Runs with a finding": f"{rate:.1%}"})
    assert rate < 0.05
