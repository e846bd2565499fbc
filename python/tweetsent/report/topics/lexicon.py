"""`Lexicon`: the lemma, the role in a topic and the keyness of each word of a sample."""

import functools
import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

import numpy as np

from tweetsent.inference.loading import DEFAULT_MODEL, get_or_load_model
from tweetsent.report.topics.word_lists import (
    EVALUATIVE_WORDS,
    FUNCTION_WORDS_BY_LANGUAGE,
    GENERIC_WORDS,
)
from tweetsent.text.cleaning import clean
from tweetsent.utils.typing import Array

# A word starts with a letter, so that no amount, phone number or address is a topic.
TOPIC_WORD = re.compile(r"[^\W\d_][^\s\x00-/:-@\[-`{-\x7f\u0300-\u036f]{1,29}")
LONG_NUMBER_OR_REPETITION = re.compile(r"\d{5}|(.)\1\1")
ADVERB = re.compile(r".{2,}(?:[ai]b|[au]l|[deghknrstw])ly")
INFLECTION = re.compile(r".?(?:.?(?:ed|ing|ation)s?|e?s|[ey])?")
# By Zipf's law, the word of rank r is about ZIPF_CONSTANT / r of all words.
ZIPF_CONSTANT = 0.1
# A word is a verdict if the model scores it this far from neutral on its own, unless the collection
# uses it this many times more often than posts in general do, as it does an event such as a delay.
MIN_VERDICT_POLARITY, MIN_EVENT_KEYNESS = 0.3, 8


class Role(IntEnum):
    EXCLUDED = 0
    GENERIC = 1
    """Allowed only beside a content word."""
    CONTENT = 2


class Lexicon:
    """Each attribute has one value for each of `words`.

    Args:
        words: The distinct cleaned words.
        counts: How often each occurs.
        languages: The ISO 639-1 codes of the languages whose function words are excluded.

    Attributes:
        lemma_indices: Equal for the inflections of one word.
        roles: Each word's `Role`.
        keyness: The lemma's frequency in the sample over its frequency in posts in general.
    """

    def __init__(self, words: Sequence[str], counts: Array, languages: Iterable[str]) -> None:
        function_words = {
            word
            for language in ("en", *languages)
            for word in FUNCTION_WORDS_BY_LANGUAGE.get(language, "").split()
        }
        indices = [
            index
            for index in np.flatnonzero(counts > 1).tolist()
            if _is_topic_word(words[index]) and words[index] not in function_words
        ]
        candidates = [words[index] for index in indices]
        lemmas, ranks = _lemmatize(candidates), _load_word_ranks()
        index_by_lemma: dict[str, int] = {}
        lemma_indices = np.array(
            [index_by_lemma.setdefault(lemma, len(index_by_lemma)) for lemma in lemmas], np.int64
        )
        general_rates = ZIPF_CONSTANT / np.array([ranks.get(w, len(ranks)) for w in candidates])
        rates = np.bincount(lemma_indices, counts[indices]) / max(counts.sum(), 1)
        keyness = (rates / np.bincount(lemma_indices, general_rates))[lemma_indices]

        role_by_lemma = _load_listed_roles()
        roles = np.array([role_by_lemma.get(lemma, Role.CONTENT) for lemma in lemmas], np.uint8)
        polarities = np.abs(get_or_load_model(DEFAULT_MODEL).score(candidates) - 0.5)
        is_verdict = (polarities > MIN_VERDICT_POLARITY) & (keyness < MIN_EVENT_KEYNESS)
        roles[is_verdict & (roles == Role.CONTENT)] = Role.GENERIC

        self.lemma_indices = np.zeros(len(words), np.int64)
        self.roles, self.keyness = np.zeros(len(words), np.uint8), np.ones(len(words))
        self.lemma_indices[indices], self.roles[indices] = lemma_indices, roles
        self.keyness[indices] = keyness


def _is_topic_word(word: str) -> bool:
    return bool(
        TOPIC_WORD.fullmatch(word)
        and not LONG_NUMBER_OR_REPETITION.search(word)
        and not ADVERB.fullmatch(word)
    )


def _lemmatize(words: list[str]) -> list[str]:
    """Use Porter's stem for inflections only: it would also merge "communal" with "community"."""
    return [
        stem if INFLECTION.fullmatch(word, len(stem) - 1) else f"{word.removesuffix('s')}/"
        for word, stem in zip(words, clean(words, stem=True), strict=True)
    ]


@functools.cache
def _load_listed_roles() -> dict[str, Role]:
    roles = dict.fromkeys(_lemmatize(GENERIC_WORDS.split()), Role.GENERIC)
    return roles | dict.fromkeys(_lemmatize(EVALUATIVE_WORDS.split()), Role.EXCLUDED)


@functools.cache
def _load_word_ranks() -> dict[str, int]:
    """The default model's vocabulary is in order of frequency, over many collections of posts."""
    vocabulary = get_or_load_model(DEFAULT_MODEL).encoder.vocabulary
    assert vocabulary is not None  # The default model reads words.
    return {word: rank for rank, word in enumerate(vocabulary.tokens, 1)}
