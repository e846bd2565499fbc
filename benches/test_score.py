"""Raw text to scores, against VADER and fastText."""

import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import reference
import tweetsent
from tweetsent.runtime.onnx_backend import create_cpu_session

TABLE = "score"
PEER_TEXT_COUNT = 20_000


@pytest.fixture(scope="module")
def expected(posts):
    """Each text's score when it is scored alone."""
    return np.array([tweetsent.score(text) for text in posts])


def test_typical_ratio_to_vader(tables, posts, expected):
    """The calls are interleaved, so that a drift in the machine's speed affects both sides."""
    vader, ratios = SentimentIntensityAnalyzer(), {None: [], 1: []}
    for start in list(range(0, len(posts), 100_000)) * 5:
        texts, before = posts[start : start + 100_000], time.perf_counter()
        compounds = [vader.polarity_scores(text)["compound"] for text in texts[:5000]]
        vader_rate = len(compounds) / (time.perf_counter() - before)
        for threads, values in ratios.items():
            before = time.perf_counter()
            scores = tweetsent.score(texts, threads=threads)
            values.append(len(texts) / (time.perf_counter() - before) / vader_rate)
            np.testing.assert_allclose(scores, expected[start : start + 100_000], atol=1e-4)
        assert pd.Series(compounds).corr(pd.Series(scores[:5000])) > 0.5
    for threads, values in ratios.items():
        quartiles = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
        cells = dict(zip(["Lower quartile", "Median", "Upper quartile"], quartiles, strict=True))
        tables.put("typical", "One thread" if threads else "Two threads", cells)


def test_vader(measure_rate, posts, expected):
    vader, texts = SentimentIntensityAnalyzer(), posts[:PEER_TEXT_COUNT]
    call = lambda: [vader.polarity_scores(text)["compound"] for text in texts]
    scores = measure_rate(TABLE, "VADER", PEER_TEXT_COUNT, call, peer=True)
    assert pd.Series(scores).corr(pd.Series(expected[:PEER_TEXT_COUNT])) > 0.5


def test_fasttext(measure_rate, fasttext_model, posts, expected):
    """Given lower-cased single lines, which cost it no time."""
    model, texts = fasttext_model, [" ".join(text.lower().split()) for text in posts[:100_000]]
    labels, _ = measure_rate(TABLE, "fastText", len(texts), lambda: model.predict(texts), peer=True)
    positive = np.array([label == ["__label__positive"] for label in labels])
    assert np.nanmean(expected[: len(texts)][positive]) > 0.6


def test_pure_python(measure_rate, posts, expected):
    """Cleaning and lookup in plain Python, and then the same graph, a text at a time."""
    model, texts = tweetsent.load(device="cpu"), posts[:5000]
    vocabulary, session = (
        model.encoder.vocabulary,
        create_cpu_session(model.artifacts.graphs),
    )
    ids, options = {token: i for i, token in enumerate(vocabulary.tokens)}, vocabulary.options

    def score(text):
        tokens = reference.clean(text, **options).split()
        row = [i for token in tokens for i in reference.back_off(token, ids)]
        logits = session.run(["logits"], {"ids": np.array([row or [1]], np.int32)})[0][0]
        exponentials = np.exp(logits + model.config.logit_offsets.get("logits", 0))
        return exponentials @ [0, 0.5, 1] / exponentials.sum()

    call = lambda: list(map(score, texts))
    scores = measure_rate(TABLE, "pure Python", len(texts), call, peer=True, rounds=3)
    assert np.nanmax(np.abs(scores - expected[: len(texts)])) < 0.02


@pytest.mark.parametrize(
    ("name", "make_column", "threads"),
    [
        ("list", list, None),
        ("list", list, 1),
        ("Arrow", pa.array, None),
        ("pandas", pd.Series, None),
        ("polars", pl.Series, None),
    ],
)
def test_score(measure_rate, posts, expected, name, make_column, threads):
    texts = make_column(posts)
    call = lambda: tweetsent.score(texts, threads=threads)
    scores = measure_rate(
        TABLE, f"`score`, {name}{', one thread' * bool(threads)}", len(texts), call
    )
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_predict(measure_rate, posts, expected):
    labels = measure_rate(
        TABLE, "`predict(...).label`", len(posts), lambda: tweetsent.predict(posts).label
    )
    assert (labels[expected > 0.8] == "positive").all()


@pytest.mark.parametrize("size", [10, 100, 1000, 10_000])
def test_small_lists(measure_rate, posts, expected, size):
    lists = [posts[start : start + size] for start in range(0, 100_000, size)]
    call = lambda: [tweetsent.score(texts) for texts in lists]
    scores = measure_rate(TABLE, f"`score`, lists of {size:,}", 100_000, call)
    np.testing.assert_allclose(np.concatenate(scores), expected[:100_000], atol=1e-4)


@pytest.mark.parametrize("words", [0, 0.75])
def test_embed(measure_rate, posts, expected, words):
    model, texts = tweetsent.load(), posts[:100_000]
    call = lambda: model.embed(texts, words=words)
    vectors = measure_rate(TABLE, f"`embed`, `{words=}`", len(texts), call, rounds=3)
    has_vector, has_score = vectors.any(axis=1), ~np.isnan(expected[: len(texts)])
    # A lexical embedding is also given for an unsupported language.
    reasons = set(model.predict(texts).reason[has_vector != has_score])
    assert reasons == ({"unsupported_language"} if words else set())


def test_one_text(measure_rate, posts):
    texts = posts[:PEER_TEXT_COUNT]
    scores = measure_rate(
        TABLE,
        "`score`, one `str` a call",
        PEER_TEXT_COUNT,
        lambda: [tweetsent.score(text) for text in texts],
    )
    np.testing.assert_allclose(scores, tweetsent.score(texts), atol=1e-4)
