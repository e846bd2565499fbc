"""Streams GloVe, word2vec and fastText files, and keeps only the rows of the requested words."""

import os
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import cast

import numpy as np

from tweetsent.errors import InputError
from tweetsent.utils.compression import DECOMPRESSION_ERRORS, ZIP_SIGNATURE, open_decompressed
from tweetsent.utils.typing import Floats

FASTTEXT_SIGNATURE = struct.pack("<i", 793712314)
# After each word of a fastText dictionary: its count (int64) and its type (int8).
FASTTEXT_ENTRY_SUFFIX_BYTES = 9
MAX_LINE_BYTES, MAX_WORD_BYTES, MAX_DIMENSIONS = 1 << 20, 1 << 12, 1 << 12
BUFFER_BYTES = 1 << 20
TEXT_ROW = re.compile(rb"[^\n]*?(?:[ \t]+[-+.\deE]+){2}[ \t\r\n]")

type Entry = tuple[bytes, bytes]
"""A word, and its vector as text or as little-endian float32."""


def read_vectors(path: str | os.PathLike[str], words: Sequence[str]) -> Floats:
    """Read the pretrained vectors of some words.

    Args:
        path: A GloVe, word2vec (text or binary) or fastText (.vec or .bin) file. It may be
            compressed with gzip, Zstandard, bzip2 or xz, or be the only file in a zip archive.
        words: The words to look up. With no exact match, a lowercase word takes the first entry
            that differs only in case.

    Returns:
        A float32 matrix with a row for each of `words`, of NaN where the file has no vector.

    Raises:
        ValueError: The file has another format, or is truncated or corrupt.
        OSError: The file cannot be opened.
    """
    with ExitStack() as stack:
        file = stack.enter_context(Path(path).expanduser().open("rb", buffering=BUFFER_BYTES))
        try:
            content = _open_content(cast(BufferedReader, file), stack)
            if content.peek(4).startswith(FASTTEXT_SIGNATURE):
                return _read_fasttext_model(content, words)
            return _read_vector_list(content, words)
        # bzip2 reports corrupt data as an OSError.
        except (ValueError, OSError, struct.error, *DECOMPRESSION_ERRORS) as error:
            raise InputError(f"Cannot read the word vectors in {path}: {error}") from None


def _open_content(file: BufferedReader, stack: ExitStack) -> BufferedReader:
    if not file.peek(4).startswith(ZIP_SIGNATURE):
        return stack.enter_context(open_decompressed(file))
    archive = stack.enter_context(zipfile.ZipFile(file))
    if len(names := archive.namelist()) != 1:
        raise ValueError(f"the archive holds {len(names)} files. Extract one of them.")
    return cast(BufferedReader, stack.enter_context(archive.open(names[0])))


def _read_vector_list(file: BufferedReader, words: Sequence[str]) -> Floats:
    """Read text with or without a header line, or word2vec's binary format."""
    first_line = file.readline(MAX_LINE_BYTES).removeprefix(b"\xef\xbb\xbf")
    fields = first_line.split()
    has_header = len(fields) == 2 and all(map(bytes.isdigit, fields))
    dimensions = int(fields[1]) if has_header else len(fields) - 1
    if not 1 < dimensions <= MAX_DIMENSIONS or not (has_header or TEXT_ROW.match(first_line)):
        raise ValueError("it is not a GloVe, word2vec or fastText file.")
    if is_binary := has_header and not TEXT_ROW.match(file.peek(512)[:512]):
        entries = _iterate_binary_entries(file, int(fields[0]), dimensions)
    else:
        entries = _iterate_text_entries(file, b"" if has_header else first_line)

    word_indices = {word: index for index, word in enumerate(words)}
    matrix, exact_indices = np.full((len(words), dimensions), np.nan, np.float32), set()
    for entry_number, (encoded_word, encoded_vector) in enumerate(entries, 1):
        word = encoded_word.decode(errors="replace")
        index = word_indices.get(word, word_indices.get(word.lower()))
        if index is None or index in exact_indices:
            continue
        is_exact = word in word_indices
        if not (is_exact or np.isnan(matrix[index, 0])):
            continue
        values = np.frombuffer(encoded_vector, "<f4") if is_binary else encoded_vector.split()
        # Some GloVe tokens contain spaces, so only their first part matched.
        if len(values) > dimensions:
            continue
        if len(values) < dimensions:
            raise ValueError(f"entry {entry_number} has {len(values)} numbers, not {dimensions}.")
        matrix[index] = values
        if is_exact:
            exact_indices.add(index)
    return matrix


