"""The one definition of when two posts are copies of each other."""

import functools

import numpy as np
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.text.chunking import map_chunks
from tweetsent.text.cleaning import get_cleaner
from tweetsent.text.options import Options
from tweetsent.utils.typing import Texts

KEY_OPTIONS: Options = {"urls": "remove", "mentions": "remove", "emoticons": "remove"}


def get_duplicate_keys(texts: Texts) -> list[str]:
    """Return keys that copies of a post share, even if their links, mentions or emoticons differ.

    A key is the letters and numbers of the cleaned text, or the whole text if there are none.
    """
    get_keys = functools.partial(_core.get_duplicate_keys, get_cleaner(KEY_OPTIONS))
    return [key for keys in map_chunks(get_keys, texts, None) for key in keys]


def hash_duplicate_keys(texts: Texts, threads: int | None = None) -> NDArray[np.uint64]:
    """Return the XXH3 hash of each key of `get_duplicate_keys`, using up to `threads` threads."""
    hash_keys = functools.partial(_core.hash_duplicate_keys, get_cleaner(KEY_OPTIONS))
    return np.concatenate([np.empty(0, np.uint64), *map_chunks(hash_keys, texts, threads)])
