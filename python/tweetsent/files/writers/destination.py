"""`Destination`: where an output's bytes go. A regular file appears only when it is complete, and
a terminal receives no control characters."""

import codecs
import gzip
import io
import os
import stat
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO, cast

from tweetsent.errors import InputError
from tweetsent.utils.atomic_write import check_writable, write_atomically
from tweetsent.utils.compression import COMPRESSION_BY_SUFFIX
from tweetsent.utils.terminal import escape_control_characters

STDOUT_DESCRIPTOR = 1
# Higher levels take longer than scoring does.
GZIP_LEVEL = 1
WRITEBACK_BYTES = 1 << 23


class Destination:
    """A file, a pipe or a device at `path`, or standard output for `None` or "-".

    Raises:
        InputError: `path` is a directory or names a zip archive.
        OSError: `path` is read-only, or its directory is not writable.
    """

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.path = None if path is None or path == "-" else Path(path).expanduser()
        """`None` for standard output, under any name."""
        self._status = self.path.stat() if self.path and self.path.exists() else None
        if self.path is None or self._is_standard_output():
            self.path, self._status = None, os.fstat(STDOUT_DESCRIPTOR)
        if self._status and stat.S_ISDIR(self._status.st_mode):
            raise InputError(f"{path} is a directory. Name a file in it.")
        self.is_regular_file = self._status is None or stat.S_ISREG(self._status.st_mode)
        self.file_path = self.path if self.is_regular_file else None
        """`path`, unless it is a pipe or a device."""
        self.is_terminal = self.path is None and os.isatty(STDOUT_DESCRIPTOR)
        if self.file_path:
            check_writable(self.file_path)
            if self.file_path.suffix.lower() == ".zip":
                suffixes = ", ".join(COMPRESSION_BY_SUFFIX)
                raise InputError(f"Cannot write the zip archive {path}. Use one of {suffixes}.")

    def is_same_file(self, status: os.stat_result) -> bool:
        """Return whether the destination exists and is the file that `status` describes."""
        return self._status is not None and os.path.samestat(self._status, status)

    @contextmanager
    def open(self, encoding: str = "utf-8") -> Iterator[IO[bytes]]:
        """Open the destination for binary writing, compressed if its suffix says so.

        Args:
            encoding: The codec to store text in. The caller always writes UTF-8.

        Raises:
            InputError: `encoding` cannot represent a character that is written.
        """
        with ExitStack() as stack:
            file = self._open_bytes(stack)
            if file.isatty():
                yield cast(IO[bytes], _TerminalWriter(file))
                return
            if self.path and (suffix := self.path.suffix.lower()) in COMPRESSION_BY_SUFFIX:
                file = stack.enter_context(
                    cast(IO[bytes], gzip.GzipFile(self.path.stem, "wb", GZIP_LEVEL, file))
                    if suffix == ".gz"
                    else COMPRESSION_BY_SUFFIX[suffix].open(file, "wb")
                )
            if encoding == "utf-8-sig":
                file.write(codecs.BOM_UTF8)
            elif encoding != "utf-8":
                file = codecs.EncodedFile(cast(BinaryIO, file), "utf-8", encoding)
            try:
                yield file
            except UnicodeEncodeError as error:
                raise InputError(
                    f"{self.path} is unchanged: its encoding, {encoding}, cannot represent "
                    f"{error.object[error.start]!r}. Name another file."
                ) from None

    def _is_standard_output(self) -> bool:
        # A daemon or a GUI program may have no standard output.
        with suppress(OSError):
            return self.is_same_file(os.fstat(STDOUT_DESCRIPTOR))
        return False

    def _open_bytes(self, stack: ExitStack) -> IO[bytes]:
        if self.path is None:
            return stack.enter_context(open(STDOUT_DESCRIPTOR, "wb", closefd=False))
        if not self.file_path:
            return stack.enter_context(self.path.open("wb"))
        path = stack.enter_context(write_atomically(self.path, preserve_owner=True))
        return stack.enter_context(io.BufferedWriter(_WritebackFile(path, "wb")))


class _WritebackFile(io.FileIO):
    """A new file whose bytes go to disk while it is written, so that the final fsync is short."""

    _advised_size = 0

    def write(self, data: Buffer, /) -> int:
        byte_count = super().write(data)
        start, length = self._advised_size, self.tell() - self._advised_size
        if length >= WRITEBACK_BYTES and hasattr(os, "posix_fadvise"):
            self._advised_size += length
            # Linux starts to write the dirty pages of the range, and does not wait for them.
            with suppress(OSError):
                os.posix_fadvise(self.fileno(), start, length, os.POSIX_FADV_DONTNEED)
        return byte_count


class _TerminalWriter(io.RawIOBase):
    """Escapes control characters. Each write must hold whole UTF-8 sequences."""

    def __init__(self, terminal: IO[bytes]) -> None:
        self._terminal = terminal

    def write(self, data: Buffer, /) -> int:
        text = str(data, "utf-8", "backslashreplace")
        self._terminal.write(escape_control_characters(text).encode())
        self._terminal.flush()
        return memoryview(data).nbytes
