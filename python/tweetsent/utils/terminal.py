"""Makes text safe to print: no character in the result can start a terminal control sequence."""

import re

# C0 controls except tab and line feed, DEL, C1 controls, and the bidirectional overrides.
TERMINAL_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Replace each control character in `text` by its `\\u` escape, which is also valid JSON."""
    return TERMINAL_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
