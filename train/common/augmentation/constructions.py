"""Rule-labeled examples of constructions whose sentiment is not that of their words.

Each comes with a counterpart of another label, so that no single word predicts it.
"""

import random
from collections.abc import Iterator

import numpy as np

from common.augmentation.templates import MIN_CONFIDENCE, NEUTRAL_LABEL, find_clauses
from common.examples import Example

CONSTRUCTION_FRACTION, TEARS_FRACTION = 0.02, 0.02
POSITIVE_LABEL = np.array([0.04, 0.16, 0.8], np.float32)
NEGATIVE_LABEL = POSITIVE_LABEL[::-1]
SLOTS = {
    "none": "no|no|zero|never any|never had any|haven't had any|didn't have any|without any",
    "many": "constant|endless|nothing but|so many|still having|always|lots of",
    "problem": "issues|problems|trouble|hassle|delays|bugs|glitches|drama|fuss|stress|surprises",
    "benefit": "help|support|refund|apology|response|answers|signal|service|explanation",
    "time": "||at all|so far|whatsoever|ever|yet|this time|in years|since the update",
    "cannot": "can't|cannot|couldn't|can not|cant",
    "subject": "|i|i|we|honestly|i really",
    "praise": "recommend|thank|praise|rate|say good things about",
    "object": "it|them|this|you|her|him|this place|the team|these guys",
    "glad": "happier|more pleased|prouder|more grateful|more excited|better",
    "upset": "more disappointed|angrier|worse|more annoyed|less helpful",
    "please": "kindly|kindly|please|could you please|would you kindly|i'd appreciate it if you'd",
    "repair": "fix|sort out|do something about|improve|look into|stop ignoring",
    "provide": "send me|confirm|share the details of|tell me more about|update",
    "bad": "slow|broken|poor|awful|useless|unreliable|faulty|rude|overpriced",
    "thing": "service|app|website|network|delivery|billing|support|connection|booking|order",
}
TEMPLATES = (
    ("{none} {problem} {time}", POSITIVE_LABEL),
    ("{none} {problem} with the {thing} {time}", POSITIVE_LABEL),
    ("{many} {problem} with the {thing}", NEGATIVE_LABEL),
    ("no {benefit} {time}", NEGATIVE_LABEL),
    ("{subject} {cannot} {praise} {object} enough", POSITIVE_LABEL),
    ("{subject} {cannot} recommend {object}", NEGATIVE_LABEL),
    ("{subject} couldn't be {glad}", POSITIVE_LABEL),
    ("{subject} couldn't be {upset}", NEGATIVE_LABEL),
    ("{please} {repair} your {bad} {thing}", NEGATIVE_LABEL),
    ("{please} {provide} the {thing}", NEUTRAL_LABEL),
)
# These strengthen the sentiment of the words, whichever it is.
INTENSIFIERS = ("😭", "😭", "😭", "🥹", "💀")


def generate_construction_examples(
    examples: list[Example], rng: random.Random
) -> Iterator[Example]:
    clauses = find_clauses(examples)
    clauses_by_class = [[x for x, label in clauses if label[c] > MIN_CONFIDENCE] for c in range(3)]
    for _ in range(int(CONSTRUCTION_FRACTION * len(examples))):
        template, label = rng.choice(TEMPLATES)
        words = {slot: rng.choice(choices.split("|")) for slot, choices in SLOTS.items()}
        parts = [template.format(**words).strip()]
        # Half stand beside a real clause of the same sentiment.
        if (agreeing_clauses := clauses_by_class[label.argmax()]) and rng.random() < 0.5:
            parts.insert(rng.randrange(2), rng.choice(agreeing_clauses))
        yield rng.choice((" , ", " . ")).join(parts) + rng.choice(("", "", " .", " !")), label

    polar = [x for x in examples if max(x[1][0], x[1][-1]) > MIN_CONFIDENCE and x[0].isascii()]
    for text, label in rng.sample(polar, min(len(polar), int(TEARS_FRACTION * len(examples)))):
        yield text + f" {rng.choice(INTENSIFIERS)}" * rng.randint(1, 3), label
