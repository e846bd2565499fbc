"""`Term`: a tracked word or phrase, with its spellings, as in "bag*|luggage"."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.errors import InputError
from tweetsent.text.cleaning import clean
from tweetsent.text.options import Options
from tweetsent.utils.typing import Array

KEEP_HASHTAGS: Options = {
    "urls": "remove",
    "mentions": "keep",
    "hashtags": "keep",
    "max_repeat": None,
}
SPLIT_HASHTAGS: Options = KEEP_HASHTAGS | {"hashtags": "split"}
PREFIX_MARKER = re.compile(r"(?<=\w)\*$")


class Term:
    """Matches whole words in any case, also in a hashtag, a mention or a cashtag.

    Args:
        text: Spellings separated by "|". One that ends in "*" matches any word ending.

    Raises:
        InputError: A spelling is blank or a link.
    """

    def __init__(self, text: str) -> None:
        first_tokens, cleaned_patterns, raw_patterns = [], [], []
        for spelling in text.split("|"):
            spelling, is_prefix = PREFIX_MARKER.subn("", spelling.strip())
            tokens = clean(spelling, **KEEP_HASHTAGS).split()
            if not tokens:
                raise InputError(
                    f"`track` has the term {text!r}, with a spelling that is blank or a link."
                )
            first_tokens.append(_escape_for_re2(tokens[0]))
            # "Acme Air" is also written @AcmeAir and @acme_air.
            pattern = "[ _]?".join(map(_escape_for_re2, tokens))
            cleaned_patterns.append(pattern + r"\S*" * is_prefix)
            words = spelling.lstrip("@#").split() or [spelling]
            raw_patterns.append(r"[\s_]*".join(map(re.escape, words)) + r"\w*" * is_prefix)
        self._first_token_pattern = "|".join(first_tokens)
        self._cleaned_pattern = rf"(?:^|\s)[@#$]?(?:{'|'.join(cleaned_patterns)})(?:'s)?(?:\s|$)"
        self._raw_pattern = re.compile(rf"(?<!\w)(?:{'|'.join(raw_patterns)})(?!\w)", re.IGNORECASE)

    def find_rows(self, texts: pa.Array, cleaned: pa.Array, threads: int | None) -> Array:
        """Return the indices of the `texts` that match. `cleaned` has `KEEP_HASHTAGS` applied."""
        # Only the few posts that contain a first token have their hashtags split.
        candidates = pc.indices_nonzero(
            pc.match_substring_regex(cleaned, self._first_token_pattern)
        )
        both_forms = pc.binary_join_element_wise(
            cleaned.take(candidates),
            clean(texts.take(candidates), threads=threads, **SPLIT_HASHTAGS),
            pa.scalar("\n", cleaned.type),
        )
        matches = candidates.filter(pc.match_substring_regex(both_forms, self._cleaned_pattern))
        return matches.to_numpy()  # type: ignore[no-any-return]

    def find_spelling(self, text: str) -> str | None:
        """Return the first whole-word match in the raw `text`, to use as its target, or None."""
        match = self._raw_pattern.search(text)
        return match[0] if match and match[0].strip("@# ") else None


def _escape_for_re2(token: str) -> str:
    return re.sub(r"[ -/:-@\[-`{-~]", lambda match: f"\\x{ord(match[0]):02x}", token)
