"""Label-preserving rewrites that add slang, profanity, emoticons and typos to training texts."""

import random
import re
from collections.abc import Iterator

from common.augmentation.emoticons import SYNONYMOUS_EMOTICONS
from common.examples import Example

POSITIVE_ADJECTIVES = (
    "great|awesome|amazing|excellent|brilliant|fantastic|incredible|wonderful|so good"
)
NEGATIVE_ADJECTIVES = "terrible|awful|horrible|boring|lame|rubbish|disappointing|so bad"
OTHER_OPINION_WORDS = "love|hate|beautiful|perfect|delicious|hilarious"
# Slang is substituted only where the subject is a thing: "this song is sick", but not "i was sick".
_COPULA = r"(?<!\bi )(?<!\bhe )(?<!\bshe )\b(is|was|it's|that's) "
REWRITES = {
    rf"{_COPULA}(?:{POSITIVE_ADJECTIVES})(?= [^a-z]|$)": [
        rf"\1 {slang}"
        for slang in [
            *("lit", "fire", "straight fire", "dope", "sick", "insane", "goated", "the goat"),
            *("bussin", "elite", "a banger", "a bop", "a w", "a vibe", "the bomb", "the shit"),
            *("badass", "killer", "chef's kiss", "on point", "top tier", "peak"),
        ]
    ]
    + ["slaps", "rocks", "rules", "kicks ass", "goes hard", "hits different"],
    rf"{_COPULA}(?:{NEGATIVE_ADJECTIVES})(?= [^a-z]|$)": [
        rf"\1 {slang}"
        for slang in [
            *("trash", "garbage", "mid", "wack", "cringe", "an l", "a flop", "sus", "ass", "meh"),
            *("a dumpster fire", "a hot mess", "a scam", "a joke", "cooked"),
        ]
    ]
    + ["sucks", "blows", "stinks", "flopped", "ain't it"],
    r"\b(?:did (?:great|so well|a great job|an amazing job)|nailed it)\b": [
        *("killed it", "crushed it", "smashed it", "slayed", "ate", "snapped"),
    ],
    rf"\b({POSITIVE_ADJECTIVES}|{NEGATIVE_ADJECTIVES}|{OTHER_OPINION_WORDS})\b": [
        *(
            rf"{expletive} \1"
            for expletive in ("fucking", "fuckin", "freaking", "damn", "bloody", "hella")
        ),
    ],
    r"\b(?:so|very|really) (good|cool|cute|happy|funny|proud|bad|sad|tired)(?= [^a-z]|$)": [
        *(rf"\1 {expletive}" for expletive in ("as fuck", "as hell", "af", "asf")),
        *(rf"so {expletive} \1" for expletive in ("fucking", "damn", "goddamn")),
    ],
    r"^(?:wow|omg)\b": ["holy shit", "holy crap", "damn", "goddamn", "holy fuck"],
    r"^(?:yay|woohoo)\b": ["fuck yeah", "hell yeah", "fuck yes", "let's fucking go"],
}
# For each of `REWRITES`, the probability that a matching text gets that variant.
REWRITE_PROBABILITIES = (1.0, 1.0, 1.0, 0.1, 0.3, 0.3, 0.3)
RULES = [
    (re.compile(pattern), REWRITES[pattern], probability)
    for pattern, probability in zip(REWRITES, REWRITE_PROBABILITIES, strict=True)
]
TYPO_PROBABILITY = 0.03
# A typo leaves a word's prefix intact, since the subword fallback matches on it.
MIN_TYPO_WORD_LENGTH, MIN_TYPO_INDEX = 7, 4


def generate_rewrites(examples: list[Example], rng: random.Random) -> Iterator[Example]:
    """Yield variants of cleaned texts, each with its source's label."""
    for text, label in examples:
        yield from ((variant, label) for variant in _generate_variants(text, rng))


def _generate_variants(text: str, rng: random.Random) -> Iterator[str]:
    tokens = text.split()
    if synonyms := {
        token: f"{rng.choice(SYNONYMOUS_EMOTICONS[token])} " * rng.choice((1, 1, 2, 3))
        for token in tokens
        if token in SYNONYMOUS_EMOTICONS
    }:
        yield " ".join(synonyms.get(token, token) for token in tokens)
    for pattern, replacements, probability in RULES:
        if rng.random() < probability and pattern.search(text):
            yield pattern.sub(rng.choice(replacements), text, count=1)
    if rng.random() < TYPO_PROBABILITY:
        yield " ".join(_add_typo(token, rng) for token in tokens)


def _add_typo(token: str, rng: random.Random) -> str:
    """In half of the long words, delete, double or transpose a letter."""
    if len(token) < MIN_TYPO_WORD_LENGTH or not token.isalpha() or rng.random() < 0.5:
        return token
    index = rng.randrange(MIN_TYPO_INDEX, len(token) - 1)
    first, second = token[index], token[index + 1]
    replacement = rng.choice((second, first + first + second, second + first))
    return token[:index] + replacement + token[index + 2 :]
