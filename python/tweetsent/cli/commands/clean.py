"""`tweetsent clean`: adds each row's cleaned text."""

import argparse

from tweetsent.cli import arguments
from tweetsent.cli.messages import print_status
from tweetsent.cli.progress import track_progress
from tweetsent.files.cleaning import DEFAULT_COLUMN_NAME, clean_file
from tweetsent.utils.formatting import format_count


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "clean",
        description="Adds each row's text as space-separated tokens. Scoring needs no cleaning.",
    )
    arguments.add_input_arguments(parser, accepts_texts=True)
    arguments.add_output_arguments(parser, DEFAULT_COLUMN_NAME)
    arguments.add_cleaning_arguments(parser, show_defaults=True)
    parser.set_defaults(run=run_command)


def run_command(args: argparse.Namespace) -> None:
    source, output = arguments.create_source(args), arguments.create_output(args)
    options = arguments.get_cleaning_options(args)
    with track_progress(source, quiet=args.quiet, show_bar=not output.is_terminal) as progress:
        row_count = clean_file(
            source, output, name=args.name, threads=args.threads, progress=progress, **options
        )
    if source.paths and not args.quiet:
        print_status(f"{format_count(row_count, 'row')} cleaned")
