"""The rules of `score`, `predict` and `Model`, on the default model."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import tweetsent
from tweetsent import load, predict, score

POSITIVE_TEXT, NEUTRAL_TEXT, NEGATIVE_TEXT = (
    "I love this, thank you!",
    "The meeting is at 3 on Monday",
    "This is awful, I hate it",
)


def test_one_text_gives_a_float():
    assert type(score(POSITIVE_TEXT)) is float
    assert (
        0
        <= score(NEGATIVE_TEXT)
        < 0.2
        < 0.4
        < score(NEUTRAL_TEXT)
        < 0.6
        < 0.8
        < score(POSITIVE_TEXT)
        <= 1
    )


def test_predictions_are_columns():
    p = predict([POSITIVE_TEXT, None, NEGATIVE_TEXT, NEUTRAL_TEXT])
    assert p.classes == ("negative", "neutral", "positive")
    assert p.label.tolist() == ["positive", None, "negative", "neutral"]
    assert (len(p), p.probabilities.shape) == (4, (4, 3))
    assert p.score.dtype == p.probabilities.dtype == np.float32
    np.testing.assert_allclose(p.probabilities.sum(1), [1, np.nan, 1, 1], atol=1e-6)
    np.testing.assert_allclose(p.score, p.probabilities @ [0, 0.5, 1], atol=1e-6)
    np.testing.assert_array_equal(
        p.score, score([POSITIVE_TEXT, None, NEGATIVE_TEXT, NEUTRAL_TEXT])
    )
    assert predict(POSITIVE_TEXT).label.tolist() == ["positive"]


def test_no_texts():
    assert (score([]).shape, score([]).dtype) == ((0,), np.float32)
    assert (predict([]).probabilities.shape, len(predict([]).label)) == ((0, 3), 0)


def test_a_bundled_model_is_pickled_by_name():
    pickled = pickle.dumps(load("cnn", threads=1))
    copy = pickle.loads(pickled)
    assert len(pickled) < 200
    assert (copy.threads, copy.score(POSITIVE_TEXT)) == (1, score(POSITIVE_TEXT))


def test_bad_arguments_are_named():
    with pytest.raises(
        tweetsent.UnknownModelError, match=r"'brt' is not a bundled model \(bert, cnn"
    ):
        score(POSITIVE_TEXT, model="brt")
    with pytest.raises(ValueError, match="device='gpu'"):
        score(POSITIVE_TEXT, device="gpu")
    with pytest.raises(ValueError, match="threads=0"):
        load(threads=0)


def test_scoring_imports_no_optional_package_and_turns_telemetry_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    packages = {
        "torch",
        "transformers",
        "pandas",
        "pyarrow",
        "sklearn",
        "scipy",
        "polars",
        "onnxruntime",
        "matplotlib",
    }
    code = (
        "import os, sys, tweetsent; tweetsent.predict(['good']); tweetsent.clean(['a']);"
        f"print(os.environ['ORT_DISABLE_TELEMETRY'], sorted({packages} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1 []"


def test_the_bundled_cnn_gets_the_fast_int8_table():
    assert load().kernel.table_dtype == "int8"
