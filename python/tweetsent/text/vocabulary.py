"""`Vocabulary`: raw text to token ids. It stores its cleaning options, so a loaded vocabulary
gives the same ids as the one that was saved."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.errors import InputError
from tweetsent.text.chunking import MAX_CHUNK_ROWS, map_chunks
from tweetsent.text.options import DEFAULT_OPTIONS, Options, resolve_options
from tweetsent.utils.arrays import ArrayBuilder
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.serialization import (
    DESERIALIZATION_ERRORS,
    describe_load_error,
    parse_document,
    serialize_document,
)
from tweetsent.utils.typing import Texts
from tweetsent.utils.validation import validate_integer

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Side = Literal["left", "right"]

RESERVED_TOKENS = ("<pad>", "<unk>")
FORMAT_NAME = "tweetsent vocabulary"
FORMAT_VERSION = 3
READABLE_FORMAT_VERSIONS = range(2, FORMAT_VERSION + 1)
DEFAULT_MAX_LENGTH = 64


class Vocabulary:
    """Tokens and their ids: 0 is padding, 1 is unknown, and the given tokens count up from 2.

    Every method that takes `texts` accepts one `str`, or an iterable, pandas, polars or Arrow
    column of them. A missing text has no tokens.

    Attributes:
        tokens: Every token, at the index of its id.
        subwords: Whether an unknown word backs off to known words or subwords.
    """

    def __init__(
        self, tokens: Iterable[str], *, subwords: bool = False, **options: Unpack[Options]
    ) -> None:
        """Create a vocabulary from a list of tokens.

        Args:
            tokens: Distinct, non-empty tokens without spaces, in the form that cleaning writes.
            subwords: Whether an unknown word backs off to known words or subwords. This assumes
                that `tokens` is sorted by descending frequency, as `fit` sorts it.
            **options: The cleaning options, which docs/cleaning.md describes.

        Raises:
            TypeError: An option is unknown or has the wrong type.
            ValueError: A token or an option's value is invalid.
        """
        self._options = resolve_options(options)
        self.subwords = subwords
        self.tokens = (*RESERVED_TOKENS, *tokens)
        self.cleaner = _core.Cleaner(self._options)
        self.encoder = _core.Encoder(self.cleaner, self._unreserved_tokens, subwords)

    @classmethod
    def fit(
        cls,
        texts: Texts,
        max_size: int = 50_000,
        *,
        min_count: int = 1,
        subwords: bool = False,
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Build a vocabulary of the most frequent tokens.

        Args:
            texts: The corpus.
            max_size: The maximum number of ids, including padding and unknown.
            min_count: The minimum number of occurrences of a token.
            subwords: Whether to add the frequent prefixes and suffixes of the excluded words,
                and back off to them when encoding.
            threads: The maximum number of threads. None uses all available cores.
            **options: The cleaning options, which docs/cleaning.md describes.

        Returns:
            A vocabulary whose tokens are sorted by descending frequency.

        Raises:
            TypeError: A row is not text, or an option is unknown or has the wrong type.
            ValueError: An argument is out of range, or a text is larger than 1 MB.
        """
        max_size = validate_integer("max_size", max_size, minimum=len(RESERVED_TOKENS) + 1)
        min_count = validate_integer("min_count", min_count)
        resolved_options = resolve_options(options)
        count_tokens = functools.partial(_core.Counts.from_chunk, _core.Cleaner(resolved_options))
        counts = _core.Counts()
        for chunk_counts in map_chunks(count_tokens, texts, threads):
            counts.merge(chunk_counts)
        tokens = counts.select_tokens(max_size - len(RESERVED_TOKENS), min_count, subwords)
        return cls(tokens, subwords=subwords, **resolved_options)

    @classmethod
    def restore(cls, tokens: Iterable[str], options: dict[str, Any], subwords: bool) -> Self:
        """Rebuild a saved vocabulary, without falling back on the current defaults.

        Args:
            tokens: The saved tokens, excluding the reserved ones.
            options: Every cleaning option.
            subwords: The saved `subwords` setting.

        Returns:
            The vocabulary.

        Raises:
            KeyError: `options` lacks an option.
        """
        complete_options = {name: options[name] for name in DEFAULT_OPTIONS} | options
        return cls(tokens, subwords=subwords, **complete_options)

    @property
    def options(self) -> dict[str, Any]:
        """A copy of every cleaning option, in the form that `clean` accepts."""
        return resolve_options(self._options)

    def encode(
        self,
        texts: Texts,
        max_length: int = DEFAULT_MAX_LENGTH,
        *,
        pad: Side = "right",
        truncate: Side = "right",
        threads: int | None = None,
    ) -> NDArray[np.int32]:
        """Clean `texts` and encode them as rows of equal length.

        Args:
            texts: The texts to encode.
            max_length: The number of ids in each row.
            pad: The side on which a short text is padded with 0.
            truncate: The side from which a long text loses tokens.
            threads: The maximum number of threads. None uses all available cores.

        Returns:
            Ids of shape `[len(texts), max_length]`.

        Raises:
            TypeError: A row is not text.
            ValueError: An argument is out of range, or a text is larger than 1 MB.
        """
        max_length = validate_integer("max_length", max_length)
        pad_left, truncate_left = _is_left("pad", pad), _is_left("truncate", truncate)
        # Longer rows get smaller chunks, which bounds the memory of one chunk's ids.
        max_rows = MAX_CHUNK_ROWS * DEFAULT_MAX_LENGTH // max(DEFAULT_MAX_LENGTH, max_length)
        parts = map_chunks(
            lambda chunk: self.encoder.encode_padded(chunk, max_length, pad_left, truncate_left),
            texts,
            threads,
            max_rows=max(1, max_rows),
        )
        return ArrayBuilder(texts, np.int32, max_length).concatenate(parts)

    def encode_ragged(
        self, texts: Texts, *, threads: int | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Clean `texts` and encode them with no padding or truncation.

        Args:
            texts: The texts to encode.
            threads: The maximum number of threads. None uses all available cores.

        Returns:
            The concatenated ids, and offsets: text `i` is `ids[offsets[i]:offsets[i + 1]]`.

        Raises:
            TypeError: A row is not text.
            ValueError: A text is larger than 1 MB.
        """
        parts = list(map_chunks(self.encoder.encode_ragged, texts, threads))
        ids = np.concatenate([np.empty(0, np.int32), *(part[0] for part in parts)])
        lengths = np.concatenate([np.zeros(1, np.int64), *(part[1] for part in parts)])
        return ids, lengths.cumsum()

    def counts(self, texts: Texts, *, threads: int | None = None) -> csr_matrix:
        """Clean `texts` and build their bag-of-words matrix.

        Args:
            texts: The texts to encode.
            threads: The maximum number of threads. None uses all available cores.

        Returns:
            The count of each id in each text, as a SciPy CSR matrix of shape
            `[len(texts), len(self)]`.

        Raises:
            ImportError: SciPy is not installed.
            TypeError: A row is not text.
            ValueError: A text is larger than 1 MB.
        """
        try:
            from scipy.sparse import csr_matrix, vstack
        except ImportError as error:
            raise ImportError("Vocabulary.counts needs SciPy: pip install scipy") from error

        def count_ids(chunk: _core.Chunk) -> csr_matrix:
            ids, lengths = self.encoder.encode_ragged(chunk)
            offsets = np.concatenate([[0], lengths.cumsum()])
            matrix = csr_matrix((np.ones_like(ids), ids, offsets), (len(lengths), len(self)))
            matrix.sum_duplicates()
            return matrix

        empty = csr_matrix((0, len(self)), dtype=np.int32)
        return vstack([empty, *map_chunks(count_ids, texts, threads)], format="csr")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tokens and the options to one JSON file, atomically.

        Args:
            path: The file to create or replace.

        Raises:
            OSError: The file cannot be written.
        """
        fields = {
            "preprocessing": self._options,
            "subwords": self.subwords,
            "tokens": self._unreserved_tokens,
        }
        with write_atomically(Path(path).expanduser()) as file:
            file.write_bytes(serialize_document(FORMAT_NAME, FORMAT_VERSION, fields))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote.

        Args:
            path: The JSON file.

        Returns:
            The vocabulary, with the cleaning options that it was saved with.

        Raises:
            OSError: The file cannot be read.
            InputError: The file is corrupt, is not a vocabulary, or has a newer format version.
        """
        content = Path(path).expanduser().read_bytes()
        try:
            version, fields = parse_document(content, FORMAT_NAME, READABLE_FORMAT_VERSIONS)
            options = fields["preprocessing"]
            if version == 2:
                # Format 2 predates text repair.
                options |= {"repair": False}
            return cls.restore(fields["tokens"], options, fields["subwords"])
        except DESERIALIZATION_ERRORS as error:
            raise InputError(
                f"Cannot load the vocabulary {path}: {describe_load_error(error)}"
            ) from error

    @property
    def _unreserved_tokens(self) -> tuple[str, ...]:
        return self.tokens[len(RESERVED_TOKENS) :]

    def __len__(self) -> int:
        return len(self.tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} ids>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restore, (self._unreserved_tokens, self._options, self.subwords)


def _is_left(parameter: str, side: Side) -> bool:
    if side not in ("left", "right"):
        raise InputError(f"{parameter}={side!r} must be 'left' or 'right'.")
    return side == "left"
