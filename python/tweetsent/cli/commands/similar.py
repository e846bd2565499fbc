"""`tweetsent similar`: prints the posts in files that are closest to a query."""

import argparse

from tweetsent.cli import arguments
from tweetsent.cli.messages import print_result
from tweetsent.cli.progress import track_progress
from tweetsent.similarity import DEFAULT_LEXICAL_WEIGHT, DEFAULT_MATCH_COUNT, find_similar
from tweetsent.utils.formatting import CONTROL_CHARACTERS


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "similar",
        description="Prints the similarity, label, location and text of each post. "
        "Duplicates are shown once.",
    )
    parser.add_argument("post")
    arguments.add_model_arguments(parser)
    arguments.add_input_arguments(parser)
    parser.add_argument(
        "-k", type=int, default=DEFAULT_MATCH_COUNT, help="how many posts (default: %(default)s)"
    )
    parser.add_argument(
        "--words",
        type=float,
        default=DEFAULT_LEXICAL_WEIGHT,
        help="the lexical weight: 0 compares sentiment, and 1 words (default: %(default)s)",
    )
    parser.set_defaults(run=run_command)


def run_command(args: argparse.Namespace) -> None:
    source, model = arguments.create_source(args), arguments.load_model(args)
    with track_progress(source, quiet=args.quiet) as progress:
        matches = find_similar(
            args.post, source, model, k=args.k, words=args.words, progress=progress
        )
    for match in matches:
        location = f"{match.input_name}:{match.line_number}"
        text = CONTROL_CHARACTERS.sub(" ", match.text).strip()
        print_result(f"{match.similarity:.3f}\t{match.label}\t{location}\t{text}")
