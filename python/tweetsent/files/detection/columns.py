"""Finds the column that holds the posts: by a platform's schema, by name, or by content."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from tweetsent.files.detection.platforms import X_API, PlatformMatch, match_platform
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.fields import Sample, has_text_field
from tweetsent.files.input_info import InputInfo
from tweetsent.utils.formatting import format_names

# A lower rank is a more reliable name for the text column.
TEXT_NAMES_BY_RANK = (
    "fulltext tweettext posttext originaltweet rawcontent tweetcontent sentimenttext",
    "text",
    "tweet tweets post posts content message body comment comments review reviews sentence caption "
    "reviewtext commenttext messagetext postcontent feedback texts",
)
TEXT_NAME_RANKS = {
    name: rank for rank, names in enumerate(TEXT_NAMES_BY_RANK) for name in names.split()
}
_METADATA_NAMES = (
    "id index user username screenname name author customer respondent date time timestamp "
    "createdat label sentiment rating score category source url lang language location"
)
METADATA_NAMES = frozenset(_METADATA_NAMES.split())
WEAK_RANK = len(TEXT_NAMES_BY_RANK) - 1
# Chinese, Japanese and Thai have no spaces, so every two characters count as a word.
WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{2}|(?<!\S)[^\W\d_]{2,}")
NUMBER_OR_LINK = re.compile(r"[\d\s.,:/+-]*|https?://\S+")
# Twitter's dates have three words, and names and locations fewer.
MIN_PROSE_WORDS = 4
MAX_INSPECTED_CHARACTERS = 500


class TextEvidence(IntEnum):
    """How strongly a set of fields indicates posts."""

    NONE = 0
    WEAK = 1
    """A text column's name over single words, or another name over short phrases."""
    PROSE = 2
    """Sentences under a name that is not a known one."""
    NAMED = 3
    """Several words under a text column's name."""
    PLATFORM = 4


@dataclass(frozen=True)
class TextCandidates:
    """The fields that may hold the posts. If `platform` is set, they are its text fields."""

    fields: tuple[str, ...]
    evidence: TextEvidence
    platform: PlatformMatch | None = None


def normalize_column_name(name: str) -> str:
    """Return `name` without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def is_text_name(name: str, requested_name: str | None = None) -> bool:
    """Return whether `name` is a usual one for posts, or matches `requested_name`."""
    key = normalize_column_name(name)
    return key in TEXT_NAME_RANKS or (
        requested_name is not None and key == normalize_column_name(requested_name)
    )


def is_strong_text_name(name: str) -> bool:
    """Return whether `name` is rarely used for anything but posts."""
    return TEXT_NAME_RANKS.get(normalize_column_name(name), WEAK_RANK) < WEAK_RANK


def find_column(requested_name: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that `requested_name` spells in any case, or numbers from 1."""
    names = list(names)
    if requested_name in names:
        return requested_name
    keys = normalize_column_name(requested_name), f"column{requested_name}"
    matches = [name for name in names if normalize_column_name(name) in keys]
    return matches[0] if len(matches) == 1 else None


def resolve_column(requested_name: str, names: Iterable[str], diagnostics: ReadDiagnostics) -> str:
    """Return the result of `find_column`, or raise `InputError` with the list of `names`."""
    names = list(names)
    if (name := find_column(requested_name, names)) is None:
        diagnostics.raise_input_error(
            f"there is no column {requested_name!r}. The columns: {format_names(names)}."
        )
    return name


def detect_text_fields(
    sample: Sample, column: str | None, info: InputInfo, diagnostics: ReadDiagnostics
) -> InputInfo:
    """Return `info` with the text fields of the rows in `sample`, and their platform if known.

    Args:
        sample: The first rows.
        column: The text column that the user named, if any.
        info: What is known about the input so far.
        diagnostics: Receives the decision.

    Raises:
        InputError: `column` does not exist, or no single column is clearly the text.
    """
    candidates = find_text_candidates(sample)
    if match := candidates.platform:
        schema = match.schema
        date_fields = [f for f in match.add_prefix(schema.date_fields) if has_text_field(sample, f)]
        info = replace(info, platform=schema.name, date_fields=tuple(date_fields))
    if column is not None:
        if not has_text_field(sample, column):
            column = resolve_column(column, sample, diagnostics)
        return replace(info, text_fields=(column,))
    if match:
        diagnostics.inferred_settings.append(f"{schema.name} layout")
        title_field = schema.title_field and match.prefix + schema.title_field
        return replace(info, text_fields=candidates.fields, title_field=title_field)
    is_only_column = len(sample) == 1 and has_text_field(sample, next(iter(sample)))
    fields = tuple(sample) if is_only_column else candidates.fields
    if len(fields) != 1:
        diagnostics.raise_input_error(
            "cannot tell which column holds the posts. "
            f"Name it with `column`. The candidates: {format_names(fields or sample)}."
        )
    if len(sample) > 1:
        diagnostics.inferred_settings.append(f"text in {fields[0]!r}")
    return replace(info, text_fields=_add_text_variants(fields[0], sample))


