"""Finds the column of true labels. A column of tweetsent's own predictions is never chosen."""

import itertools
import re
from collections.abc import Collection, Mapping
from typing import Any

from tweetsent.files.detection.columns import resolve_column
from tweetsent.files.source import Batch
from tweetsent.labels import SENTIMENT_RANKS, get_label_key
from tweetsent.utils.formatting import format_names

# A label column's name ends in one of these words.
LABEL_NAME = re.compile(
    r"(?:^|[^a-z])(labels?|sentiment|class|target|polarity|rating|stars|category|emotion|truth)"
    r"[^a-z]*$|^gold$"
)
# These words say that a column holds the truth, and not a prediction.
TRUTH_NAME = re.compile(r"(?<![a-z])(labels?|gold|truth)(?![a-z])")
# What `score_file` appends to the label column's name for the columns beside it.
PREDICTION_SUFFIXES = ("_score", "_spans")
NUMBERED_NAME = re.compile(r"(.*?)(_\d+)?", re.DOTALL)
WRITTEN_SCORE = re.compile(r"0\.\d{1,4}|[01]|")

type Sample = Mapping[str, list[Any]]


def find_label_column(
    batch: Batch, requested_name: str | None, known_keys: Collection[str] | None
) -> str:
    """Return the name of the label column, and record the choice in the batch's diagnostics.

    Args:
        batch: The first batch of an input.
        requested_name: The user's name for the column, or `None` to detect it.
        known_keys: The label keys that have a class. Columns are then chosen by content first.
            If `None`, as in training, they are chosen by name first.

    Raises:
        InputError: The requested column does not exist, or not exactly one column qualifies.
    """
    sample, diagnostics = batch.rows.get_sample(), batch.diagnostics
    has_header = batch.info.csv_dialect is None or batch.info.csv_dialect.has_header
    predictions = [name for name in sample if _is_prediction_column(name, sample)]
    predictions += [] if has_header else _find_unnamed_predictions(sample)
    if requested_name is not None:
        name = resolve_column(requested_name, sample, diagnostics)
        if name in predictions:
            diagnostics.add_warning(f"the labels in {name!r} look like tweetsent's own predictions")
        return name

    names = [name for name in sample if name not in (*predictions, *batch.info.text_fields)]
    candidates = _find_candidates({name: sample[name] for name in names}, known_keys)
    if len(candidates) == 1:
        diagnostics.inferred_settings.append(f"labels in {candidates[0]!r}")
        return candidates[0]
    message = "cannot tell which column holds the labels. Name it with `labels`."
    if candidates or names:
        message += f" The candidates: {format_names(candidates or names)}."
    if predictions:
        message += f" Excluded as tweetsent's own predictions: {format_names(predictions)}."
    diagnostics.raise_input_error(message)


def _find_candidates(sample: Sample, known_keys: Collection[str] | None) -> list[str]:
    keys = {name: list(filter(None, map(get_label_key, sample[name]))) for name in sample}
    vocabulary = SENTIMENT_RANKS if known_keys is None else known_keys
    by_content = [name for name in sample if _is_mostly_in(keys[name], vocabulary)]
    by_name = [name for name in sample if LABEL_NAME.search(name.casefold())]
    candidates = (by_name or by_content) if known_keys is None else (by_content or by_name)
    if len(candidates) != 1 or candidates != list(sample)[-1:]:
        return candidates
    # A model with unordered classes adds only a last column, with no score to identify it by. So
    # that column must have no rival: one that is named like the truth, or has the same classes.
    (last_name,) = candidates
    if TRUTH_NAME.search(last_name.casefold()):
        return candidates
    last_keys = {key for key in keys[last_name] if not key.isdecimal()}
    return [
        name
        for name in sample
        if name == last_name
        or (keys[name] and TRUTH_NAME.search(name.casefold()))
        or _is_mostly_in(keys[name], last_keys)
    ]


def _is_mostly_in(keys: list[str], vocabulary: Collection[str]) -> bool:
    return 2 * sum(key in vocabulary for key in keys) > len(keys)


def _is_prediction_column(name: str, sample: Sample) -> bool:
    """Whether `name` has the sibling columns of `score_file` or of `Predictions.to_pandas`."""
    match = NUMBERED_NAME.fullmatch(name)
    assert match
    prefixes = {(name, ""), (match[1], match[2] or "")}
    first_label = next(filter(None, sample[name]), None)
    suffixes = *PREDICTION_SUFFIXES, f"_p_{first_label}"
    siblings = [prefix + suffix + number for prefix, number in prefixes for suffix in suffixes]
    siblings += [f"p_{first_label}"] * (name == "label")
    return any(sibling in sample for sibling in siblings)


def _find_unnamed_predictions(sample: Sample) -> list[str]:
    """In a file with no header, return the columns that are followed by a column of scores."""
    return [
        name
        for name, next_name in itertools.pairwise(sample)
        if any("." in (value or "") for value in sample[next_name])
        and all(WRITTEN_SCORE.fullmatch(value or "") for value in sample[next_name])
    ]
