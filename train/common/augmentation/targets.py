"""Examples for sentiment towards a target: invented names, and texts whose targets disagree."""

import random
import re
from functools import cache

import numpy as np

from common.examples import Examples
from common.splits import read_column
from common.student_tasks import TARGET_SENTIMENT
from common.teacher_model import invent_name
from tweetsent.text.targets import mark_target

COMPARISON_COUNT, SPLICED_FRACTION, RENAMED_SHARE = 12_000, 0.15, 0.8
MIN_CONFIDENCE, MAX_SPLICED_WORDS = 0.75, 16
NEGATIVE, NEUTRAL, POSITIVE = np.eye(3, dtype=np.float32) * 0.88 + 0.04
NAME_SUFFIXES = ("", "", "", "", " Air", " Bank", " Mobile", " Energy", "Help", "UK", "HQ")
# Private-use characters, which no post has, delimit the matches of a target.
MARKERS = ("\ue000", "\ue001")
MARKED_NAME = re.compile(" \ue000 .*? \ue001 ", re.DOTALL)

WORD_LISTS = {
    "thing": "app service support delivery staff price coffee wifi battery food update website "
    "signal quality product team phone seat menu camera",
    "good": "great fantastic reliable fast friendly brilliant lovely superb helpful smooth solid",
    "bad": "awful useless slow rude terrible broken overpriced unreliable dreadful buggy poor",
    "better": "better faster cheaper nicer friendlier smoother tastier",
    "worse": "worse slower ruder pricier buggier",
    "much": "way much far miles",
}
# In each, {a} is praised and {b} is blamed.
COMPARISONS = (
    *("{a} is {much} {better} than {b}", "{b} is {much} {worse} than {a}", "{a} > {b}"),
    *("{a}'s {thing} beats {b}'s any day", "{b} could learn a lot from {a}"),
    *("{b} is nowhere near as {good} as {a}", "{a} isn't {bad} like {b}", "forget {b}, get {a}"),
    *("left {b} for {a} and never looked back", "so glad i switched to {a} from {b}"),
    *("i regret leaving {a} for {b}", "should have stayed with {a} instead of {b}"),
    *("unlike {b}, {a} has {good} {thing}", "unlike {a}, {b} has {bad} {thing}"),
    *("{b}, this would never happen with {a}", "why can't {b} be more like {a}"),
    *("i'd take {a} over {b} every time", "{a} puts {b} to shame", "bye {b}, hello {a}"),
    *("{a} fixed what {b} broke", "after {b}, {a} is such a relief", "i miss {a}. {b} is {bad}"),
)
CLAUSES = (
    (
        NEGATIVE,
        *("{x} is {bad}", "{x}'s {thing} is so {bad}", "never using {x} again", "avoid {x}"),
        *("{x} let me down", "fed up with {x}", "{x} kept me waiting for hours", "{x} ignored me"),
        *("the {thing} at {x} was {bad}", "{x} charged me twice", "{x} is not {good}"),
    ),
    (
        NEUTRAL,
        *("i also have an account with {x}", "{x} opens at nine", "my sister works at {x}"),
        *("haven't tried {x} yet", "we drove past {x}", "{x} announces its results next week"),
    ),
    (
        POSITIVE,
        *("{x} is {good}", "{x}'s {thing} is really {good}", "love {x}", "thank you {x}"),
        *("{x} saved the day", "so happy with {x}", "{x} sorted it in minutes", "go with {x}"),
        *("the {thing} at {x} was {good}", "{x} never lets me down", "{x} refunded me right away"),
    ),
)
CONNECTORS = (". ", ". ", ", ", " but ", ", but ", " while ", ". meanwhile ", "! ", " and ", " - ")


def generate_comparisons() -> Examples:
    """Return texts that name two invented brands, with a row for each. A rule gives the labels."""
    rng, texts, targets, labels = random.Random(0), [], [], []
    for _ in range(COMPARISON_COUNT):
        names = _invent_brand(rng), _invent_brand(rng)
        a, b = (rng.choice((name, name, f"@{name.replace(' ', '')}")) for name in names)
        if rng.random() < 0.5:
            text, pair = (
                _fill_template(rng.choice(COMPARISONS), rng, a=a, b=b),
                [POSITIVE, NEGATIVE],
            )
        else:
            groups = rng.choices(CLAUSES, (3, 1, 3), k=2)
            clauses = (
                _fill_template(rng.choice(group[1:]), rng, x=name)
                for group, name in zip(groups, (a, b), strict=True)
            )
            text, pair = rng.choice(CONNECTORS).join(clauses), [group[0] for group in groups]
        texts += [text + rng.choice(("", "", ".", "!"))] * 2
        # The teacher matches a name only as it is written.
        targets += [a, b]
        labels += pair
    return Examples.from_task(TARGET_SENTIMENT, texts, np.array(labels), targets)


def is_name(target: str) -> bool:
    """The other targets are common nouns, such as "staff", whose meaning a label may need."""
    return target.lower() not in _read_aspect_terms()


def rename_targets(examples: Examples, rng: random.Random) -> Examples:
    """Replace most names by an invented one or by another row's, so that none predicts a label."""
    texts, targets = list(examples.texts), list(examples.targets)
    names = sorted(filter(is_name, set(targets)))
    for row, target in enumerate(examples.targets):
        if is_name(target) and rng.random() < RENAMED_SHARE:
            targets[row] = rng.choice((_invent_brand(rng), rng.choice(names)))
            texts[row] = replace_target(texts[row], target, targets[row])
    return Examples(texts, targets, examples.labels)


def splice_opposites(examples: Examples, rng: random.Random) -> Examples:
    """Join a short real text that blames its target to one that praises another, as two rows."""
    labels = examples.get_labels(TARGET_SENTIMENT)
    is_short = np.array([len(text.split()) <= MAX_SPLICED_WORDS for text in examples.texts])
    sides = [np.flatnonzero(is_short & (labels[:, c] > MIN_CONFIDENCE)).tolist() for c in (0, -1)]
    texts, targets, source_rows = [], [], []
    for _ in range(int(SPLICED_FRACTION * len(examples)) // 2 if all(sides) else 0):
        rows = [rng.choice(side) for side in rng.sample(sides, 2)]
        names = [_invent_brand(rng) for _ in rows]
        parts = (
            replace_target(examples.texts[row], examples.targets[row], name).rstrip(". ")
            for row, name in zip(rows, names, strict=True)
        )
        texts += [rng.choice(CONNECTORS).join(parts)] * 2
        targets += names
        source_rows += rows
    return Examples(texts, targets, examples.labels[source_rows])


def replace_target(text: str, target: str, name: str) -> str:
    """Return `text` with `name` wherever a model would find `target`."""
    return MARKED_NAME.sub(lambda _: name, mark_target(text, target, MARKERS) or text)


@cache
def _read_aspect_terms() -> frozenset[str]:
    return frozenset(map(str.lower, read_column("mams/train", "target")))


def _invent_brand(rng: random.Random) -> str:
    return invent_name(rng) + rng.choice(NAME_SUFFIXES)


def _fill_template(template: str, rng: random.Random, **names: str) -> str:
    words = {slot: rng.choice(choices.split()) for slot, choices in WORD_LISTS.items()}
    return template.format(**words, **names)
