"""Labels negated negatives, such as "not bad", as mildly positive, which teachers miss."""

import random
import re
from collections.abc import Iterator

import numpy as np

from common.augmentation.templates import MIN_CONFIDENCE, find_clauses, join_contrast
from common.examples import Example

NEGATIVE_ADJECTIVES = (
    "bad terrible awful horrible shabby boring disappointing ugly painful dull useless stupid"
)
NEGATION_TEMPLATES = (
    *("not {}", "not {} at all", "not too {}", "not so {}", "not that {}", "not half {}"),
    *("not at all {}", "never {}", "far from {}", "really not {}", "not {} actually"),
)
PREFIXES = ("", "", "", "it's ", "that was ", "this is ", "they were ", "honestly , ")
IDIOMS = (
    *("can't complain", "cannot complain", "no complaints", "nothing to complain about"),
    *("no regrets", "i don't regret it", "never disappoints", "didn't disappoint"),
    *("not disappointed", "no problems at all", "can't go wrong", "i don't hate it"),
)
_NEGATIVE_WORD = rf"{'|'.join(NEGATIVE_ADJECTIVES.split())}|complain\w*|regrets?|disappoint\w*"
NEGATED_NEGATIVE = re.compile(
    rf"(?:\b(?:not|never|no|cant|cannot|far from)|n't) (?:\w+ )?(?:{_NEGATIVE_WORD})\b"
)
POSITIVE_PREDICATE = re.compile(
    r"\b(is|was|are|were|it's|that's) (?:so |very |really |pretty )?"
    r"(?:good|great|nice|awesome|amazing|fun|cool|beautiful)(?= [^a-z]|$)"
)
MILDLY_POSITIVE_LABEL, NEGATION_FRACTION = np.array([0.06, 0.28, 0.66], np.float32), 0.01


def generate_negation_examples(examples: list[Example], rng: random.Random) -> Iterator[Example]:
    """These replace the labels of the texts that match `NEGATED_NEGATIVE`."""
    clauses = find_clauses(examples)
    for text, label in examples:
        if label[-1] > MIN_CONFIDENCE and POSITIVE_PREDICATE.search(text):
            negated = POSITIVE_PREDICATE.sub(rf"\1 {_generate_negation(rng)}", text)
            yield _contract_randomly(negated, rng), MILDLY_POSITIVE_LABEL
    for _ in range(int(NEGATION_FRACTION * len(examples)) if clauses else 0):
        text = _contract_randomly(rng.choice(PREFIXES) + _generate_negation(rng), rng)
        text = rng.choice((text, text, rng.choice(IDIOMS)))
        yield text + rng.choice(("", "", " .", " !")), MILDLY_POSITIVE_LABEL
        conceded, main = rng.sample([(text, MILDLY_POSITIVE_LABEL), rng.choice(clauses)], 2)
        yield join_contrast(conceded, main, rng)


def _generate_negation(rng: random.Random) -> str:
    """Half negate "bad", as in real posts."""
    template = rng.choice(NEGATION_TEMPLATES)
    return template.format(rng.choice(("bad", rng.choice(NEGATIVE_ADJECTIVES.split()))))


def _contract_randomly(text: str, rng: random.Random) -> str:
    return re.sub(r"\b(is|was|are|were) not\b", rng.choice((r"\1 not", r"\1n't")), text)
