"""Writes a workbook of one sheet. Only added numbers are numeric cells: all others are strings,
so no cell is a formula and no id is rounded."""

from collections.abc import Iterable
from typing import IO

import pyarrow as pa

from tweetsent import _core
from tweetsent.files.conversion import cast_to_text
from tweetsent.files.writers.schema import OutputBatch


def write_xlsx(file: IO[bytes], batches: Iterable[OutputBatch]) -> None:
    """Write `batches`, which share one schema, to `file`.

    Raises:
        ValueError: The rows, the columns or the text of a cell exceed a sheet's limits.
    """
    sheet = _core.Sheet()
    for batch_index, batch in enumerate(batches):
        if batch_index == 0:
            sheet.append([pa.array([name]) for name in batch.table.column_names])
        sheet.append(
            [
                column.combine_chunks()
                if index >= batch.input_column_count and column.type == pa.float64()
                else cast_to_text(column)
                for index, column in enumerate(batch.table.columns)
            ]
        )
    sheet.save(file)
