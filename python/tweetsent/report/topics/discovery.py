"""`PhraseIndex`: finds the phrases that distinguish one set of sampled posts from another."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tweetsent import _core
from tweetsent.report.scanning import compute_offsets
from tweetsent.report.significance import compare_proportions, get_min_z_score
from tweetsent.report.topics.lexicon import Lexicon, Role
from tweetsent.report.topics.synonyms import SynonymDetector
from tweetsent.text.cleaning import get_cleaner
from tweetsent.text.deduplication import KEY_OPTIONS
from tweetsent.utils.typing import Array

MAX_PHRASE_WORDS, LEMMA_BITS = 3, 21
MIN_TOPIC_POSTS, MIN_TOPIC_PROPORTION = 3, 0.004
# From this many posts on, so many phrases occur three or four times that they are mostly noise.
LARGE_SAMPLE_SIZE, MIN_LARGE_SAMPLE_POSTS = 150, 5
# A phrase in this many posts, and this proportion of them, needs only weak evidence to be a topic.
MIN_COMMON_POSTS, MIN_COMMON_PROPORTION, MIN_COMMON_Z_SCORE = 10, 0.015, 1.5
# The number of phrases that may pass as distinctive by chance, on either side.
MAX_CHANCE_TOPICS = 0.9
ELLIPSES = ("...", "…")
# Words are a phrase if they occur together in this proportion of the rarest content word's uses.
MIN_COLLOCATION = 0.2
# A word or phrase is only a fragment if this proportion of its uses is in one longer phrase.
MIN_FRAGMENT_PROPORTION = 0.5
# A phrase repeats a better topic if their overlap is this far from chance towards complete.
MAX_OVERLAP = 0.5
# A phrase in this proportion of all posts is what the collection was selected by, unless it is this
# many times more common on the side.
MIN_THEME_PROPORTION, MAX_THEME_LIFT = 0.2, 2
# Past these, a higher ratio no longer improves a phrase's rank.
MAX_LIFT, MAX_KEYNESS = 5, 20
# Under 1, so that a specific phrase can outrank a more common and vaguer one.
COUNT_EXPONENT = 0.8
# With fewer posts to compare with, topics are ranked by frequency and keyness alone.
MIN_BACKGROUND_POSTS = 20
CANDIDATES_PER_TOPIC = 4


@dataclass(frozen=True)
class Topic:
    phrases: list[str]
    """The spellings, most common first. The first is the topic's name."""
    posts: Array
    """The indices of the sampled posts that contain one, in ascending order."""

    def merge(self, other: Topic) -> Topic:
        """Return this topic with the spellings of `other` appended."""
        return Topic(self.phrases + other.phrases, np.union1d(self.posts, other.posts))


