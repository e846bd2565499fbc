import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

import tweetsent
from small_models import build_small_model
from tweetsent import evaluate

CLASSES = ["negative", "neutral", "positive"]


@pytest.mark.parametrize("classes", [CLASSES, ["negative", "positive"]])
def test_figures_match_scikit_learn(classes):
    rng = random.Random(0)
    texts = rng.choices(["I love it", "I hate it", "It is on Monday", ""], k=200)
    labels = rng.choices(classes, k=200)
    predicted = [label or "none" for label in tweetsent.predict(texts).label]
    result = evaluate("cnn", texts, pa.array(labels))

    macro = {"labels": classes, "average": "macro"}
    assert result.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert result.macro_recall == pytest.approx(metrics.recall_score(labels, predicted, **macro))
    assert result.macro_f1 == pytest.approx(metrics.f1_score(labels, predicted, **macro))
    assert (result.confusion == metrics.confusion_matrix(labels, predicted, labels=CLASSES)).all()
    assert result.unanswered == texts.count("")
    expected = metrics.precision_recall_fscore_support(labels, predicted, labels=["positive"])
    assert list(vars(result.per_class["positive"]).values()) == pytest.approx(
        [x[0] for x in expected]
    )
    assert f"macro recall {result.macro_recall:.1%}" in str(result)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], ["positive", 4], "Row 1 has the label '4'"),
        (["a", "b"], ["positive"], "2 texts and 1 labels"),
        ([], [], "at least one"),
    ],
)
def test_bad_labels(texts, labels, message):
    with pytest.raises(ValueError, match=message):
        evaluate(tweetsent.load(), texts, labels)


def test_the_bundled_model_keeps_its_validation_figure(data_directory):
    table = pq.read_table(data_directory / "semeval/val.parquet")
    result = evaluate("cnn", table["text"], table["label"])
    assert result.macro_recall > 0.71
    assert result.unanswered <= 4


def test_coverage_equals_predicting_with_min_confidence():
    rng = random.Random(0)
    pool = ["I love it", "I hate it", "It is on Monday", "", "not bad", "fine I guess", "so so"]
    texts, labels = rng.choices(pool, k=200), np.array(rng.choices(CLASSES, k=200))
    result = evaluate("cnn", texts, labels)
    assert len({point.coverage for point in result.coverage}) > 2
    for min_confidence, coverage, accuracy in result.coverage:
        predicted = tweetsent.predict(texts, min_confidence=min_confidence).label
        answered_count = np.count_nonzero(predicted)
        assert coverage == answered_count / 200
        expected = (predicted == labels).sum() / answered_count if answered_count else np.nan
        assert accuracy == pytest.approx(expected, nan_ok=True)
    assert str(result).endswith(f"model {tweetsent.load().version}, task sentiment")


def test_multi_label_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    sets_by_text = {"day": [0, 0], "bad": [0, 1], "good": [1, 0], "wow": [1, 1]}
    texts, true = rng.choice(list(sets_by_text), 200), rng.integers(0, 2, (200, 2))
    predicted = np.array([sets_by_text[text] for text in texts])
    result = evaluate(build_small_model(), texts, true, task="emotion")
    assert result.accuracy == pytest.approx(metrics.accuracy_score(true, predicted))
    assert result.coverage[0] == pytest.approx((0, 1, result.accuracy))
    assert result.macro_f1 == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    assert result.micro_f1 == pytest.approx(metrics.f1_score(true, predicted, average="micro"))
    assert (result.confusion == metrics.multilabel_confusion_matrix(true, predicted)).all()
    assert str(result).startswith("exact match")
    with pytest.raises(ValueError, match="multi-label"):
        result.plot("matrix.png")


def test_no_answer_is_wrong_even_for_a_text_with_no_class():
    model = build_small_model()
    result = evaluate(model, ["day", "", "", "good"], [[], [], ["joy"], "joy"], task="emotion")
    assert (result.accuracy, result.unanswered, result.per_class["joy"].recall) == (0.5, 2, 0.5)
    assert "macro F1 -" in str(evaluate(model, ["day"], ["none"], task="emotion"))


def test_targets_and_features():
    texts, labels = ["good acme", "good day"], ["negative"] * 2
    model = build_small_model()
    assert evaluate(model, texts, labels).accuracy == 0
    assert evaluate(model, texts, labels, target=["acme", "day"]).accuracy == 1
    assert evaluate(model, texts, labels, target="acme").unanswered == 1
    features = pd.DataFrame({"b": [0, 0], "a": [9, 9]})
    model = build_small_model(feature_names=("a", "b"))
    assert evaluate(model, texts, labels, features=features).accuracy == 1


@pytest.mark.parametrize("to_column", [list, pd.Series, pa.array, iter])
def test_each_group_equals_an_evaluation_of_its_rows(to_column):
    texts = ["I love it", "I hate it", "", "I love it", "I hate it", "I love it"]
    labels = ["positive", "positive", "neutral", "negative", "negative", "positive"]
    result = evaluate("cnn", texts, labels, by=to_column(["App", "web", "app ", None, "App", ""]))
    rows_by_group = {"App": [0, 2, 4], "": [3, 5], "web": [1]}
    assert list(result.by_group) == list(rows_by_group)
    for name, rows in rows_by_group.items():
        expected = evaluate("cnn", [texts[i] for i in rows], [labels[i] for i in rows])
        assert str(expected).startswith(str(result.by_group[name]))
    assert "(blank)" in str(result)


def test_invalid_groups():
    with pytest.raises(ValueError, match="1 labels, but by has 2"):
        evaluate("cnn", ["good"], ["positive"], by=[1, 2])
    with pytest.raises(ValueError, match="over 10,000 distinct"):
        evaluate("cnn", ["good"] * 10_001, ["positive"] * 10_001, by=range(10_001))
    with pytest.raises(TypeError, match="a value for each text"):
        evaluate("cnn", ["good"], ["positive"], by="source")


def test_languages_are_printed_only_for_a_mixed_collection():
    texts = ["I really love this beautiful day"] * 2 + ["Qué día tan bonito, me encanta", ""]
    result = evaluate("cnn", texts, ["positive"] * 4)
    row_counts = {name: group.row_count for name, group in result.by_language.items()}
    assert row_counts == {"en": 2, "es": 1, "unidentified": 1}
    assert "detected language" in str(result)
    assert "detected language" not in str(evaluate("cnn", texts[:2], ["positive"] * 2))
