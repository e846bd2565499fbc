"""Plain-text formatting for messages, tables and terminals."""

import re
from collections.abc import Iterable, Sequence

# A post must not break its line, or send escape sequences to the terminal.
CONTROL_CHARACTERS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# Blue and orange are distinguishable to color-blind readers.
POSITIVE_RGB, NEGATIVE_RGB = (42, 127, 200), (230, 110, 40)
MAX_LISTED_NAMES = 30


def format_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, markdown: bool = False
) -> str:
    """Return a table whose first column is aligned left, and the others right."""
    from tabulate import tabulate

    row_list = list(rows)
    return tabulate(
        row_list,
        header,
        tablefmt="pipe" if markdown else "plain",
        colalign=["left"] + ["right"] * (len(header) - 1) if row_list else None,
        disable_numparse=True,
    )


def format_names(names: Iterable[str]) -> str:
    quoted = list(map(repr, names))
    omitted_count = len(quoted) - MAX_LISTED_NAMES
    return ", ".join(
        quoted[:MAX_LISTED_NAMES] + [f"and {omitted_count} more"] * (omitted_count > 0)
    )


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