class PhraseIndex:
    """The phrases of one to three words in each of `texts`. Inflections are one phrase.

    Args:
        texts: The sampled posts.
        languages: The ISO 639-1 codes of their main languages.
    """

    def __init__(self, texts: Sequence[str], languages: Iterable[str]) -> None:
        chunk = _core.Chunk.from_list(texts)
        self._words, self._tokens, word_counts = _core.encode_words(get_cleaner(KEY_OPTIONS), chunk)
        lexicon = Lexicon(self._words, np.bincount(self._tokens), languages)
        token_posts = np.arange(len(texts)).repeat(word_counts)
        roles = lexicon.roles[self._tokens]
        # The last word of a truncated post is often cut.
        last_tokens = word_counts.cumsum()[word_counts > 1] - 1
        is_ellipsis = np.array([word in ELLIPSES for word in self._words], bool)
        roles[last_tokens[is_ellipsis[self._tokens[last_tokens]]] - 1] = Role.EXCLUDED
        self._positions, phrase_ids, self._lengths = _find_phrases(
            lexicon.lemma_indices[self._tokens], roles, token_posts
        )
        phrase_count = len(self._lengths)
        self._position_offsets = compute_offsets(np.bincount(phrase_ids, minlength=phrase_count))
        self._position_posts = token_posts[self._positions]

        first_positions = self._positions[self._position_offsets[:-1]]
        self._first_tokens = [
            self._tokens[first_positions + np.minimum(offset, self._lengths - 1)]
            for offset in range(MAX_PHRASE_WORDS)
        ]
        self._lemmas = lexicon.lemma_indices[self._first_tokens].T
        keyness = lexicon.keyness[self._first_tokens].max(0, initial=0)
        self._weights = np.log1p(keyness.clip(max=MAX_KEYNESS))

        pairs = np.sort(self._position_posts << 32 | phrase_ids)
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        self._post_phrases = pairs & 0xFFFF_FFFF
        self._post_offsets = compute_offsets(np.bincount(pairs >> 32, minlength=len(texts)))
        self._post_count = len(texts)
        self._synonyms = SynonymDetector(texts, self._tokens)
        self._topics: dict[int, Topic] = {}

    def find_topics(
        self, posts: Array, background_posts: Array, count: int, group_name: str = ""
    ) -> list[Topic]:
        """Return the best topics that are more common in `posts` than in `background_posts`.

        Args:
            posts, background_posts: Indices of texts.
            count: The maximum number of topics.
            group_name: The name of the posts' group. No part of it is a topic.
        """
        name_letters = "".join(filter(str.isalnum, group_name.lower()))
        is_selected = np.zeros(self._post_count, bool)
        is_selected[posts] = True
        topics: list[Topic] = []
        accepted: list[tuple[int, set[int], Array]] = []
        scores: list[float] = []
        for phrase, score in self._rank_phrases(posts, background_posts, count):
            lemmas, topic = set(self._lemmas[phrase].tolist()), self._get_topic(phrase)
            if any(text.replace(" ", "") in name_letters for text in topic.phrases):
                continue
            selected_posts = topic.posts[is_selected[topic.posts]]
            for index, (other, other_lemmas, has_other) in enumerate(accepted):
                if self._are_equivalent(phrase, other):
                    has_other[selected_posts] = True
                    topics[index] = topics[index].merge(topic)
                    scores[index] += score
                    break
                chance = np.count_nonzero(has_other) / len(posts)
                overlap = np.count_nonzero(has_other[selected_posts]) / len(selected_posts)
                is_nested = lemmas <= other_lemmas or other_lemmas <= lemmas
                if is_nested or overlap - chance > MAX_OVERLAP * (1 - chance):
                    break
            else:
                if len(topics) < count:
                    topics.append(topic)
                    scores.append(score)
                    accepted.append((phrase, lemmas, np.zeros(self._post_count, bool)))
                    accepted[-1][2][selected_posts] = True
        return [topics[index] for index in np.argsort(np.negative(scores), kind="stable")]

    def count_candidates(self, posts: Array) -> int:
        """Return the number of phrases that occur in enough of `posts` to be a topic."""
        return int(np.count_nonzero(self._count_posts(posts) >= MIN_TOPIC_POSTS))

    def _are_equivalent(self, phrase: int, other: int) -> bool:
        names = [self._topics[item].phrases[0] for item in (phrase, other)]
        if names[0].replace(" ", "") == names[1].replace(" ", ""):
            return True
        return self._synonyms.are_synonyms(*names)

    def _rank_phrases(
        self, posts: Array, background_posts: Array, topic_count: int
    ) -> Iterable[tuple[int, float]]:
        counts = self._count_posts(posts)
        candidate_count = int(np.count_nonzero(counts >= MIN_TOPIC_POSTS))
        min_count = MIN_LARGE_SAMPLE_POSTS if len(posts) >= LARGE_SAMPLE_SIZE else MIN_TOPIC_POSTS
        phrases = np.flatnonzero(counts >= max(min_count, MIN_TOPIC_PROPORTION * len(posts)))
        counts = counts[phrases]
        scores = counts**COUNT_EXPONENT * self._weights[phrases]
        if len(phrases) and len(background_posts) >= MIN_BACKGROUND_POSTS:
            other_counts, other_size = (
                self._count_posts(background_posts)[phrases],
                len(background_posts),
            )
            lift = counts / len(posts) / ((other_counts + 0.5) / other_size)
            z_scores = compare_proportions(counts, len(posts), other_counts, other_size)
            is_common = counts + other_counts > MIN_THEME_PROPORTION * (len(posts) + other_size)
            is_theme = is_common & (lift < MAX_THEME_LIFT)
            is_distinctive = z_scores > get_min_z_score(MAX_CHANCE_TOPICS, candidate_count)
            is_frequent = counts >= max(MIN_COMMON_POSTS, MIN_COMMON_PROPORTION * len(posts))
            is_distinctive |= is_frequent & (z_scores > MIN_COMMON_Z_SCORE)
            # The lift of a rare phrase is discounted by its standard error.
            log_lift = np.log(lift) - np.sqrt(1 / counts + 1 / (other_counts + 0.5))
            scores *= log_lift.clip(0.01, np.log(MAX_LIFT)) * (is_distinctive & ~is_theme)
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        order = order[: topic_count * CANDIDATES_PER_TOPIC]
        return zip(phrases[order].tolist(), scores[order].tolist(), strict=True)

    def _count_posts(self, posts: Array) -> Array:
        starts = self._post_offsets[posts]
        lengths = self._post_offsets[posts + 1] - starts
        offsets = compute_offsets(lengths)
        indices = (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])
        return np.bincount(self._post_phrases[indices], minlength=len(self._lengths))

    def _get_topic(self, phrase: int) -> Topic:
        if phrase not in self._topics:
            span = slice(*self._position_offsets[phrase : phrase + 2])
            positions, posts = self._positions[span], self._position_posts[span]
            columns = (self._tokens[positions + n].tolist() for n in range(self._lengths[phrase]))
            spellings = Counter(zip(*columns, strict=True)).most_common()
            phrases = [" ".join(self._words[word] for word in words) for words, _ in spellings]
            self._topics[phrase] = Topic(phrases, posts[np.diff(posts, prepend=-1) != 0])
            if self._lengths[phrase] == 1:
                self._synonyms.add_word(phrases[0], positions, posts)
        return self._topics[phrase]


