"""Posts as a report quotes them: repaired, truncated, and with contact details masked."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace

from tweetsent import _core
from tweetsent.inference.explanation import Explanation
from tweetsent.report.masking import mask_explanation

MAX_TEXT_LENGTH = 600
# Escaped text shrinks when it is repaired, and masking reads past the end of what is shown.
MAX_STORED_LENGTH = 4 * MAX_TEXT_LENGTH
HTML_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,32};)")


def repair_texts(texts: Sequence[str]) -> list[str]:
    """Return `texts` with mojibake, escapes and HTML entities undone."""
    # X escapes `&`, `<` and `>`. Unlike `html.unescape`, the pattern requires the semicolon.
    return [
        HTML_ENTITY.sub(lambda match: html.unescape(f"&{match[1]}"), text or "")
        for text in _core.repair(_core.Chunk.from_list(texts))
    ]


def finish_excerpt(explanation: Explanation, text: str, *, show_contacts: bool) -> Explanation:
    """Mask the `explanation` of the first `MAX_TEXT_LENGTH` characters of `text`; mark a cut."""
    remainder = text[MAX_TEXT_LENGTH:]
    if not show_contacts:
        explanation = mask_explanation(explanation, remainder)
    return replace(explanation, text=f"{explanation.text}…") if remainder else explanation


def make_excerpts(texts: Sequence[str], *, show_contacts: bool) -> list[str]:
    """Return `texts` as they are quoted."""
    return [
        finish_excerpt(
            Explanation(text[:MAX_TEXT_LENGTH], None, 0, ()), text, show_contacts=show_contacts
        ).text
        for text in repair_texts(texts)
    ]
