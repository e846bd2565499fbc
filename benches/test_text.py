"""Cleaning against tweet-preprocessor, and encoding against the plain Python reference."""

import preprocessor
import pyarrow as pa
import pytest

import reference
import tweetsent

CLEAN, ENCODE = "clean", "encode"
PEER_TEXT_COUNT = 10_000


@pytest.fixture(scope="module")
def vocabulary(posts):
    return tweetsent.Vocabulary.fit(posts)


def test_tweet_preprocessor(measure_rate, posts):
    texts = posts[:PEER_TEXT_COUNT]
    call = lambda: [preprocessor.clean(text) for text in texts]
    cleaned = measure_rate(CLEAN, "tweet-preprocessor", PEER_TEXT_COUNT, call, peer=True)
    assert sum("http" in text for text in cleaned) < sum("http" in text for text in texts) / 10


@pytest.mark.parametrize("threads", [None, 1])
@pytest.mark.parametrize(("name", "make_column"), [("Arrow", pa.array), ("list", list)])
def test_clean(measure_rate, posts, name, make_column, threads):
    texts = make_column(posts)
    call = lambda: tweetsent.clean(texts, threads=threads)
    cleaned = measure_rate(
        CLEAN, f"`clean`, {name}{', one thread' * bool(threads)}", len(texts), call
    )
    assert list(map(str, cleaned[::100])) == list(map(reference.clean, posts[::100]))


def test_clean_with_stop_words_and_stems(measure_rate, posts):
    options = {"stop_words": tweetsent.STOP_WORDS, "stem": True}
    call = lambda: tweetsent.clean(posts, **options)
    cleaned = measure_rate(CLEAN, "`clean`, list, stop words and stems", len(posts), call)
    assert cleaned[::100] == [reference.clean(text, **options) for text in posts[::100]]


@pytest.mark.parametrize("options", [{}, {"urls": "remove", "stop_words": True}], ids=str)
def test_clean_one_text(measure_rate, posts, options):
    texts = posts[:100_000]
    call = lambda: [tweetsent.clean(text, **options) for text in texts]
    cleaned = measure_rate(
        CLEAN, f"`clean`, one `str` a call, {len(options)} options", len(texts), call
    )
    assert cleaned == tweetsent.clean(texts, **options)


def test_pure_python(measure_rate, posts, vocabulary):
    texts, ids = posts[:PEER_TEXT_COUNT], {token: i for i, token in enumerate(vocabulary.tokens)}
    rows = measure_rate(
        ENCODE, "pure Python", PEER_TEXT_COUNT, lambda: reference.encode(texts, ids, 64), peer=True
    )
    assert rows == vocabulary.encode(texts, 64).tolist()


@pytest.mark.parametrize("threads", [None, 1])
def test_encode(measure_rate, posts, vocabulary, threads):
    call = lambda: vocabulary.encode(posts, 64, threads=threads)
    rows = measure_rate(ENCODE, f"`encode`, list{', one thread' * bool(threads)}", len(posts), call)
    ids = {token: i for i, token in enumerate(vocabulary.tokens)}
    assert rows[::100].tolist() == reference.encode(posts[::100], ids, 64)
