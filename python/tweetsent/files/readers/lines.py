"""Reads one post from each line. A blank line is a row too, so results line up with the input."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.files.batches import ArrowBatch
from tweetsent.files.detection.dialect import detect_line_terminator
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.input_info import InputInfo
from tweetsent.files.options import ReadOptions
from tweetsent.files.streams import wrap_as_string_array


def read_lines(
    blocks: Iterator[bytes], info: InputInfo, options: ReadOptions, diagnostics: ReadDiagnostics
) -> tuple[InputInfo, Iterator[ArrowBatch]]:
    """Return the completed `info`, and the rows of `blocks` of UTF-8 in a column called "text"."""
    head = next(blocks, b"")
    newline = detect_line_terminator(head)[-1].encode()
    if options.column is None:
        info = replace(info, text_fields=("text",))
    return info, _read_batches(chain([head], blocks), newline, diagnostics)


def _read_batches(
    blocks: Iterator[bytes], newline: bytes, diagnostics: ReadDiagnostics
) -> Iterator[ArrowBatch]:
    line_number, pending = 1, b""
    for block in chain(blocks, [None]):
        if block is None:
            block = newline if pending else b""
        content = pending + block
        lines = _split_lines(content, newline)
        pending = lines[-1].as_buffer().to_pybytes()
        texts = pc.ascii_rtrim(lines[:-1], "\r") if b"\r" in content else lines[:-1]
        yield to_text_batch(texts, line_number)
        line_number += len(texts)
        diagnostics.check_record_size(len(pending), line_number)


def _split_lines(content: bytes, newline: bytes) -> pa.Array:
    """Split the UTF-8 `content` into strings. The last is what follows the last `newline`."""
    return pc.split_pattern(wrap_as_string_array(content), newline).values


def to_text_batch(texts: pa.Array, first_line_number: int = 1) -> ArrowBatch:
    """Return `texts` as the column "text" of consecutive lines."""
    line_numbers = np.arange(first_line_number, first_line_number + len(texts))
    return ArrowBatch(line_numbers, pa.table({"text": texts}))
