"""`clean`: raw posts to space-separated tokens."""

import functools
import json
import sys
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Unpack, overload

from tweetsent import _core
from tweetsent.text.chunking import map_chunks
from tweetsent.text.options import Options, resolve_options
from tweetsent.utils.typing import Texts

if TYPE_CHECKING:
    import pyarrow as pa

_IMMUTABLE_TYPES = {str, bool, int, type(None), frozenset, tuple}


def get_cleaner(options: Mapping[str, Any]) -> _core.Cleaner:
    """Return a cached cleaner: validating `options` takes longer than cleaning a post."""
    if _IMMUTABLE_TYPES.issuperset(map(type, options.values())):
        return _get_cleaner_by_keywords(**options)
    return _get_cleaner_by_json(json.dumps(resolve_options(options)))


@functools.lru_cache(maxsize=16)
def _get_cleaner_by_keywords(**options: Hashable) -> _core.Cleaner:
    return _core.Cleaner(resolve_options(options))


@functools.lru_cache(maxsize=16)
def _get_cleaner_by_json(options: str) -> _core.Cleaner:
    return _core.Cleaner(json.loads(options))


@overload
def clean(texts: str, *, threads: int | None = None, **options: Unpack[Options]) -> str: ...
@overload
def clean(texts: Texts, *, threads: int | None = None, **options: Unpack[Options]) -> Any: ...
def clean(texts: Texts, *, threads: int | None = None, **options: Unpack[Options]) -> Any:
    """Repair, normalize and tokenize posts. The defaults keep everything that carries sentiment.

    Args:
        texts: One `str`, or an iterable, pandas, polars or Arrow column of them.
        threads: The maximum number of threads. None uses all available cores.
        **options: The cleaning options, which docs/cleaning.md describes.

    Returns:
        The tokens of each text, separated by single spaces: a `str` for a `str`, a pyarrow array
        for a pyarrow array, and a list otherwise. A missing text stays missing.

    Raises:
        TypeError: A row is not text, or an option is unknown or has the wrong type.
        ValueError: An option's value is invalid, or a text is larger than 1 MB.

    >>> clean("RT @sam: Looooove it!!!!! :D #BestDayEver https://t.co/a1")
    'looove it !!! :D best day ever <url>'
    """
    cleaner = get_cleaner(options)
    if _core.is_one_text(texts):
        return cleaner.clean(_core.Chunk(texts)).to_list()[0]
    parts = map_chunks(cleaner.clean, texts, threads)

    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(texts, arrow.Array | arrow.ChunkedArray):
        joined = _core.CleanedRows()
        for part in parts:
            joined.extend(part)
        return _match_arrow_type(texts, arrow.array(joined.take_arrow()))

    rows: list[str | None] = []
    for part in parts:
        rows += part.to_list()
    return rows


def _match_arrow_type(texts: pa.Array | pa.ChunkedArray, cleaned: pa.Array) -> Any:
    import pyarrow as pa

    if texts.type == pa.string() and cleaned.nbytes < 2**31:
        cleaned = cleaned.cast(pa.string())
    return pa.chunked_array([cleaned]) if isinstance(texts, pa.ChunkedArray) else cleaned
