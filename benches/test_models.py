"""Accuracy against speed for each bundled model and its peers, in one run, and the docs' plot.

These are final figures on a test split: choose nothing by them.
"""

import os
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from textblob import TextBlob
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import tweetsent
from tweetsent.storage.directory import list_bundled_models
from tweetsent.utils.plotting import save_figure

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")

PLOT = Path(__file__).parents[1] / "docs" / "accuracy.svg"
# A fine-tuned RoBERTa-base, as a Hugging Face model directory or name.
ROBERTA = os.environ.get("TWEETSENT_ROBERTA")
TABLE = "models"
BREADTH = ("tse/test", "uk_mps21/all", "apple/all", "airline/all")
# A point or two below what each has scored, so that a broken model cannot be timed.
MIN_MACRO_RECALLS = {
    **{"`cnn`": 68.5, "`gru`": 69, "`bert`": 70, "RoBERTa-base": 70},
    **{"VADER": 56, "TextBlob": 48, "fastText": 54, "TF-IDF, logistic": 58},
    **{"semeval": 66, "finance": 72},
}
TIMED_TEXT_COUNTS = {"cnn": 500_000, "gru": 100_000, "bert": 4_000}


@pytest.fixture(scope="module", autouse=True)
def update_plot(tables, pytestconfig):
    yield
    if pytestconfig.getoption("--write") and {"VADER", "`cnn`"} <= tables.rows[TABLE].keys():
        plot_accuracy_against_speed(tables.rows[TABLE])


def plot_accuracy_against_speed(rows):
    with save_figure(PLOT, 7, 4) as figure:
        axes = figure.subplots()
        for row, cells in rows.items():
            name = row.strip("`")
            color = "#2a7fc8" if name in list_bundled_models() else "#8a929d"
            axes.scatter(*(point := (cells["Texts/s"], cells["SemEval"])), color=color)
            axes.annotate(name, point, (0, 6), textcoords="offset points", ha="center")
        axes.set(title="Macro recall on SemEval-2017", xlabel="Texts per second", xscale="log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.margins(0.1)


@pytest.fixture
def compute_recall(read_dataset):
    def run(label, name):
        test = read_dataset(name)
        return 100 * balanced_accuracy_score(test["label"], list(map(str, label(test["text"]))))

    return run


@pytest.fixture
def measure_model(measure_rate, compute_recall, posts, tables):
    def run(row, label, text_count, rounds=3, predict_test_labels=None):
        texts, cells = (
            posts[:text_count],
            {"SemEval": compute_recall(predict_test_labels or label, "semeval/test")},
        )
        if not predict_test_labels:
            cells["Breadth"] = np.mean([compute_recall(label, name) for name in BREADTH])
        tables.put(TABLE, row, cells)
        peer = row in ("VADER", "RoBERTa-base")
        measure_rate(TABLE, row, text_count, lambda: label(texts), peer=peer, rounds=rounds)
        assert cells["SemEval"] > MIN_MACRO_RECALLS[row]

    return run


def apply_threshold(scores, threshold):
    return np.select(
        [np.array(scores) >= threshold, np.array(scores) <= -threshold],
        ["positive", "negative"],
        "neutral",
    )


def test_vader(measure_model):
    vader = SentimentIntensityAnalyzer().polarity_scores
    measure_model(
        "VADER",
        lambda texts: apply_threshold([vader(text)["compound"] for text in texts], 0.05),
        20_000,
        5,
    )


@pytest.mark.skipif(not ROBERTA, reason="needs TWEETSENT_ROBERTA")
def test_roberta(measure_model):
    """The transformers pipeline with its defaults."""
    from transformers import pipeline

    classify = pipeline("text-classification", ROBERTA, device="cpu", truncation=True)
    label = lambda texts, **options: [one["label"] for one in classify(texts, **options)]

    def predict_in_batches(texts):
        """The same answers in half the time, for the test split."""
        ordered = sorted(texts, key=lambda text: len(classify.tokenizer.encode(text)))
        return map(dict(zip(ordered, label(ordered, batch_size=32), strict=True)).get, texts)

    measure_model("RoBERTa-base", label, 200, predict_test_labels=predict_in_batches)


def test_textblob(measure_model):
    measure_model(
        "TextBlob",
        lambda texts: apply_threshold([TextBlob(t).polarity for t in texts], 0.05),
        10_000,
    )


def test_fasttext(measure_model, fasttext_model):
    def label(texts):
        labels, _ = fasttext_model.predict([" ".join(text.lower().split()) for text in texts])
        return [best.removeprefix("__label__") for (best,) in labels]

    measure_model("fastText", label, 100_000)


def test_tfidf(measure_model, read_dataset):
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    model = make_pipeline(words, LogisticRegression(C=3, class_weight="balanced", max_iter=1000))
    train = read_dataset("semeval/train")
    measure_model("TF-IDF, logistic", model.fit(train["text"], train["label"]).predict, 50_000)


@pytest.mark.parametrize("name", list_bundled_models())
def test_bundled(measure_model, name):
    label = lambda texts: tweetsent.predict(texts, name, device="cpu").label
    measure_model(f"`{name}`", label, TIMED_TEXT_COUNTS[name], 5)


@pytest.mark.parametrize("data", ["semeval", "finance"])
def test_knn(time_call, compute_recall, read_dataset, tables, tmp_path, data):
    train, start = read_dataset(f"{data}/train"), time.perf_counter()
    model = tweetsent.fit_knn(train["text"], train["label"], tmp_path)
    spec, fit_seconds = model.config.knn, time.perf_counter() - start
    texts = read_dataset(f"{data}/test")["text"]
    cells = {
        "Macro recall": compute_recall(lambda texts: model.predict(texts).label, f"{data}/test"),
        **{
            "`k`": str(spec.k),
            "`words`": str(spec.lexical_weight),
            "Fitting, s": f"{fit_seconds:.0f}",
        },
        "Texts/s": len(texts) / time_call(lambda: model.predict(texts), 3)[0],
    }
    tables.put("knn", f"`{data}`, {len(train['text']):,} texts", cells)
    assert cells["Macro recall"] > MIN_MACRO_RECALLS[data]
