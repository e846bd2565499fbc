"""Reads CSV and TSV. Every cell is text, so ids, `N/A` and leading zeros stay as they are."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from tweetsent import _core
from tweetsent.files.batches import ArrowBatch
from tweetsent.files.detection.dialect import DelimitedLayout, detect_delimited_layout
from tweetsent.files.detection.header import accept_header
from tweetsent.files.diagnostics import MAX_RECORD_BYTES, ReadDiagnostics
from tweetsent.files.input_info import InputInfo
from tweetsent.files.options import ReadOptions


def read_csv(
    blocks: Iterator[bytes], info: InputInfo, options: ReadOptions, diagnostics: ReadDiagnostics
) -> tuple[InputInfo, Iterator[ArrowBatch]]:
    """Return `info` with the dialect, and the rows of `blocks` of UTF-8.

    Raises:
        InputError: The first row may or may not be a header, or has too many columns.
    """
    head = next(blocks, b"")
    layout = detect_delimited_layout(head, options)
    if len(layout.header.names) > _core.CsvReader.MAX_COLUMNS:
        diagnostics.raise_input_error(
            f"the table has over {_core.CsvReader.MAX_COLUMNS:,} columns, which is the limit."
        )
    accept_header(layout.header, diagnostics)
    line_number = 1 + head.count(layout.dialect.line_terminator[-1].encode(), 0, layout.data_offset)
    blocks = chain([head[layout.data_offset :]], blocks)
    return replace(info, csv_dialect=layout.dialect), _read_batches(
        blocks, layout, line_number, diagnostics
    )


def _read_batches(
    blocks: Iterator[bytes], layout: DelimitedLayout, line_number: int, diagnostics: ReadDiagnostics
) -> Iterator[ArrowBatch]:
    names, delimiter = layout.header.names, layout.dialect.delimiter
    newline = layout.dialect.line_terminator[-1].encode()
    reader = _core.CsvReader(
        ord(delimiter) if delimiter else None, len(names), ord(newline), MAX_RECORD_BYTES // 2
    )
    pending = b""
    for block in chain(blocks, [None]):
        pending += newline if block is None else block
        records = reader.read(pending, line_number, block is None)
        for position, reason in records.errors:
            diagnostics.handle_malformed_record(position, reason)
        for position in records.merged_line_numbers:
            diagnostics.add_warning(
                f"line {position}: a quoted field contains lines that look like rows. If its "
                "quotes are stray ones, those rows were merged into it.",
                "stray quotes",
            )
        pending, line_number = pending[records.consumed_byte_count :], records.next_line_number
        diagnostics.check_record_size(len(pending), line_number)
        table = pa.table(list(map(pa.array, records.columns)), names)
        yield ArrowBatch(records.line_numbers, table, from_csv=True)
