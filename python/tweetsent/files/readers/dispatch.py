"""Opens one input: unpacks it, detects its encoding and format, and starts that format's reader."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO
from zipfile import ZipFile

from tweetsent.files import formats
from tweetsent.files.batches import RecordBatch
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.input_info import InputInfo
from tweetsent.files.options import ReadOptions
from tweetsent.files.readers import x_archive, zip_archive
from tweetsent.files.readers.csv import read_csv
from tweetsent.files.readers.json import read_json
from tweetsent.files.readers.lines import read_lines
from tweetsent.files.streams import (
    InputStream,
    copy_to_temporary_file,
    detect_encoding,
    read_file_blocks,
    transcode_to_utf8,
)
from tweetsent.utils.compression import ZIP_SIGNATURE

type OpenedInput = tuple[InputInfo, Iterator[RecordBatch]]
"""What is known about an input, and its rows in at least one batch."""
type TextReader = Callable[[Iterator[bytes], InputInfo, ReadOptions, ReadDiagnostics], OpenedInput]

TEXT_READERS: dict[str, TextReader] = {
    "csv": read_csv,
    "tsv": read_csv,
    "json": read_json,
    "jsonl": read_json,
    "lines": read_lines,
}
BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
MAX_NUL_RATIO = 0.05
SIGNATURE_BYTES = 16


class InputOpener:
    """Opens the input that `diagnostics` is about. `exit_stack` closes what it opens."""

    def __init__(
        self, options: ReadOptions, diagnostics: ReadDiagnostics, exit_stack: ExitStack
    ) -> None:
        self._options, self._diagnostics, self._exit_stack = options, diagnostics, exit_stack

    def open_stream(self, stream: InputStream, path: str) -> OpenedInput:
        """Return the rows of `stream`, which was opened from `path`.

        Raises:
            InputError: The input is damaged, ambiguous, or in no supported format.
        """
        signature = stream.peek_signature()
        if signature.startswith(ZIP_SIGNATURE):
            file = stream.to_seekable()
            archive = self._exit_stack.enter_context(ZipFile(file))
            if zip_archive.is_workbook(archive):
                return self._open_binary(file, "xlsx")
            return self._open_archive(archive)
        format = self._options.format or formats.get_format_from_signature(signature)
        if format in formats.BINARY_FORMATS:
            return self._open_binary(stream.to_seekable(), format)
        info, batches = self._open_text(stream.read_blocks(formats.get_head_timeout), path)
        if notes_path := x_archive.find_notes_file(path):
            batches = self._join_notes(
                batches, self._exit_stack.enter_context(notes_path.open("rb"))
            )
        return info, batches

    def _open_archive(self, archive: ZipFile) -> OpenedInput:
        self._diagnostics.is_lossless = False
        names = zip_archive.select_members(archive, self._diagnostics)
        try:
            files = [self._exit_stack.enter_context(archive.open(name)) for name in names]
        except NotImplementedError as error:
            self._diagnostics.raise_input_error(
                f"cannot read the zip archive ({error}). Extract it."
            )
        format = self._options.format or formats.get_format_from_name(names[0])
        if format in formats.BINARY_FORMATS:
            return self._open_binary(copy_to_temporary_file(files[0], self._exit_stack), format)
        info, batches = self._open_text(chain.from_iterable(map(read_file_blocks, files)), names[0])
        directory, separator, _ = names[0].rpartition("/")
        notes_name = directory + separator + x_archive.NOTES_FILE_NAME
        if notes_name in archive.namelist() and notes_name not in names:
            batches = self._join_notes(
                batches, self._exit_stack.enter_context(archive.open(notes_name))
            )
        return info, batches

    def _join_notes(self, batches: Iterator[RecordBatch], file: IO[bytes]) -> Iterator[RecordBatch]:
        blocks = transcode_to_utf8(read_file_blocks(file), "utf-8", self._diagnostics)
        return x_archive.join_notes(batches, blocks, self._diagnostics)

    def _open_binary(self, file: IO[bytes], format: str) -> OpenedInput:
        diagnostics = self._diagnostics
        diagnostics.position_unit = "row"
        info = InputInfo(diagnostics.name, format)
        if format == "parquet":
            from tweetsent.files.readers.parquet import read_parquet

            return info, read_parquet(file, diagnostics)
        from tweetsent.files.readers.xlsx import read_xlsx

        return info, read_xlsx(file, self._options, diagnostics)

    def _open_text(self, blocks: Iterator[bytes], file_name: str) -> OpenedInput:
        options, diagnostics = self._options, self._diagnostics
        named_format = formats.get_format_from_name(file_name)
        if named_format in formats.BINARY_FORMATS and not options.format:
            diagnostics.raise_input_error(
                f"it is not in the {named_format} format. If it is text, pass `format`."
            )
        sample = next(blocks, b"")
        if (encoding := options.encoding or detect_encoding(sample)) is None:
            diagnostics.raise_input_error(
                "it is not text in Unicode or Windows-1252. If it is text, pass `encoding`."
            )
        encoding = codecs.lookup(encoding).name
        blocks = transcode_to_utf8(chain([sample], blocks), encoding, diagnostics)
        head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        if head.count(b"\0") > MAX_NUL_RATIO * len(head) or b"\0" in head[:SIGNATURE_BYTES]:
            diagnostics.raise_input_error(
                "it is not text, Parquet or xlsx. If it is text, pass `encoding`."
            )
        if not encoding.startswith("utf"):
            diagnostics.inferred_settings.append(f"read as {encoding}")
        format = options.format or formats.detect_text_format(head, file_name, options)
        info = InputInfo(diagnostics.name, format, encoding, sample.startswith(BYTE_ORDER_MARKS))
        return TEXT_READERS[format](chain([head], blocks), info, options, diagnostics)