def find_text_candidates(sample: Sample) -> TextCandidates:
    """Return the fields of `sample` that are equally likely to hold the posts."""
    match = match_platform(sample)
    if match and not _has_own_text_column(sample, match):
        fields = match.add_prefix(match.schema.text_fields)
        return TextCandidates(fields, TextEvidence.PLATFORM, match)

    prose = dict.fromkeys(name for name, values in sample.items() if is_prose(values))
    textual = [name for name, values in sample.items() if _may_be_text(values)]
    named = _find_best_named(sample, set(textual))
    if not named:
        textual = [name for name in textual if normalize_column_name(name) not in METADATA_NAMES]
        has_phrases = any(_has_phrases(sample[name]) for name in textual)
        evidence = TextEvidence.PROSE if prose else TextEvidence(has_phrases)
        return TextCandidates(tuple(prose or textual), evidence)

    named_prose = [name for name in named if name in prose]
    if not is_text_name(named[0]):
        # A nested "text" may be a quoted post or a caption, so it does not beat prose above it.
        others = [name for name in prose if name.count(".") < named[0].count(".")]
    else:
        others = [] if named_prose or is_strong_text_name(named[0]) else list(prose)
    has_phrases = any(_has_phrases(sample[name]) for name in named)
    evidence = TextEvidence.PROSE if others else TextEvidence.WEAK
    return TextCandidates(
        (*(named_prose or named), *others), TextEvidence.NAMED if has_phrases else evidence
    )


def is_prose(values: Iterable[Any]) -> bool:
    """Return whether the strings among `values` are sentences, on average."""
    counts = [_count_words(value) for value in values if isinstance(value, str) and value.strip()]
    return bool(counts) and sum(counts) >= MIN_PROSE_WORDS * len(counts)


def _has_own_text_column(sample: Sample, match: PlatformMatch) -> bool:
    """Return whether a top-level text column takes precedence over the platform's fields."""
    platform_fields = match.add_prefix(match.schema.text_fields)
    return any(
        (is_strong_text_name(name) or (match.prefix and is_text_name(name))) and is_prose(values)
        for name, values in sample.items()
        if name not in platform_fields
    )


def _find_best_named(sample: Sample, textual: set[str]) -> list[str]:
    """Return the fields with the most reliable text name, top-level ones first."""
    keys = {}
    for name in sample:
        depth, rank = 0, TEXT_NAME_RANKS.get(normalize_column_name(name))
        if rank is None and "." in name and _has_phrases(sample[name]):
            leaf = normalize_column_name(name.rpartition(".")[2])
            depth, rank = name.count("."), TEXT_NAME_RANKS.get(leaf)
        # A column called "Post" or "Comments" may hold links or counts.
        if rank is not None and (rank < WEAK_RANK or name in textual or not textual):
            keys[name] = depth, rank
    best_key = min(keys.values(), default=None)
    return [name for name, key in keys.items() if key == best_key]


def _add_text_variants(field: str, sample: Sample) -> tuple[str, ...]:
    """Add the fields that hold a full text for long posts only, perhaps only in later rows."""
    parent, dot, leaf = field.rpartition(".")
    variants = [parent + dot + name for name in X_API.text_fields if leaf in X_API.text_fields]
    fallbacks = [name for name in sample if normalize_column_name(name) == "text"]
    return tuple(dict.fromkeys([*variants, field, *fallbacks]))


def _count_words(text: str) -> int:
    return len(WORD.findall(text, 0, MAX_INSPECTED_CHARACTERS))


def _has_phrases(values: list[Any]) -> bool:
    return any(isinstance(value, str) and _count_words(value) > 1 for value in values)


def _may_be_text(values: list[Any]) -> bool:
    """Return whether a column holds anything but numbers, lists and links, or nothing yet."""
    filled = [value for value in values if value is not None and value != ""]
    return not filled or any(isinstance(v, str) and not NUMBER_OR_LINK.fullmatch(v) for v in filled)
