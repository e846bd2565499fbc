"""Reads a file or a pipe, decompressed, in blocks. A pipe's block is whatever has arrived, so a
live stream is not delayed and a fast one is still read in large blocks."""

import codecs
import json
import os
import re
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from queue import Empty, SimpleQueue
from typing import IO

import numpy as np
import pyarrow as pa

from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.utils.compression import open_decompressed

BLOCK_BYTES = 1 << 21
PIPE_CHUNK_BYTES = 1 << 16
SIGNATURE_BYTES = 8
ESCAPE_ERROR_HANDLER = "tweetsent.escape"
# Western text almost never has four non-ASCII characters in a row.
NON_LATIN_WORD = re.compile(rb"[\x80-\xff]{4,}")
ESCAPED_BYTE = re.compile("[\udc00-\udcff]")

type HeadTimeout = Callable[[bytes], float | None]
"""From the bytes so far, the seconds that a pipe's first block may take, or `None` for no limit."""


class InputStream:
    """The decompressed bytes of the file at `path`, or of standard input for "-".

    `exit_stack` closes it.
    """

    def __init__(self, path: str, exit_stack: ExitStack) -> None:
        self._exit_stack = exit_stack
        self._file = open(0 if path == "-" else path, "rb", closefd=path != "-")  # noqa: SIM115
        self._is_pipe = not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        # Closing a pipe would wait for the thread that is blocked on it.
        if not self._is_pipe:
            exit_stack.enter_context(self._file)
        self._content = open_decompressed(self._file)

    def peek_signature(self) -> bytes:
        """Return the first bytes of the content without consuming them."""
        return self._content.peek(SIGNATURE_BYTES)

    def get_position(self) -> int:
        """Return the number of bytes read from the file, or 0 for a pipe."""
        return 0 if self._is_pipe else self._file.tell()

    def to_seekable(self) -> IO[bytes]:
        """Return the content as a seekable file, which is a temporary copy if necessary."""
        if self._content is self._file and not self._is_pipe:
            return self._file
        return copy_to_temporary_file(self._content, self._exit_stack)

    def read_blocks(self, get_head_timeout: HeadTimeout) -> Iterator[bytes]:
        """Yield the content in non-empty blocks. The first must suffice to detect the format."""
        if self._is_pipe:
            return _PipeReader(self._content.read1).read_blocks(get_head_timeout)
        return read_file_blocks(self._content)


def read_file_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the rest of `file` in non-empty blocks."""
    return iter(lambda: file.read(BLOCK_BYTES), b"")


def copy_to_temporary_file(file: IO[bytes], exit_stack: ExitStack) -> IO[bytes]:
    """Return a seekable copy of the rest of `file`, which `exit_stack` deletes."""
    copy = exit_stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy


class _PipeReader:
    """Reads ahead on a thread. It uses only `SimpleQueue`, which Ctrl-C cannot leave locked."""

    def __init__(self, read_chunk: Callable[[int], bytes]) -> None:
        self._chunks: SimpleQueue[bytes | Exception] = SimpleQueue()
        self._free_slots: SimpleQueue[None] = SimpleQueue()
        self._is_exhausted = False
        for _ in range(BLOCK_BYTES // PIPE_CHUNK_BYTES + 1):
            self._free_slots.put(None)
        threading.Thread(target=self._read_into_queue, args=(read_chunk,), daemon=True).start()

    def read_blocks(self, get_head_timeout: HeadTimeout) -> Iterator[bytes]:
        block = self._read_block(get_head_timeout)
        while block:
            yield block
            block = self._read_block(lambda _: 0)

    def _read_block(self, get_timeout: HeadTimeout) -> bytes:
        """Wait for one chunk, then add those that arrive within the timeout."""
        chunks, size, deadline = [], 0, None
        while size < BLOCK_BYTES and not self._is_exhausted:
            try:
                chunk = self._chunks.get(timeout=deadline and max(0, deadline - time.monotonic()))
            except Empty:
                break
            if isinstance(chunk, Exception):
                raise chunk
            self._free_slots.put(None)
            self._is_exhausted = not chunk
            chunks.append(chunk)
            size += len(chunk)
            if deadline is None and (timeout := get_timeout(b"".join(chunks))) is not None:
                deadline = time.monotonic() + timeout
        return b"".join(chunks)

    def _read_into_queue(self, read_chunk: Callable[[int], bytes]) -> None:
        try:
            for chunk in chain(iter(lambda: read_chunk(PIPE_CHUNK_BYTES), b""), [b""]):
                self._free_slots.get()
                self._chunks.put(chunk)
        except Exception as error:
            self._chunks.put(error)


def detect_encoding(sample: bytes) -> str | None:
    """Return the Unicode codec of `sample`, or "cp1252" if most of its non-ASCII bytes are invalid.

    Detection libraries rule out UTF-8 for one invalid byte, whatever the size of the sample.
    The result is `None` for a legacy encoding of another script, such as Shift JIS or KOI8-R.
    """
    encoding = json.detect_encoding(sample)
    if encoding != "utf-8" or _is_valid_utf8(sample):
        return encoding
    text, size = codecs.utf_8_decode(sample, "ignore", False)
    valid_size = len(text.encode())
    invalid_count, continuation_count = size - valid_size, valid_size - len(text)
    if invalid_count <= continuation_count:
        return "utf-8"
    return None if 2 * len(b"".join(NON_LATIN_WORD.findall(sample))) > invalid_count else "cp1252"


def transcode_to_utf8(
    blocks: Iterable[bytes], encoding: str, diagnostics: ReadDiagnostics
) -> Iterator[bytes]:
    """Yield `blocks` as valid UTF-8. An undecodable byte becomes an escape such as `\\xe9`.

    A UTF-8 byte-order mark is left for the caller to remove.
    """
    encoding = encoding.removesuffix("-sig")
    decoder = codecs.getincrementaldecoder(encoding)(ESCAPE_ERROR_HANDLER)
    for block in chain(blocks, [b""]):
        # Validation is several times faster than decoding and encoding.
        if encoding == "utf-8" and not decoder.getstate()[0] and _is_valid_utf8(block):
            content = block
        else:
            content = _encode_with_escapes(decoder.decode(block, final=not block), diagnostics)
        if content:
            yield content


def wrap_as_string_array(content: bytes) -> pa.Array:
    """Return an array whose one string is `content`, without copying or validating it."""
    offsets = pa.py_buffer(np.array([0, len(content)], np.int32))
    return pa.StringArray.from_buffers(1, offsets, pa.py_buffer(content))


def _is_valid_utf8(content: bytes) -> bool:
    try:
        wrap_as_string_array(content).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _encode_with_escapes(text: str, diagnostics: ReadDiagnostics) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        text, count = ESCAPED_BYTE.subn(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", text)
        diagnostics.undecodable_count += count
        diagnostics.is_lossless = False
        return text.encode(errors="backslashreplace")


def _escape_as_surrogates(error: UnicodeError) -> tuple[str, int]:
    """Like "surrogateescape", but also for bytes below 128, which UTF-16 errors include."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(ESCAPE_ERROR_HANDLER, _escape_as_surrogates)
