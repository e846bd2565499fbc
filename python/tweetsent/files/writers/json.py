"""Writes JSON Lines or one JSON array. The added fields are spliced into each record's own text,
so the input's fields are not re-encoded."""

from collections.abc import Iterable
from typing import IO

import pyarrow as pa

from tweetsent import _core
from tweetsent.files.batches import RecordBatch
from tweetsent.files.conversion import encode_json_values, to_json
from tweetsent.files.writers.schema import ExtendedBatch


def write_json_lines(file: IO[bytes], batches: Iterable[ExtendedBatch]) -> None:
    """Write one object on each line of `file`. Each batch is flushed."""
    for rows, added in batches:
        if len(rows):
            file.write(_encode_rows(rows, added, "\n"))
            file.write(b"\n")
            file.flush()


def write_json_array(file: IO[bytes], batches: Iterable[ExtendedBatch]) -> None:
    """Write one array to `file`, with one object on each line. Each batch is flushed."""
    is_empty = True
    for rows, added in batches:
        if len(rows):
            file.write(b"[\n" if is_empty else b",\n")
            file.write(_encode_rows(rows, added, ",\n"))
            file.flush()
            is_empty = False
    file.write(b"[]\n" if is_empty else b"\n]\n")


def _encode_rows(rows: RecordBatch, added: pa.Table, separator: str) -> memoryview:
    keys = list(map(to_json, added.column_names))
    values = list(map(encode_json_values, added.columns))
    return _core.extend_json_objects(rows.to_json_objects(), keys, values, separator).data
