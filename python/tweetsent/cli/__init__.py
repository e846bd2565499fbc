"""The `tweetsent` command: argument parsing, error messages and exit codes. Each command is a thin
wrapper around a library function."""

import argparse
import errno
import gc
import importlib
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import NoReturn

import tweetsent
from tweetsent.cli.messages import command_parser, format_message, print_status
from tweetsent.utils.terminal import escape_control_characters

EXIT_FAILURE, EXIT_INTERRUPTED, EXIT_BROKEN_PIPE, EXIT_TERMINATED = 1, 130, 141, 143
# Each command's module in `commands`, and its line in `--help`. Only the one that runs is imported.
COMMANDS = {
    "score": ("score", "score files, quoted texts or standard input"),
    "report": ("report", "summarise a collection as one HTML page"),
    "clean": ("clean", "normalise and tokenise posts"),
    "evaluate": ("evaluate", "compare a model with your own labels"),
    "similar": ("similar", "find the posts in a file that are closest to yours"),
    "serve": ("serve", "serve predictions over HTTP"),
    "train": ("train", "train a model on your own labels"),
    "compare": ("compare", "train several architectures on one split, and see which to use"),
    "import": ("import_model", "convert a Hugging Face classifier to a model directory"),
    "doctor": ("doctor", "check the installation"),
}
STREAMING_COMMANDS = ("score", "report", "clean", "evaluate", "similar")
IS_WINDOWS = os.name == "nt"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command without changing any process-wide setting.

    Args:
        argv: The arguments after the program's name; by default `sys.argv[1:]`.

    Returns:
        The exit code.

    Raises:
        SystemExit: After `--help` or `--version`, or with code 2 for invalid arguments.
    """
    return _run_command(_parse_arguments(argv))


def run_entry_point() -> int:
    """Run the command in `sys.argv` with settings that suit a process of its own."""
    # Exiting by exception removes a partly written output.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(EXIT_TERMINATED))
    warnings.formatwarning = lambda message, *_, **__: format_message(f"tweetsent: {message}\n")
    sys.excepthook = lambda _, error, __: print(
        escape_control_characters("".join(traceback.format_exception(error))), file=sys.stderr
    )
    # These settings come before parsing, which imports the command's module and pyarrow.
    command_name = _find_command_name(sys.argv[1:])
    if command_name in STREAMING_COMMANDS:
        sys.meta_path.insert(0, _PandasImportBlocker())
        # Parsed JSON has no reference cycles, and frequent collections slow reading and imports.
        gc.set_threshold(200_000)
        if sys.platform == "linux":
            # Arrow's default allocator keeps returning huge pages and zeroing them again.
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if command_name in (*STREAMING_COMMANDS, "serve"):
        # Scoring threads need the GIL between batches, and by default wait 5 ms for the reader.
        sys.setswitchinterval(0.0002)
    exit_code = _run_command(_parse_arguments(None))
    # This skips the garbage collections at exit.
    gc.freeze()
    return exit_code


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # The message quotes arguments, which may be posts.
        super().error(escape_control_characters(message))


class _PandasImportBlocker:
    """pyarrow imports pandas if it can, which takes longer than the rest of start-up. The streaming
    commands never use it, and pyarrow fails on the usual `sys.modules["pandas"] = None`."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _find_command_name(argv: Sequence[str]) -> str | None:
    return next((word for word in argv if word in COMMANDS), None)


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _ArgumentParser(prog="tweetsent", description=tweetsent.__doc__)
    parser.add_argument("--version", action="version", version=f"tweetsent {tweetsent.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    argv = list(sys.argv[1:] if argv is None else argv)
    requested_name = _find_command_name(argv)
    for name, (module_name, summary) in COMMANDS.items():
        if name == requested_name:
            importlib.import_module(f"{__name__}.commands.{module_name}").register_command(commands)
        else:
            commands.add_parser(name, help=summary)
    args, remaining = parser.parse_known_args(argv, argparse.Namespace(argv=argv))
    # argparse accepts no further positional arguments once an option has come between them.
    if remaining:
        if "inputs" not in args or any(word.startswith("-") and word != "-" for word in remaining):
            parser.error(f"unrecognized arguments: {' '.join(remaining)}")
        args.inputs += remaining
    command_parser.set(commands.choices[args.command])
    return args


def _run_command(args: argparse.Namespace) -> int:
    try:
        args.run(args)
    except (ValueError, OSError, ImportError, RuntimeError) as error:
        if _is_broken_pipe(error):
            # Python flushes standard output again at exit, and would print that error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return EXIT_BROKEN_PIPE
        print_status(f"tweetsent: {error}")
        return EXIT_FAILURE
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return 0


def _is_broken_pipe(error: Exception) -> bool:
    if IS_WINDOWS and isinstance(error, OSError) and error.errno == errno.EINVAL:
        # Windows reports a closed pipe as EINVAL. An invalid file name has a `filename` too.
        return error.filename is None
    return isinstance(error, BrokenPipeError)