def _iterate_text_entries(file: BufferedReader, first_line: bytes) -> Iterator[Entry]:
    line = first_line or file.readline(MAX_LINE_BYTES)
    while line:
        word, _, numbers = line.partition(b" " if b" " in line else b"\t")
        yield word, numbers
        line = file.readline(MAX_LINE_BYTES)


def _iterate_binary_entries(file: BufferedReader, count: int, dimensions: int) -> Iterator[Entry]:
    for _ in range(count):
        yield _read_word(file, b" ").lstrip(b"\n"), _read_exactly(file, 4 * dimensions)


def _read_fasttext_model(file: BufferedReader, words: Sequence[str]) -> Floats:
    """A word's vector is the mean of its own row, if it has one, and its n-grams' rows."""
    header = struct.unpack("<14id", _read_exactly(file, 64))
    _, _, dimensions, *_, bucket_count, min_n, max_n, _, _ = header
    entry_count, word_count, _, _, pruned_count = struct.unpack("<3i2q", _read_exactly(file, 28))
    word_indices = {word.encode(): index for index, word in enumerate(words)}
    word_rows = []
    for row in range(entry_count):
        word = _read_word(file, b"\0")
        _read_exactly(file, FASTTEXT_ENTRY_SUFFIX_BYTES)
        if row < word_count and word in word_indices:
            word_rows.append((row, word_indices[word]))
    if pruned_count >= 0 or _read_exactly(file, 1) != b"\0":
        raise ValueError("it is a quantized fastText model. Use the .bin or .vec file.")
    _, column_count = struct.unpack("<2q", _read_exactly(file, 16))
    if not 0 < dimensions <= MAX_DIMENSIONS or column_count != dimensions:
        raise ValueError(f"its header has {dimensions} dimensions, and its matrix {column_count}.")

    ngram_rows = (
        (word_count + _compute_fnv_hash(ngram.encode()) % bucket_count, index)
        for index, word in enumerate(words if bucket_count else ())
        for ngram in _iterate_ngrams(word, min_n, max_n)
    )
    # Each pair is a row of the file's matrix and the index of a word that it contributes to.
    pairs = np.vstack([np.fromiter(rows, (np.int64, 2)) for rows in (word_rows, ngram_rows)])
    sums, matrix_offset = np.zeros((len(words), dimensions), np.float32), file.tell()
    previous_row, vector = -1, None
    for row, index in pairs[np.argsort(pairs[:, 0])]:
        if row != previous_row:
            file.seek(matrix_offset + 4 * dimensions * int(row))
            previous_row, vector = row, np.frombuffer(_read_exactly(file, 4 * dimensions), "<f4")
        sums[index] += vector
    row_counts = np.bincount(pairs[:, 1], minlength=len(words))
    sums /= np.where(row_counts, row_counts, np.nan)[:, None]
    return sums


def _iterate_ngrams(word: str, min_n: int, max_n: int) -> Iterator[str]:
    """Yield fastText's character n-grams, of which a boundary marker alone is not one."""
    marked_word = f"<{word}>"
    for n in range(max(min_n, 1), min(max_n, len(marked_word)) + 1):
        text = word if n == 1 else marked_word
        yield from (text[start : start + n] for start in range(len(text) - n + 1))


def _compute_fnv_hash(content: bytes) -> int:
    """FNV-1a, with the bytes taken as signed, as fastText takes them."""
    value = 2166136261
    for byte in content:
        value = (value ^ (byte - 256 * (byte > 127))) * 16777619 & 0xFFFFFFFF
    return value


def _read_exactly(file: BufferedReader, byte_count: int) -> bytes:
    if len(content := file.read(byte_count)) < byte_count:
        raise EOFError("it is truncated.")
    return content


def _read_word(file: BufferedReader, terminator: bytes) -> bytes:
    word = bytearray()
    while (byte := _read_exactly(file, 1)) != terminator:
        word += byte
        if len(word) > MAX_WORD_BYTES:
            raise ValueError(f"it has a word of over {MAX_WORD_BYTES:,} bytes.")
    return bytes(word)
