"""Reads Parquet, with every column's type kept."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tweetsent.files.batches import ArrowBatch
from tweetsent.files.diagnostics import ReadDiagnostics

BATCH_CELLS, MAX_BATCH_ROWS = 1 << 18, 1 << 15


def read_parquet(file: IO[bytes], diagnostics: ReadDiagnostics) -> Iterator[ArrowBatch]:
    """Yield the rows of the seekable `file`, or raise `InputError` if it is damaged."""
    row_number = 1
    try:
        # By default a whole row group is read ahead, and one group may be the whole file. As
        # nanoseconds, an INT96 timestamp overflows outside the years 1677 to 2262.
        parquet = pq.ParquetFile(
            file, pre_buffer=False, buffer_size=1 << 16, coerce_int96_timestamp_unit="us"
        )
        schema = _mark_int96_as_utc(parquet)
        yield ArrowBatch(np.arange(0), schema.empty_table())
        batch_rows = min(MAX_BATCH_ROWS, BATCH_CELLS // max(1, len(parquet.schema)) + 1)
        for batch in parquet.iter_batches(batch_rows, use_threads=False):
            table = pa.table(batch if batch.schema == schema else batch.cast(schema))
            yield ArrowBatch(np.arange(row_number, row_number + len(batch)), table)
            row_number += len(batch)
    except (pa.ArrowException, OSError) as error:
        diagnostics.raise_input_error(f"the Parquet file is damaged or truncated ({error}).")


def _mark_int96_as_utc(parquet: pq.ParquetFile) -> pa.Schema:
    """Return the file's schema. Spark writes instants as INT96, which Arrow reads with no zone."""
    schema = parquet.schema_arrow
    int96_paths = {column.path for column in parquet.schema if column.physical_type == "INT96"}
    for index, field in enumerate(schema):
        if field.name in int96_paths and field.type == pa.timestamp("us"):
            schema = schema.set(index, field.with_type(pa.timestamp("us", "UTC")))
    return schema
