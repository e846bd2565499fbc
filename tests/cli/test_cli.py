"""The flags and messages of `score`, `clean` and `doctor`."""

import errno
import json
import platform
from pathlib import Path
from unittest.mock import Mock

import pyarrow.parquet as pq
import pytest

import tweetsent
from tweetsent import cli
from tweetsent.runtime import onnx_backend
from tweetsent.runtime.diagnostics import inspect_installation

GOOD, BAD = "I love it 😍", "I hate it"
FRENCH = "Je suis vraiment très déçu par ce service, c'est une catastrophe"


def test_quoted_texts(run_cli):
    good_score, bad_score = tweetsent.score([GOOD, BAD])
    expected = f"positive\t{good_score:.4f}\n\tnan\nnegative\t{bad_score:.4f}\n"
    assert run_cli("score", GOOD, "", BAD) == (0, expected, "")


def test_the_summary_counts_labels_reasons_and_languages(run_cli):
    table = f'id,text\n1,{GOOD}\n2,{BAD}\n3, \n4,"{FRENCH}"\n5,"{FRENCH}"\n'
    Path("a.csv").write_text(table, "utf-8")
    assert run_cli("score", "a.csv", "-o", "b.csv")[2].splitlines() == [
        "a.csv: text in 'text'",
        "5 rows, 2 answered: 50.0% negative, 0.0% neutral, 50.0% positive",
        "No answer for 3: 2 in a language that the model does not read (fr 2), 1 empty",
        f"Model: {tweetsent.load().version}",
    ]
    assert run_cli("score", "a.csv", "-o", "b.csv", "--quiet") == (0, "", "")


@pytest.mark.parametrize(
    "command",
    [["score"], ["clean"], ["evaluate"], ["similar", BAD], ["report", "-o", "a.html"]],
    ids=lambda command: command[0],
)
def test_quiet_still_reports_skipped_records(run_cli, command):
    Path("a.csv").write_text(f"text,label\n{BAD},negative\n{BAD},negative\n1,2,3\n")
    exit_code, _, errors = run_cli(*command, "a.csv", "--skip-broken", "--quiet")
    assert (exit_code, errors.count("1 broken record")) == (0, 1)


def test_probabilities(score_file):
    record, blank = score_file("a.txt", f"{GOOD}\n\n", "--probabilities")
    predictions = tweetsent.predict([GOOD])
    names = [f"sentiment_p_{name}" for name in predictions.classes]
    assert list(record) == ["text", "sentiment", "sentiment_score", *names]
    assert [record[name] for name in names] == pytest.approx(predictions.probabilities[0], abs=1e-4)
    assert {blank[name] for name in names} == {None}


def test_min_confidence_leaves_no_label_score_or_span(run_cli):
    texts = [GOOD, "not bad, not good"]
    Path("a.txt").write_text("\n".join(texts), "utf-8")
    flags = "--min-confidence", tweetsent.predict(texts).confidence.mean(), "--explain"
    _, output, errors = run_cli("score", "a.txt", "--to", "jsonl", *flags)
    answered, unanswered = map(json.loads, output.splitlines())
    assert (answered["sentiment"], "love" in answered["sentiment_spans"]) == ("positive", True)
    assert list(unanswered.values())[1:] == [None, None, "[]"]
    assert "1 below the minimum confidence" in errors


def test_parquet_metadata_has_the_model_version(run_cli):
    run_cli("score", GOOD, "-o", "a.parquet")
    version = pq.read_metadata("a.parquet").metadata[b"tweetsent.sentiment.model_version"]
    assert version.decode() == tweetsent.load().version


def test_report_shows_contacts_only_on_request(run_cli):
    Path("a.csv").write_text("id,text\n1,I love it so much. Write to jo@example.com\n")
    for flags in [], ["--show-contacts"]:
        assert run_cli("report", "a.csv", "-o", "a.html", *flags)[0] == 0
        assert ("jo@example.com" in Path("a.html").read_text("utf-8")) == bool(flags)


def test_input_flags_reach_the_reader(score_file):
    table = "id,text\n1,good\n"
    assert len(score_file("a.csv", table, "--no-header", "--column", "2")) == 2
    assert len(score_file("a.csv", "1,good\n2,bad\n", "--header", "--column", "good")) == 1
    page = json.dumps({"a": [{"text": "good"}], "b": {"c": [{"text": "bad"}]}})
    assert [r["text"] for r in score_file("a.json", page, "--records", "b.c")] == ["bad"]


def test_clean(run_cli):
    text = "RT @x: The CATS https://example.com"
    expected = tweetsent.clean(text, urls="remove", stop_words=True, stem=True)
    flags = "--urls", "remove", "--stop-words", "--stem"
    assert run_cli("clean", text, *flags)[1] == f"{expected}\n"
    Path("words.json").write_text('{"cats": "dogs"}')
    assert run_cli("clean", "Cats", "--replace", "words.json")[1] == "dogs\n"
    assert run_cli("clean", "sooooo", "--max-repeat", "0")[1] == "sooooo\n"
    assert (
        run_cli("clean", "a cafÃ©")[1]
        == "a café\n"
        != run_cli("clean", "a cafÃ©", "--no-repair")[1]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "brt", "hi"], "'brt' is not a bundled model"),
        (["hi", "-o", "."], "is a directory"),
        (["hi", "-o", "out.doc"], "or pass --to."),
        (["hi", "-o", "out.csv.zip"], "zip archive"),
        (["hi", "--threads", "0"], "threads=0"),
        (["hi", "--min-confidence", "70"], "from 0 to 1"),
    ],
)
def test_errors_are_one_line(run_cli, arguments, message):
    exit_code, _, errors = run_cli("score", *arguments)
    assert (exit_code, errors.count("\n")) == (1, 1)
    assert message in errors


@pytest.mark.parametrize(("filename", "expected_exit_code"), [(None, 141), ("a<b.csv", 1)])
def test_einval_is_a_closed_pipe_on_windows(run_cli, monkeypatch, filename, expected_exit_code):
    error = OSError(errno.EINVAL, "Invalid argument", filename)
    monkeypatch.setattr(cli, "IS_WINDOWS", True)
    monkeypatch.setattr("tweetsent.cli.commands.score.score_file", Mock(side_effect=error))
    assert run_cli("score", GOOD)[0] == expected_exit_code


@pytest.mark.parametrize(("system", "expects_advice"), [("Linux", True), ("Darwin", False)])
def test_the_gpu_wheel_is_recommended_only_where_it_exists(monkeypatch, system, expects_advice):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(onnx_backend, "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert (
        "onnxruntime-gpu" in (inspect_installation().gpu_install_command or "")
    ) == expects_advice
