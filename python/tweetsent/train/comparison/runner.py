"""`compare`: trains several architectures on one split and evaluates them on one test set."""

import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from tweetsent.errors import InputError
from tweetsent.inference.model import Model
from tweetsent.labels import encode_labels
from tweetsent.metrics import ConfusionMatrix
from tweetsent.storage.directory import CARD_FILE
from tweetsent.train.comparison.results import Comparison, Run
from tweetsent.train.comparison.run_cache import RunCache
from tweetsent.train.dataset import MIN_HELD_OUT_COUNT, Dataset, HeldOut
from tweetsent.train.networks.presets import resolve_architecture
from tweetsent.train.trainer import LogCallback
from tweetsent.utils.typing import ModelName, Texts
from tweetsent.utils.validation import validate_integer

DEFAULT_ENTRIES = ("nb", "svm", "cnn", "gru", "lstm", "base=cnn", "base=gru")
MIN_TIMING_SECONDS = 0.3


def compare(
    texts: Texts,
    labels: Iterable[Any],
    archs: Sequence[str] | Mapping[str, Mapping[str, Any]] = DEFAULT_ENTRIES,
    *,
    classes: Sequence[object] | None = None,
    test: HeldOut = 0.2,
    validation: HeldOut = 0.1,
    seeds: int = 1,
    keep: ModelName | None = None,
    say: LogCallback | None = None,
    **arguments: Any,
) -> Comparison:
    """Train several models on the same texts, and compare their accuracy, speed and size.

    Args:
        texts: Any iterable or column of texts.
        labels: A class name for each text.
        archs: Preset names and entries of the form "base=NAME", or a mapping from each model's
            name to its arguments of `fit`.
        classes: The class names from lowest to highest, as for `fit`.
        test: The fraction of the texts to hold out for the comparison, or `(texts, labels)`.
        validation: As for `fit`. A fraction applies to the texts that remain after `test`.
        seeds: The number of runs of each model, with the seeds 0, 1 and so on.
        keep: A directory in which to save the models, and from which an interrupted comparison
            resumes. By default the models are deleted.
        say: A function such as `print`, which receives one line for each finished run. With one,
            a terminal also gets progress bars.
        **arguments: Arguments of `fit` for every model.

    Returns:
        The results. Printing them gives their tables.

    Raises:
        ValueError: `archs` is empty or names an unknown preset, or the test set has under 20
            texts. `fit`'s errors are raised too.
    """
    entries = archs if isinstance(archs, Mapping) else {name: _parse_entry(name) for name in archs}
    if not entries:
        raise InputError("`archs` must name at least one architecture.")
    seed_count = validate_integer("seeds", seeds)
    dataset = Dataset.from_labels(texts, labels, classes)
    if not dataset.has_one_class_per_text:
        raise InputError("`labels` must have one class for each text to compare models.")
    if names := {"target", "features"} & set(chain(arguments, *entries.values())):
        raise InputError(f"Models that take `{min(names)}` cannot be compared.")
    dataset, test_set = dataset.split_held_out(test, 0, "test")
    if test_set is None or len(test_set) < MIN_HELD_OUT_COUNT:
        raise InputError(f"`test` must hold out at least {MIN_HELD_OUT_COUNT} texts.")
    training_set, validation_set = dataset.split_held_out(validation, seed=0)
    spec = dataset.default_task.spec
    shared_arguments = {
        "classes": spec.classes if spec.ordered else None,
        "validation": (validation_set.texts, validation_set.labels) if validation_set else 0,
        **arguments,
    }

    runs: dict[str, list[Run]] = {name: [] for name in entries}
    cache = RunCache(training_set, show_progress=say is not None)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for (name, entry), seed in product(entries.items(), range(seed_count)):
            file_name = "".join(character if character.isalnum() else "-" for character in name)
            directory = Path(keep or temporary_directory).expanduser() / f"{file_name}-{seed}"
            fit_arguments = {**shared_arguments, **entry, "seed": seed}
            model, seconds = cache.get_or_fit_model(directory, fit_arguments)
            runs[name].append(run := _evaluate_run(model, test_set, directory, seconds))
            if say:
                say(f"{name}, seed {seed}: accuracy {run.is_correct.mean():.1%} in {seconds:.0f} s")
    cache.clear()
    return Comparison(runs, np.array([len(text.split()) for text in test_set.texts]))


def _parse_entry(name: str) -> dict[str, Any]:
    if name.startswith("base="):
        return {"base": name.removeprefix("base=")}
    resolve_architecture(name)  # An unknown name fails before any training.
    return {"arch": name}


def _evaluate_run(model: Model, test_set: Dataset, directory: Path, seconds: float) -> Run:
    true_indices = encode_labels(test_set.labels, model.classes)
    predicted_indices = model.predict(test_set.texts).codes
    matrix = ConfusionMatrix(model.classes)
    matrix.add(true_indices, predicted_indices)
    byte_count = sum(path.stat().st_size for path in directory.iterdir() if path.name != CARD_FILE)
    return Run(
        is_correct=predicted_indices == true_indices,
        macro_f1=matrix.evaluate().macro_f1,
        seconds=seconds,
        texts_per_second=_measure_throughput(model, test_set.texts),
        megabytes=byte_count / 1e6,
    )


def _measure_throughput(model: Model, texts: list[str]) -> float:
    start_time, text_count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start_time) < MIN_TIMING_SECONDS or not text_count:
        text_count += len(model.predict(texts))
    return text_count / elapsed
