"""Reads a block of well-formed JSON Lines with the native parser. Only the records that it cannot
resolve become Python objects, and every record keeps its own bytes."""

from collections.abc import Sequence

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.files.batches import JsonLinesBatch, extract_text_columns
from tweetsent.files.fields import get_top_level_keys
from tweetsent.files.readers.api_responses import ALL_ERROR_KEYS, ERROR_KEYS, may_be_api_error
from tweetsent.files.readers.json_records import RecordExtractor


def parse_json_lines(
    content: bytes, line_number: int, fields: Sequence[str], extractor: RecordExtractor
) -> tuple[JsonLinesBatch, int] | None:
    """Parse the complete lines of `content`, if each is blank or one plain record.

    Args:
        content: UTF-8. What follows its last line feed is ignored.
        line_number: The number of its first line.
        fields: The text fields to extract.
        extractor: Tells a plain record from an API error or page.

    Returns:
        The rows and the number of lines, or `None` if some line needs the general scanner.
    """
    if (records := _core.read_json_lines(content, fields)) is None:
        return None
    columns = {
        name: None if column is None else pa.array(column)
        for name, column in zip(fields, records.columns, strict=True)
    }
    batch = JsonLinesBatch(
        records.line_indices.astype(np.int64) + line_number,
        pa.array(records.lines),
        columns,
        None if records.keys is None else frozenset(records.keys),
    )
    try:
        if len(records.unresolved_rows):
            batch.text_columns = _resolve_rows(batch, records.unresolved_rows.astype(np.intp))
        are_plain = _are_plain_records(batch, extractor)
    except ValueError, RecursionError, msgspec.DecodeError:
        return None
    return (batch, records.line_count) if are_plain else None


def _resolve_rows(batch: JsonLinesBatch, indices: NDArray[np.intp]) -> dict[str, pa.Array | None]:
    """Return `batch.text_columns` with the texts of the rows at `indices` filled in."""
    columns = dict(batch.text_columns)
    records = batch.take(indices).get_partial_records(get_top_level_keys(columns))
    if len(records) != len(indices):
        raise ValueError("A line holds several JSON values.")
    mask = np.zeros(len(batch), bool)
    mask[indices] = True
    for name, texts in extract_text_columns(records, list(columns)).items():
        column = pa.nulls(len(batch), pa.string()) if columns[name] is None else columns[name]
        columns[name] = pc.replace_with_mask(column, pa.array(mask), texts)
    return columns


def _are_plain_records(batch: JsonLinesBatch, extractor: RecordExtractor) -> bool:
    text_keys = get_top_level_keys(batch.text_columns)
    may_have_errors = batch.keys is None or not ERROR_KEYS.isdisjoint(batch.keys)
    # A row with a text is plain, unless an API error could have that field too.
    conclusive_fields = [
        name
        for name in batch.text_columns
        if not may_have_errors or ALL_ERROR_KEYS.isdisjoint(get_top_level_keys([name]))
    ]
    sizes = pc.binary_length(batch.coalesce_as_text(conclusive_fields))
    if not len(indices := np.flatnonzero(pc.fill_null(sizes, 0).to_numpy() == 0)):
        return True
    candidates = batch.take(indices)
    suspect_indices = [
        index
        for index, record in enumerate(candidates.get_partial_records(text_keys | ERROR_KEYS))
        if text_keys.isdisjoint(record) or may_be_api_error(record)
    ]
    suspects = candidates.take(np.array(suspect_indices, np.intp)).get_records()
    return all(extractor.is_plain_record(record, text_keys) for record in suspects)
