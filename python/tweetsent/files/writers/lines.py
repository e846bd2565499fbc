"""Writes only the added columns, separated by tabs: one line for each input row."""

from collections.abc import Iterable
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.files.conversion import cast_to_text, join_rows
from tweetsent.files.writers.schema import ExtendedBatch

# Scores and probabilities lie between 0 and 1, and are printed with 4 decimals.
FIXED_POINT_TYPE = pa.decimal128(5, 4)


def write_lines(file: IO[bytes], batches: Iterable[ExtendedBatch]) -> None:
    """Write the added columns to `file`, with "nan" for a null number. Each batch is flushed."""
    for _, added in batches:
        if len(added):
            lines = pc.binary_join_element_wise(*map(_format_column, added.columns), "\t")
            file.write(join_rows(lines, "\n"))
            file.write(b"\n")
            file.flush()


def _format_column(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_floating(column.type):
        return pc.fill_null(column.combine_chunks().cast(FIXED_POINT_TYPE).cast(pa.string()), "nan")
    return pc.fill_null(cast_to_text(column), "")
