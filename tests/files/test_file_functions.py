"""`score_file`, `clean_file` and `evaluate_file`: the commands' work, called from Python."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

import tweetsent
from tweetsent.errors import InputError
from tweetsent.files import Output, ReadOptions, Source
from tweetsent.files.cleaning import clean_file
from tweetsent.files.evaluation import evaluate_file
from tweetsent.files.scoring import score_file

TEXTS, LABELS = ["I love it", "I hate it", ""], ["positive", "neutral", "neutral"]


@pytest.fixture(autouse=True)
def input_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{text},{label}\n" for text, label in zip(TEXTS, LABELS, strict=True))
    Path("a.csv").write_text(f"text,mood\n{''.join(rows)}")


def test_score_file_returns_counts_and_prints_nothing(capfd):
    row_counts = []
    summary = score_file([Path("a.csv")] * 2, "b.parquet", name="mood", progress=row_counts.append)
    assert summary.column_names == ["mood_2", "mood_score_2"]
    assert summary.label_counts == {"negative": 2, "neutral": 0, "positive": 2}
    assert summary.no_answer.by_reason == {"empty": 2}
    assert summary.row_count == sum(row_counts) == 6
    assert pq.read_table("b.parquet")["mood_2"].to_pylist() == ["positive", "negative", None] * 2
    assert capfd.readouterr() == ("", "")


def test_clean_file_takes_a_source_and_an_output():
    source = Source(["a.csv"], ReadOptions(column="mood"))
    assert clean_file(source, Output("b.dat", "lines"), stem=True) == 3
    assert Path("b.dat").read_text().split() == tweetsent.clean(LABELS, stem=True)


def test_evaluate_file_equals_evaluate():
    assert str(evaluate_file("a.csv")) == str(tweetsent.evaluate("cnn", TEXTS, LABELS))


def test_a_loss_is_a_warning_at_the_call_site():
    Path("a.jsonl").write_text('{"text": "good"}\n{"text": "ba')
    with pytest.warns(UserWarning, match="a.jsonl: ") as caught:
        assert score_file("a.jsonl", "b.csv").row_count == 1
    assert caught[0].filename == __file__


def test_errors_name_parameters_and_not_flags():
    with pytest.raises(InputError, match="pass `output_format`"):
        score_file("a.csv", "b.dat")
    with pytest.raises(InputError, match="Give its class with `aliases`"):
        evaluate_file("a.csv", labels="text")
