"""Several tasks, multi-label outputs, targets and features, on a graph with known arithmetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from small_models import build_features_model
from tweetsent.inference import loading
from tweetsent.inference.loading import build_model
from tweetsent.storage.config import TaskSpec
from tweetsent.storage.directory import ModelArtifacts, list_bundled_models, read_bundled_config
from tweetsent.utils.features import to_feature_matrix

TASKS = {
    "sentiment": TaskSpec(("negative", "positive"), ordered=True, target_output="marked"),
    "emotion": TaskSpec(
        ("joy", "fear"), output="emotion", activation="sigmoid", thresholds=(0.9, 0.6)
    ),
}


def sigmoid(logits):
    return 1 / (1 + np.exp(-np.asarray(logits, float)))


@pytest.fixture(scope="module")
def model():
    return build_features_model(TASKS, threads=2)


def test_features_follow_their_text_through_chunks_windows_and_batches(model):
    rng = np.random.default_rng(0)
    lengths, features = rng.integers(0, 14, 3000), rng.normal(size=(3000, 2))
    expected = np.where(lengths, sigmoid(features[:, 1] - features[:, 0]), np.nan)
    scores = model.score(("day " * length for length in lengths), features=features)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_targets_follow_their_text(model):
    texts = ["@ACME day", "acme's", "#Acme", "day", "acme day", None] * 500
    targets = ["Acme", "@acme", "acme", "acme", "acm", "acme"] * 500
    predictions = model.predict(texts, target=targets, features=np.zeros((3000, 2)))
    expected_reasons = [None, None, None, "target_absent", "target_absent", "empty"]
    assert predictions.reason.tolist() == expected_reasons * 500
    expected_scores = [*sigmoid([4, 4, 4]), np.nan, np.nan, np.nan]
    np.testing.assert_allclose(predictions.score, expected_scores * 500, atol=1e-6)


def test_multi_label_probabilities_are_independent_and_thresholded(model):
    logits = np.array([[3, 2], [2, 1], [-1, 0], [0, 0]])
    results = model.predict_tasks(["day", "day", "day", ""], model.tasks, features=-logits)
    emotion = results["emotion"]
    np.testing.assert_allclose(emotion.probabilities[:3], sigmoid(logits[:3]), atol=1e-6)
    assert emotion.label.tolist() == ["joy", "fear", "none", None]
    assert emotion.to_arrow()["label"].to_pylist() == emotion.label.tolist()
    np.testing.assert_allclose(emotion.confidence, [*sigmoid([3, 1, 0]), np.nan], atol=1e-6)
    assert results["sentiment"].label.tolist() == ["positive", "positive", "negative", None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": None}, r"takes 2 features.*\(1, 0\)"),
        ({"features": np.zeros((2, 2))}, r"each of 1 texts.*\(2, 2\)"),
        ({"task": "irony"}, "task='irony' is not one of"),
        ({"task": "emotion", "target": "acme"}, "no target for the task 'emotion'"),
        ({"target": ["a", "b"]}, "one for each of 1 texts"),
        ({"target": " @"}, "must be a name"),
    ],
)
def test_invalid_arguments(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.predict(["day"], **{"features": [[0, 0]], **arguments})


def test_explain_keeps_each_texts_features(model):
    first, second = model.explain(["day", "day"], features=[[0, 2], [2, 0]])
    assert [first.score, second.score] == pytest.approx(sigmoid([2, -2]))
    assert [first[0].weight, second[0].weight] == pytest.approx(sigmoid([2, -2]) - 0.5)


def test_explain_gives_the_target_no_span(model):
    present, absent = model.explain(["acme day", "day"], target="acme", features=np.zeros((2, 2)))
    assert (present.score, present.spans) == (pytest.approx(sigmoid(4)), ())
    assert (absent.label, absent.spans) == (None, ())


def test_explain_follows_a_multi_label_tasks_label(model):
    explanation = model.explain("day", task="emotion", features=[[0, -2]])
    assert (explanation.label, explanation.score) == ("fear", pytest.approx(sigmoid(2)))
    assert explanation[0].weight == pytest.approx(sigmoid(2) - 0.5)


def test_the_fastest_capable_bundled_model_is_selected(model, monkeypatch):
    configs = {name: read_bundled_config(name) for name in list_bundled_models()}
    for name in "bert", "gru":
        configs[name] = replace(configs[name], tasks=TASKS)
    monkeypatch.setattr(loading, "read_bundled_config", configs.get)
    monkeypatch.setattr(loading, "get_or_load_model", lambda name, *_: name)
    configs["cnn"] = replace(configs["cnn"], tasks={"sentiment": TaskSpec(("a", "b"))})
    assert loading.select_model(None) == "cnn"
    assert loading.select_model(None, ["sentiment", "emotion"]) == "gru"
    assert loading.select_model(None, has_target=True) == "gru"
    assert loading.select_model("bert", ["emotion"]) == "bert"
    with pytest.raises(ValueError, match="takes a `target` for emotion"):
        loading.select_model(None, ["emotion"], has_target=True)
    with pytest.raises(ValueError, match="No bundled model has the `task` 'irony'"):
        loading.select_model(None, ["irony"])


@pytest.mark.parametrize("make_column", [list, iter, pa.array, pd.Series, pl.Series])
def test_a_missing_target_gets_no_answer(model, make_column):
    targets = make_column(["_acme_", None, " "])
    predictions = model.predict(["@_acme_ day"] * 3, target=targets, features=np.zeros((3, 2)))
    assert predictions.reason.tolist() == [None, "target_absent", "target_absent"]


def rebuild_model(model, **changes):
    return build_model(ModelArtifacts(replace(model.config, **changes), model.artifacts.files))


@pytest.mark.parametrize("make_table", [pa.table, pd.DataFrame, pl.DataFrame])
def test_a_table_of_features_is_read_by_name(model, make_table):
    named = rebuild_model(model, inputs=replace(model.config.inputs, feature_names=("a", "b")))
    table = make_table({"text": ["day"], "b": [3], "a": [1]})
    assert named.score("day", features=table) == pytest.approx(sigmoid(2))
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        named.score("day", features=make_table({"a": [1], "c": [3]}))


def test_missing_features_become_nan():
    for column in pd.Series([1, None], dtype="Int64"), pl.Series([1, None]), [1, None]:
        np.testing.assert_array_equal(to_feature_matrix(column, 2), [[1], [np.nan]])


def test_a_task_that_was_trained_only_on_targets_needs_one(model):
    tasks = {"sentiment": replace(TASKS["sentiment"], output="marked")}
    with pytest.raises(ValueError, match="needs a `target`"):
        rebuild_model(model, tasks=tasks).score("day", features=[0, 0])


def test_with_threads_leaves_the_original_unchanged(model):
    copy = model.with_threads(1)
    assert (copy.threads, model.threads, copy.artifacts) == (1, 2, model.artifacts)
