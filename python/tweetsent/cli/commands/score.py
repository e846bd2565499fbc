"""`tweetsent score`: adds each row's label and score."""

import argparse
import os

from tweetsent.cli import arguments
from tweetsent.cli.messages import print_status, write_line
from tweetsent.cli.progress import track_progress
from tweetsent.files import Source
from tweetsent.files.scoring import get_column_prefixes, score_file
from tweetsent.files.task_runner import TaskRunner
from tweetsent.storage.config import DEFAULT_TASK

TASK_PLACEHOLDER = "<task>"


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "score",
        description="Adds a label, and a score from 0 (negative) to 1 (positive), to each row. "
        "Both are empty for a text that gets no answer.",
    )
    parser.add_argument(
        "--task",
        type=arguments.parse_comma_list,
        action="extend",
        default=[],
        metavar="TASKS",
        help="one task or several, as in sentiment,emotion (default: the model's first)",
    )
    arguments.add_target_and_feature_arguments(parser)
    parser.add_argument(
        "--probabilities", action="store_true", help="add the probability of each class"
    )
    parser.add_argument(
        "--min-confidence",
        type=float,
        default=0,
        metavar="P",
        help="give no answer where the label's probability is below P",
    )
    parser.add_argument(
        "--explain",
        action="store_true",
        help="show the words that moved each score: in color on a terminal, otherwise as JSON",
    )
    arguments.add_model_arguments(parser)
    arguments.add_input_arguments(parser, accepts_texts=True)
    arguments.add_output_arguments(parser, TASK_PLACEHOLDER)
    parser.set_defaults(run=run_command)


def run_command(args: argparse.Namespace) -> None:
    name = None if args.name == TASK_PLACEHOLDER else args.name
    # `create_output` recognizes an earlier output by its first new column.
    args.name = get_column_prefixes(args.task or [DEFAULT_TASK], name)[0]
    source, output = arguments.create_source(args), arguments.create_output(args)
    has_target = args.target is not None or args.target_column is not None
    model = arguments.load_model(args, args.task, has_target=has_target)
    needs_columns = (
        args.output_format or args.probabilities or args.min_confidence or len(args.task) > 1
    )
    with track_progress(source, quiet=args.quiet, show_bar=not output.is_terminal) as progress:
        if args.explain and output.is_terminal and not needs_columns:
            runner = TaskRunner(model, args.task, args.target, args.target_column, args.features)
            return _print_explanations(source, runner)
        summary = score_file(
            source,
            output,
            model,
            task=args.task,
            target=args.target,
            target_column=args.target_column,
            features=args.features,
            name=name,
            probabilities=args.probabilities,
            min_confidence=args.min_confidence,
            explain=args.explain,
            progress=progress,
        )
    if source.paths and not args.quiet:
        if summary.is_renamed:
            names = " and ".join(summary.column_names)
            print_status(f"The input already has such columns, so the new ones are {names}.")
        print_status(str(summary))


def _print_explanations(source: Source, runner: TaskRunner) -> None:
    use_color = not os.environ.get("NO_COLOR")
    for batch in source:
        for explanation in runner.explain(runner.read_inputs(batch), runner.tasks[0]):
            write_line(explanation.to_terminal_string(color=use_color))
