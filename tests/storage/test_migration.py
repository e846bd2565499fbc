"""What release 0.1.0 saved still opens, with the results that it recorded in expected.json."""

import json

import numpy as np
import pytest

import tweetsent
from constants import RELEASED_FIXTURES_DIRECTORY

EXPECTED = json.loads((RELEASED_FIXTURES_DIRECTORY / "expected.json").read_bytes())
TEXTS = EXPECTED["texts"]
MODELS = {
    "cnn": ("cnn", "int8"),
    "knn": ("cnn", "int8"),
    "classical": ("feedforward", "float32"),
    "recurrent": ("recurrent", "float32"),
    "transformer": ("transformer", "int8"),
}


def load_released_model(name):
    return tweetsent.load(RELEASED_FIXTURES_DIRECTORY / name, device="cpu")


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_recorded_probabilities(name):
    model = load_released_model(name)
    expected = [row or [np.nan] * 3 for row in EXPECTED["models"][name]["probabilities"]]
    # The CNN kernel rounds at other points than the int8 graph that recorded them.
    tolerance = 0.02 if model.config.architecture == "cnn" else 1e-4
    np.testing.assert_allclose(model.predict(TEXTS).probabilities, expected, atol=tolerance)
    assert (model.config.architecture, model.config.precision) == MODELS[name]


@pytest.mark.parametrize("name", MODELS)
def test_a_migrated_model_is_saved_as_format_3_without_change(name, tmp_path):
    model = load_released_model(name)
    model.artifacts.write(tmp_path / name)
    assert json.loads((tmp_path / name / "config.json").read_bytes())["format_version"] == 3
    np.testing.assert_array_equal(tweetsent.score(TEXTS, tmp_path / name), model.score(TEXTS))


def test_a_model_keeps_its_cleaning_and_has_no_language_check():
    model = load_released_model("cnn")
    assert (model.languages, model.tasks) == (None, ("sentiment",))
    assert model.predict(r"\u006c\u006f\u0076\u0065\u006c\u0079").label[0] is None


def test_a_vocabulary_gives_its_recorded_ids():
    vocabulary = tweetsent.Vocabulary.load(RELEASED_FIXTURES_DIRECTORY / "vocabulary.json")
    assert vocabulary.encode(TEXTS[:3], 6).tolist() == EXPECTED["vocabulary_ids"]


def test_an_index_gives_its_recorded_neighbors():
    index, expected = (
        tweetsent.Index.load(RELEASED_FIXTURES_DIRECTORY / "embeddings.index"),
        EXPECTED["index"],
    )
    similarities, rows = index.search(np.ones(expected["dimensions"]), k=3)
    assert rows.tolist() == expected["rows"]
    assert similarities == pytest.approx(expected["similarities"], abs=1e-6)
