"""`tweetsent train`: trains a model on files of labeled texts."""

import argparse
from dataclasses import replace
from importlib import import_module
from typing import Any

from tweetsent.cli import arguments, training
from tweetsent.cli.cross_validation import can_cross_validate, fit_with_cross_validation
from tweetsent.cli.messages import print_result, print_status
from tweetsent.errors import InputError
from tweetsent.files.labels import LabelColumn, LabeledRows
from tweetsent.heads import fit_head
from tweetsent.heads.folds import summarize_leave_one_out
from tweetsent.heads.training import DEFAULT_BALANCE
from tweetsent.inference.loading import DEFAULT_MODEL, load
from tweetsent.inference.model import Model
from tweetsent.knn import fit_knn

# The destinations of the flags that neither `fit_head` nor `fit_knn` has a parameter for.
PYTORCH_FLAGS = (
    *("head", "pca", "vectors", "epochs", "rate", "batch_size"),
    *("features", "target", "target_column", "multi_label"),
)


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "train",
        description="Needs the `train` extra, except for --arch knn, and for --base, which then "
        "fits only a head. After an interruption, the same command resumes.",
    )
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="the model directory")
    parser.add_argument("--arch", help="cnn (the default), gru, lstm, svm and more")
    parser.add_argument("--base", help="fine-tune a bundled model, a directory or owner/model")
    parser.add_argument(
        "--freeze",
        action="store_true",
        help="fit only a head on --base, in seconds (the default without the `train` extra)",
    )
    parser.add_argument("--head", type=int, metavar="UNITS", help="a dense layer after owner/model")
    parser.add_argument("--pca", type=int, metavar="N", help="for svm, logistic, nb and knn")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--task",
        action="append",
        default=[],
        metavar="NAME[=COLUMN]",
        help="the task's name and label column; repeat it to train several tasks",
    )
    parser.add_argument(
        "--multi-label",
        action="append",
        default=[],
        metavar="COLUMNS",
        help="a column of lists of classes, or one column of 0 and 1 for each class",
    )
    arguments.add_target_and_feature_arguments(parser)
    training.add_training_arguments(parser)
    parser.set_defaults(run=run_command)


def run_command(args: argparse.Namespace) -> None:
    columns = _get_label_columns(args)
    pytorch_flags = _list_pytorch_flags(args, len(columns))
    if args.arch == "knn" and not (pytorch_flags or args.freeze or args.balance or args.task):
        model = _train_knn(args, _read_rows(args, columns))
    elif _should_fit_head(args, pytorch_flags):
        model = _train_head(args, _read_rows(args, columns), next(iter(columns)))
    else:
        model = _train_with_pytorch(args, columns)
    if not args.quiet:
        training.print_saved_model(model, args.output)


def _get_label_columns(args: argparse.Namespace) -> dict[str | None, LabelColumn]:
    """Return the label column by task name. Without `--task`, the only name is `None`."""
    pairs = [map(str.strip, task.partition("=")[::2]) for task in args.task]
    names_by_task: dict[str | None, str | None] = {task: name or None for task, name in pairs}
    if "" in names_by_task or len(names_by_task) < len(args.task):
        raise InputError("Each --task needs a name of its own, as in --task emotion=COLUMN.")
    if len(names_by_task) < 2 and not any(names_by_task.values()):
        task = next(iter(names_by_task), None)
        names_by_task = {task: args.labels or next(iter(args.multi_label), None)}
    elif args.labels or not all(names_by_task.values()):
        raise InputError("Give every --task its column as NAME=COLUMN, and pass no --labels.")
    if unused_names := set(args.multi_label) - set(names_by_task.values()):
        raise InputError(
            f"--multi-label {min(unused_names)!r} is not a task's label column. List one task's "
            "columns with commas, or name each task with --task NAME=COLUMNS."
        )
    return {
        task: LabelColumn(name, name in args.multi_label) for task, name in names_by_task.items()
    }


def _list_pytorch_flags(args: argparse.Namespace, task_count: int) -> list[str]:
    names = [name for name in PYTORCH_FLAGS if getattr(args, name)]
    names += arguments.get_cleaning_options(args)
    flags = [f"--{name.replace('_', '-')}" for name in names]
    return flags + ["a second --task"] * (task_count > 1)


def _should_fit_head(args: argparse.Namespace, pytorch_flags: list[str]) -> bool:
    """Raises if the flags need something that is not installed, or conflict with `--freeze`."""
    conflicts = ", ".join(["--arch"] * bool(args.arch) + pytorch_flags)
    if args.freeze:
        if conflicts:
            raise InputError(f"--freeze fits only a head, which does not support {conflicts}.")
        return True
    try:
        import_module("tweetsent.train")
    except ImportError as error:
        if conflicts or not args.base:
            condition = f", with no {conflicts}" if conflicts else ""
            hint = f"Without it, --base cnn fits a head on the bundled network{condition}."
            raise ImportError(f"{error}\n{hint}") from error
        if not args.quiet:
            print_status(f"The `train` extra is not installed: fitting a head on {args.base}.")
        return True
    return False


def _read_rows(args: argparse.Namespace, columns: dict[str | None, LabelColumn]) -> LabeledRows:
    return training.read_training_rows(
        args,
        list(columns.values()),
        target_column=args.target_column,
        feature_columns=args.features or (),
    )


def _load_base(args: argparse.Namespace) -> Model:
    return load(args.base or DEFAULT_MODEL, device=args.device, threads=args.threads)


def _train_knn(args: argparse.Namespace, rows: LabeledRows) -> Model:
    (labels,) = rows.labels
    model = fit_knn(rows.texts, labels, args.output, base=_load_base(args), classes=args.classes)
    if not args.quiet:
        print_result(summarize_leave_one_out(model, rows.texts, labels))
    return model


def _train_head(args: argparse.Namespace, rows: LabeledRows, task: str | None) -> Model:
    return fit_head(
        rows.texts,
        rows.labels[0],
        args.output,
        base=_load_base(args),
        classes=args.classes,
        task=task,
        balance=args.balance or DEFAULT_BALANCE,
        seed=args.seed,
        say=None if args.quiet else print_result,
    )


def _train_with_pytorch(args: argparse.Namespace, columns: dict[str | None, LabelColumn]) -> Model:
    import pyarrow as pa

    from tweetsent.train import Classic, fit
    from tweetsent.train.networks.presets import resolve_architecture

    arch = args.arch and resolve_architecture(args.arch)
    if args.pca:
        if not isinstance(arch, Classic):
            raise InputError("--pca requires --arch svm, logistic, nb or knn.")
        arch = replace(arch, pca=args.pca)
    training.set_training_threads(args.threads)
    rows = _read_rows(args, columns)
    options: dict[str, Any] = {
        "arch": arch,
        "base": args.base,
        "head": [args.head] if args.head else [],
        "seed": args.seed,
        "say": None if args.quiet else print_result,
        **training.get_fit_arguments(args),
    }
    if rows.features is not None:
        # A table gives the model the names of its features.
        options["features"] = pa.table(list(rows.features.T), names=args.features)
    if arguments.has_target(args):
        options["target"] = rows.targets if args.target is None else args.target
    if not (args.task or args.multi_label) and can_cross_validate(len(rows.texts), options):
        return fit_with_cross_validation(rows.texts, rows.labels[0], args.output, options)
    labels = dict(zip(filter(None, columns), rows.labels, strict=True)) if args.task else None
    return fit(rows.texts, labels or rows.labels[0], args.output, **options)
