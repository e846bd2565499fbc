"""Cleans each post once, for its duplicate hash, its words, its hashtags and its mentions."""

import functools
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent import _core
from tweetsent.report.aggregates.counts import Memberships
from tweetsent.text.chunking import map_chunks
from tweetsent.text.cleaning import get_cleaner
from tweetsent.text.deduplication import KEY_OPTIONS
from tweetsent.utils.typing import Array

MAX_KEY_LENGTH = 200


class PostWords(NamedTuple):
    """The words of post i are `word_ids[offsets[i] : offsets[i + 1]]`."""

    word_ids: Array
    offsets: Array


class ScannedPosts(NamedTuple):
    post_hashes: Array
    """As from `hash_duplicate_keys`."""
    words: PostWords
    hashtags: Memberships
    mentions: Memberships


def scan_posts(texts: pa.Array, threads: int | None) -> ScannedPosts:
    """Return what the aggregates need from one or more `texts`, using up to `threads` threads."""
    scan_chunk = functools.partial(_core.scan_posts, get_cleaner(KEY_OPTIONS))
    hashes, word_ids, word_counts, *entities = zip(
        *map_chunks(scan_chunk, texts, threads), strict=True
    )
    first_rows = compute_offsets(np.array(list(map(len, hashes))))[:-1]
    hashtags, mentions = (_join_entities(parts, first_rows) for parts in entities)
    words = PostWords(np.concatenate(word_ids), compute_offsets(np.concatenate(word_counts)))
    return ScannedPosts(np.concatenate(hashes), words, hashtags, mentions)


def compute_offsets(lengths: Array) -> Array:
    """Return 0, followed by the cumulative sums of `lengths`."""
    return np.cumulative_sum(lengths, dtype=np.intp, include_initial=True)


def truncate_keys(keys: pa.Array) -> pa.Array:
    """Return the first `MAX_KEY_LENGTH` characters of each of `keys`."""
    if (pc.max(pc.binary_length(keys)).as_py() or 0) <= MAX_KEY_LENGTH:
        return keys
    return pc.utf8_slice_codeunits(keys, 0, MAX_KEY_LENGTH)


def _join_entities(parts: tuple[tuple[object, Array], ...], first_rows: Array) -> Memberships:
    names = pa.concat_arrays([pa.array(names) for names, _ in parts])
    rows = [rows + first_row for (_, rows), first_row in zip(parts, first_rows, strict=True)]
    return Memberships.from_keys(truncate_keys(names), np.concatenate(rows))
