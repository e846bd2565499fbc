"""Masks e-mail addresses, phone numbers and the query strings of links in text that is shown."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tweetsent.inference.explanation import Explanation

EMAIL_MASK, PHONE_MASK, QUERY_MASK = "[email]", "[phone]", "?…"

# Lookbehinds anchor each pattern at the start of a run, which keeps the search linear.
# A leading @ makes an address a Mastodon handle.
EMAIL = (
    r"(?<![\w.+%-])(?<!\w')(?<!(?<!\w)@)(?:[\w.+-]|%(?!40)|(?<=\w)')++"
    r"(?:[@＠]|%40| ?[(\[]at[)\]] ?)[\w-]++(?:(?:\.| ?[(\[]dot[)\]] ?)[\w-]++)+"
)
LINK = r"(?<![\w.-])(?:[a-z]++://|(?:[\w-]++\.)++[a-z]{2,}+(?=/|\?[\w%.\[\]-]+=))"
QUERY = re.compile(r"\?[^\s?!.,)]\S*|#[^\s=#]*+=\S*")
DIGIT_SEPARATOR = r"[\s.\-‐‑‒–—−－/()（）]"
# A sequence ends before a time of day.
DIGIT_SEQUENCE = rf"[+＋]?[(（]?\d(?:(?!\s\d\d?:\d\d){DIGIT_SEPARATOR}{{0,3}}\d)*+"
# In other links a long number is an identifier.
PHONE_LINK = re.compile(
    r"\b(?:wa\.me|t\.me|whatsapp\.com|signal\.me|viber\.me)/|/\+\d", re.IGNORECASE
)
CONTACT = re.compile(
    rf"(?P<email>{EMAIL})|(?P<link>{LINK}\S*)|(?P<digits>{DIGIT_SEQUENCE})", re.IGNORECASE
)

# E.164 allows 15 digits. An unbroken run of more is an identifier.
MIN_PHONE_DIGITS, MAX_PHONE_DIGITS = 7, 15
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_DATE = rf"(?:{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.](?:{_YEAR}|\d\d))"
NOT_A_PHONE_NUMBER = re.compile(
    rf"{_DATE}(?: ?[-–] ?{_DATE})?|{_YEAR}(?: ?[-–/] ?{_YEAR})+"
    rf"|{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d|\d{{1,3}}(?:[ .]000){{2,}}|\d{{{MAX_PHONE_DIGITS + 1},}}"
)
RECORD_POSITION = re.compile(r"(\b(?:line|row|text) \d+:)")

type Replacement = tuple[int, int, str]
"""The start and end of a range, and the text to show instead."""


def mask_contacts(text: str) -> str:
    """Return `text` with its contact details masked."""
    return _apply_replacements(text, list(_find_contacts(text)))


def mask_note(note: str) -> str:
    """Like `mask_contacts`, but a line number of seven digits is not a phone number."""
    parts = RECORD_POSITION.split(note)
    parts[::2] = map(mask_contacts, parts[::2])
    return "".join(parts)


def mask_explanation(explanation: Explanation, following_text: str = "") -> Explanation:
    """Return `explanation` with its contact details masked, and without the spans inside them.

    Args:
        explanation: The explanation of a post or of its beginning.
        following_text: What follows in a truncated post, so that a cut address is recognized.
    """
    text = explanation.text
    contacts = [item for item in _find_contacts(text + following_text) if item[0] < len(text)]
    if not contacts:
        return explanation
    spans = []
    for span in explanation.spans:
        if not any(start < span.end and span.start < end for start, end, _ in contacts):
            shift = sum(
                len(mask) - (end - start) for start, end, mask in contacts if end <= span.start
            )
            spans.append(span._replace(start=span.start + shift, end=span.end + shift))
    return replace(explanation, text=_apply_replacements(text, contacts), spans=tuple(spans))


def _find_contacts(text: str) -> Iterator[Replacement]:
    """Yield disjoint ranges, in order."""
    position = 0
    while match := CONTACT.search(text, position):
        start, position = match.span()
        if match["email"]:
            yield start, position, EMAIL_MASK
        elif match["link"]:
            for first, last, mask in _find_contacts_in_link(match[0]):
                yield start + first, start + last, mask
        elif _is_phone_number(match[0], text[max(start - 1, 0) : start]):
            yield start, position, PHONE_MASK


def _find_contacts_in_link(link: str) -> Iterator[Replacement]:
    query = QUERY.search(link)
    host, _, path = link[: query.start() if query else None].partition("/")
    path_start, is_phone_link = len(host) + 1, PHONE_LINK.search(link)
    # Without its slashes, the path cannot be matched as another link.
    for start, end, mask in _find_contacts(path.replace("/", "|")):
        if mask != PHONE_MASK or is_phone_link:
            yield path_start + start, path_start + end, mask
    if query:
        yield query.start(), len(link), QUERY_MASK


def _is_phone_number(digits: str, previous_character: str) -> bool:
    if sum(map(str.isdigit, digits)) < MIN_PHONE_DIGITS:
        return False
    if NOT_A_PHONE_NUMBER.fullmatch(digits.removeprefix("(")):
        return False
    # An unbroken run may end a user name, or be a price.
    return not (digits.isdigit() and re.fullmatch(r"[A-Za-z_$£€]", previous_character))


def _apply_replacements(text: str, replacements: list[Replacement]) -> str:
    parts: list[str] = []
    position = 0
    for start, end, mask in replacements:
        parts += text[position:start], mask
        position = end
    return "".join([*parts, text[position:]])
