"""Decides whether arguments are paths or posts, and detects wildcards in the wrong position.

A doubtful argument counts as a path: a post then gets an error that names `--text`, whereas a
mistyped path would get a score.
"""

import difflib
import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tweetsent.errors import InputError
from tweetsent.files import ReadOptions, Source, formats
from tweetsent.utils.compression import COMPRESSION_BY_SUFFIX

SHELL_EXPANDS_WILDCARDS = os.name != "nt"
OTHER_DATA_SUFFIXES = (*COMPRESSION_BY_SUFFIX, ".zip", ".xls", ".ods")
# Linux's PATH_MAX. It also bounds the time that the patterns below can take.
MAX_PATH_LENGTH = 4096
FILE_SUFFIX = re.compile(r"[\w)\]*?]\.[A-Za-z][A-Za-z0-9]{1,7}$")
# For an argument with no whitespace. None matches "10/10", "N/A", ":/", "f*ck" or "f***".
PATH_PATTERNS = (
    r"^(~|\.\.?|[A-Za-z]:)[/\\]",  # a home, relative or drive prefix
    r"[A-Za-z]{2}\d*[/\\]|[/\\][A-Za-z]{2}",  # a word beside a separator
    r"(?<![A-Za-z*])\*(?!\*)|(?<!\*)\*(?![A-Za-z*])",  # a single star that is not inside a word
    r"[A-Za-z\d]_[A-Za-z\d]|[A-Za-z]-\d",  # tweets_2024, part-00000
)
PATH_SYNTAX = re.compile("|".join(PATH_PATTERNS))
SCORED_LINE = re.compile(r"[^\t]*\t(\d\.\d{4}|nan)(\t|$)")


def is_path(argument: str) -> bool:
    """Return whether `argument` names an input or, probably, was meant to."""
    if not argument.strip() or len(argument) > MAX_PATH_LENGTH:
        return False
    path, is_one_word = Path(argument), len(argument.split()) == 1
    if path.is_dir():
        # "good" may be both a post and an unrelated directory.
        return argument != path.name or any(map(_has_data_suffix, _list_names(path)))
    if argument == "-" or path.exists():
        return True
    if "://" in argument:
        is_web_link = argument.lower().startswith(("http://", "https://"))
        return is_one_word and (_has_data_suffix(argument) or not is_web_link)
    if _has_data_suffix(argument) or (path.parent.name and path.parent.is_dir()):
        return True
    if not is_one_word:
        return bool(FILE_SUFFIX.search(argument) and _find_similar_path(path))
    if argument.startswith(("@", "#")):
        return False
    return bool(
        FILE_SUFFIX.search(argument)
        or PATH_SYNTAX.search(argument)
        or (any(map(str.isalnum, argument)) and _expand_wildcards(argument))
        # Windows hides the suffixes of file names.
        or any(map(_has_data_suffix, _expand_wildcards(f"{glob.escape(argument)}.*")))
    )


def resolve_input_paths(arguments: Sequence[str], *, accepts_texts: bool) -> list[str]:
    """Return the paths of existing inputs, expanding wildcards where the shell does not.

    Raises:
        InputError: An argument is a directory, or names no file.
    """
    paths = []
    for argument in arguments:
        is_literal = SHELL_EXPANDS_WILDCARDS or Path(argument).exists()
        paths += [argument] if is_literal else _expand_wildcards(argument) or [argument]
    for path in paths:
        if path and Path(path).is_dir():
            raise InputError(f"{path} is a directory. Name its files, as in {Path(path, '*')}")
        if path != "-" and not (path and Path(path).exists()):
            hint = " If it is a text, pass --text." if accepts_texts else ""
            raise InputError(_describe_missing_file(path) + hint)
    return paths


def check_output_path(output: str, argv: Sequence[str], column_name: str) -> None:
    """Reject an output that comes from a wildcard.

    A shell turns `-o *.csv` into `-o a.csv b.csv`, which would replace the input a.csv. A repeated
    `-o a.csv b.csv` looks the same, but then a.csv has the column `column_name`.

    Raises:
        InputError: `output` has a wildcard, or is the first match of one.
    """
    path = Path(output)
    if not path.exists() and re.search(r"[*?]", path.name):
        raise InputError(f"The output {output!r} has a wildcard. Name one file.")
    if path.is_file() and _is_first_match(output, argv) and not _is_output(output, column_name):
        raise InputError(
            f"{output} looks like the first match of a wildcard after -o, not like an earlier "
            f"output. To replace it, pass --output={output}"
        )


def _is_first_match(output: str, argv: Sequence[str]) -> bool:
    """Whether the argument after `-o output` could be the next match of the same wildcard."""
    for flag, first, second in zip(argv, argv[1:], argv[2:], strict=False):
        if flag in ("-o", "--output") and first == output != second and Path(second).is_file():
            # A shell sorts by code point or, in most locales, ignoring case and punctuation.
            first_key, second_key = (re.sub(r"[\W_]", "", name).lower() for name in (first, second))
            is_sorted = first < second or first_key < second_key
            return is_sorted and Path(first).suffix == Path(second).suffix
    return False


def _is_output(path: str, column_name: str) -> bool:
    is_lines = formats.get_format_from_name(path) == "lines"
    with suppress(InputError):
        batch = next(iter(Source([path], ReadOptions(format="lines" if is_lines else None))))
        if is_lines and len(batch.rows):
            return bool(SCORED_LINE.match(batch.texts[0].as_py()))
        return not len(batch.rows) or batch.rows.has_any_column([column_name])
    return False


def _describe_missing_file(path: str) -> str:
    if "://" in path:
        return f"{path!r} is a URL, and tweetsent reads only local files."
    if _expand_wildcards(path):
        return f"The shell did not expand {path!r}. Remove its quotes."
    if "*" in path:
        return f"No file matches {path!r}."
    similar_path = _find_similar_path(Path(path))
    return f"There is no file {path!r}." + (f" Is it {similar_path!r}?" if similar_path else "")


def _expand_wildcards(pattern: str) -> list[str]:
    # pathlib rejects absolute patterns and unknown users, and a post may look like either.
    with suppress(ValueError):
        return sorted(glob.glob(os.path.expanduser(pattern)))  # noqa: PTH111, PTH207
    return []


def _find_similar_path(path: Path) -> str | None:
    names = difflib.get_close_matches(path.name, _list_names(path.parent), n=1, cutoff=0.75)
    return str(path.parent / names[0]) if names else None


def _list_names(directory: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return [entry.name for entry in directory.iterdir()]
    return []


def _has_data_suffix(path: str) -> bool:
    return bool(formats.get_format_from_name(path)) or path.lower().endswith(OTHER_DATA_SUFFIXES)
