"""From users' labels to class indices. The Python API and the commands share these rules."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tweetsent import _core
from tweetsent.utils.typing import Indices

# Names that have a known order, lowest first. Names on one line are synonyms.
SENTIMENT_LEVELS = (
    "very negative|extremely negative|strongly negative",
    "negative|neg|bad|bearish",
    "somewhat negative|slightly negative",
    "neutral|neu",
    "somewhat positive|slightly positive",
    "positive|pos|good|bullish",
    "very positive|extremely positive|strongly positive",
)
SENTIMENT_RANKS = {
    name: rank for rank, names in enumerate(SENTIMENT_LEVELS) for name in names.split("|")
}
# Other numbers may be category codes, as when 0, 1 and 2 stand for bearish, bullish and neutral.
SCALES = ((0, 1), (-1, 1), (-1, 0, 1), (0, 4), (0, 2, 4), (1, 2, 3, 4, 5), (-2, -1, 0, 1, 2))
STAR_RATING = re.compile(r"(\d+(?:\.\d+)?) ?stars?")
INTEGRAL_FLOAT = re.compile(r"([+-]?\d+)\.0+")


def normalize_label(label: object) -> str:
    """Strip a label, and write 1.0 as 1: pandas stores integers with a missing value as floats."""
    name = unicodedata.normalize("NFKC", str(label)).strip()
    return match[1] if (match := INTEGRAL_FLOAT.fullmatch(name)) else name


def get_label_key(label: object) -> str:
    """Return what all spellings of a label share."""
    return "" if label is None else normalize_label(label).casefold()


def choose_spellings(counts: Counter[str]) -> dict[str, str]:
    """Return the most common spelling for each label key."""
    spellings: dict[str, str] = {}
    for spelling, _ in counts.most_common():
        spellings.setdefault(get_label_key(spelling), spelling)
    return spellings


def merge_spellings(labels: Sequence[str]) -> list[str]:
    """Return each label normalized, in the most common of its spellings."""
    counts = Counter(labels)
    spellings = choose_spellings(counts)
    names = {label: normalize_label(spellings[get_label_key(label)]) for label in counts}
    return [names[label] for label in labels]


def infer_class_order(names: Collection[str]) -> tuple[str, ...] | None:
    """Return `names` from lowest to highest, if they are sentiments, stars or a usual scale."""
    for scale in SCALES:
        if set(names) == set(map(str, scale)):
            return tuple(map(str, scale))
    keys = {name: " ".join(re.split(r"[\s_-]+", get_label_key(name))) for name in names}
    sentiment_ranks = {n: SENTIMENT_RANKS[key] for n, key in keys.items() if key in SENTIMENT_RANKS}
    star_counts = {n: float(m[1]) for n, key in keys.items() if (m := STAR_RATING.fullmatch(key))}
    for ranks in sentiment_ranks, star_counts:
        if len(set(ranks.values())) == len(keys):
            return tuple(sorted(ranks, key=ranks.__getitem__))
    return None


@dataclass(frozen=True)
class EncodedLabels:
    classes: tuple[str, ...]
    ordered: bool
    class_indices: Indices

    @classmethod
    def from_labels(cls, labels: Iterable[Any], classes: Sequence[object] | None) -> Self:
        """Find the classes of training labels. `classes`, if given, names and orders them."""
        names = []
        for row, label in enumerate(labels):
            is_null = _core.is_missing(label) or not getattr(label, "is_valid", True)
            if is_null or not str(label).strip():
                raise ValueError(f"Row {row} has no label. Drop such rows, or label them.")
            names.append(str(label))
        if classes is None:
            names = merge_spellings(names)
        distinct_names = sorted(set(names))
        if len(distinct_names) < 2:
            raise ValueError(
                f"Training needs two classes or more; the labels are {distinct_names}."
            )
        order = infer_class_order(distinct_names) if classes is None else tuple(map(str, classes))
        class_names = tuple(distinct_names) if order is None else order
        indices = _match_classes(distinct_names, class_names)
        if set(indices.values()) != set(range(len(class_names))):
            raise ValueError(
                f"classes={list(class_names)} must list each label once: {distinct_names}."
            )
        return cls(class_names, order is not None, np.array([indices[name] for name in names]))


def encode_labels(labels: Iterable[object], classes: Sequence[str]) -> Indices:
    """Return each label's index in a model's `classes`."""
    names = list(map(str, labels))
    indices = _match_classes(dict.fromkeys(names), classes)
    for name, index in indices.items():
        if index is None:
            raise ValueError(
                f"Row {names.index(name)} has the label '{name}', "
                f"but the model's classes are {', '.join(classes)}."
            )
    return np.array([indices[name] for name in names], np.intp)


def _match_classes(labels: Iterable[str], classes: Sequence[str]) -> dict[str, int | None]:
    """An exact match wins, since a saved model may have classes that differ only in case."""
    by_name = {name: index for index, name in enumerate(classes)}
    by_key = {get_label_key(name): index for name, index in by_name.items()}
    return {label: by_name.get(label, by_key.get(get_label_key(label))) for label in labels}
