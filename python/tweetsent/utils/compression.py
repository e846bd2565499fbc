"""Streaming decompression of gzip, Zstandard, bzip2 and xz, detected by the file's signature."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from dataclasses import dataclass
from io import BufferedReader
from typing import IO, cast

DECOMPRESSION_ERRORS = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)
"""What reading damaged or truncated data raises. bzip2 also raises `OSError` with no `errno`."""

ZIP_SIGNATURE = b"PK\x03\x04"


@dataclass(frozen=True)
class Compression:
    """A compression format. `open(file, mode)` wraps a binary file; `mode` is "rb" or "wb"."""

    name: str
    signature: re.Pattern[bytes]
    open: Callable[..., IO[bytes]]


def _open_zstd(file: IO[bytes], mode: str) -> zstd.ZstdFile:
    if mode == "wb":
        return zstd.ZstdFile(file, "wb")
    # Reddit's dumps use a 2 GiB window, which the decoder rejects by default.
    parameter = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdFile(file, options={parameter: parameter.bounds()[1]})


COMPRESSION_BY_SUFFIX = {
    suffix: Compression(name, re.compile(signature), cast(Callable[..., IO[bytes]], open_file))
    for suffix, name, signature, open_file in (
        (".gz", "gzip", rb"\x1f\x8b", gzip.open),
        # pzstd starts its files with a skippable frame.
        (".zst", "Zstandard", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _open_zstd),
        (".bz2", "bzip2", rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
        (".xz", "xz", rb"\xfd7zXZ\x00", lzma.open),
    )
}


def open_decompressed(file: BufferedReader) -> BufferedReader:
    """Return a reader of the decompressed content of `file`, or `file` if it is not compressed.

    Args:
        file: A file or pipe at its start. Closing the result does not close it.

    Returns:
        A binary reader with `read`, `read1`, `readline` and `peek`. Reading damaged data raises
        one of `DECOMPRESSION_ERRORS`.
    """
    prefix = file.peek(10)
    for compression in COMPRESSION_BY_SUFFIX.values():
        if compression.signature.match(prefix):
            return cast(BufferedReader, compression.open(file, "rb"))
    return file
