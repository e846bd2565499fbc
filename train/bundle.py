"""Step 4: choose a student's class priors and thresholds, export it, and print validation figures.

With --install it is also scored on the test sets, for its card, and replaces the bundled model.
The student itself is unchanged, so running this twice applies nothing twice. It takes minutes.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import tweetsent
from common.arguments import create_parser
from common.card_metrics import format_validation_metrics, render_card_body
from common.examples import Examples, read_validation_examples
from common.priors import choose_calibration
from common.student_models import CALIBRATION_ROW_COUNT, restore_student, to_input_rows
from common.student_tasks import ALL_TASKS, SARCASM, StudentTask
from common.task_metrics import compute_f1, compute_tfidf_f1, format_task_validation
from tweetsent.inference.loading import build_model
from tweetsent.storage.config import Precision
from tweetsent.storage.directory import BUNDLED_MODELS_DIRECTORY
from tweetsent.train.calibration import choose_thresholds
from tweetsent.train.export.exporter import TrainedModel, export_model
from tweetsent.train.inputs import InputRows
from tweetsent.train.outputs import Output, count_logits, list_outputs
from tweetsent.utils.typing import Floats

# Sarcasm ships only if its validation F1 is this far above that of TF-IDF.
MIN_SARCASM_MARGIN = 0.05
ORIGIN = (
    "Distilled from a fine-tuned RoBERTa-large by the scripts in `train/`. Its temperatures, class "
    "priors and thresholds were chosen once, on the validation sets below."
)


def predict_validation_sets(
    student: TrainedModel, task: StudentTask, output: Output
) -> dict[str, tuple[Floats, Floats]]:
    """Return the probabilities and the true labels of each set."""
    return {
        name: (
            student.compute_probabilities(student.make_batches(to_input_rows(x)))[
                :, output.columns
            ],
            x.get_labels(task),
        )
        for name, x in read_validation_examples(task).items()
    }


def calibrate_student(student: TrainedModel) -> TrainedModel:
    """Adjust the last layer in place, and return the student with its thresholds."""
    specs, tasks = dict(student.tasks), {(task.name, task.takes_target): task for task in ALL_TASKS}
    for output in list_outputs(student.tasks):
        task = tasks[output.task, output.takes_target]
        calibration = choose_calibration(task, predict_validation_sets(student, task, output))
        calibration.apply(student.network.output, output.columns)
        print(f"{output.task}, {output.name}: {calibration}")
        if task.multi_label:
            sets = predict_validation_sets(student, task, output).values()
            thresholds = choose_thresholds(*map(np.vstack, zip(*sets, strict=True)))
            specs[task.name] = replace(output.spec, thresholds=thresholds)
    return replace(student, tasks=specs)


def remove_weak_sarcasm(student: TrainedModel) -> TrainedModel:
    """Sarcasm is the last task, so its rows are the last ones of the output layer."""
    if SARCASM.name not in student.tasks:
        return student
    (examples,) = read_validation_examples(SARCASM).values()
    model = build_model(student.to_artifacts(InputRows([]), Precision.FLOAT32), "cpu")
    f1, baseline_f1 = compute_f1(model, SARCASM, examples), compute_tfidf_f1(SARCASM, examples)
    print(f"sarcasm: validation F1 {f1:.1%}, TF-IDF {baseline_f1:.1%}")
    if f1 >= baseline_f1 + MIN_SARCASM_MARGIN:
        return student
    specs = {name: spec for name, spec in student.tasks.items() if name != SARCASM.name}
    layer = student.network.output
    layer.out_features = count_logits(specs)
    layer.weight = torch.nn.Parameter(layer.weight[: layer.out_features])
    layer.bias = torch.nn.Parameter(layer.bias[: layer.out_features])
    return replace(student, tasks=specs)


def bundle_student(run_directory: Path, name: str, *, install: bool) -> None:
    student = remove_weak_sarcasm(calibrate_student(restore_student(run_directory / name)))
    examples = Examples.read(run_directory / "examples.parquet")
    if not any(spec.target_output for spec in student.tasks.values()):
        examples = examples.filter_rows(~examples.has_target)
    sample = to_input_rows(examples.sample_rows(CALIBRATION_ROW_COUNT))
    directory = (BUNDLED_MODELS_DIRECTORY if install else run_directory / "calibrated") / name
    precision, render_card = student.network.precisions[0], render_card_body if install else None
    export_model(student, directory, sample, precision, ORIGIN, render_card)
    model = tweetsent.load(directory, device="cpu")
    print(format_validation_metrics(model), format_task_validation(model), sep="\n\n")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = create_parser(__doc__)
    parser.add_argument("name", choices=["cnn", "gru", "bert"])
    parser.add_argument("--install", action="store_true", help="for the final model only")
    args = parser.parse_args(arguments)
    bundle_student(args.run_directory, args.name, install=args.install)


if __name__ == "__main__":
    main()
