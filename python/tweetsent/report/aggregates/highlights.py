"""The strongest posts of each side, and its key phrases. Copies of a post count once."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import pyarrow as pa

from tweetsent.inference.explanation import Explanation, Span
from tweetsent.inference.model import Model
from tweetsent.inference.predictor import Predictor
from tweetsent.report.aggregates.segments import SegmentScan
from tweetsent.report.class_scheme import NEGATIVE, NO_SIDE, ClassScheme
from tweetsent.report.excerpts import MAX_TEXT_LENGTH, finish_excerpt, repair_texts
from tweetsent.storage.config import Architecture
from tweetsent.text.cleaning import clean
from tweetsent.text.deduplication import get_duplicate_keys
from tweetsent.text.options import STOP_WORDS, Options

EXAMPLE_COUNT = 8
# Explaining a post takes as long as scoring twenty, so phrases come from a sample.
SAMPLE_SIZE, TRANSFORMER_SAMPLE_SIZE = 1_500, 400
# Only a prefix of the duplicate key is compared, since a retweet may be truncated.
KEY_PREFIX_LENGTH = 48
MAX_PHRASE_TOKENS, MIN_SPAN_WEIGHT = 3, 0.05
PHRASE_OPTIONS: Options = {
    "urls": "remove",
    "mentions": "remove",
    "punctuation": "remove",
    "skin_tones": False,
}
NEGATION = re.compile(r"no|not|never|cannot|dont|cant|\w+n't")
# A mask such as [phone] ends a clause too.
CLAUSE_END = re.compile(r"[.,;:!?\n\[]")


class HighlightTables(NamedTuple):
    """The attributes of `ReportTables` with these names."""

    examples: dict[str, list[Explanation]]
    example_groups: dict[str, list[str | None]]
    phrases: pa.Table
    explained: int


class Highlights:
    """Explains some of the sampled posts.

    Args:
        predictor: What scored the posts. Only a `Model` gives spans and phrases.
        scheme: Its classes.
        scan: The samples.
        show_contacts: Whether to leave contact details unmasked.
    """

    def __init__(
        self, predictor: Predictor, scheme: ClassScheme, scan: SegmentScan, *, show_contacts: bool
    ) -> None:
        self._model = predictor if isinstance(predictor, Model) else None
        self._scheme, self._scan, self._show_contacts = scheme, scan, show_contacts

    def build_tables(self) -> HighlightTables:
        """Return the examples and the phrases."""
        return HighlightTables(*self._explain_examples(), *self._build_phrase_table())

    def _explain_examples(self) -> tuple[dict[str, list[Explanation]], dict[str, list[str | None]]]:
        """Return each side's strongest posts, taken from each group in turn, and their groups."""
        examples, example_groups = {}, {}
        for side_index, side in enumerate(self._scheme.sides):
            overall, *by_group = (
                [(index, next(iter(segment.keys), None)) for index in sample.strongest[side_index]]
                for segment, sample in zip(self._scan.segments, self._scan.samples, strict=True)
            )
            candidates = [item for items in zip_longest(*by_group) for item in items if item]
            group_by_index = dict(reversed(candidates))
            indices = self._remove_copies([index for index, _ in candidates + overall])
            indices = sorted(
                indices[:EXAMPLE_COUNT], key=lambda i: -self._scan.posts.details.strengths[i]
            )
            examples[side] = self._explain_posts(indices)
            example_groups[side] = [group_by_index.get(index) for index in indices]
        return examples, example_groups

    def _build_phrase_table(self) -> tuple[pa.Table, int]:
        """Return each side's phrases by descending total weight, and the sample size."""
        sides = self._scheme.side_indices[self._scan.posts.class_indices]
        sample, sample_size = self._scan.samples[0].distinct, 0
        if self._model:
            is_transformer = self._model.config.architecture == Architecture.TRANSFORMER
            sample_size = TRANSFORMER_SAMPLE_SIZE if is_transformer else SAMPLE_SIZE
        indices = self._remove_copies(sample[sides[sample] != NO_SIDE][:sample_size].tolist())

        weights: defaultdict[tuple[int, str], list[float]] = defaultdict(list)
        for index, explanation in zip(indices, self._explain_posts(indices), strict=True):
            side = int(sides[index])
            polarity = -1 if self._scheme.ordered and self._scheme.sides[side] == NEGATIVE else 1
            for phrase, weight in dict(_extract_key_phrases(explanation, polarity)).items():
                weights[side, phrase].append(weight)
        keys = sorted(weights, key=lambda key: (key[0], -abs(sum(weights[key]))))
        columns = {
            "side": pa.array([self._scheme.sides[side] for side, _ in keys], pa.string()),
            "phrase": pa.array([phrase for _, phrase in keys], pa.string()),
            "posts": pa.array([len(weights[key]) for key in keys], pa.int64()),
            "weight": pa.array(
                [sum(weights[key]) / len(weights[key]) for key in keys], pa.float64()
            ),
        }
        return pa.table(columns), len(indices)

    def _remove_copies(self, indices: Sequence[int]) -> list[int]:
        keys = get_duplicate_keys([self._scan.posts.texts[index] for index in indices])
        index_by_key: dict[str, int] = {}
        for key, index in zip(keys, indices, strict=True):
            index_by_key.setdefault(key[:KEY_PREFIX_LENGTH], index)
        return list(index_by_key.values())

    def _explain_posts(self, indices: Sequence[int]) -> list[Explanation]:
        """Return an explanation of each post's text as it is shown: repaired, cut and masked."""
        posts = self._scan.posts
        texts = repair_texts([posts.texts[index] for index in indices])
        prefixes = [text[:MAX_TEXT_LENGTH] for text in texts]
        if self._model:
            explanations = self._model.explain(prefixes)
        else:
            labels = [self._scheme.classes[posts.class_indices[index]] for index in indices]
            explanations = [
                Explanation(prefix, label, float(posts.details.scores[index]), ())
                for prefix, label, index in zip(prefixes, labels, indices, strict=True)
            ]
        return [
            finish_excerpt(explanation, text, show_contacts=self._show_contacts)
            for explanation, text in zip(explanations, texts, strict=True)
        ]


