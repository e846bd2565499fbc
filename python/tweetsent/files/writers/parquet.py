"""Writes Parquet with the input's column types and any footer metadata that still holds."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.files.batches import deduplicate_column_names
from tweetsent.files.writers.schema import OutputBatch

# Readers trust these copies of the input's schema over the file's columns, and would hide the
# added ones.
EMBEDDED_SCHEMA_KEYS = (
    b"org.apache.spark.sql.parquet.row.metadata",
    b"parquet.avro.schema",
    b"avro.schema",
    b"iceberg.schema",
)
MIN_SAMPLE_ROWS = 1_000
MAX_DISTINCT_RATIO = 0.9


def write_parquet(
    file: IO[bytes], batches: Iterable[OutputBatch], metadata: Mapping[str, str]
) -> None:
    """Write `batches`, which share one schema, to `file`, and add `metadata` to its footer."""
    import pyarrow.parquet as pq

    tables = (deduplicate_column_names(batch.table) for batch in batches)
    first_table = next(tables)
    input_metadata = first_table.schema.metadata or {}
    footer = {k: v for k, v in input_metadata.items() if k not in EMBEDDED_SCHEMA_KEYS}
    footer |= {key.encode(): value.encode() for key, value in metadata.items()}
    schema, use_dictionary = (
        first_table.schema.with_metadata(footer),
        _select_dictionary_columns(first_table),
    )
    with pq.ParquetWriter(file, schema, use_dictionary=use_dictionary) as writer:
        for table in chain([first_table], tables):
            writer.write_table(table)


def _select_dictionary_columns(sample: pa.Table) -> list[str] | bool:
    """Return the columns to dictionary-encode, or `True` for all. Hashing ids and posts, which
    rarely repeat, would only cost time and space."""
    # A nested column could only be listed by the paths of its leaves.
    if len(sample) < MIN_SAMPLE_ROWS or any(
        pa.types.is_nested(t) or isinstance(t, pa.BaseExtensionType) for t in sample.schema.types
    ):
        return True
    return [
        name
        for name, column in zip(sample.column_names, sample.columns, strict=True)
        if column.type not in (pa.string(), pa.large_string(), pa.int64())
        or pc.count_distinct(column).as_py() <= MAX_DISTINCT_RATIO * len(sample)
    ]
