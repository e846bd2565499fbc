"""`tweetsent evaluate`: compares a model with the labels in files."""

import argparse

from tweetsent.cli import arguments
from tweetsent.cli.messages import print_result
from tweetsent.cli.progress import track_progress
from tweetsent.files.evaluation import evaluate_file


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        description="Prints accuracy; precision, recall and F1 for each class; accuracy against "
        "coverage; and, if the texts have several languages, the metrics of each. "
        "No answer counts as wrong.",
    )
    arguments.add_model_arguments(parser)
    parser.add_argument("--task", help="such as emotion (default: the model's first)")
    arguments.add_target_and_feature_arguments(parser)
    arguments.add_input_arguments(parser)
    arguments.add_label_arguments(parser, "default: the one with class names")
    parser.add_argument("--by", metavar="COLUMN", help="add the metrics for each of its values")
    parser.add_argument("--plot", metavar="FILE", help="the confusion matrix: .png, .svg or .pdf")
    parser.set_defaults(run=run_command)


def run_command(args: argparse.Namespace) -> None:
    if args.plot:
        from tweetsent.utils.plotting import validate_image_path

        validate_image_path(args.plot)
    source, has_target = arguments.create_source(args), arguments.has_target(args)
    model = arguments.load_model(args, [args.task], has_target=has_target)
    with track_progress(source, quiet=args.quiet) as progress:
        evaluation = evaluate_file(
            source,
            model,
            labels=args.labels,
            aliases=dict(args.aliases),
            task=args.task,
            target=args.target,
            target_column=args.target_column,
            features=args.features,
            by=args.by,
            progress=progress,
        )
    print_result(evaluation)
    if args.plot:
        evaluation.plot(args.plot)
