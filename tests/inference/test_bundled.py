"""The rules that every bundled model keeps."""

import math
import multiprocessing
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tweetsent
from tweetsent.storage.directory import BUNDLED_MODELS_DIRECTORY, list_bundled_models

POSITIVE_TEXT, NEUTRAL_TEXT, NEGATIVE_TEXT = (
    "I love this, thank you!",
    "The meeting is at 3 on Monday",
    "This is awful, I hate it",
)


@pytest.fixture(scope="module", params=list_bundled_models())
def model(request):
    return tweetsent.load(request.param, device="cpu")


@pytest.fixture(scope="module")
def mixed_texts(model):
    """Texts of many lengths, and enough of them to start threads."""
    rng, count = random.Random(0), 60 if model.config.architecture == "transformer" else 3000
    words = f"{POSITIVE_TEXT} {NEUTRAL_TEXT} {NEGATIVE_TEXT} not but 😂 :( zzqx".split()
    return [" ".join(rng.choices(words, k=int(rng.expovariate(1 / 25)))) for _ in range(count)]


def test_total_size_is_at_most_30_mb():
    assert 0 < sum(file.stat().st_size for file in BUNDLED_MODELS_DIRECTORY.glob("*/*")) <= 30e6


def test_unambiguous_texts(model):
    labels = model.predict([POSITIVE_TEXT, NEUTRAL_TEXT, NEGATIVE_TEXT, "😍", "😡"]).label.tolist()
    assert labels == ["positive", "neutral", "negative", "positive", "negative"]


@pytest.mark.parametrize(
    "text",
    [
        None,
        float("nan"),
        "",
        " \n\u200b",
        "@bob https://t.co/x1 ...",
        "今日はとても悲しいです",
        "Это ужасный сервис, iPhone сломался",
        "هذا سيء جدا 😂",
        "qzxv wkrpl bnmtz the vvxq plmkj",
    ],
)
def test_no_answer(model, text):
    assert math.isnan(model.score(text))
    assert model.predict([text, POSITIVE_TEXT]).label.tolist() == [None, "positive"]


@pytest.mark.parametrize("text", ["😍", ":(", "wow #thisisnotawordatall", "a naïve café, 好"])
def test_short_text_gets_an_answer(model, text):
    assert 0 <= model.score(text) <= 1


@pytest.mark.parametrize("text", ["🪗", "🫠", "🇳🇷"])
def test_a_rare_emoji_is_known(model, text):
    assert 0 <= model.score(text) <= 1


def test_a_mention_does_not_move_a_score(model):
    assert (
        model.score(f"@happy {NEUTRAL_TEXT}")
        == model.score(f"{NEUTRAL_TEXT} @furious")
        == model.score(NEUTRAL_TEXT)
    )


def test_cleaned_text_scores_as_raw_text_does(model):
    text = "RT @a: @b looooove it 👍🏽 #GoodDay $AAPL https://t.co/x"
    assert model.score(tweetsent.clean(text)) == model.score(text)


def test_batch_and_threads_do_not_matter(model, mixed_texts):
    expected = [model.score(text) for text in mixed_texts]
    for threads in 1, 2, 5:
        scores = tweetsent.score(mixed_texts, model.name, device="cpu", threads=threads)
        np.testing.assert_allclose(scores, expected, atol=1e-5)
    np.testing.assert_allclose(model.score(mixed_texts[:40][::-1])[::-1], expected[:40], atol=1e-5)


@pytest.mark.parametrize("sentences", [10, 100, None], ids=["10", "100", "ten windows"])
def test_long_text_is_read_to_its_end(model, sentences):
    score, sentences = model.score, sentences or model.encoder.window * 10 // 8
    start = f"{NEUTRAL_TEXT}. " * sentences
    assert score(start + POSITIVE_TEXT) > score(start) > score(start + NEGATIVE_TEXT)
    half = sentences // 2
    start = f"{NEUTRAL_TEXT}. " * half
    assert (
        score(start + f"{POSITIVE_TEXT} " * half) - score(start + f"{NEGATIVE_TEXT}. " * half) > 0.3
    )


def test_many_threads_share_a_model(model, mixed_texts):
    expected = model.score(mixed_texts)
    with ThreadPoolExecutor(16) as pool:
        for scores in pool.map(model.score, [mixed_texts] * 16):
            np.testing.assert_array_equal(scores, expected)


def score_and_release_model(models, texts, results):
    results.put(models.pop().score(texts))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"] if sys.platform == "linux" else ["spawn"])
def test_a_child_process_can_use_and_free_a_used_model(model, mixed_texts, method):
    models = [tweetsent.load(model.name, device="cpu", threads=2)]
    expected = models[0].score(mixed_texts)
    context = multiprocessing.get_context(method)
    results = context.Queue()
    child = context.Process(
        target=score_and_release_model, args=(models, mixed_texts, results), daemon=True
    )
    child.start()
    np.testing.assert_array_equal(results.get(timeout=60), expected)
    child.join(60)
    assert child.exitcode == 0
