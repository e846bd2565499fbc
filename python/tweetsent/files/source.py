"""`Source` reads any inputs, in order, as batches of rows with their texts."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent import _core
from tweetsent.files.batches import RecordBatch
from tweetsent.files.conversion import to_string_array
from tweetsent.files.detection.columns import detect_text_fields
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.input_info import InputInfo
from tweetsent.files.options import ReadOptions
from tweetsent.files.readers.dispatch import InputOpener
from tweetsent.files.readers.lines import to_text_batch
from tweetsent.files.readers.x_archive import NOTES_FILE_NAME, find_notes_file
from tweetsent.files.streams import InputStream
from tweetsent.files.texts import select_texts
from tweetsent.utils.compression import DECOMPRESSION_ERRORS


@dataclass(frozen=True)
class Batch:
    """Rows and their texts. All batches of one input share `info` and `diagnostics`."""

    rows: RecordBatch
    texts: pa.Array
    info: InputInfo
    diagnostics: ReadDiagnostics


class Source:
    """An iterable of at least one `Batch`. A batch is empty only if its whole input is.

    Iteration raises `InputError` for an input that is malformed or ambiguous, and if no input has
    anything but broken records and API errors.

    Args:
        paths: The files to read, where "-" is standard input.
        options: The settings for every input.
        texts: The posts to read if `paths` is empty.

    Raises:
        OSError: A path does not exist.
    """

    def __init__(
        self, paths: Sequence[str], options: ReadOptions, texts: Sequence[str] = ()
    ) -> None:
        self.paths = paths
        self.diagnostics: list[ReadDiagnostics] = []
        """One entry for each input that has been opened."""
        self.stats = [os.stat(0 if path == "-" else path) for path in paths]  # noqa: PTH116
        self.is_live = not all(stat.S_ISREG(status.st_mode) for status in self.stats)
        """Whether an input is a pipe or a terminal, so that the next batch may be delayed."""
        self.position = 0
        """The number of bytes that have been read from the files."""
        self._options, self._texts = options, list(texts)

    def __iter__(self) -> Iterator[Batch]:
        row_count = 0
        for batch in self._read_inputs():
            row_count += len(batch.rows)
            yield batch
        for diagnostics in () if row_count else self.diagnostics:
            if diagnostics.skipped_count or diagnostics.api_error_count:
                reasons = "; ".join(diagnostics.get_warnings())
                diagnostics.raise_input_error(f"no record could be read: {reasons}")

    def _read_inputs(self) -> Iterator[Batch]:
        if not self.paths:
            diagnostics = self._add_diagnostics("the arguments", "text")
            rows = to_text_batch(to_string_array(self._texts))
            info = InputInfo(diagnostics.name, text_fields=("text",))
            yield from attach_texts([rows], info, None, diagnostics)
        # These are read with their archive's posts, so on their own they would be duplicates.
        joined_paths = {notes.resolve() for notes in map(find_notes_file, self.paths) if notes}
        for path in self.paths:
            if not (path.endswith(NOTES_FILE_NAME) and Path(path).resolve() in joined_paths):
                yield from self._read_file(path)

    def _read_file(self, path: str) -> Iterator[Batch]:
        diagnostics = self._add_diagnostics("standard input" if path == "-" else path, "line")
        try:
            with ExitStack() as exit_stack:
                stream, start = InputStream(path, exit_stack), self.position
                opener = InputOpener(self._options, diagnostics, exit_stack)
                info, record_batches = opener.open_stream(stream, path)
                for batch in attach_texts(record_batches, info, self._options.column, diagnostics):
                    self.position = start + stream.get_position()
                    yield batch
        except (*DECOMPRESSION_ERRORS, OSError) as error:
            if isinstance(error, OSError) and error.errno is not None:
                raise
            diagnostics.raise_input_error(f"the compressed data is damaged or truncated ({error}).")

    def _add_diagnostics(self, name: str, position_unit: str) -> ReadDiagnostics:
        self.diagnostics.append(ReadDiagnostics(name, position_unit, self._options.skip_broken))
        return self.diagnostics[-1]


def attach_texts(
    record_batches: Iterable[RecordBatch],
    info: InputInfo,
    column: str | None,
    diagnostics: ReadDiagnostics,
) -> Iterator[Batch]:
    """Yield the non-empty `record_batches` of one input with their texts, or one empty batch.

    Args:
        record_batches: At least one batch of rows.
        info: If it has no `text_fields`, they are detected from the first rows.
        column: The text column that the user named, if any.
        diagnostics: Receives the rows whose text is over the size limit.

    Raises:
        InputError: The text column is ambiguous, or a text is over the limit.
    """
    is_empty = True
    for rows in record_batches:
        if not len(rows):
            continue
        if not info.text_fields:
            info = detect_text_fields(rows.get_sample(), column, info, diagnostics)
        texts = select_texts(rows, info)
        if (pc.max(sizes := pc.binary_length(texts)).as_py() or 0) > _core.MAX_TEXT_BYTES:
            is_oversized = pc.fill_null(sizes, 0).to_numpy() > _core.MAX_TEXT_BYTES
            for position in rows.line_numbers[is_oversized]:
                reason = "its text is over the limit of 1 MB"
                diagnostics.handle_malformed_record(int(position), reason)
            indices = np.flatnonzero(~is_oversized)
            rows, texts = rows.take(indices), texts.take(indices)
        if len(rows):
            is_empty = False
            yield Batch(rows, texts, info, diagnostics)
    if is_empty:
        yield Batch(rows, pa.array([], pa.string()), info, diagnostics)
