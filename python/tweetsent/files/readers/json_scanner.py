"""Splits a stream of JSON text into its top-level values, or the items of a top-level array.

The json module parses one value at a time from a moving window, which keeps memory flat, large ids
exact and line numbers known.
"""

import json
import re
from typing import Any

from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.formats import SCRIPT_PREFIX

MAX_VALUE_CHARACTERS = 256_000_000
# A `JSONDecodeError` counts the lines from the start of the text. A short window bounds that cost.
WINDOW_CHARACTERS = 1 << 15
# A longer incomplete value is parsed again only when it has doubled, so time stays linear.
MAX_REPARSED_CHARACTERS = 1 << 20
SEPARATORS = re.compile(r"[\s,;\ufeff]*")
UNINDENTED_LINE = re.compile(r"\n(?=[^\s}\]])")
LINE_END = re.compile(r"[\r\n]")

type JsonValue = tuple[int, Any, str | None]
"""A line number, a parsed value, and its source text if that is one line."""


class JsonScanner:
    """An incremental parser. Malformed values go to `diagnostics`."""

    def __init__(self, diagnostics: ReadDiagnostics) -> None:
        self.line_number = 1
        """The line on which `pending_text` starts."""
        self.pending_text = ""
        """The start of a value that is not complete yet."""
        self.is_line_delimited = False
        """Whether the last value was a line of JSON Lines."""
        self._diagnostics = diagnostics
        self._decode = json.JSONDecoder().raw_decode
        self._is_in_array = False
        self._has_values = False
        self._failed_length = 0

    def feed(self, text: str) -> list[JsonValue]:
        """Return the values that `text` completes."""
        values: list[JsonValue] = []
        start = 0
        while start < len(text):
            # A window ends with a line, so that a long line is parsed once.
            min_end = start + max(WINDOW_CHARACTERS, len(self.pending_text))
            end = text.find("\n", min_end) + 1 or len(text)
            self.pending_text += text[start:end]
            if (
                self._failed_length < MAX_REPARSED_CHARACTERS
                or len(self.pending_text) >= 2 * self._failed_length
            ):
                self._scan(values, is_last=False)
            size = len(self.pending_text)
            self._diagnostics.check_record_size(size, self.line_number, MAX_VALUE_CHARACTERS)
            start = end
        return values

    def skip_lines(self, line_count: int) -> None:
        """Skip `line_count` lines, starting with `pending_text`, that were parsed elsewhere."""
        self.line_number += line_count
        self.pending_text, self._failed_length = "", 0

    def finish(self) -> list[JsonValue]:
        """Return the remaining values, or raise `InputError` if an array is still open."""
        values: list[JsonValue] = []
        self._scan(values, is_last=True)
        if self._is_in_array:
            self._diagnostics.raise_input_error(
                "the file ends before its array is closed, so it is truncated.", self.line_number
            )
        return values

    def _scan(self, values: list[JsonValue], *, is_last: bool) -> None:
        text, offset, counted_offset = self.pending_text, 0, 0
        while (offset := SEPARATORS.match(text, offset).end()) < len(text):  # type: ignore[union-attr]
            self.line_number += text.count("\n", counted_offset, offset)
            counted_offset = offset
            if text[offset] == "[]"[self._is_in_array]:
                self._is_in_array, self.is_line_delimited = not self._is_in_array, False
                offset += 1
                continue
            try:
                value, end = self._decode(text, offset)
            except (ValueError, RecursionError) as error:
                if prefix := SCRIPT_PREFIX.match(text, offset):
                    self._diagnostics.is_lossless = False
                    offset = prefix.end()
                elif (next_offset := self._recover(error, text, offset, is_last)) is None:
                    break
                else:
                    offset = next_offset
                continue
            source = text[offset:end]
            line = None if "\n" in source or "\r" in source else source
            values.append((self.line_number, value, line))
            self.is_line_delimited = line is not None and not self._is_in_array
            self._has_values, offset = True, end
        self.line_number += text.count("\n", counted_offset, offset)
        self.pending_text = text[offset:]
        self._failed_length = len(self.pending_text)

    def _recover(self, error: Exception, text: str, start: int, is_last: bool) -> int | None:
        """Report the value at `start`. Return where to resume, or `None` to wait for more text."""
        error_offset = getattr(error, "pos", start)
        if not is_last and not LINE_END.search(text, error_offset):
            return None
        reason = f"it is not valid JSON ({getattr(error, 'msg', 'it is too deep or large')})"
        if self._is_in_array:
            line_number = self.line_number + text.count("\n", start, error_offset)
            self._diagnostics.raise_input_error(f"{reason}.", line_number)
        line_end = LINE_END.search(text, start)
        is_one_line = self.is_line_delimited and line_end and line_end.start() > start + 1
        resume = line_end if is_one_line else UNINDENTED_LINE.search(text, start)
        if not resume and not is_last and self._diagnostics.skip_broken:
            return None
        if self._has_values and not line_end:
            # A collector that was stopped, or is still running, leaves its last line incomplete.
            self._diagnostics.skip_record(self.line_number, "the file ends in the middle of it")
        else:
            self._diagnostics.handle_malformed_record(self.line_number, reason)
        return resume.end() if resume else len(text)
