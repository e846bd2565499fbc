"""The unlabeled texts for distillation. The same data always gives the same lists."""

import random
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

import tweetsent
from common.splits import filter_training_texts, read_column, read_labeled_texts
from tweetsent.text.vocabulary import RESERVED_TOKENS

SMALL_SETS = ("gop/all", "brands/all", "selfdrive/all")
# News, tickers and press releases are a third of the pool, and they are long and repetitive.
POOL_WEIGHTS = {
    **dict.fromkeys(["congress", "crisislex", "sn2_stocks", "stocknet", "health_news"], 0.2),
    **dict.fromkeys(["natural_hazards", "covidsenti", "tweeteval_emoji", "emocontext_chat"], 0.3),
    **dict.fromkeys(["us_issues_twint", "brands_celebs", "twitter_conv"], 3.0),
    **dict.fromkeys(["spotify_support", "ibm_customer_care"], 2.0),
}
SENTIMENT140_WEIGHT, SMALL_SET_WEIGHT, EMOJI_WEIGHT = 0.08, 2.0, 2.0
EMOJI = re.compile("[☀-➿\U0001f300-\U0001faff]")
EMOTICONS = {
    "positive": (":)", ":)", ":-)", ":D", "=)", ";)", "(:", "<3", "^_^", "xD", ":P"),
    "negative": (":(", ":(", ":-(", ":'(", "=(", "):", ":/", "-_-", ">:(", "</3", "D:"),
}
NEGATION_RULES = (
    (r"\b(is|was|are|were|am|i'm|it's|that's) ", (r"\1 not ", r"\1 not really ", r"\1 hardly ")),
    (r"\b(is|was|are|were) ", (r"\1n't ", r"\1nt ", r"\1 never ", r"\1 far from ")),
    (r"\b(i|we|they) (love|like|hate|enjoy|feel|recommend) ", (r"\1 don't \2 ", r"\1 never \2 ")),
    (r"\b(?:not|never|don't|dont) ", ("",)),
    (r"\b(is|was|are|were)n'?t ", (r"\1 ",)),
)
ADJECTIVE_TEMPLATES = (
    *("{}", "not {}", "so {}", "it's {}", "it's not {}", "not very {}", "wasn't {} at all"),
    *("this is {}", "this isn't {}", "never felt more {}", "nothing {} here", "no longer {}"),
)
CLAUSE_PAIR_TEMPLATES = (
    "{} but {}",
    "{}, but {}",
    "{}. However, {}",
    "although {}, {}",
    "{} and {}",
    "{}, yet {}",
)
EMOTICON_PROBABILITY = 0.2
POSTS_PER_SYNTHETIC_TEXT = 20


@cache
def read_unlabeled_posts() -> list[str]:
    """Return every post in a weighted random order, so that any prefix is a weighted sample."""
    rng = random.Random(0)
    pool = zip(read_column("pool/all", "text"), read_column("pool/all", "source"), strict=True)
    weighted_texts = [
        (text, POOL_WEIGHTS.get(source, 1) * (EMOJI_WEIGHT if EMOJI.search(text) else 1))
        for text, source in pool
    ]
    for name in SMALL_SETS:
        weighted_texts += [(text, SMALL_SET_WEIGHT) for text in read_column(name, "text")]
    # Sentiment140 was labeled by its emoticons, which were then removed. Some texts get one back.
    for text, label in zip(*read_labeled_texts("sentiment140/all"), strict=True):
        emoticon = rng.choice(EMOTICONS[label]) if rng.random() < EMOTICON_PROBABILITY else ""
        weighted_texts.append((f"{text} {emoticon}", SENTIMENT140_WEIGHT))
    weighted_texts.sort(key=lambda pair: rng.expovariate(pair[1]))
    return filter_training_texts([text for text, _ in weighted_texts])


@cache
def read_recent_posts() -> list[str]:
    """Return the posts from 2023, nearly all with emoji, in a random order."""
    texts = read_column("pool_recent/all", "text")
    random.Random(0).shuffle(texts)
    return filter_training_texts(texts)


def generate_synthetic_texts(posts: list[str], count: int) -> list[str]:
    """Return about `count` short texts from `posts`: words, clauses, negations and contrasts.

    Each has so few words that a student can tell which of them determine its label.
    """
    rng, sample = random.Random(0), posts[: POSTS_PER_SYNTHETIC_TEXT * count]
    sample = tweetsent.clean(sample, urls="remove", mentions="remove", skin_tones=False)
    tokens = tweetsent.Vocabulary.fit(sample, min_count=2).tokens[len(RESERVED_TOKENS) :]
    adjective_counts = Counter(
        re.findall(r"\b(?:very|so|too|pretty) ([a-z]{3,}) [.!,]", "\n".join(sample))
    )
    adjectives = [word for word, _ in adjective_counts.most_common(count // 120)]
    clause_counts = Counter(
        clause
        for post in sample
        for clause in re.split(r"(?:^| )[.,;:!?]+(?: |$)", post)
        if 1 <= clause.count(" ") < 8
    )
    opinions = _find_opinions(clause_counts, adjectives)

    texts = [*tokens[: count // 5], *(text for text, _ in clause_counts.most_common(count // 5))]
    texts += [template.format(word) for word in adjectives for template in ADJECTIVE_TEMPLATES]
    for opinion in opinions[: count // 8]:
        pattern, replacements = rng.choice(_find_negation_rules(opinion))
        texts += [opinion, re.sub(pattern, rng.choice(replacements), opinion, count=1)]
    for _ in range(count // 4 if len(opinions) > 1 else 0):
        texts.append(rng.choice(CLAUSE_PAIR_TEMPLATES).format(*rng.sample(opinions, 2)))
    emoji_tokens = [token for token in tokens if EMOJI.search(token)]
    emoticons = [emoticon for group in EMOTICONS.values() for emoticon in group]
    return filter_training_texts([*emoji_tokens, *emoticons, *texts])


def _find_opinions(clauses: Iterable[str], adjectives: list[str]) -> list[str]:
    """Return the clauses that state an opinion, and that a rule can negate."""
    opinion = re.compile(
        rf"(?:is|was|are|'m|'s|not|n't) (?:so |very )?(?:{'|'.join(adjectives)})$"
        r"|^(?:i|we) (?:don't )?(?:love|like|hate|enjoy|feel|recommend) "
    )
    return [
        clause
        for clause in clauses
        if opinion.search(clause) and "but" not in clause.split() and _find_negation_rules(clause)
    ]


def _find_negation_rules(clause: str) -> list[tuple[str, tuple[str, ...]]]:
    return [(pattern, forms) for pattern, forms in NEGATION_RULES if re.search(pattern, clause)]
