"""Every call, from one text to a million, and on texts unlike those it was tuned to."""

import subprocess
import sys
import time
from collections import Counter
from functools import cache, partial

import numpy as np
import pytest

import reference
import tweetsent
import unusual
from tables import SIZES
from tweetsent import clean
from tweetsent.storage.directory import list_bundled_models

# Each size is timed on this many different inputs, or a tenth as many for a slow call.
INPUT_COUNTS = {1: 2000, 100: 200, 10_000: 10, 100_000: 10, 1_000_000: 1}
SLOW_CALLS = ("`score`, `bert`", "`explain`")
CHECKED_ROW_COUNT = 50
CLEANING_OPTIONS = {
    **dict.fromkeys(["urls", "mentions", "emails", "cashtags", "punctuation"], "remove"),
    **dict.fromkeys(["hashtags", "numbers", "emoji", "emoticons"], "mask"),
    **dict.fromkeys(["lowercase", "skin_tones", "strip_retweet", "repair"], False),
    **{"max_repeat": None, "stop_words": True, "stem": True, "replace": {"u": "you"}},
}

load = cache(tweetsent.load)


def get_vocabulary():
    return load().encoder.vocabulary


def check_rows(get_expected, get_actual=lambda result, row: result[row]):
    """Return a check that compares a sample of a result's rows with `get_expected(text)`."""

    def check(texts, result):
        for row in range(0, len(texts), -(-len(texts) // CHECKED_ROW_COUNT)):
            expected = get_expected(texts[row])
            assert get_actual(result, row) == pytest.approx(expected, abs=1e-4, nan_ok=True)

    return check


def check_scores(name, texts, scores):
    check_rows(load(name).score)(texts, scores)
    np.testing.assert_array_equal(np.isnan(scores), np.isnan(load().score(texts)))
    assert load(name).score("I love it") > 0.8


def check_evaluation(texts, result):
    assert result.accuracy == pytest.approx(np.mean(load().predict(texts).label == "neutral"))


def check_vocabulary(texts, vocabulary):
    counts = Counter(token for text in clean(texts) for token in (text or "").split())
    expected = sorted(counts, key=lambda token: (-counts[token], token))[:100]
    assert list(vocabulary.tokens[2:102]) == expected


def check_index(texts, index):
    vectors = load().embed(texts)
    similarities, rows = index.search(vectors[-1], 1)
    assert similarities[0] == pytest.approx((vectors @ vectors[-1]).max(), abs=1e-5)
    assert similarities[0] == pytest.approx(vectors[rows[0]] @ vectors[-1], abs=1e-5)


# Each call with the check of its result, which is not timed.
CALLS = {
    **{
        f"`score`, `{name}`": (partial(tweetsent.score, model=name), partial(check_scores, name))
        for name in list_bundled_models()
    },
    "`predict`": (
        lambda texts: tweetsent.predict(texts).label,
        check_rows(lambda text: tweetsent.predict(text).label[0]),
    ),
    "`embed`": (lambda texts: load().embed(texts), check_rows(lambda text: load().embed(text)[0])),
    "`explain`": (
        lambda texts: load().explain(texts),
        check_rows(
            lambda text: [span.weight for span in load().explain(text)],
            lambda result, row: [span.weight for span in result[row]],
        ),
    ),
    "`evaluate`": (
        lambda texts: tweetsent.evaluate("cnn", texts, ["neutral"] * len(texts)),
        check_evaluation,
    ),
    "`detect_language`": (
        tweetsent.detect_language,
        check_rows(lambda text: load().predict(text).language[0]),
    ),
    "`clean`": (clean, check_rows(lambda text: text and reference.clean(text))),
    "`Vocabulary.fit`": (tweetsent.Vocabulary.fit, check_vocabulary),
    "`Vocabulary.encode`": (
        lambda texts: get_vocabulary().encode(texts),
        check_rows(lambda text: get_vocabulary().encode([text])[0]),
    ),
    "`Vocabulary.counts`": (
        lambda texts: get_vocabulary().counts(texts),
        check_rows(
            lambda text: np.unique(get_vocabulary().encode_ragged([text])[0]),
            lambda matrix, row: matrix[row].indices,
        ),
    ),
    "`embed`, then `Index`": (lambda texts: tweetsent.Index(load().embed(texts)), check_index),
}


@pytest.mark.parametrize("name", CALLS)
def test_sizes(time_call, tables, million_posts, name):
    """The sizes are interleaved, so that a drift in the machine's speed is not read as growth."""
    (call, check), durations = CALLS[name], {size: [] for size in SIZES}

    def time_each_size():
        for size in SIZES:
            count = max(INPUT_COUNTS[size] // (10 if name in SLOW_CALLS else 1), 1)
            inputs = [million_posts[i * size : (i + 1) * size] for i in range(count)]
            start = time.perf_counter()
            for texts in inputs:
                result = call(texts)
            durations[size].append((time.perf_counter() - start) / count)
            check(texts, result)
            del result

    call(million_posts[-9:])
    time_call(time_each_size, 1 if name in SLOW_CALLS else 4)
    for size in SIZES:
        seconds = np.median(durations[size])
        tables.put_size("sizes", name, size, seconds, size / seconds)


@pytest.mark.parametrize("kind", unusual.KINDS)
@pytest.mark.parametrize("name", CALLS)
def test_unusual_texts(time_call, tables, read_dataset, posts, name, kind):
    call, check = CALLS[name]
    texts = unusual.make_texts(kind, 1000 if name in SLOW_CALLS else 10_000, posts, read_dataset)
    seconds, result = time_call(lambda: call(texts), 1 if name in SLOW_CALLS else 4)
    check(texts, result)
    tables.put("unusual", name, {kind: len(texts) / seconds})


@pytest.mark.parametrize("name", CLEANING_OPTIONS)
def test_each_cleaning_option(measure_rate, million_posts, name):
    texts, options = million_posts[:200_000], {name: CLEANING_OPTIONS[name]}
    call = lambda: clean(texts, **options)
    cleaned = measure_rate("options", f"`{options}`", len(texts), call, rounds=3)
    if options.get("stop_words"):
        options = {"stop_words": tweetsent.STOP_WORDS}
    assert cleaned[::100] == [reference.clean(text, **options) for text in texts[::100]]
    assert cleaned != clean(texts)


def test_start_up(tables):
    """The two programs are interleaved, so that both see the same machine load."""
    programs = {
        "`import numpy, onnxruntime`": "import numpy, onnxruntime",
        "`import tweetsent`, and a score": "import tweetsent as t; assert t.score('good') > 0.5",
    }

    def time_program(code):
        start = time.perf_counter()
        disable_telemetry = "import os; os.environ['ORT_DISABLE_TELEMETRY'] = '1'; "
        subprocess.run([sys.executable, "-c", disable_telemetry + code], check=True)
        return time.perf_counter() - start

    medians = np.median([list(map(time_program, programs.values())) for _ in range(21)], axis=0)
    for row, median in zip(programs, medians, strict=True):
        tables.put("start-up", row, {"ms": 1000 * median, "Ratio": median / medians[0]})
