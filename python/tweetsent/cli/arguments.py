"""The flags that commands share, and the library objects that they describe. Each flag is stored
under the name of its library parameter, so that messages can name the flag."""

import argparse
import codecs
import json
import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tweetsent.cli.messages import print_status
from tweetsent.errors import InputError
from tweetsent.inference.loading import select_model
from tweetsent.inference.model import Model
from tweetsent.text.options import DEFAULT_OPTIONS, resolve_options

# `files` loads pyarrow, so it is imported late: some commands read no file.
if TYPE_CHECKING:
    from tweetsent.files import Output, Source

type Commands = argparse._SubParsersAction[Any]


def add_input_arguments(parser: argparse.ArgumentParser, *, accepts_texts: bool = False) -> None:
    """Add the inputs, a flag for each field of `ReadOptions`, `--threads` and `--quiet`."""
    from tweetsent.files.output import FORMATS

    metavar = "FILE_OR_TEXT" if accepts_texts else "FILE"
    parser.add_argument("inputs", nargs="*", metavar=metavar, help="default: standard input")
    group = parser.add_argument_group("input")
    group.add_argument("-c", "--column", help="the column or dotted JSON field that has the text")
    group.add_argument("--format", choices=FORMATS, help="default: from the content and the name")
    group.add_argument("--encoding", type=_parse_encoding, help="default: Unicode or Windows-1252")
    group.add_argument("--sheet", help="the sheet of a workbook")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row has the column names (default: detected)",
    )
    group.add_argument(
        "--records",
        metavar="PATH",
        help="the dotted path of the list of posts in JSON, or . for each top-level value",
    )
    group.add_argument("--skip-broken", action="store_true", help="skip and count broken records")
    if accepts_texts:
        group.add_argument("--text", action="store_true", help="the arguments are texts, not files")
    add_threads_argument(parser)
    parser.add_argument(
        "-q", "--quiet", action="store_true", help="print only results, errors and lost data"
    )


def create_source(args: argparse.Namespace) -> Source:
    """Return the source that the flags of `add_input_arguments` describe."""
    from tweetsent.cli import paths
    from tweetsent.files import ReadOptions, Source

    options = ReadOptions(
        **{field.name: getattr(args, field.name) for field in fields(ReadOptions)}
    )
    inputs, accepts_texts = args.inputs or ["-"], "text" in args
    has_file_options = any((options.column, options.sheet, options.records))
    if accepts_texts and (args.text or not (has_file_options or any(map(paths.is_path, inputs)))):
        return Source([], options, args.inputs)
    input_paths = paths.resolve_input_paths(inputs, accepts_texts=accepts_texts)
    if "-" in input_paths and os.isatty(0):
        end_of_file_keys = "Ctrl-Z and Enter" if os.name == "nt" else "Ctrl-D"
        print_status(f"Type one text on each line, and {end_of_file_keys} to end.")
    return Source(input_paths, options)


def add_output_arguments(parser: argparse.ArgumentParser, column_name: str) -> None:
    """Add the flags of `Output`, and `--name` with the default `column_name`."""
    from tweetsent.files.output import FORMATS

    group = parser.add_argument_group("output")
    group.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    group.add_argument(
        "--to", dest="output_format", choices=FORMATS, help="default: from the output's name"
    )
    group.add_argument(
        "--name", default=column_name, help="the new column's name (default: %(default)s)"
    )
    group.add_argument("--raw", action="store_true", help="put no ' before formula-like CSV cells")


def create_output(args: argparse.Namespace) -> Output:
    """Return the output that the flags of `add_output_arguments` describe."""
    from tweetsent.cli import paths
    from tweetsent.files import Output

    if args.output:
        paths.check_output_path(args.output, args.argv, args.name)
    return Output(args.output, args.output_format, raw=args.raw)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--model` and `--device`."""
    parser.add_argument(
        "--model",
        help="a bundled name or a directory (default: the fastest bundled model that can do it)",
    )
    add_device_argument(parser)


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--device`."""
    parser.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")


def add_threads_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--threads`."""
    parser.add_argument("--threads", type=int, help="default: every allowed core")


