"""Finds a target in a text: in any case, and also as a mention, a hashtag or a possessive."""

import functools
import re

from tweetsent.errors import InputError
from tweetsent.text.chunking import collect_texts
from tweetsent.utils.typing import Texts

WORD = re.compile(r"[^\s_]+")


def collect_targets(target: str | Texts, row_count: int) -> list[str]:
    """Return one name for each of `row_count` texts. A missing one is "", which no text names."""
    if isinstance(target, str):
        if _compile_pattern(target) is None:
            raise InputError(f"`target` must be a name, not {target!r}.")
        return [target] * row_count
    try:
        targets = [name or "" for name in collect_texts(target)]
    except TypeError as error:
        raise TypeError(f"target must be one str, or a column of them. {error}") from None
    if len(targets) != row_count:
        raise InputError(
            f"`target` must be one name, or one for each of {row_count} texts, not {len(targets)}."
        )
    return targets


def mark_target(text: str, target: str, markers: tuple[str, str]) -> str | None:
    """Return `text` with each occurrence of `target` between `markers`, or `None` if it has none.

    A leading @ or # is dropped, since cleaning would otherwise remove the name with its mention.
    """
    if (pattern := _compile_pattern(target)) is None:
        return None
    opening, closing = markers
    marked, count = pattern.subn(lambda match: f" {opening} {match[1]} {closing} ", text)
    return marked if count else None


@functools.lru_cache(maxsize=1024)
def _compile_pattern(target: str) -> re.Pattern[str] | None:
    if not (words := WORD.findall(target.strip().lstrip("@#"))):
        return None
    # "Acme Air" is also written @AcmeAir and #acme_air, and a handle may start or end with "_".
    name = r"[\s_]*+".join(map(re.escape, words))
    return re.compile(rf"(?<!\w)[@#]?(_*+{name}_*+)(?!\w)", re.IGNORECASE)
