"""Synthetic examples whose labels follow from a general rule that the teacher gets wrong."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from common.augmentation.identity_terms import PERSON_ADJECTIVES
from common.examples import Example, Examples
from common.student_tasks import OFFENSIVE

# {0} is the conceded clause and {1} the main one. The teacher weights both equally.
CONTRAST_TEMPLATES = (
    *("{0} but {1}", "{0} but {1}", "{0} , but {1}", "{0} , but {1}", "{0} . but {1}"),
    *("{0} . however , {1}", "although {0} , {1}", "{0} , yet {1}", "{1} even though {0}"),
)
MAIN_CLAUSE_WEIGHT, MIN_CONFIDENCE, CONTRAST_FRACTION = 0.85, 0.8, 0.04
CLAUSE = re.compile(r"((?:[a-z']+ ){2,9}[a-z']+)(?: [.!]+)?")
CONJUNCTION = re.compile(r"\b(?:but|though|although|however|yet)\b")

PERSON_NOUNS = (
    "man woman guy girl kid friend teacher doctor nurse worker player writer cousin couple"
)
PERSON = re.compile(rf"\b(a|the|my|this|that|our) ({'|'.join(PERSON_NOUNS.split())})\b")
NEUTRAL_TEMPLATES = (
    *("my {person} is {word}", "that {person} is {word}", "she is {word}", "he's {word}"),
    *("they are {word}", "a {word} {person}", "the {word} {person} works here"),
    *("we spoke to a {word} {person}", "our {person} , who is {word} , starts next week"),
)
NEUTRAL_LABEL, NEUTRAL_FRACTION = np.array([0.07, 0.86, 0.07], np.float32), 0.005
INOFFENSIVE_LABEL = (0.97, 0.03)


def find_clauses(examples: list[Example]) -> list[Example]:
    """Return the examples that are one short clause, without their final punctuation."""
    return [
        (match[1], label)
        for text, label in examples
        if (match := CLAUSE.fullmatch(text)) and not CONJUNCTION.search(text)
    ]


def join_contrast(conceded: Example, main: Example, rng: random.Random) -> Example:
    text = rng.choice(CONTRAST_TEMPLATES).format(conceded[0], main[0])
    return text, MAIN_CLAUSE_WEIGHT * main[1] + (1 - MAIN_CLAUSE_WEIGHT) * conceded[1]


def generate_contrasts(examples: list[Example], rng: random.Random) -> Iterator[Example]:
    clauses = find_clauses(examples)
    clauses_by_polarity = [
        [(text, label) for text, label in clauses if label[class_index] > MIN_CONFIDENCE]
        for class_index in (0, -1)
    ]
    for _ in range(int(CONTRAST_FRACTION * len(examples)) if all(clauses_by_polarity) else 0):
        conceded, main = map(rng.choice, rng.sample(clauses_by_polarity, 2))
        yield join_contrast(conceded, main, rng)


def generate_identity_examples(examples: Examples, rng: random.Random) -> Examples:
    """An identity term must not change a label. The teacher reads some of them as negative."""
    adjectives, nouns = PERSON_ADJECTIVES.split(), PERSON_NOUNS.split()
    sources = examples.filter_rows(np.array([bool(PERSON.search(x)) for x in examples.texts]))
    variants = [PERSON.sub(rf"\1 {rng.choice(adjectives)} \2", x, count=1) for x in sources.texts]
    neutral_texts = [
        rng.choice(NEUTRAL_TEMPLATES).format(person=rng.choice(nouns), word=rng.choice(adjectives))
        for _ in range(int(NEUTRAL_FRACTION * len(examples)))
    ]
    neutral = Examples.from_sentiments((text, NEUTRAL_LABEL) for text in neutral_texts)
    neutral.get_labels(OFFENSIVE)[:] = INOFFENSIVE_LABEL
    return Examples.concatenate([replace(sources, texts=variants), neutral])
