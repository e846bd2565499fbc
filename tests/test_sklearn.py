"""`TweetClassifier` and `TweetVectorizer`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import tweetsent
from tweetsent.sklearn import TweetClassifier, TweetVectorizer
from tweetsent.text.options import DEFAULT_OPTIONS

# The other checks pass numeric matrices.
CHECK_NAMES = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
]
WORDS = {"great": "positive", "awful": "negative", "tuesday": "neutral"}
TEXTS = [f"{start} {word}" for start in ("it was", "so", "very", "just") for word in WORDS]
LABELS = [WORDS[text.split()[-1]] for text in TEXTS]


@pytest.mark.parametrize("estimator_type", [TweetClassifier, TweetVectorizer])
class TestEstimatorContract:
    @pytest.mark.parametrize("check_name", CHECK_NAMES)
    def test_estimator_check(self, estimator_type, check_name):
        getattr(estimator_checks, check_name)(estimator_type.__name__, estimator_type())

    def test_fit_keeps_parameters_and_is_repeatable(self, estimator_type):
        estimator = estimator_type(threads=1)
        parameters = estimator.get_params()
        is_classifier = estimator_type is TweetClassifier
        apply = lambda x: x.predict_proba(TEXTS) if is_classifier else x.transform(TEXTS).toarray()
        with pytest.raises(NotFittedError):
            apply(estimator)
        assert estimator.fit(iter(TEXTS), LABELS) is estimator
        assert estimator.get_params() == parameters
        expected = apply(estimator)
        np.testing.assert_array_equal(apply(pickle.loads(pickle.dumps(estimator))), expected)
        for column in np.array(TEXTS), pl.Series(TEXTS), pd.DataFrame({"text": TEXTS}):
            np.testing.assert_array_equal(apply(clone(estimator).fit(column, LABELS)), expected)
        with pytest.raises(ValueError, match="not one str"):
            estimator.fit("great", LABELS)


def test_model_selection(labeled_texts):
    texts, labels = labeled_texts
    assert cross_val_score(TweetClassifier(), texts, labels, cv=2, scoring="f1_macro").min() > 0.95
    grid = {"tweetclassifier__C": [1e-6, 10]}
    search = GridSearchCV(make_pipeline(TweetClassifier()), grid, cv=2, scoring="neg_log_loss")
    assert search.fit(pd.Series(texts), labels).best_params_ == {"tweetclassifier__C": 10}
    calibrated = CalibratedClassifierCV(TweetClassifier(), cv=2).fit(texts, labels)
    assert calibrated.score(texts, labels) > 0.95


@pytest.mark.parametrize(
    "classes", [[10, 2, 1], [1.0, -1.0, 0.0], ["good", "bad", "neutral"], ["a", "A", " a"]]
)
def test_labels_keep_their_type_and_columns_follow_classes(classes):
    labels = classes * 4
    classifier = TweetClassifier(C=10).fit(TEXTS, labels)
    assert classifier.classes_.tolist() == sorted(classes)
    assert classifier.predict(TEXTS).tolist() == labels
    assert classifier.classes_[classifier.predict_proba(TEXTS).argmax(1)].tolist() == labels


def test_every_text_gets_a_class():
    classifier = TweetClassifier(class_weight=None).fit([*TEXTS, None], [*LABELS, "neutral"])
    texts = ["", None, np.nan, "https://t.co/x", "今日は晴れ"]
    assert classifier.predict(texts).tolist() == ["neutral"] * 5
    np.testing.assert_allclose(classifier.predict_proba(texts), [np.array([4, 5, 4]) / 13] * 5)
    assert classifier.predict_proba([]).shape == (0, 3)


def test_weights():
    texts, labels = ["the parcel", "the parcel"], ["a", "b"]
    assert TweetClassifier().fit(texts, labels, [1, 5]).predict(texts[:1]) == "b"
    assert TweetClassifier(class_weight={"a": 5}).fit(texts, labels).predict(texts[:1]) == "a"


def test_saved_model_has_a_score(tmp_path):
    classifier = TweetClassifier().fit(TEXTS, ["good", "bad", "neutral"] * 4)
    classifier.save(tmp_path / "model")
    model = tweetsent.load(tmp_path / "model")
    assert model.predict(TEXTS).label.tolist() == classifier.predict(TEXTS).tolist()
    assert model.score("awful") < 0.5 < model.score("great")


@pytest.mark.parametrize("parameters", [{"arch": "logistic"}, {"fine_tune": True}])
def test_training_with_pytorch(labeled_texts, parameters):
    pytest.importorskip("torch")
    texts, labels = labeled_texts
    numbers = np.unique(labels, return_inverse=True)[1] - 1
    classifier = TweetClassifier(tweetsent.load(), **parameters).fit(texts, numbers)
    assert classifier.score(texts, numbers) > 0.8


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"C": 0}, [LABELS], "`C` must be a positive"),
        ({}, [LABELS[1:]], "12 texts and 11 labels"),
        ({}, [["a"] * 12], "more than one class"),
        ({}, [np.linspace(0, 1, 12)], "continuous"),
        ({}, [LABELS, [1, 2]], "must have 12 values"),
        ({}, [LABELS, [0] * 12], "all zero"),
        ({"arch": "gru"}, [LABELS, [1] * 12], "cannot be used with"),
    ],
)
def test_invalid_arguments(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        TweetClassifier(**parameters).fit(TEXTS, *arguments)


def test_vectorizer_counts_cleaned_tokens():
    vectorizer = TweetVectorizer(mentions="remove", max_features=3)
    counts = vectorizer.fit_transform(iter(["@a GOOD good 😍", "good #BadDay 😍", None]))
    assert vectorizer.get_feature_names_out().tolist() == ["good", "😍", "bad"]
    assert counts.toarray().tolist() == [[2, 1, 0], [1, 1, 1], [0, 0, 0]]
    assert vectorizer.vocabulary_["bad"] == 2
    assert vectorizer.transform(["unknown words"]).nnz == 0
    with pytest.raises(ValueError, match="vocabulary is empty"):
        TweetVectorizer(min_count=9).fit(["good"])


def test_vectorizer_has_every_cleaning_option():
    assert TweetVectorizer().get_params().items() >= DEFAULT_OPTIONS.items()


def test_vectorizer_in_a_pipeline_with_other_columns():
    frame = pd.DataFrame({"text": TEXTS, "likes": 1})
    tfidf = make_pipeline(TweetVectorizer(), TfidfTransformer())
    columns = make_column_transformer((tfidf, "text"), remainder="passthrough")
    grid = {"columntransformer__pipeline__tweetvectorizer__stem": [False, True]}
    search = GridSearchCV(make_pipeline(columns, LogisticRegression()), grid, cv=2)
    assert search.fit(frame, LABELS).best_score_ == 1
    assert "pipeline__great" in search.best_estimator_[0].get_feature_names_out()
