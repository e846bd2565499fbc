"""`fit`: from texts and labels to a model directory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
import torch
from numpy.typing import ArrayLike

from tweetsent.errors import InputError
from tweetsent.heads.base_model import merge_languages
from tweetsent.heads.folds import summarize_leave_one_out
from tweetsent.inference.loading import build_model, get_or_load_model, load
from tweetsent.inference.model import Model
from tweetsent.knn import fit_knn
from tweetsent.storage.config import Architecture, Precision
from tweetsent.storage.directory import ModelArtifacts, check_replaceable
from tweetsent.storage.training_record import add_training_record
from tweetsent.text.cleaning import clean
from tweetsent.text.encoders import Encoder
from tweetsent.text.language import infer_languages
from tweetsent.text.options import Options
from tweetsent.text.vocabulary import Vocabulary
from tweetsent.train.checkpoint import Checkpoint, get_default_checkpoint_path
from tweetsent.train.config import (
    ClassicalModel,
    FromSavedModel,
    FromScratch,
    NetworkRecipe,
    Recipe,
    Schedule,
    VectorSource,
    VocabularyConfig,
    create_recipe,
    validate_balance,
    validate_dataset,
)
from tweetsent.train.dataset import MIN_HELD_OUT_COUNT, Dataset, HeldOut, Labels
from tweetsent.train.export.exporter import ExportParityError, TrainedModel, export_model
from tweetsent.train.huggingface import get_display_name
from tweetsent.train.initialization import (
    create_word_encoder,
    initialize_network,
    load_word_vectors,
)
from tweetsent.train.inputs import TARGET_MARKERS, InputRows, Targets
from tweetsent.train.networks.classical import Classic, fit_classical_network
from tweetsent.train.networks.embeddings import fold_pretrained_embeddings
from tweetsent.train.networks.presets import ArchitectureSpec
from tweetsent.train.objective import MAX_TRAINING_TOKENS, ClassificationObjective, WindowedDataset
from tweetsent.train.tasks import Balance
from tweetsent.train.trainer import LogCallback, logger, resolve_torch_device, run_training_loop
from tweetsent.train.validation import calibrate_model, format_base_metrics, format_metrics
from tweetsent.utils.formatting import format_count
from tweetsent.utils.typing import ModelName, Texts

# How many training texts calibrate and check an export.
WORD_MODEL_EXPORT_SAMPLE_SIZE, TRANSFORMER_EXPORT_SAMPLE_SIZE = 10_000, 300


def fit(
    texts: Texts,
    labels: Labels,
    out: ModelName,
    *,
    arch: str | ArchitectureSpec | None = None,
    base: ModelName | None = None,
    head: Sequence[int] = (),
    classes: Sequence[object] | None = None,
    target: Targets | None = None,
    features: ArrayLike | None = None,
    validation: HeldOut = 0.1,
    balance: Balance | None = None,
    vocabulary: Vocabulary | None = None,
    subwords: bool = True,
    vectors: VectorSource | Sequence[VectorSource] | None = None,
    vector_use: str = "tune",
    schedule: Schedule = Schedule(),  # noqa: B008
    int8: bool = True,
    seed: int = 0,
    device: str = "auto",
    checkpoint: ModelName | None = None,
    notes: Callable[[Model], str] | None = None,
    say: LogCallback | None = None,
    **options: Unpack[Options],
) -> Model:
    """Train a classifier and save it as a model directory.

    The model reads the languages of its training texts, and those of a saved `base`.

    Args:
        texts: Any iterable or column of texts.
        labels: A class name for each text; case and outer spaces are ignored, and 1.0 is 1. Or a
            matrix of soft labels, with one probability for each text and class. For a multi-label
            task, a collection of class names for each text, or a matrix of 0 and 1. For several
            tasks, a dictionary from their names to such labels, in which `None` or NaN is a
            missing label; the first task is the default. A `Task` adds options to any of these.
        out: The model directory to write. An existing model there is replaced.
        arch: A name from `PRESETS`, or a `CnnShape`, `Network` or `Classic`; by default "cnn".
        base: A model to fine-tune instead: a bundled name, a model directory, or a Hugging Face
            encoder as a directory or `owner/model`. Only the last form is downloaded.
        head: For a Hugging Face `base`: the sizes of dense ReLU layers before the output layer.
        classes: The class names from lowest to highest, if their order is not a known one. For
            a matrix, the names of the columns. With several tasks, it applies to the first.
        target: The name towards which the labels are meant: one, or one for each text, with `None`
            where a label is for the whole text. A text that does not name its target is skipped.
        features: Numbers that the model takes beside the text: a matrix or a data frame with a row
            for each text, and NaN for a missing value. The model scales them itself.
        validation: The fraction of the texts to hold out, or 0, or `(texts, labels)`, to which a
            dictionary with their "target" and "features" can be appended. These texts are used for
            early stopping, probability calibration, thresholds and the reported metrics.
        balance: "weights", "oversample", "undersample", "smote", "none", or a mapping from class
            names to weights. The default is "weights", or "none" for soft labels.
        vocabulary: A `Vocabulary` to use, with its cleaning options, instead of fitting one.
        subwords: Whether a fitted vocabulary splits unknown words into known pieces.
        vectors: Pretrained word vectors: a GloVe, word2vec or fastText file, a function from
            tokens to a matrix, or a list of those.
        vector_use: "tune" or "freeze" to use `vectors` as the embedding, or "guide" to add a
            learned projection of them to it.
        schedule: The epochs, learning rate, batch size and early stopping of a neural network.
        int8: Whether to quantize a transformer, which makes it smaller and faster.
        seed: The seed of the split, the initial weights and the batch order.
        device: "auto", "cpu", "cuda" or "cuda:N".
        checkpoint: The file to save in every two minutes and to resume from. The default is a
            hidden file beside `out`, which is deleted at the end.
        notes: A function from the saved model to more text for its model card.
        say: A function such as `print`, which receives status messages and the validation
            metrics. With one, a terminal also gets a progress bar.
        **options: Cleaning options, as for `clean`. By default links, mentions and skin tones are
            removed, and e-mail addresses and cashtags are masked.

    Returns:
        The model, as `load(out)` would return it.

    Raises:
        FileExistsError: `out` holds something other than a model.
        ValueError: Arguments conflict, a label is missing, there are too few texts or classes,
            the architecture does not support the labels or inputs, `base` cannot be fine-tuned,
            `checkpoint` is from another run, or training diverges.
        DeviceError: The named GPU is not available.
        RuntimeError: The exported graph's probabilities differ too much from PyTorch's.
    """
    dataset = Dataset.from_labels(texts, labels, classes, target=target, features=features)
    recipe = create_recipe(
        arch=arch,
        base=base,
        head=head,
        vocabulary_config=VocabularyConfig(vocabulary, subwords, options),
        vectors=vectors,
        vector_use=vector_use,
    )
    validate_dataset(dataset, recipe)
    validate_balance(balance := balance or None, dataset, recipe)
    torch_device, output_directory = resolve_torch_device(device), Path(out).expanduser().resolve()
    check_replaceable(output_directory)
    if arch == "knn" and _suits_default_knn(recipe, dataset):
        _save_default_knn_model(dataset, validation or 0, output_directory, say)
        return load_trained_model(output_directory, device)
    dataset = _remove_absent_targets(dataset)
    training_set, validation_set = dataset.split_held_out(validation or 0, seed)
    if say and validation and not validation_set:
        say(f"The model is not evaluated: under {MIN_HELD_OUT_COUNT} texts would be held out.")
    job = _Job(training_set, validation_set, balance, int8, seed, output_directory, notes, say)

    match recipe:
        case ClassicalModel(config=Classic(classifier="knn")):
            _save_knn_model(job, recipe)
        case ClassicalModel():
            origin = job.format_origin(f"`{recipe.config}`, trained")
            _calibrate_and_export(job, _fit_classical_model(job, recipe), origin)
        case _:
            _fit_and_export_network(job, recipe, schedule, torch_device, checkpoint)

    model = load_trained_model(output_directory, device)
    if say and validation_set:
        _report_final_metrics(model, validation_set, say)
    return model


def load_trained_model(model_directory: Path, training_device: str) -> Model:
    """A named GPU is not required here, since onnxruntime may lack one that PyTorch can use."""
    return load(model_directory, device="cpu" if training_device == "cpu" else "auto")


@dataclass(frozen=True)
class _Job:
    """The data and settings that every recipe uses."""

    training_set: Dataset
    validation_set: Dataset | None
    balance: Balance | None
    allows_int8: bool
    seed: int
    output_directory: Path
    model_card_callback: Callable[[Model], str] | None
    log_callback: LogCallback | None

    @property
    def balances(self) -> dict[str, Balance]:
        """The balance of each task, with the default resolved."""
        tasks = self.training_set.tasks
        return {name: self.balance or task.default_balance for name, task in tasks.items()}

    def format_origin(self, subject: str) -> str:
        balances = " and ".join(dict.fromkeys(f"`{x}`" for x in self.balances.values()))
        return (
            f"{subject} on {len(self.training_set):,} texts with seed {self.seed} and "
            f"balance {balances}."
        )


def _fit_classical_model(job: _Job, recipe: ClassicalModel) -> TrainedModel:
    dataset, config = job.training_set, recipe.config
    encoder = create_word_encoder(recipe.vocabulary_config, dataset.texts, config.vocabulary)
    matrices = load_word_vectors(recipe.vector_sources, encoder.vocabulary)
    vectors = np.hstack(matrices) if matrices else None
    (balance,) = job.balances.values()
    network = fit_classical_network(config, encoder.vocabulary, vectors, dataset, balance, job.seed)
    return TrainedModel(network, encoder, dataset.specs, infer_languages(dataset.texts))


def _suits_default_knn(recipe: Recipe, dataset: Dataset) -> bool:
    """Whether `fit_knn`'s own base can serve: it reads the texts, and no argument sets others."""
    default_recipe = ClassicalModel(Classic("knn"), VocabularyConfig(None, True, {}), ())
    if recipe != default_recipe:
        return False
    base_languages = get_or_load_model("cnn").languages or ()
    return set(infer_languages(dataset.texts) or ()) <= set(base_languages)