def _find_phrases(lemmas: Array, roles: Array, token_posts: Array) -> tuple[Array, Array, Array]:
    """Return each occurrence's position and phrase id, sorted by id, and each phrase's length."""
    positions = np.flatnonzero(roles)
    lemmas, is_content = lemmas[positions], roles[positions] == Role.CONTENT
    lemma_counts = np.bincount(lemmas)[lemmas]
    has_next = np.append((np.diff(positions) == 1) & (np.diff(token_posts[positions]) == 0), False)

    # Each level holds, for the n-grams of one length: the index of the first word in `positions`,
    # the n-gram's id, its count, and whether it may be a topic.
    starts, ids, counts = np.arange(len(positions)), lemmas, lemma_counts
    content_counts = min_content_counts = np.where(is_content, lemma_counts, np.inf)
    levels = [(starts, ids, counts, is_content & (counts >= MIN_TOPIC_POSTS))]
    is_collocation = np.ones(len(starts), bool)
    for length in range(2, MAX_PHRASE_WORDS + 1):
        extended = np.flatnonzero(has_next[starts + length - 2] & (counts >= MIN_TOPIC_POSTS))
        shorter_starts, shorter_ids, shorter_counts, is_shorter_valid = levels[-1]
        starts, last_words = starts[extended], starts[extended] + length - 1
        keys = ids[extended] << LEMMA_BITS | lemmas[last_words]
        _, ids, counts = np.unique(keys, return_inverse=True, return_counts=True)
        counts = counts[ids]
        min_content_counts = np.minimum(min_content_counts[extended], content_counts[last_words])
        prefixes, suffixes = extended, shorter_starts.searchsorted(starts + 1)
        is_valid = counts >= np.maximum(MIN_TOPIC_POSTS, MIN_COLLOCATION * min_content_counts)
        is_valid &= is_collocation[prefixes] & is_collocation.take(suffixes, mode="clip")
        is_collocation = is_valid & is_content[starts] & is_content[last_words]
        for parts in prefixes[is_valid], suffixes[is_valid]:
            is_fragment = counts[is_valid] >= MIN_FRAGMENT_PROPORTION * shorter_counts[parts]
            is_shorter_valid &= ~np.isin(shorter_ids, shorter_ids[parts[is_fragment]], kind="table")
        levels.append((starts, ids, counts, is_valid))

    # One sort of packed integers orders the occurrences by length, n-gram and position.
    packed = np.sort(
        np.concatenate(
            [
                length << 60 | ids[is_valid] << 32 | positions[starts[is_valid]]
                for length, (starts, ids, _, is_valid) in enumerate(levels, 1)
            ]
        )
    )
    is_first = np.diff(packed >> 32, prepend=-1) != 0
    return packed & 0xFFFF_FFFF, is_first.cumsum() - 1, packed[is_first] >> 60
