"""`Predictions`: reasons, languages, confidence, and conversion to plain Python values."""

import json

import numpy as np
import pytest

import tweetsent
from tweetsent.inference.no_answer import NoAnswerCounts
from tweetsent.storage.directory import list_bundled_models

FRENCH_TEXT = "Le service était vraiment horrible et personne ne nous a aidés"
REASONS = {
    "I love this so much, thank you!": None,
    "": "empty",
    "@sam https://t.co/x1": "no_words",
    "[deleted]": "placeholder",
    "N/A": "placeholder",
    FRENCH_TEXT: "unsupported_language",
}


@pytest.mark.parametrize("name", list_bundled_models())
def test_no_answer_has_a_reason(name):
    predictions = tweetsent.predict(list(REASONS), name)
    assert tweetsent.load(name).languages == ("en",)
    assert predictions.reason.tolist() == list(REASONS.values())
    assert predictions.label.tolist() == ["positive"] + [None] * 5
    assert predictions.language[[0, 1, -1]].tolist() == ["en", None, "fr"]


@pytest.mark.parametrize("name", list_bundled_models())
def test_escaped_text_scores_as_the_original_does(name):
    text = "I don’t like this café 😡"
    escaped = [text.encode().decode("latin-1"), str(text.encode()), json.dumps(text)[1:-1]]
    assert tweetsent.score(escaped, name) == pytest.approx([tweetsent.score(text, name)] * 3)


def test_no_answers_are_counted_by_reason_and_language():
    counts = NoAnswerCounts()
    counts.add(tweetsent.predict(list(REASONS)))
    counts.add(tweetsent.predict([FRENCH_TEXT] * 2))
    assert (counts.total, counts.by_reason["placeholder"], counts.by_language) == (7, 2, {"fr": 3})
    assert counts.describe().startswith("3 in a language that the model does not read (fr 3), 2 ")


def test_rows_are_plain_dicts_with_none_for_nan():
    predictions = tweetsent.predict(list(REASONS))
    rows = json.loads(json.dumps(predictions.to_list(), allow_nan=False))
    assert rows == list(predictions) == [predictions[row] for row in range(-6, 0)]
    assert rows[0]["confidence"] == rows[0]["probabilities"]["positive"] > 0.8
    assert {key: value for key, value in rows[1].items() if value is not None} == {
        "reason": "empty"
    }
    assert predictions[::-2].to_list() == rows[::-2]
    with pytest.raises(IndexError):
        predictions[6]


def test_min_confidence_abstains():
    texts = ["I love this so much, thank you!", "well, it could be worse", ""]
    confidence = tweetsent.predict(texts).confidence
    predictions = tweetsent.predict(texts, min_confidence=confidence[:2].mean())
    assert predictions.reason.tolist() == [None, "low_confidence", "empty"]
    assert np.isnan(predictions.score).tolist() == [False, True, True]
    with pytest.raises(ValueError, match="min_confidence=70"):
        tweetsent.predict(texts, min_confidence=70)


def test_only_a_lexical_embedding_is_given_for_an_unsupported_language():
    model = tweetsent.load()
    assert not model.embed(FRENCH_TEXT).any()
    assert model.embed(FRENCH_TEXT, words=0.75).any()
