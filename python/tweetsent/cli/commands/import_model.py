"""`tweetsent import`: converts a Hugging Face classifier to a model directory."""

import argparse

from tweetsent.cli import arguments, training


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "import",
        description="Needs the `train` extra. The converted model runs without it.",
    )
    parser.add_argument("name", metavar="NAME_OR_DIR", help="owner/model is downloaded")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="the model directory")
    parser.add_argument("--int8", action="store_true", help="smaller and faster, but less exact")
    parser.add_argument(
        "--classes",
        type=parse_classes,
        metavar="LOW,...,HIGH",
        help="the model's labels in order, each optionally with a new name, as in "
        "LABEL_1=bad,LABEL_0=good; or only names, for LABEL_0 and so on",
    )
    parser.add_argument(
        "--mask",
        action=argparse.BooleanOptionalAction,
        help="read mentions as @user and links as http (default: for cardiffnlp's models)",
    )
    parser.set_defaults(run=run_command)


def parse_classes(value: str) -> list[str] | dict[str, str]:
    """Return a list of names, or a dictionary if any item has the form LABEL=NAME."""
    items = arguments.parse_comma_list(value)
    if "=" not in value:
        return list(items)
    pairs = (item.partition("=") for item in items)
    return {label.strip(): name.strip() or label.strip() for label, _, name in pairs}


def run_command(args: argparse.Namespace) -> None:
    from tweetsent.train import import_model

    model = import_model(
        args.name,
        args.output,
        int8=args.int8,
        classes=args.classes,
        mask=args.mask,
        show_progress=True,
    )
    training.print_saved_model(model, args.output)