def load_model(
    args: argparse.Namespace, tasks: Sequence[str | None] = (), *, has_target: bool = False
) -> Model:
    """Return the model that `--model`, `--device` and `--threads` describe. Without `--model`, it
    is the fastest bundled one that has `tasks`, and takes a target if `has_target`."""
    return select_model(
        args.model, tasks, has_target=has_target, device=args.device, threads=args.threads
    )


def add_target_and_feature_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--target`, `--target-column` and `--features`, which gives a list or `None`."""
    targets = parser.add_mutually_exclusive_group()
    targets.add_argument("--target", metavar="NAME", help="judge each text towards this name")
    targets.add_argument("--target-column", metavar="COLUMN", help="or towards a name in its row")
    parser.add_argument(
        "--features",
        type=parse_comma_list,
        metavar="COLUMNS",
        help="the numeric columns, for a model that was trained with features",
    )


def has_target(args: argparse.Namespace) -> bool:
    """Return whether `--target` or `--target-column` was passed."""
    return args.target is not None or args.target_column is not None


def add_label_arguments(parser: argparse.ArgumentParser, help: str) -> None:
    """Add `--labels`, described by `help`, and `--map`, which gives a list of pairs."""
    parser.add_argument("--labels", metavar="COLUMN", help=help)
    parser.add_argument(
        "--map",
        dest="aliases",
        action="append",
        default=[],
        type=lambda pair: pair.rpartition("=")[::2],
        metavar="LABEL=CLASS",
        help="a label's class, as in 0=negative; repeat it for each label",
    )


def add_cleaning_arguments(parser: argparse.ArgumentParser, *, show_defaults: bool) -> None:
    """Add a flag for every cleaning option."""
    group = parser.add_argument_group("cleaning", argument_default=argparse.SUPPRESS)
    for name, default in DEFAULT_OPTIONS.items():
        flag = f"--{name.replace('_', '-')}"
        default_text = {True: "on", False: "off"}[default] if type(default) is bool else default
        help = f"default: {default_text}" if show_defaults else None
        if isinstance(default, str):
            actions = ["keep", "mask", "remove", *["split"] * (default == "split")]
            group.add_argument(flag, choices=actions, help=help)
        elif isinstance(default, bool) and name != "stop_words":
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=help)
    group.add_argument(
        "--max-repeat",
        type=int,
        metavar="N",
        help="the longest run of one character, or 0 for no limit "
        f"(default: {DEFAULT_OPTIONS['max_repeat']})",
    )
    group.add_argument("--stop-words", action="store_true", help="remove the default stop words")
    group.add_argument("--stop-words-from", type=Path, metavar="FILE", help="or those in a file")
    group.add_argument("--replace", type=Path, metavar="FILE", help="a JSON object of replacements")


def get_cleaning_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the cleaning options whose flags were passed."""
    options = {name: getattr(args, name) for name in DEFAULT_OPTIONS if name in args}
    if options.get("max_repeat") == 0:
        options["max_repeat"] = None
    if "stop_words_from" in args:
        options["stop_words"] = frozenset(args.stop_words_from.read_text("utf-8-sig").split())
    if "replace" in args:
        try:
            options["replace"] = json.loads(args.replace.read_bytes())
            resolve_options({"replace": options["replace"]})
        except (ValueError, TypeError) as error:
            raise InputError(f"{args.replace}: {error}") from None
    return options


def parse_comma_list(text: str) -> list[str]:
    """Split `text` at commas, dropping outer spaces and blank items."""
    return [item.strip() for item in text.split(",") if item.strip()]


def _parse_encoding(name: str) -> str:
    try:
        # Unlike `codecs.lookup`, this also rejects codecs that are not text encodings.
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"no encoding {name!r}") from None
    return codecs.lookup(name).name
