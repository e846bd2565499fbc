"""The command on files and pipes, start-up included, against VADER and `score` in memory."""

import os
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import tweetsent
from exports import read_scores, save_table

FILES = "files"
COMMAND = [sys.executable, "-m", "tweetsent", "score", "--quiet"]
ROWS = {"xlsx": 100_000}
# A child's peak counts the process it was forked from, so a small parent starts it.
PEAK_MEMORY_PROGRAM = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"
)


@pytest.fixture(scope="module")
def table(million_posts):
    numbers = range(len(million_posts))
    return pa.table(
        {
            "id": [str(1900000000000000000 + n) for n in numbers],
            "created_at": [f"2025-03-{1 + n % 28:02}T09:{n % 60:02}:00Z" for n in numbers],
            "user": [f"user_{n % 99_991}" for n in numbers],
            "text": million_posts,
        }
    )


@pytest.fixture(scope="module")
def expected(million_posts):
    return tweetsent.score(million_posts)


def measure_peak_megabytes(*arguments, command="score"):
    command_line = [*COMMAND[:3], command, "--quiet", *arguments]
    return float(
        subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_PROGRAM, *command_line])
    )


def test_vader_in_memory(measure_rate, million_posts, expected):
    vader, texts = SentimentIntensityAnalyzer(), million_posts[::50]
    call = lambda: [vader.polarity_scores(text)["compound"] for text in texts]
    compounds = np.array(measure_rate(FILES, "VADER", len(texts), call, peer=True, rounds=3))
    scores = expected[::50]
    assert np.nanmean(scores[compounds > 0]) > np.nanmean(scores[compounds < 0]) + 0.1


def test_in_memory(measure_rate, million_posts, expected):
    call = lambda: tweetsent.score(million_posts)
    scores = measure_rate(FILES, "`score`", len(million_posts), call, peer=True, rounds=3)
    np.testing.assert_array_equal(scores, expected)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((name, name) for name in ("csv", "csv.gz", "parquet", "jsonl", "xlsx")),
        ("jsonl", "csv"),
        ("csv", "jsonl"),
    ],
)
def test_formats(measure_rate, table, expected, tmp_path, tables, source, target):
    input_path, output_path = tmp_path / f"in.{source}", tmp_path / f"out.{target}"
    table, peaks = table[: ROWS.get(source)], []
    save_table(table, input_path)
    call = lambda: peaks.append(measure_peak_megabytes(input_path, "-o", output_path))
    row = f"{source} to {target}"
    measure_rate(FILES, row, len(table), call, rounds=3)
    tables.put(FILES, row, {"Peak MB": max(peaks)})
    np.testing.assert_allclose(read_scores(output_path), expected[: len(table)], atol=2e-4)


def test_ten_million_rows(table, tmp_path, tables):
    """The same million ten times over, since only memory is measured."""
    input_path, output_path = tmp_path / "in.csv", tmp_path / "out.csv"
    save_table(pa.concat_tables([table] * 10), input_path)
    peak = measure_peak_megabytes(input_path, "-o", output_path)
    tables.put(FILES, "csv to csv, 10 million rows", {"Peak MB": peak})
    assert len(read_scores(output_path)) == 10 * len(table)
    assert peak < 400
    input_path.unlink()
    output_path.unlink()


@pytest.mark.parametrize("flags", [[], ["--by", "user", "--track", "apple,trump,ice cream"]])
def test_report(measure_rate, table, expected, tmp_path, tables, flags):
    seconds = np.random.default_rng(0).integers(1_700_000_000, 1_730_000_000, len(table))
    dates = pa.array(np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC"))
    save_table(table.set_column(1, "created_at", dates), tmp_path / "in.csv")
    page, peaks = tmp_path / "r.html", []
    call = lambda: peaks.append(
        measure_peak_megabytes(tmp_path / "in.csv", "-o", page, *flags, command="report")
    )
    row = f"`report`{' by user, with 3 terms' * bool(flags)}"
    measure_rate(FILES, row, len(table), call, rounds=3)
    tables.put(FILES, row, {"Peak MB": max(peaks), "Page, MB": page.stat().st_size / 1e6})
    assert f"No answer for {np.isnan(expected).sum():,} " in page.read_text("utf-8")


def test_similar(measure_rate, table, tmp_path):
    save_table(table, tmp_path / "in.csv")
    command = [*COMMAND[:3], "similar", table["text"][-1].as_py(), tmp_path / "in.csv", "--quiet"]
    call = lambda: subprocess.check_output(command)
    assert measure_rate(FILES, "`similar`", len(table), call, rounds=1).startswith(b"1.000\t")


def test_busy_pipe(measure_rate, million_posts):
    lines = [" ".join(text.split()) for text in million_posts]
    stdin = "\n".join(lines).encode()
    call = lambda: subprocess.check_output(COMMAND, input=stdin)
    output = measure_rate(FILES, "lines through a pipe", len(lines), call, rounds=3)
    scores = [float(line.split(b"\t")[1]) for line in output.splitlines()]
    np.testing.assert_allclose(scores, tweetsent.score(lines), atol=2e-4)


def test_live_pipe(million_posts, tables):
    """The latency of each answer, when a line comes every 5 ms to a command that has started."""
    lines, latencies, scores = [" ".join(text.split()) for text in million_posts[-500:]], [], []
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        time.sleep(3)
        for line in lines:
            start = time.perf_counter()
            os.write(process.stdin.fileno(), f"{line}\n".encode())
            scores.append(float(process.stdout.readline().split(b"\t")[1]))
            latencies.append(1000 * (time.perf_counter() - start))
            time.sleep(0.005)
    tables.put(
        "live pipe", "Latency, ms", {"Median": np.median(latencies), "Worst": max(latencies)}
    )
    np.testing.assert_allclose(scores, tweetsent.score(lines), atol=2e-4)
