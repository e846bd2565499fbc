"""Reads JSON Lines, arrays, API responses and other nested JSON as one row for each post."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched

import numpy as np

from tweetsent.files.batches import JsonBatch, JsonLinesBatch, ParsedJsonBatch
from tweetsent.files.detection.columns import detect_text_fields
from tweetsent.files.detection.records import build_sample
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.fields import get_top_level_keys
from tweetsent.files.input_info import InputInfo
from tweetsent.files.options import ReadOptions
from tweetsent.files.readers.json_lines import parse_json_lines
from tweetsent.files.readers.json_records import RecordExtractor
from tweetsent.files.readers.json_scanner import JsonScanner, JsonValue

BATCH_ROWS = 8192
# How much of the input may be buffered in search of the first post.
MAX_BUFFERED_BYTES = 32_000_000


def read_json(
    blocks: Iterator[bytes], info: InputInfo, options: ReadOptions, diagnostics: ReadDiagnostics
) -> tuple[InputInfo, Iterator[JsonBatch]]:
    """Read `blocks` of UTF-8 up to the first post, and return the completed `info` and the rows.

    Raises:
        InputError: The JSON is malformed, or the records or their text field are ambiguous.
    """
    scanner, extractor = JsonScanner(diagnostics), RecordExtractor(options, diagnostics)
    byte_count = 0
    for block in blocks:
        byte_count += len(block)
        is_detected = extractor.add_values(scanner.feed(block.decode()))
        if is_detected or (byte_count > MAX_BUFFERED_BYTES and len(extractor.buffered_values) > 1):
            break
    else:
        extractor.add_values(scanner.finish())
    if extractor.buffered_values:
        info = replace(info, format="jsonl" if scanner.is_line_delimited else "json")
    if records := extractor.detect_layout():
        info = detect_text_fields(build_sample(records), options.column, info, diagnostics)
    return info, _JsonReader(scanner, extractor, info).read_batches(blocks)


class _JsonReader:
    """Reads the values that follow detection. Clean JSON Lines bypasses the scanner."""

    def __init__(self, scanner: JsonScanner, extractor: RecordExtractor, info: InputInfo) -> None:
        self._scanner, self._extractor = scanner, extractor
        self._fields = [*info.text_fields, *filter(None, [info.title_field])]
        self._text_keys = get_top_level_keys(self._fields)

    def read_batches(self, blocks: Iterator[bytes]) -> Iterator[JsonBatch]:
        scanner = self._scanner
        yield from self._to_batches(self._extractor.buffered_values)
        self._extractor.buffered_values.clear()
        for block in blocks:
            line_end = block.rfind(b"\n") + 1
            if (
                line_end
                and self._extractor.layout.is_top_level
                and scanner.is_line_delimited
                and "\n" not in scanner.pending_text
                and (parsed := self._parse_lines(block))
            ):
                batch, line_count = parsed
                scanner.skip_lines(line_count)
                yield batch
                block = block[line_end:]
            yield from self._to_batches(scanner.feed(block.decode()))
        yield from self._to_batches(scanner.finish())
        yield ParsedJsonBatch(np.arange(0), [], [])

    def _parse_lines(self, block: bytes) -> tuple[JsonLinesBatch, int] | None:
        content = self._scanner.pending_text.encode() + block
        return parse_json_lines(content, self._scanner.line_number, self._fields, self._extractor)

    def _to_batches(self, values: Iterable[JsonValue]) -> Iterator[JsonBatch]:
        extractor = self._extractor
        records = extractor.extract_records(extractor.to_objects(values), self._text_keys)
        for batch in batched(records, BATCH_ROWS, strict=False):
            line_numbers, objects, lines = map(list, zip(*batch, strict=True))
            yield ParsedJsonBatch(np.array(line_numbers, np.int64), objects, lines)
