"""The flags and messages that `train`, `compare` and `import` share."""

import argparse
from collections.abc import Sequence
from typing import Any

from tweetsent.cli import arguments
from tweetsent.cli.messages import print_status
from tweetsent.cli.progress import track_progress
from tweetsent.files.labels import LabelColumn, LabeledRows, read_labeled_rows
from tweetsent.inference.model import Model
from tweetsent.utils.parallel import get_default_thread_count
from tweetsent.utils.validation import validate_integer

FIT_PARAMETERS = ("classes", "validation", "balance", "vectors", "vector_use", "device")


def add_classes_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--classes`."""
    parser.add_argument(
        "--classes",
        type=arguments.parse_comma_list,
        metavar="LOW,...,HIGH",
        help="the classes in order; sentiments and stars are recognised without it",
    )


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags for the labeled input, for cleaning, and for the parameters of `fit`."""
    arguments.add_label_arguments(parser, "default: the one with a name such as label or sentiment")
    add_classes_argument(parser)
    parser.add_argument("--skip-unlabelled", action="store_true", help="leave such rows out")
    group = parser.add_argument_group("training")
    group.add_argument(
        "--validation",
        type=float,
        default=0.1,
        metavar="FRACTION",
        help="the size of the validation set (default: %(default)s)",
    )
    group.add_argument(
        "--balance",
        help="weights (the default), oversample, undersample, smote or none; for a head: sqrt "
        "(the default), weights or none",
    )
    group.add_argument(
        "--vectors", action="append", metavar="FILE", help="GloVe, word2vec or fastText"
    )
    group.add_argument("--vector-use", default="tune", choices=["tune", "freeze", "guide"])
    group.add_argument("--epochs", type=int, default=0, help="default: to suit the data")
    group.add_argument("--rate", type=float, default=0, help="the learning rate; default: likewise")
    group.add_argument("--batch-size", type=int, default=0, help="default: likewise")
    arguments.add_device_argument(parser)
    arguments.add_input_arguments(parser)
    arguments.add_cleaning_arguments(parser, show_defaults=False)


def read_training_rows(
    args: argparse.Namespace,
    label_columns: Sequence[LabelColumn],
    *,
    target_column: str | None = None,
    feature_columns: Sequence[str] = (),
) -> LabeledRows:
    """Return the texts of the command's inputs, with the named columns."""
    source = arguments.create_source(args)
    with track_progress(source, quiet=args.quiet, show_bar=False):
        return read_labeled_rows(
            source,
            label_columns,
            target_column=target_column,
            feature_columns=feature_columns,
            aliases=dict(args.aliases),
            skip_unlabelled=args.skip_unlabelled,
        )


def set_training_threads(thread_count: int | None) -> None:
    """Limit PyTorch to `thread_count` threads, by default every allowed core."""
    import torch

    if thread_count is None:
        thread_count = get_default_thread_count()
    torch.set_num_threads(validate_integer("threads", thread_count))


def get_fit_arguments(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `fit` that `add_training_arguments` has flags for."""
    from tweetsent.train import Schedule

    return {
        **{name: getattr(args, name) for name in FIT_PARAMETERS},
        **arguments.get_cleaning_options(args),
        "schedule": Schedule(args.epochs, args.rate, args.batch_size),
    }


def print_saved_model(model: Model, model_directory: str) -> None:
    """Print where `model` was saved, and its classes."""
    sentences = [f"Saved {model_directory}."]
    for name, task in model.config.tasks.items():
        subject = "Its classes" if len(model.tasks) == 1 else f"The classes of {name}"
        classes = ", ".join(task.classes)
        if task.ordered:
            sentences.append(f"{subject}, lowest first: {classes}.")
        elif task.thresholds:
            sentences.append(f"{subject}, of which several can apply: {classes}.")
        else:
            hint = "; --classes sets one" * (name == model.tasks[0])
            sentences.append(
                f"{subject} are {classes}. They have no known order, so it gives labels but no "
                f"score{hint}."
            )
    print_status(" ".join(sentences))
