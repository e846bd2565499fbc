"""The rows that the teacher may label, and the order in which it does.

The set of rows depends only on the data, so their labels can be found again by hash. The order also
depends on the bundled models. Any prefix of it has the queues in the proportions of `QUEUE_SHARES`.
"""

import calendar
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np

import tweetsent
from common import splits
from common.augmentation.emoticons import ALL_EMOTICONS_AND_EMOJI
from common.augmentation.targets import generate_comparisons
from common.soft_labels import Candidate
from common.student_tasks import PLAIN_TASKS, TARGET_SENTIMENT
from common.unlabeled_texts import generate_synthetic_texts, read_recent_posts, read_unlabeled_posts

QUEUE_SHARES = {
    "uncertain": 22,  # Posts on which the bundled models are least sure.
    "typical": 12,  # Students also need clear cases, and the new tasks have no model to ask.
    "recent": 16,
    "constructions": 8,
    "synthetic": 10,
    "labeled sets": 12,
    "names": 13,
    "labeled targets": 4,
    "comparisons": 3,
}
# The teacher never gets further than this into one queue.
MAX_QUEUE_LENGTH = 200_000
SYNTHETIC_TEXT_COUNT, SCORED_POST_COUNT = 60_000, 800_000
EXTRA_TEXT_SETS = ("dynasent/train", "hatemoji_build/train")
# Real posts with the constructions whose words mislead a small model.
CONSTRUCTIONS = {
    "negated problem": r"\b(no|zero|without|never had)( any)? (issue|problem|trouble|complaint)",
    "superlative": r"\b(can'?t|cannot|couldn'?t|never)\b.{0,30}\b(enough|more|better|happier)\b",
    "polite request": r"\b(kindly|(could|would|can) you please|please (fix|sort|stop|help))\b",
    "tears": "[😭💀🥹🥲]",
    "slang": r"\b(slaps|slay(ed)?|goated|mid|bussin|no cap|lowkey|cringe|banger|ate that|sus|fr)\b",
}
MENTION = re.compile(r"(?<!\w)(?<!RT )@(?!user\b)\w{3,}", re.IGNORECASE)
CAPITALIZED_PHRASE = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+){0,2}\b")
MAX_NAMES_PER_POST, MIN_CAPITALIZED_RATIO = 2, 3
DATE_WORDS = {*calendar.day_name, *calendar.month_name, *calendar.month_abbr}


@cache
def list_queues() -> dict[str, list[Candidate]]:
    """Return each queue's rows. "uncertain" is not sorted yet, and holds every post of the pool."""
    posts, recent_posts = read_unlabeled_posts(), read_recent_posts()
    set_names = [name for task in PLAIN_TASKS for name in task.human_sets] + [*EXTRA_TEXT_SETS]
    synthetic_texts = generate_synthetic_texts(posts, SYNTHETIC_TEXT_COUNT)
    random.Random(0).shuffle(synthetic_texts)
    comparisons = generate_comparisons()
    texts_by_queue = {
        "uncertain": posts,
        "typical": posts[:MAX_QUEUE_LENGTH],
        "recent": recent_posts,
        "constructions": _interleave_evenly(_find_constructions([*recent_posts, *posts])),
        "synthetic": _interleave_evenly([synthetic_texts, ALL_EMOTICONS_AND_EMOJI]),
    }
    return {name: list(map(Candidate, texts)) for name, texts in texts_by_queue.items()} | {
        "labeled sets": _read_labeled_sets(set_names),
        "names": list(islice(_find_names(posts[:SCORED_POST_COUNT]), MAX_QUEUE_LENGTH)),
        "labeled targets": _read_labeled_sets(TARGET_SENTIMENT.human_sets),
        "comparisons": list(map(Candidate, comparisons.texts, comparisons.targets, strict=True)),
    }


def list_candidates() -> list[Candidate]:
    return list(dict.fromkeys(row for queue in list_queues().values() for row in queue))


def prioritize_candidates() -> list[Candidate]:
    """Return the English candidates, the most useful first."""
    queues = list_queues()
    queues = queues | {"uncertain": _sort_by_uncertainty(queues["uncertain"][:SCORED_POST_COUNT])}
    heads = [queues[name][:MAX_QUEUE_LENGTH] for name in QUEUE_SHARES]
    rows = list(dict.fromkeys(_interleave(heads, list(QUEUE_SHARES.values()))))
    languages = tweetsent.detect_language([row.text for row in rows])
    return [row for row, code in zip(rows, languages, strict=True) if code in ("en", None)]


def _sort_by_uncertainty(posts: list[Candidate]) -> list[Candidate]:
    """Sample by the square of the uncertainty. A strict sort would give only ambiguous posts."""
    texts = [post.text for post in posts]
    mean = sum(tweetsent.predict(texts, name).probabilities for name in ("cnn", "gru")) / 2
    weights = np.nan_to_num(1 - np.max(mean, 1)) ** 2 + 1e-9
    keys = np.random.default_rng(0).exponential(size=len(posts)) / weights
    return [posts[row] for row in keys.argsort()]


def _interleave[T](queues: Sequence[Sequence[T]], shares: Sequence[float]) -> list[T]:
    items = [item for queue in queues for item in queue]
    keys = [(np.arange(len(x)) + 0.5) / share for x, share in zip(queues, shares, strict=True)]
    return [items[index] for index in np.concatenate(keys).argsort(kind="stable")]


def _interleave_evenly[T](queues: Sequence[Sequence[T]]) -> list[T]:
    return _interleave(queues, [1] * len(queues))


def _find_constructions(posts: list[str]) -> list[list[str]]:
    patterns = [re.compile(pattern, re.IGNORECASE) for pattern in CONSTRUCTIONS.values()]
    max_count = MAX_QUEUE_LENGTH // len(patterns)
    return [list(islice(filter(pattern.search, posts), max_count)) for pattern in patterns]


def _read_labeled_sets(names: Sequence[str]) -> list[Candidate]:
    sets = [splits.read_training_rows(name) for name in names]
    return [Candidate(row["text"], row.get("target", "")) for row in _interleave_evenly(sets)]


def _find_names(posts: list[str]) -> Iterator[Candidate]:
    """A name is a mention, or a phrase whose first word is rarely written in lowercase."""
    word_counts = Counter(word for post in posts for word in post.split())
    for post in posts:
        phrases = [
            phrase
            for phrase in CAPITALIZED_PHRASE.findall(post)
            if (word := phrase.split()[0]) not in DATE_WORDS
            and word_counts[word] > MIN_CAPITALIZED_RATIO * word_counts[word.lower()]
        ]
        names = list(dict.fromkeys([*phrases, *MENTION.findall(post)]))
        yield from (Candidate(post, name) for name in names[:MAX_NAMES_PER_POST])