def _extract_key_phrases(explanation: Explanation, polarity: int) -> Iterator[tuple[str, float]]:
    """Yield the runs of adjacent spans with a large weight of that sign, such as "not good"."""
    min_weight = max([MIN_SPAN_WEIGHT, *(polarity * span.weight / 2 for span in explanation.spans)])
    runs: list[list[Span]] = []
    for span in explanation.spans:
        if polarity * span.weight < min_weight:
            continue
        is_adjacent = runs and not explanation.text[runs[-1][-1].end : span.start].strip()
        if is_adjacent and len(runs[-1]) < MAX_PHRASE_TOKENS:
            runs[-1].append(span)
        else:
            runs.append([span])
    for run in runs:
        if phrase := _normalize_phrase(explanation.text, run[0].start, run[-1].end):
            yield phrase, max((span.weight for span in run), key=abs)


def _normalize_phrase(text: str, start: int, end: int) -> str:
    """Return the range's tokens, or "" if none is a content word. A negation adds its object."""
    tokens = list(dict.fromkeys(_split_tokens(text[start:end])))
    if tokens and NEGATION.fullmatch(tokens[-1]):
        clause = CLAUSE_END.split(text[end : end + 40])[0]
        for token in _split_tokens(clause)[:MAX_PHRASE_TOKENS]:
            tokens.append(token)
            if token not in STOP_WORDS:
                break
    return " ".join(tokens) if any(map(_is_content_word, tokens)) else ""


@functools.lru_cache(maxsize=4096)
def _split_tokens(text: str) -> tuple[str, ...]:
    return tuple(clean(text, **PHRASE_OPTIONS).split())


def _is_content_word(token: str) -> bool:
    is_single_letter = len(token) == 1 and token.isascii()
    return not (token in STOP_WORDS or NEGATION.fullmatch(token) or is_single_letter)
