"""Selects each row's text from the input's text fields, so that a full text replaces a truncated
one in any format and at any row."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.files.batches import RecordBatch, coalesce_strings
from tweetsent.files.input_info import InputInfo

TRUNCATION_SUFFIX = re.compile(r" ?(?:…|\.\.\.)? ?(?:https://t\.co/\w+)?$")
# The longest suffix that the pattern needs to see.
MAX_SUFFIX_LENGTH = 40
REMOVED_BODIES = ("[removed]", "[deleted]")
# Reddit data sets that mix submissions and comments give every comment this title.
COMMENT_TITLE = "Comment"


def select_texts(rows: RecordBatch, info: InputInfo) -> pa.Array:
    """Return the text of each of `rows`.

    It is the first of `info.text_fields` that is filled, unless a later one continues it. A title
    in `info.title_field` goes before it.
    """
    columns = rows.get_text_columns(info.text_fields)
    texts = coalesce_strings(columns, len(rows))
    for alternatives in columns[1:]:
        texts = _replace_truncated(texts, alternatives)
    for titles in rows.get_text_columns([info.title_field]) if info.title_field else ():
        texts = _prepend_titles(texts, titles)
    return texts


def remove_truncation_suffix(text: str) -> str:
    """Return `text` without the ellipsis and the link that mark where it was cut."""
    suffix = TRUNCATION_SUFFIX.search(text, max(0, len(text) - MAX_SUFFIX_LENGTH))
    return text[: suffix.start()] if suffix else text


def _replace_truncated(texts: pa.Array, alternatives: pa.Array) -> pa.Array:
    is_longer = pc.fill_null(
        pc.greater(pc.binary_length(alternatives), pc.binary_length(texts)), False
    )
    if not is_longer.true_count:
        return texts
    pairs = zip(*(a.filter(is_longer).to_pylist() for a in (texts, alternatives)), strict=True)
    selected = [
        longer if longer.startswith(remove_truncation_suffix(text) or text) else text
        for text, longer in pairs
    ]
    return pc.replace_with_mask(texts, is_longer, pa.array(selected, pa.string()))


def _prepend_titles(bodies: pa.Array, titles: pa.Array) -> pa.Array:
    has_title = pc.invert(pc.is_in(titles, pa.array(["", COMMENT_TITLE, None], pa.string())))
    has_body = pc.invert(pc.is_in(bodies, pa.array(["", *REMOVED_BODIES, None], pa.string())))
    joined = pc.if_else(has_body, pc.binary_join_element_wise(titles, bodies, "\n"), titles)
    return pc.if_else(has_title, joined, bodies)
