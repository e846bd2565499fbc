"""Prints messages and results. A parameter is named by its flag, and no control character from an
input reaches the terminal."""

import argparse
import re
import sys
from contextvars import ContextVar

from tweetsent.utils.terminal import escape_control_characters

# `name` or `name=value`. A quoted value is matched too, so that the input's own text is skipped.
PARAMETER_OR_QUOTED_VALUE = re.compile(r"""`(\w+)(?:=([^`]+))?`|(?<!\w)'[^'\n]*'(?!\w)""")
# The library parameters whose flag is stored under another name.
FLAG_DESTINATIONS = {"out": "output", "archs": "arch"}

command_parser: ContextVar[argparse.ArgumentParser | None] = ContextVar("parser", default=None)
"""The parser of the running command."""


def print_status(message: str) -> None:
    """Print `message` to standard error, formatted by `format_message`."""
    print(format_message(message), file=sys.stderr)


def print_result(result: object) -> None:
    """Print `result` to standard output, with control characters escaped."""
    write_line(escape_control_characters(str(result)))


def write_line(line: str) -> None:
    """Write `line` unescaped to standard output, as UTF-8 whatever the locale, and flush it."""
    sys.stdout.buffer.write(f"{line}\n".encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def format_message(message: str) -> str:
    """Return `message` with the running command's flags, and with control characters escaped."""
    if parser := command_parser.get():
        message = render_flags(message, parser)
    return escape_control_characters(message)


def render_flags(message: str, parser: argparse.ArgumentParser) -> str:
    """Replace each backticked parameter in `message` by its flag, if `parser` has one."""
    flags_by_name = {
        action.dest: [flag for flag in action.option_strings if flag.startswith("--")]
        for action in parser._actions
    }

    def render_match(match: re.Match[str]) -> str:
        name, value = match.groups()
        flags = flags_by_name.get(FLAG_DESTINATIONS.get(name, name))
        if not flags:
            return match[0]
        if value == "False" and flags[-1].startswith("--no-"):
            return flags[-1]
        return flags[0] if value in (None, "True") else f"{flags[0]} {value.strip('\'"')}"

    return PARAMETER_OR_QUOTED_VALUE.sub(render_match, message)
