"""Turns an input's top-level JSON values into records. The layout is detected once, from the first
values that hold a post, so that every value is read in the same way."""

from collections.abc import Iterable, Iterator
from itertools import islice

from tweetsent.files.batches import SAMPLE_ROWS
from tweetsent.files.detection.columns import TextEvidence
from tweetsent.files.detection.records import (
    RecordLayout,
    find_list_paths,
    find_record_layout,
    format_path,
    parse_path,
    transpose_table,
)
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.fields import Record
from tweetsent.files.options import ReadOptions
from tweetsent.files.readers import api_responses
from tweetsent.files.readers.json_scanner import JsonValue
from tweetsent.utils.formatting import format_names

# How many values are searched for a better-named text field, once one with prose is found.
MAX_VALUES_AFTER_PROSE = 1_000


class RecordExtractor:
    """Buffers values until `add_values` has seen enough, then `detect_layout` fixes the layout."""

    def __init__(self, options: ReadOptions, diagnostics: ReadDiagnostics) -> None:
        self.layout = RecordLayout()
        self.buffered_values: list[JsonValue] = []
        self._options, self._diagnostics = options, diagnostics
        self._window: list[Record] = []
        self._searched_count = 0
        self._sample: list[Record] = []

    def to_objects(self, values: Iterable[JsonValue]) -> Iterator[JsonValue]:
        """Yield `values` as objects: a string is a post, and a list is a page or a row."""
        for item in values:
            line_number, value, _ = item
            if type(value) is dict:
                yield item
            elif value is None or type(value) is str:
                yield (line_number, {"text": value}, None)
            elif type(value) is not list:
                reason = "it is neither an object nor a text"
                self._diagnostics.handle_malformed_record(line_number, reason)
            elif all(type(record) is dict for record in value):
                yield from ((line_number, record, None) for record in value)
            else:
                row = {f"column_{number}": cell for number, cell in enumerate(value, 1)}
                yield (line_number, row, None)

    def add_values(self, values: Iterable[JsonValue]) -> bool:
        """Buffer `values`, and return whether the buffer suffices to detect the layout."""
        objects = list(self.to_objects(values))
        self.buffered_values += objects
        if not objects:
            return False
        candidates = (
            value
            for _, value, _ in objects
            if not api_responses.is_api_error(value) and not api_responses.may_be_empty_page(value)
        )
        while added := list(islice(candidates, SAMPLE_ROWS - len(self._window))):
            self._window = self._window + added
            layout = self._find_layout(self._window)
            if layout.evidence >= self.layout.evidence:
                self.layout, self._sample = layout, self._window
            is_complete = len(self._window) == SAMPLE_ROWS
            if layout.evidence >= TextEvidence.NAMED:
                is_certain = is_complete or not layout.ambiguous_paths
                # A single value is a table only if no other follows it.
                return is_certain and self._transpose_document() is None
            if is_complete:
                self._window, self._searched_count = [], self._searched_count + SAMPLE_ROWS
                if self.layout.evidence and self._searched_count >= MAX_VALUES_AFTER_PROSE:
                    return True
        return False

    def detect_layout(self) -> list[Record]:
        """Fix the layout from the buffered values, and return a sample of the records.

        Raises:
            InputError: Several layouts are plausible, or `options.records` matches nothing.
        """
        diagnostics = self._diagnostics
        if (rows := self._transpose_document()) is not None:
            ((line_number, _, _),) = self.buffered_values
            self.buffered_values = [(line_number, row, None) for row in rows]
            diagnostics.is_lossless = False
            return rows
        if not self._sample:
            pages = [v for _, v, _ in self.buffered_values if not api_responses.is_api_error(v)]
            if len(pages) > 1 and (layout := self._find_layout(pages)).evidence:
                self.layout, self._sample = layout, pages
            else:
                self.layout = RecordLayout(("data",))
                return []

        layout = self.layout
        if layout.ambiguous_paths:
            readings = " or ".join(
                f"the list {format_path(path)!r}" if path else "the top-level objects ('.')"
                for path in layout.ambiguous_paths
            )
            diagnostics.raise_input_error(f"the posts may be {readings}. Name one with `records`.")
        records = [record for value in self._sample for record in layout.extract_records(value)]
        if not records and self._options.records is not None:
            paths = format_names(map(format_path, find_list_paths(self._sample))) or "none"
            diagnostics.raise_input_error(
                f"there are no records at {self._options.records!r}. The lists: {paths}."
            )
        if layout.path and not layout.tree_schema:
            diagnostics.inferred_settings.append(f"records in {format_path(layout.path)!r}")
        # A list inside the records is copied to the output, so leaving it unscored loses nothing.
        inner_paths = [p for p in layout.ignored_paths if p[: len(layout.path)] == layout.path]
        if inner_paths:
            paths = format_names(map(format_path, inner_paths))
            diagnostics.inferred_settings.append(f"texts in {paths} not scored")
        if outer_paths := [path for path in layout.ignored_paths if path not in inner_paths]:
            paths = format_names(map(format_path, outer_paths))
            diagnostics.add_warning(f"left out the texts in {paths}. To read them, pass `records`.")
        return records

    def extract_records(
        self, values: Iterable[JsonValue], text_keys: frozenset[str]
    ) -> Iterator[JsonValue]:
        """Yield the records in `values`, which are objects. A text field is under `text_keys`."""
        is_top_level, has_no_error_key = (
            self.layout.is_top_level,
            api_responses.ERROR_KEYS.isdisjoint,
        )
        for item in values:
            line_number, value, _ = item
            # The first test avoids a call for almost every record.
            if is_top_level and (
                (has_no_error_key(value) and not text_keys.isdisjoint(value))
                or self.is_plain_record(value, text_keys)
            ):
                yield item
            elif api_responses.is_api_error(value):
                description = api_responses.describe_api_error(value)
                self._diagnostics.skip_api_error(line_number, description)
            elif (records := self._extract_from_page(value, line_number)) == [value]:
                yield item
            else:
                self._diagnostics.is_lossless = False
                yield from ((line_number, record, None) for record in records)

    def is_plain_record(self, value: Record, text_keys: frozenset[str]) -> bool:
        """Return whether `value`, among top-level records, is neither an error nor an API page."""
        if api_responses.is_api_error(value):
            return False
        if not text_keys.isdisjoint(value) or self._options.records is not None:
            return True
        if api_responses.has_zero_results(value):
            return False
        return value.keys().isdisjoint(api_responses.RECORD_LIST_KEYS) or (
            find_record_layout([value]).evidence < TextEvidence.PLATFORM
        )

    def _extract_from_page(self, page: Record, line_number: int) -> list[Record]:
        records = [] if self.layout.is_top_level else self.layout.extract_records(page)
        if not records and self._options.records is None and self._sample:
            # A file may mix the responses of several endpoints, or pages and single posts.
            layout = find_record_layout([page], self._options.column)
            if layout.evidence >= TextEvidence.PROSE and not api_responses.may_be_empty_page(page):
                records = layout.extract_records(page)
        api_responses.join_includes(page, records)
        if page.get("errors"):
            description = api_responses.describe_api_error(page)
            message = f"line {line_number}: the page also reports the API error {description}"
            self._diagnostics.add_warning(message, "partial API error")
        return records

    def _find_layout(self, sample: list[Record]) -> RecordLayout:
        if self._options.records is None:
            return find_record_layout(sample, self._options.column)
        layout = RecordLayout(parse_path(self._options.records))
        has_records = any(map(layout.extract_records, sample))
        return RecordLayout(
            layout.path, None, TextEvidence.NAMED if has_records else TextEvidence.NONE
        )

    def _transpose_document(self) -> list[Record] | None:
        if len(self.buffered_values) != 1 or self._options.records is not None:
            return None
        return transpose_table(self.buffered_values[0][1]) or None