def _save_default_knn_model(
    dataset: Dataset, validation: HeldOut, output_directory: Path, log_callback: LogCallback | None
) -> None:
    """A fraction is not held out, since leave-one-out predictions give the metrics."""
    training_set, validation_set = dataset.split_held_out(validation, seed=0)
    if isinstance(validation, int | float):
        training_set, validation_set = dataset, None
    task = training_set.default_task
    classes = task.spec.classes if task.spec.ordered else None
    model = fit_knn(training_set.texts, training_set.labels, output_directory, classes=classes)
    if log_callback and validation_set:
        _report_final_metrics(model, validation_set, log_callback)
    elif log_callback and validation:
        log_callback(summarize_leave_one_out(model, training_set.texts, training_set.labels))


def _report_final_metrics(model: Model, dataset: Dataset, log_callback: LogCallback) -> None:
    metrics = format_metrics(model, dataset)
    log_callback(f"After training, on {len(dataset):,} held-out texts:\n{metrics}")


def _save_knn_model(job: _Job, recipe: ClassicalModel) -> None:
    dataset, spec = job.training_set, job.training_set.default_task.spec
    artifacts = _fit_classical_model(job, recipe).to_artifacts(InputRows([]), Precision.FLOAT32)
    # With no vectors and no PCA the network's embedding is constant, so the words are compared.
    lexical_weight = 0.0 if recipe.vector_sources or recipe.config.pca else 1.0
    fit_knn(
        dataset.texts,
        dataset.labels,
        job.output_directory,
        base=build_model(artifacts, "cpu"),
        classes=spec.classes if spec.ordered else None,
        words=lexical_weight,
    )


