"""`tweetsent report`: writes one HTML page about a whole collection, or its tables."""

import argparse
import os
from pathlib import Path

from tweetsent.cli import arguments
from tweetsent.cli.messages import print_status
from tweetsent.cli.progress import track_progress
from tweetsent.errors import InputError
from tweetsent.files import Source
from tweetsent.utils.atomic_write import check_writable
from tweetsent.utils.formatting import format_count

OUTPUT_SUFFIXES = (".html", ".htm", ".xlsx", ".json")


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "report",
        description="Findings, totals, a timeline, topics, groups and the strongest posts.",
    )
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        metavar="FILE",
        required=True,
        help="the page (.html) or the tables (.xlsx, .json) to write; repeat for more",
    )
    parser.add_argument("--title", help="default: the file's name")
    parser.add_argument("--date", metavar="COLUMN", help="default: the one that dates the posts")
    parser.add_argument(
        "--date-format", metavar="FORMAT", help="dmy, mdy, ymd, or like %%d/%%m/%%Y"
    )
    parser.add_argument(
        "--step", help="minute, '10 minutes', hour, '6 hours', day, week, month or year"
    )
    parser.add_argument("--timezone", metavar="ZONE", help="such as Europe/London (default: UTC)")
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help="keep the rows that match, as in 'country=UK|IE' or 'date>=2024-03-01'; "
        "repeat for more",
    )
    parser.add_argument(
        "--show-contacts",
        action="store_true",
        help="do not mask e-mail addresses, phone numbers and links' query strings",
    )
    parser.add_argument(
        "--by", action="append", default=[], metavar="COLUMN", help="group by it; repeat for more"
    )
    parser.add_argument(
        "--track",
        action="extend",
        default=[],
        type=arguments.parse_comma_list,
        metavar="TERM,...",
        help="group the posts that contain each word or phrase, as in 'acme,bag*|luggage'",
    )
    arguments.add_label_arguments(parser, "your labels for a random sample, to correct the totals")
    arguments.add_model_arguments(parser)
    arguments.add_input_arguments(parser)
    parser.set_defaults(run=run_command, model=None)


def run_command(args: argparse.Namespace) -> None:
    from tweetsent.report import summarise

    source = arguments.create_source(args)
    output_paths = [Path(path).expanduser() for path in args.output]
    for path in output_paths:
        _check_output_path(path, source)
    # The summary's notes include the warnings about the inputs.
    with track_progress(source, quiet=args.quiet, show_warnings=False) as progress:
        summary = summarise(
            source,
            args.model,
            date=args.date,
            date_format=args.date_format,
            step=args.step,
            timezone=args.timezone,
            where=args.where,
            by=args.by,
            track=args.track,
            labels=args.labels,
            aliases=dict(args.aliases),
            title=args.title,
            show_contacts=args.show_contacts,
            device=args.device,
            threads=args.threads,
            progress=progress,
        )
    for path in output_paths:
        summary.save(path)
    for note in summary.notes:
        print_status(note)
    if not args.quiet:
        names = " and ".join(map(str, output_paths))
        print_status(f"Wrote {names}, on {format_count(summary.rows, 'row')}.")


def _check_output_path(path: Path, source: Source) -> None:
    if path.suffix.lower() not in OUTPUT_SUFFIXES or path.is_dir():
        raise InputError(
            f"Name a file that ends in .html for the page, or in .xlsx or .json for the tables, "
            f"not {path}."
        )
    if path.exists() and any(os.path.samestat(path.stat(), status) for status in source.stats):
        raise InputError(f"{path} is an input, which the report would replace.")
    check_writable(path)
