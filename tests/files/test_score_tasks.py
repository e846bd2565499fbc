"""`score_file` and `tweetsent score` with several tasks, targets and features."""

import csv
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import tweetsent
from small_models import build_features_model
from tweetsent import cli
from tweetsent.errors import InputError
from tweetsent.files import score_file, streams
from tweetsent.storage.config import TaskSpec

TASKS = {
    "sentiment": TaskSpec(("negative", "positive"), ordered=True, target_output="marked"),
    "emotion": TaskSpec(
        ("joy", "fear"), output="emotion", activation="sigmoid", thresholds=(0.6, 0.6)
    ),
}
TEXTS, BRANDS = ["acme day", "day", "day acme", ""], ["Acme", "day", "", "Acme"]
FEATURES, FEATURE_NAMES = [[-2, 1], [3, -1], [1, 2], [0, 0]], ["likes", "replies"]


@pytest.fixture(scope="module")
def model():
    return build_features_model(TASKS, feature_names=tuple(FEATURE_NAMES))


@pytest.fixture(autouse=True)
def input_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Path("a.csv").open("w", newline="") as file:
        rows = (
            [text, brand, *row] for text, brand, row in zip(TEXTS, BRANDS, FEATURES, strict=True)
        )
        csv.writer(file).writerows([["text", "brand", *FEATURE_NAMES], *list(rows) * 5])


def score(model, **arguments):
    summary = score_file("a.csv", "b.parquet", model, **arguments)
    return summary, pq.read_table("b.parquet", columns=summary.column_names).to_pydict()


def assert_scores_equal(column, predictions):
    np.testing.assert_allclose(np.array(column, float), np.tile(predictions.score, 5), atol=1e-4)


def test_each_task_has_its_columns_and_counts(model):
    summary, columns = score(model, task=["emotion", "sentiment", "emotion"], probabilities=True)
    assert list(columns) == [
        *("emotion", "emotion_p_joy", "emotion_p_fear"),
        *("sentiment", "sentiment_score", "sentiment_p_negative", "sentiment_p_positive"),
    ]
    assert columns["emotion"] == ["joy", "fear", "none", None] * 5
    assert_scores_equal(columns["sentiment_score"], model.predict(TEXTS, features=FEATURES))
    assert summary.label_counts == {"joy": 5, "fear": 5, "none": 5}
    assert summary.tasks["sentiment"].label_counts == {"negative": 5, "positive": 10}
    assert "\nsentiment: 20 rows, 15 answered: 33.3% negative" in str(summary)


def test_name_replaces_one_task_and_precedes_several(model):
    assert list(score(model, task="emotion", name="x")[1]) == ["x"]
    expected = ["x_sentiment", "x_sentiment_score", "x_emotion"]
    assert list(score(model, task=model.tasks, name="x")[1]) == expected


def test_target_applies_to_the_tasks_that_take_one(model):
    summary, columns = score(model, task=model.tasks, target="Acme")
    expected = model.predict(TEXTS, target="Acme", features=FEATURES)
    assert_scores_equal(columns["sentiment_score"], expected)
    assert summary.no_answer.by_reason == {"target_absent": 5, "empty": 5}
    assert columns["emotion"] == ["joy", "fear", "none", None] * 5
    assert pq.read_schema("b.parquet").metadata[b"tweetsent.sentiment.target"] == b"Acme"


def test_columns_follow_their_rows_through_batches(model, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 100)
    _, columns = score(model, target_column="brand", features=FEATURE_NAMES[::-1], explain=True)
    assert columns["sentiment"] == ["positive", "positive", None, None] * 5
    assert columns["sentiment_spans"][2] == "[]"
    _, columns = score(model, features=FEATURE_NAMES[::-1])
    assert_scores_equal(columns["sentiment_score"], model.predict(TEXTS, features=FEATURES))


def test_min_confidence_applies_to_each_task(model):
    _, columns = score(model, task=model.tasks, min_confidence=0.8)
    assert columns["sentiment"][:3] == ["positive", "negative", None]
    assert columns["emotion"][:3] == ["joy", None, None]


def test_input_with_no_rows(model):
    Path("a.csv").write_text("text,brand,likes,replies\n")
    assert score(model, target_column="brand")[1] == {"sentiment": [], "sentiment_score": []}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "irony"}, "no `task` 'irony'. It has 'sentiment', 'emotion'"),
        ({"task": "emotion", "target": "Acme"}, "no `target` for 'emotion'"),
        ({"target": "Acme", "target_column": "brand"}, "not both"),
        ({"target": " "}, "`target` is blank"),
        ({"target_column": "company"}, "company"),
        ({"features": ["likes"]}, r"2 features \('likes', 'replies'\), but `features` names 1"),
        ({"features": ["replies", "brand"]}, "in the order"),
        ({"features": ["likes", "brand"]}, "a.csv, line 2: 'Acme' in 'brand'"),
    ],
)
def test_invalid_arguments_leave_no_output(model, arguments, message):
    with pytest.raises(InputError, match=message):
        score(model, **arguments)
    assert not Path("b.parquet").exists()


def test_command(model, capfd):
    model.artifacts.write(Path("model"))
    flags = "--model model --task sentiment,emotion --target Acme --features likes,replies"
    assert cli.main(["score", "a.csv", "--to", "jsonl", *flags.split()]) == 0
    output, messages = capfd.readouterr()
    rows = list(map(json.loads, output.splitlines()))
    labels = [(row["sentiment"], row["emotion"]) for row in rows[:2]]
    assert labels == [("positive", "joy"), (None, "fear")]
    assert "5 that do not name the target" in messages
    assert cli.main(["score", "a.csv", "--model", "model", "--features", "likes"]) == 1
    assert "but --features names 1 column" in capfd.readouterr().err


def test_result_does_not_depend_on_the_worker_count(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 300)
    texts = ["I love it", "", "http://a.co/b", "the worst day"] * 200
    Path("a.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    results = set()
    for threads in 1, 3:
        summary = score_file("a.jsonl", "b.jsonl", tweetsent.load(threads=threads))
        results.add((str(summary), Path("b.jsonl").read_text()))
    ((_, output),) = results
    labels = [json.loads(line)["sentiment"] for line in output.splitlines()]
    assert labels == tweetsent.predict(texts).label.tolist()
