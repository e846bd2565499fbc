"""The Rust core against the plain Python reference, on generated and on real texts."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from strategies import FRAGMENTS, escaped_texts, texts
from tweetsent import STOP_WORDS, Vocabulary, clean

actions = st.sampled_from(["keep", "mask", "remove"])
options = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(reference.MASKS, actions),
        **dict.fromkeys(
            ["repair", "lowercase", "skin_tones", "strip_retweet", "stem"], st.booleans()
        ),
        "max_repeat": st.sampled_from([None, 2, 3, 5]),
        "stop_words": st.just(STOP_WORDS),
        "replace": st.just({"lol": "the laughing one", ":)": "grins", "😂": "tears", "b": ""}),
    },
)


@given(st.lists(texts | escaped_texts, max_size=8), options)
def test_clean_with_any_options(batch, options):
    assert clean(batch, **options) == [reference.clean(text, **options) for text in batch]


def test_clean_on_random_fragments():
    rng = random.Random(0)
    batch = ["".join(rng.choices(FRAGMENTS, k=rng.randint(1, 12))) for _ in range(30_000)]
    for text, cleaned in zip(batch, clean(batch, urls="keep", mentions="keep"), strict=True):
        assert cleaned == reference.clean(text, urls="keep", mentions="keep"), ascii(text)


# Python and ICU know different versions of Unicode, so stay with characters that both have.
@given(st.text(st.characters(exclude_categories=["Cn", "Cs"])))
def test_clean_on_any_characters(text):
    assert clean(text) == reference.clean(text)


@pytest.mark.parametrize(
    "options", [{}, {"urls": "keep", "hashtags": "keep", "stem": True, "stop_words": STOP_WORDS}]
)
def test_clean_on_real_posts(tweets, options):
    for text, cleaned in zip(tweets, clean(tweets, **options), strict=True):
        assert cleaned == reference.clean(text, **options), text


sides = st.sampled_from(["left", "right"])


@given(st.lists(texts, max_size=6), st.integers(3, 30), st.integers(1, 12), sides, sides)
def test_fit_and_encode(batch, max_size, max_length, pad, truncate):
    vocabulary = Vocabulary.fit(batch, max_size)
    expected = reference.fit(batch, max_size)
    assert list(vocabulary.tokens[2:]) == list(expected)
    ids = vocabulary.encode(batch, max_length, pad=pad, truncate=truncate)
    assert ids.tolist() == reference.encode(batch, expected, max_length, pad, truncate)


def assert_backoff_matches_reference(vocabulary, batch):
    known = {token: i for i, token in enumerate(vocabulary.tokens) if i > 1}
    ids, offsets = vocabulary.encode_ragged(batch)
    for text, start, end in zip(clean(batch), offsets, offsets[1:], strict=False):
        expected = [i for word in text.split() for i in reference.back_off(word, known)]
        assert ids[start:end].tolist() == expected, text


def test_subwords_on_words_of_few_letters():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcd", k=int(rng.expovariate(0.1)) + 1)) for _ in range(8000)]
    assert_backoff_matches_reference(Vocabulary.fit(words[:4000], 600, subwords=True), words)


def test_subwords_on_real_posts(tweets):
    vocabulary = Vocabulary.fit(tweets[:15_000], 20_000, min_count=2, subwords=True)
    assert_backoff_matches_reference(vocabulary, tweets[15_000:])
