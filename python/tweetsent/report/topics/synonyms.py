"""`SynonymDetector`: common nouns that one collection uses between the same neighboring words."""

from collections.abc import Sequence

import numpy as np

from tweetsent.utils.typing import Array

CONTEXT_WORD_COUNT, MIN_CONTEXT_WORD_USES = 1_000, 10
WEIGHT_BY_OFFSET = {-2: 0.7, -1: 1, 1: 1, 2: 0.7}
MIN_USES, MAX_USES, MIN_COSINE = 30, 2_000, 0.55
# Rival names share contexts too, so a word must be in lower case in this proportion of its posts.
MIN_LOWERCASE_PROPORTION = 0.7


class SynonymDetector:
    """Compares words by the cosine of their contexts, weighted by pointwise mutual information.

    Args:
        texts: The raw posts.
        tokens: The word index of each token of all posts.
    """

    def __init__(self, texts: Sequence[str], tokens: Array) -> None:
        counts = np.bincount(tokens)
        common_words = np.argsort(-counts, kind="stable")[:CONTEXT_WORD_COUNT]
        common_words = common_words[counts[common_words] >= MIN_CONTEXT_WORD_USES]
        self._texts, self._tokens = texts, tokens
        self._context_rates = counts[common_words] / max(len(tokens), 1)
        self._context_indices = np.full(len(counts), len(common_words))
        self._context_indices[common_words] = np.arange(len(common_words))
        self._occurrences: dict[str, tuple[Array, Array]] = {}
        self._vectors: dict[str, Array] = {}

    def add_word(self, word: str, positions: Array, posts: Array) -> None:
        """Record the token position and the post index of each use of `word`."""
        if len(positions) >= MIN_USES:
            stride = -(-len(positions) // MAX_USES)
            self._occurrences[word] = positions[::stride], posts[::stride]

    def are_synonyms(self, *words: str) -> bool:
        """Return whether two `words` were both added, and are used alike."""
        if not all(word in self._occurrences for word in words):
            return False
        cosine = np.dot(*map(self._get_vector, words))
        return bool(cosine >= MIN_COSINE) and all(map(self._is_lowercase, words))

    def _get_vector(self, word: str) -> Array:
        if word not in self._vectors:
            positions, parts = self._occurrences[word][0], []
            for offset, weight in WEIGHT_BY_OFFSET.items():
                contexts = self._context_indices[self._tokens.take(positions + offset, mode="clip")]
                counts = np.bincount(contexts, minlength=len(self._context_rates) + 1)[:-1]
                rates = counts / len(positions)
                parts.append(weight * rates**0.5 * np.log((rates / self._context_rates).clip(1)))
            vector = np.concatenate(parts, dtype=np.float32)
            self._vectors[word] = vector / (np.linalg.norm(vector) or 1)
        return self._vectors[word]

    def _is_lowercase(self, word: str) -> bool:
        texts = [self._texts[post] for post in self._occurrences[word][1][:200]]
        lowercase_count = sum(word in text for text in texts)
        total = sum(word in text.lower() for text in texts)
        return lowercase_count >= MIN_LOWERCASE_PROPORTION * total
