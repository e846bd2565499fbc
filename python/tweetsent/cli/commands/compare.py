"""`tweetsent compare`: trains several architectures on one split and prints their metrics."""

import argparse

from tweetsent.cli import arguments, training
from tweetsent.cli.messages import print_result, print_status
from tweetsent.files.labels import LabelColumn


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "compare",
        description="Needs the `train` extra. Prints accuracy, F1, training time, speed and size.",
    )
    parser.add_argument("--arch", type=arguments.parse_comma_list, help="as in svm,lstm,base=cnn")
    parser.add_argument(
        "--test",
        type=float,
        default=0.2,
        metavar="FRACTION",
        help="the size of the test set (default: %(default)s)",
    )
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="runs per architecture")
    parser.add_argument("--plot", metavar="FILE", help="a chart: .png, .svg or .pdf")
    parser.add_argument("--keep", metavar="DIR", help="a directory to save in and resume from")
    training.add_training_arguments(parser)
    parser.set_defaults(run=run_command)


def run_command(args: argparse.Namespace) -> None:
    from tweetsent.train import compare
    from tweetsent.utils.plotting import validate_image_path

    if args.plot:
        validate_image_path(args.plot)
    training.set_training_threads(args.threads)
    rows = training.read_training_rows(args, [LabelColumn(args.labels)])
    comparison = compare(
        rows.texts,
        rows.labels[0],
        test=args.test,
        seeds=args.seeds,
        keep=args.keep,
        say=None if args.quiet else print_status,
        **({"archs": args.arch} if args.arch else {}),
        **training.get_fit_arguments(args),
    )
    print_result(comparison)
    if args.plot:
        comparison.plot(args.plot)
