"""How fast and how faithful `explain` is, and how often a report's corrected intervals hold."""

import random

import numpy as np
import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import tweetsent
from tweetsent.report.aggregates.bias_correction import compute_label_terms
from tweetsent.report.aggregates.counts import ScoredRows
from tweetsent.report.aggregates.totals import Totals
from tweetsent.storage.directory import list_bundled_models
from tweetsent.utils.intervals import estimate_net_sentiment

POSTS = {"cnn": 2000, "gru": 1000, "bert": 200}


@pytest.mark.parametrize("name", list_bundled_models())
def test_explain(time_call, tables, posts, name):
    texts = posts[: POSTS[name]]
    call = lambda: [tweetsent.explain(text, name) for text in texts]
    seconds, explanations = time_call(call, 3)

    rng, moves = random.Random(0), []
    for one in filter(None, explanations):
        spans = one.strongest(1)[0], rng.choice(one)
        without = [one.text[: span.start] + one.text[span.end :] for span in spans]
        moves.append(np.abs(one.score - tweetsent.score(without, name)))
    top, other = np.nanmean(moves, axis=0)
    cells = {"ms a post": 1000 * seconds / len(texts), "Top span": top, "Random span": other}
    tables.put("explain", f"`{name}`", cells)
    assert top > 3 * other


def test_coverage_from_300_labels(read_dataset, tables):
    test, rng = read_dataset("semeval/test"), np.random.default_rng(0)
    predictions = tweetsent.predict(test["text"])
    answered = ~np.isnan(predictions.score)
    probabilities = predictions.probabilities[answered]
    truth = np.array([predictions.classes.index(label) for label in test["label"]])[answered]
    true = np.append(np.bincount(truth) / len(truth), np.mean(truth - 1))
    rows, intervals, sample_nets = np.arange(len(truth), dtype=np.uint64), [], []
    for _ in range(4000):
        is_labeled = rng.permutation(len(truth)) < 300
        terms = compute_label_terms(probabilities, np.where(is_labeled, truth, 3))
        totals = Totals(predictions.classes, has_labels=True)
        totals.add(ScoredRows(predictions.codes[answered], rows, *terms))
        corrected = totals.compute_estimates().corrected
        intervals.append([corrected[name].to_numpy() for name in ("value", "low", "high")])
        sample_nets.append(estimate_net_sentiment(np.bincount(truth[is_labeled], minlength=3)))
    values, lows, highs = np.transpose(intervals, (1, 0, 2))
    covered = (lows <= true) & (true <= highs)
    sample_net, sample_low, sample_high = np.mean(sample_nets, axis=0)

    vader = SentimentIntensityAnalyzer()
    compound = np.array([vader.polarity_scores(text)["compound"] for text in test["text"]])
    nets = {
        "True": (true[-1], ""),
        "VADER": (np.mean(np.sign(compound) * (abs(compound) >= 0.05)), ""),
        "`cnn`": (np.mean(predictions.codes[answered] - 1), ""),
        "300 labels alone": (sample_net, 50 * (sample_high - sample_low)),
        "`cnn` and 300 labels": (values[:, -1].mean(), 50 * (highs - lows)[:, -1].mean()),
    }
    for row, (net, margin) in nets.items():
        tables.put("net", row, {"Net sentiment": f"{100 * net:+.1f}", "95% margin": margin})
    shares = zip((*predictions.classes, "net"), np.mean(covered, axis=0), strict=True)
    tables.put("coverage", "Coverage", {name: f"{share:.1%}" for name, share in shares})
    assert np.mean(covered) > 0.93
