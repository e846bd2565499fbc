"""`DataFrameSource` reads a data frame or a column of texts in the batches that `Source` yields."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from tweetsent import _core
from tweetsent.files.batches import ArrowBatch
from tweetsent.files.conversion import to_string_array
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.input_info import InputInfo
from tweetsent.files.options import ReadOptions
from tweetsent.files.source import Batch, attach_texts
from tweetsent.text.chunking import map_chunks

BATCH_ROWS = 32_768


class DataFrameSource:
    """An iterable of `Batch`. Iteration raises `InputError` if the text column is ambiguous.

    Args:
        data: A pandas, polars or Arrow table, a mapping of columns, or one column of texts.
        options: Only `column` and `skip_broken` apply.
    """

    def __init__(self, data: Any, options: ReadOptions) -> None:
        self._data, self._column = data, options.column
        self.diagnostics = [ReadDiagnostics("Posts", "row", options.skip_broken)]

    def __iter__(self) -> Iterator[Batch]:
        (diagnostics,) = self.diagnostics
        info = InputInfo(diagnostics.name)
        return attach_texts(self._read_batches(), info, self._column, diagnostics)

    def _read_batches(self) -> Iterator[ArrowBatch]:
        yield ArrowBatch(np.arange(0), pa.table({}))
        start = 0
        for table in self._read_tables():
            yield ArrowBatch(np.arange(start, start + len(table)), table)
            start += len(table)

    def _read_tables(self) -> Iterator[pa.Table]:
        data = self._data
        if not (hasattr(type(data), "columns") or isinstance(data, Mapping)):
            for texts in map_chunks(_core.Chunk.to_list, data, 1, max_rows=BATCH_ROWS):
                yield pa.table({"text": to_string_array(texts)})
            return
        if hasattr(data, "iloc"):
            # Arrow rejects a column that mixes types, as those of an export often do.
            data = data.astype({name: "string" for name in data if data[name].dtype == object})
        table = pa.table(data)
        yield from (table.slice(start, BATCH_ROWS) for start in range(0, len(table), BATCH_ROWS))
