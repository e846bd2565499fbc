"""Finds the column that holds each post's date, by its name and its values."""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.files.batches import RecordBatch
from tweetsent.files.detection.columns import normalize_column_name
from tweetsent.files.detection.records import PAGE_CONTEXT_KEY
from tweetsent.files.timestamps import MAX_DATE_LENGTH, Timestamps, parse_timestamps

# Normalized names, the most specific first.
DATE_NAMES = (
    "createdat tweetcreatedat timestamputc datetime createtime createdtime creationtime takenat",
    "date timestamp tweetat tweetdate commentdate reviewdate published publishedat postedat "
    "dateposted datecreated datepublished createddate created createdutc",
    "postdate time timeparsed day posted timestampms timeus",
)
RANKS = {name: rank for rank, names in enumerate(DATE_NAMES) for name in names.split()}
DATE_WORD_RANK, UNRECOGNIZED_RANK, MODIFICATION_RANK = range(len(DATE_NAMES), len(DATE_NAMES) + 3)
DATE_WORD = re.compile(r"date|timestamp|created|published|posted|epoch")
MODIFICATION_WORD = re.compile(r"updated|modified|edited|indexed")
# These date something other than the post.
EXCLUDED_WORD = re.compile(
    r"user|author(?!ed)|account|owner|profile|join|member|regist|signup|birth|born|^dob|dob$|expir"
    r"|retweeted|quoted|referenced|threadgate|collect|scrape|crawl|retriev|download|export"
)
# The JSON reader copies the fields around a list of records, such as a video's date, to this path.
WRAPPER_PREFIX = f"{PAGE_CONTEXT_KEY}."
# MongoDB and Firestore wrap a date in an object.
DATE_OBJECT_SUFFIX = re.compile(r"\.(?:\$date(?:\.\$numberLong)?|_?seconds)$")
# The start of 2000. Earlier dates under an unrecognized name are more likely dates of birth.
MIN_PLAUSIBLE_MINUTES = 10_957 * 24 * 60
# This covers every time zone, and a clock that is slightly wrong.
FUTURE_TOLERANCE_MINUTES = 2 * 24 * 60


def find_date_fields(sample: Mapping[str, list[Any]], date_format: str | None = None) -> list[str]:
    """Return the field that dates the posts, then the fields of that name in nested posts.

    Args:
        sample: The first values of each column, by dotted name.
        date_format: The caller's `date_format`, if any.

    Returns:
        No field if none holds dates. A field with a usual name is returned even if its sample is
        blank or unreadable, unless another holds dates, so that the caller can report it.
    """
    candidates = []
    for index, (field, values) in enumerate(sample.items()):
        rank = _rank_field_name(field)
        if rank is None:
            continue
        has_dates = _has_dates(values, rank, date_format)
        if has_dates or rank < DATE_WORD_RANK:
            is_wrapper_field = field.startswith(WRAPPER_PREFIX)
            candidates.append(
                (not has_dates, is_wrapper_field, rank, field.count("."), index, field)
            )
    fields = [field for *_, field in sorted(candidates)]
    nested_fields = [field for field in fields[1:] if field.endswith(f".{fields[0]}")]
    return fields[:1] + [field for field in nested_fields if not field.startswith(WRAPPER_PREFIX)]


def read_timestamps(
    rows: RecordBatch, fields: Sequence[str], date_format: str | None
) -> tuple[pa.Array, Timestamps]:
    """Return each row's date as text and parsed.

    Args:
        rows: The records.
        fields: The date fields, in order of preference. A later one replaces a date that is
            missing, unreadable or in the future.
        date_format: The caller's `date_format`, if any.
    """
    texts = rows.coalesce_as_text(fields)
    timestamps = parse_timestamps(texts, date_format)
    for field in fields[1:]:
        is_usable = timestamps.get_earliest_minutes() <= get_latest_plausible_minute()
        if is_usable.all():
            break
        texts = pc.if_else(is_usable, texts, pc.coalesce(rows.coalesce_as_text([field]), texts))
        timestamps = parse_timestamps(texts, date_format)
    return texts, timestamps


def get_latest_plausible_minute() -> float:
    """Return the minute since 1970 after which a date counts as being in the future."""
    return time.time() / 60 + FUTURE_TOLERANCE_MINUTES


def _rank_field_name(field: str) -> int | None:
    """Return the field's rank, where lower is better, or None if it cannot date a post."""
    parts = [normalize_column_name(part) for part in DATE_OBJECT_SUFFIX.sub("", field).split(".")]
    if any(map(EXCLUDED_WORD.search, parts)):
        return None
    if MODIFICATION_WORD.search(parts[-1]):
        return MODIFICATION_RANK
    return RANKS.get(
        parts[-1], DATE_WORD_RANK if DATE_WORD.search(parts[-1]) else UNRECOGNIZED_RANK
    )


def _has_dates(values: list[Any], rank: int, date_format: str | None) -> bool:
    texts = [str(value)[: MAX_DATE_LENGTH + 1] for value in values if value not in (None, "")]
    # Identifiers and counts are in the same range as Unix times.
    if not texts or (rank > DATE_WORD_RANK and all(map(_is_number, texts))):
        return False
    encoded_texts = pa.array([text.encode(errors="replace") for text in texts], pa.string())
    minutes = parse_timestamps(encoded_texts, date_format).get_earliest_minutes()
    is_date = minutes >= (MIN_PLAUSIBLE_MINUTES if rank > DATE_WORD_RANK else -np.inf)
    return bool(is_date.mean() > 0.5)


def _is_number(text: str) -> bool:
    return re.fullmatch(r"""["' ]*-?\d+(\.\d+)?([eE]\+?\d+)?["' ]*""", text) is not None