def _fit_and_export_network(
    job: _Job,
    recipe: NetworkRecipe,
    schedule: Schedule,
    device: torch.device,
    checkpoint_path: ModelName | None,
) -> None:
    path = Path(checkpoint_path or get_default_checkpoint_path(job.output_directory)).expanduser()
    checkpoint = Checkpoint(path, is_temporary=not checkpoint_path)
    trained, summary = _train_network(job, recipe, schedule, device, checkpoint)
    if isinstance(recipe, FromScratch):
        subject = f"`{recipe.shape}`, trained"
    else:
        subject = f"`{get_display_name(recipe.name)}`, fine-tuned"
    base = recipe.model.artifacts if isinstance(recipe, FromSavedModel) else None
    _calibrate_and_export(job, trained, f"{job.format_origin(subject)} {summary}", base)
    if checkpoint.is_temporary:
        path.unlink(missing_ok=True)


def _train_network(
    job: _Job,
    recipe: NetworkRecipe,
    schedule: Schedule,
    device: torch.device,
    checkpoint: Checkpoint,
) -> tuple[TrainedModel, str]:
    """Return the model, and a sentence about its schedule for the model card."""
    languages = infer_languages(job.training_set.texts)
    network, encoder, kind = initialize_network(
        recipe, job.training_set, languages, job.seed, show_progress=job.log_callback is not None
    )
    if isinstance(recipe, FromSavedModel):
        languages = merge_languages(languages, recipe.model.languages)
        _report_base_metrics(job, recipe.model)

    dataset = job.training_set.resample(job.balance, job.seed)
    windows = WindowedDataset(dataset, encoder, job.balances, device)
    _check_windows(windows)
    if dataset.inputs.targets:
        _check_target_markers(encoder)
    resolved_schedule = schedule.resolve_defaults(len(dataset), kind)
    compute_validation_score = None
    if job.validation_set and (
        validation_windows := WindowedDataset(job.validation_set, encoder, job.balances, device)
    ):
        objective = ClassificationObjective(network, validation_windows)
        compute_validation_score = partial(objective.compute_score, resolved_schedule.batch_size)
    step_count = run_training_loop(
        network.to(device),
        ClassificationObjective(network, windows).compute_loss,
        windows.lengths,
        resolved_schedule,
        replace(checkpoint, hashed_arrays=windows.list_arrays()),
        seed=job.seed,
        compute_validation_score=compute_validation_score,
        log_callback=job.log_callback,
    )
    fold_pretrained_embeddings(network.cpu())
    trained = TrainedModel(network, encoder, dataset.specs, languages, is_tunable=True)
    return trained, f"It took {step_count:,} steps of `{resolved_schedule}`."


