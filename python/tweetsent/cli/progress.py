"""Shows a progress bar on a terminal, then prints how each input was read and what was lost."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tweetsent.cli.messages import print_status
from tweetsent.files import Source


@contextmanager
def track_progress(
    source: Source, *, quiet: bool, show_bar: bool = True, show_warnings: bool = True
) -> Iterator[Callable[[int], None]]:
    """Report on `source` on standard error while and after the block reads it.

    Args:
        source: The command's input.
        quiet: Print only the warnings about lost or doubtful data.
        show_bar: Whether a progress bar may be drawn.
        show_warnings: False if the caller prints the warnings itself.

    Yields:
        A function to call with the row count of each batch.
    """
    try:
        if quiet or not show_bar or not source.paths or not sys.stderr.isatty():
            yield lambda row_count: None
        else:
            from tqdm import tqdm

            byte_count = sum(status.st_size for status in source.stats)
            unit = "B" if byte_count else " rows"
            with tqdm(total=byte_count or None, unit=unit, unit_scale=True, leave=False) as bar:

                def advance_bar(row_count: int) -> None:
                    bar.update(source.position - bar.n if byte_count else row_count)

                yield advance_bar
    except KeyboardInterrupt, SystemExit, BrokenPipeError:
        # This is how a live stream ends, and its rows are already written.
        _print_diagnostics(source, show_settings=False, show_warnings=True)
        raise
    _print_diagnostics(source, show_settings=not quiet, show_warnings=show_warnings)


def _print_diagnostics(source: Source, *, show_settings: bool, show_warnings: bool) -> None:
    for diagnostics in source.diagnostics:
        if show_settings and diagnostics.inferred_settings:
            print_status(f"{diagnostics.name}: {'; '.join(diagnostics.inferred_settings)}")
        for message in diagnostics.get_warnings() if show_warnings else ():
            print_status(f"{diagnostics.name}: {message}")
