"""Language detection. A text has the same language here as in a model's predictions."""

from typing import overload

import numpy as np
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.text.chunking import map_chunks
from tweetsent.utils.typing import Texts

MIN_LANGUAGE_SHARE = 0.02
"""A language with a smaller share of the training texts is taken to be misdetection or noise."""
MIN_MINORITY_SHARE, MIN_MINORITY_COUNT = 0.005, 200
"""In a large training set, a language needs only this share, if it has this many texts."""
MIN_DETECTED_SHARE = 0.75
"""With a smaller share of texts in any named language, the texts are not natural language."""
MAX_REJECTED_SHARE = 0.03
"""The largest share of its own training texts that a model's language filter may reject."""

_ISO_CODES = np.array(_core.LANGUAGES, dtype=object)
_UNSUPPORTED_LANGUAGE = _core.REASONS.index("unsupported_language")


@overload
def detect_language(texts: str, *, threads: int | None = None) -> str | None: ...
@overload
def detect_language(texts: Texts, *, threads: int | None = None) -> list[str | None]: ...
def detect_language(texts: Texts, *, threads: int | None = None) -> str | list[str | None] | None:
    """Detect the language of each text. docs/languages.md lists the languages.

    >>> detect_language("Je ne sais pas pourquoi le train est toujours en retard")
    'fr'

    Args:
        texts: One text, or a list, pandas Series, Arrow array or other iterable of texts.
        threads: The number of threads. The default is all allowed cores.

    Returns:
        An ISO 639-1 code for one text, and a list of them for a collection. The code is None for
        a text with too little evidence, such as emoji alone, or in a language that is not listed.

    Raises:
        TypeError: An item is neither a str nor a missing value.
        ValueError: A text is longer than 1 MB, or `threads` is less than 1.
    """
    iso_codes: list[str | None] = []
    for codes in map_chunks(_detect_codes, texts, threads):
        iso_codes += _ISO_CODES[codes].tolist()
    return iso_codes[0] if _core.is_one_text(texts) else iso_codes


def infer_languages(texts: Texts) -> tuple[str, ...] | None:
    """Return the languages that a model trained on `texts` reads.

    Args:
        texts: The training texts.

    Returns:
        ISO 639-1 codes, the most frequent first. None, which disables the language filter, if the
        texts are not natural language or the filter would reject more than `MAX_REJECTED_SHARE`
        of them, as it would for a language that the detector cannot name.

    Raises:
        TypeError: An item is neither a str nor a missing value.
        ValueError: A text is longer than 1 MB.
    """
    chunks = list(map_chunks(lambda chunk: chunk, texts, 1))
    counts = np.zeros(len(_core.LANGUAGES), np.int64)
    for chunk in chunks:
        reasons, codes = _core.screen_texts(chunk, None)
        counts += np.bincount(codes[reasons == 0], minlength=len(counts))
    text_count = counts.sum()
    if counts[1:].sum() <= MIN_DETECTED_SHARE * text_count:
        return None
    min_count = min(
        MIN_LANGUAGE_SHARE * text_count, max(MIN_MINORITY_SHARE * text_count, MIN_MINORITY_COUNT)
    )
    languages = tuple(
        _ISO_CODES[code]
        for code in np.argsort(-counts, kind="stable")
        if code > 0 and counts[code] >= min_count
    )
    if not languages:
        return None
    rejected_count = sum(
        np.count_nonzero(_core.screen_texts(chunk, languages)[0] == _UNSUPPORTED_LANGUAGE)
        for chunk in chunks
    )
    return languages if rejected_count <= MAX_REJECTED_SHARE * text_count else None


def _detect_codes(chunk: _core.Chunk) -> NDArray[np.uint8]:
    return _core.screen_texts(chunk, None)[1]
