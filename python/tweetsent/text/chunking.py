"""Runs a function over any input, a chunk of rows at a time, on all allowed cores.

Threads live for one call, so a fork inherits none. The input is only ever read on the calling
thread, which also receives Ctrl-C.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import chain, islice
from typing import Any

from tweetsent import _core
from tweetsent.utils.parallel import get_default_thread_count, map_in_threads
from tweetsent.utils.typing import Texts
from tweetsent.utils.validation import validate_integer

MAX_CHUNK_ROWS = 8192


def map_chunks[T](
    function: Callable[[_core.Chunk], T],
    texts: Texts | None,
    threads: int | None,
    *,
    min_rows: int = 2048,
    max_rows: int = MAX_CHUNK_ROWS,
) -> Iterator[T]:
    """Yield `function(chunk)` in input order. Up to `min_rows` short rows start no thread."""
    if threads is not None:
        threads = validate_integer("threads", threads)
    if _core.is_one_text(texts):
        return map(function, [_core.Chunk(texts)])
    if chunk := read_short_list(texts, min(min_rows, max_rows)):
        return map(function, [chunk])
    is_arrow = _is_arrow_column(texts)
    chunk_rows = max_rows
    if isinstance(texts, Sized) and min_rows < len(texts) < 64 * max_rows:
        threads = threads or get_default_thread_count()
        # Chunks of one size, and as many for each thread, so that all finish together.
        chunks_per_thread = -(-len(texts) // (threads * max_rows))
        chunk_count = min(threads * chunks_per_thread, -(-len(texts) // min_rows))
        chunk_rows = min(max_rows, -(-len(texts) // chunk_count))
    reader = _core.Reader(texts, is_arrow, chunk_rows)
    first_chunks = list(islice(reader, 2))
    threads = 1 if len(first_chunks) < 2 else threads or get_default_thread_count()
    chunks = chain(first_chunks, reader)
    if threads == 1:
        return map(function, chunks)
    return map_in_threads(function, chunks, threads=threads, prefetch_count=2 * threads)


def read_short_list(texts: Texts | None, max_rows: int) -> _core.Chunk | None:
    """Return `texts` as one chunk if it is a list that fits in one, at the lowest fixed cost."""
    if type(texts) is not list or not 0 < len(texts) <= max_rows:
        return None
    chunk = next(_core.Reader(texts, False, max_rows))
    return chunk if chunk.row_range[1] == len(texts) else None


def collect_texts(texts: Texts | None) -> list[str | None]:
    """Return any supported input as a list."""
    return [text for part in map_chunks(_core.Chunk.to_list, texts, 1) for text in part]


def collect_labeled_texts(texts: Texts, label_count: int) -> list[str]:
    """Return one text for each label, with "" for a missing one."""
    text_list = [text or "" for text in collect_texts(texts)]
    if len(text_list) != label_count:
        raise ValueError(f"Got {len(text_list)} texts and {label_count} labels.")
    return text_list


def _is_arrow_column(texts: Any) -> bool:
    """Whether to read `texts` through Arrow. Refuses what iterates over something else."""
    if type(texts) is list:
        return False
    type_name = type(texts).__name__
    if (
        hasattr(type(texts), "columns")
        or getattr(texts, "ndim", 1) != 1
        or isinstance(texts, Mapping)
    ):
        raise TypeError(
            f"texts is a {type_name} that is not one column. Pass one, as in df['text']."
        )
    if hasattr(texts, "iloc"):
        # pandas offers Arrow for every Series, but makes a copy unless it is stored that way.
        return getattr(texts.dtype, "storage", None) == "pyarrow"
    if str(getattr(texts, "dtype", None)) == "Null":
        return False  # polars exports this type with a buffer, which Arrow's specification forbids.
    if hasattr(texts, "__arrow_c_array__") or hasattr(texts, "__arrow_c_stream__"):
        return True
    if isinstance(texts, bytes | bytearray) or not isinstance(texts, Iterable):
        raise TypeError(f"texts must be a str or an iterable of str, not {type_name}.")
    return False