def _check_windows(windows: WindowedDataset) -> None:
    if not windows:
        raise InputError("The model can read none of its training texts: it knows too few words.")
    if windows.truncated_text_count:
        logger.warning(
            "Training uses only the first %d tokens of %s. Scoring reads every token.",
            MAX_TRAINING_TOKENS,
            format_count(int(windows.truncated_text_count), "longer text"),
        )


def _check_target_markers(encoder: Encoder) -> None:
    vocabulary = encoder.vocabulary
    if vocabulary and clean(list(TARGET_MARKERS), **vocabulary.options) != list(TARGET_MARKERS):
        raise InputError(
            "`target` requires cleaning that keeps brackets, which mark it: `punctuation='keep'`."
        )


def _remove_absent_targets(dataset: Dataset) -> Dataset:
    """Drop the rows that do not name their target, which a model gives no answer."""
    inputs = dataset.inputs
    is_absent = inputs.has_target & np.fromiter((not x for x in inputs.marked_texts), bool)
    if not (absent_count := int(is_absent.sum())):
        return dataset
    if absent_count == inputs.has_target.sum():
        raise InputError(f"None of the {absent_count:,} texts with a `target` contains its name.")
    logger.warning(
        "Training skips %s without the target's name.", format_count(absent_count, "text")
    )
    return dataset.select_rows(np.flatnonzero(~is_absent))


def _report_base_metrics(job: _Job, base: Model) -> None:
    dataset = job.validation_set
    if job.log_callback and dataset and (metrics := format_base_metrics(base, dataset)):
        job.log_callback(f"Before training, on {len(dataset):,} held-out texts:\n{metrics}\n")


def _calibrate_and_export(
    job: _Job, trained: TrainedModel, origin: str, base: ModelArtifacts | None = None
) -> None:
    """Save the model in the first of its precisions that passes the parity check."""
    network, validation_set = trained.network, job.validation_set
    if validation_set:
        trained = calibrate_model(trained, validation_set, job.balances)
    if validation_set and not all(task.is_soft for task in validation_set.tasks.values()):
        origin += f" Its probabilities are calibrated on {len(validation_set):,} held-out texts."

    is_transformer = network.architecture == Architecture.TRANSFORMER
    sample_size = (
        TRANSFORMER_EXPORT_SAMPLE_SIZE if is_transformer else WORD_MODEL_EXPORT_SAMPLE_SIZE
    )
    row_indices = np.random.default_rng(job.seed).permutation(len(job.training_set))[:sample_size]
    sample = job.training_set.inputs.select_rows(row_indices)
    add_record = partial(add_training_record, texts=job.training_set.texts, base=base)
    export = partial(
        export_model, trained, job.output_directory, sample, amend_artifacts=add_record
    )
    *preferred_precisions, last_precision = (
        network.precisions if job.allows_int8 else [Precision.FLOAT32]
    )
    for precision in preferred_precisions:
        try:
            return export(precision, origin, job.model_card_callback)
        except ExportParityError as error:
            message = f"{error} The model is saved in {last_precision}."
        origin += f" {message}"
        if job.log_callback:
            job.log_callback(message)
    return export(last_precision, origin, job.model_card_callback)
