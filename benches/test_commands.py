"""Every command and file format, start-up included: by size, and on unusual texts."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import tweetsent
import unusual
from exports import read_csv, read_scores, save_table
from tables import SIZES

FORMATS = ("csv", "csv.gz", "parquet", "jsonl", "json", "xlsx")
COMMANDS = {
    "score": ["-o", "out.csv"],
    "clean": ["-o", "out.csv"],
    "evaluate": [],
    "similar": ["good morning"],
    "report": ["-o", "out.html"],
    "train": ["-o", "model", "--epochs", "1"],
    "compare": ["--arch", "cnn,nb", "--epochs", "1"],
}


@pytest.fixture
def time_on_texts(time_call, tmp_path):
    """Returns a command's seconds on a file of `texts`, which the default model has labelled."""

    def time_on_texts(name, texts):
        labels = [label or "neutral" for label in tweetsent.predict(texts).label]
        save_table(pa.table({"text": texts, "label": labels}), tmp_path / "in.csv")
        seconds, output = time_command(
            time_call, tmp_path, len(texts), name, *COMMANDS[name], "in.csv"
        )
        check_output(name, texts, output, tmp_path)
        return seconds

    return time_on_texts


def time_command(time_call, directory, rows, *arguments):
    command = [sys.executable, "-m", "tweetsent", *arguments, "--quiet"]
    call = lambda: subprocess.check_output(command, cwd=directory, encoding="utf-8")
    return time_call(call, 1 if rows > 10_000 else 3)


def check_output(name, texts, output, directory):
    match name:
        case "score":
            scores = read_scores(directory / "out.csv")
            np.testing.assert_allclose(scores, tweetsent.score(texts), atol=2e-4)
        case "clean":
            cleaned = read_csv(directory / "out.csv").columns[-1]
            # An apostrophe guards each cell that a spreadsheet would run.
            for cell, text in zip(cleaned.to_pylist(), tweetsent.clean(texts), strict=True):
                assert cell in (text or "", f"'{text}")
        case "evaluate":
            # The labels are the model's own, so only the texts with no answer are wrong.
            assert f"accuracy {1 - np.isnan(tweetsent.score(texts)).mean():.1%}" in output
        case "similar":
            vectors = tweetsent.load().embed([*COMMANDS[name], *texts], words=0.75)
            expected = (vectors[1:] @ vectors[0])[vectors[1:].any(axis=1)]
            similarities = [float(line.split("\t")[0]) for line in output.splitlines()]
            assert similarities[:1] == pytest.approx(np.sort(expected)[-1:], abs=1e-3)
        case "report":
            assert f"{len(texts):,} " in (directory / "out.html").read_text("utf-8")
        case "train":
            assert tweetsent.load(directory / "model").classes == tweetsent.load().classes
        case "compare":
            assert "| cnn" in output
            assert "| nb" in output


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "score"])
def test_sizes(time_on_texts, tables, million_posts, name, size):
    if name in ("train", "compare") and size == 1:
        pytest.skip("too few to train on")
    seconds = time_on_texts(name, million_posts[:size])
    tables.put_size("commands", f"`{name}`", size, seconds, seconds)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("suffix", FORMATS)
def test_scoring_each_format(time_call, tables, million_posts, tmp_path, suffix, size):
    texts, input_path, output_path = (
        million_posts[:size],
        tmp_path / f"in.{suffix}",
        tmp_path / f"out.{suffix}",
    )
    save_table(pa.table({"text": texts}), input_path)
    seconds, _ = time_command(time_call, tmp_path, size, "score", input_path, "-o", output_path)
    np.testing.assert_allclose(read_scores(output_path), tweetsent.score(texts), atol=2e-4)
    tables.put_size("commands", f"`score`, {suffix}", size, seconds, seconds)


@pytest.mark.parametrize("kind", unusual.KINDS)
@pytest.mark.parametrize("name", COMMANDS)
def test_unusual_texts(time_on_texts, tables, read_dataset, posts, name, kind):
    seconds = time_on_texts(name, unusual.make_texts(kind, 10_000, posts, read_dataset))
    tables.put("unusual commands", f"`{name}`", {kind: seconds})
