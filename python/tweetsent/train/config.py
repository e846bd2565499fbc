"""Training configuration: a `Recipe` says what to train, and a `Schedule` how to optimize it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from tweetsent.errors import InputError
from tweetsent.inference.loading import load
from tweetsent.inference.model import Model
from tweetsent.storage.config import Architecture
from tweetsent.storage.directory import is_model_directory, list_bundled_models
from tweetsent.text.options import Options
from tweetsent.text.vocabulary import Vocabulary
from tweetsent.train.dataset import Dataset
from tweetsent.train.networks.classical import Classic
from tweetsent.train.networks.cnn import CnnShape
from tweetsent.train.networks.presets import ArchitectureSpec, resolve_architecture
from tweetsent.train.networks.sequential import Network
from tweetsent.train.tasks import BALANCE_METHODS, Balance
from tweetsent.utils.typing import Floats, ModelName

type VectorSource = ModelName | Callable[[Sequence[str]], Floats]
"""A file of word vectors, or a function from tokens to a matrix."""

VECTOR_USES = ("tune", "freeze", "guide")
WARMUP_FRACTION = 0.06
LARGE_DATASET_ROW_COUNT, LARGE_DATASET_MAX_EPOCHS = 200_000, 3
MIN_DEFAULT_BATCH_SIZE, TARGET_STEPS_PER_EPOCH = 32, 200


@dataclass(frozen=True)
class VocabularyConfig:
    """A model's vocabulary, or the settings with which to fit one."""

    vocabulary: Vocabulary | None
    subwords: bool
    options: Options


@dataclass(frozen=True)
class FromScratch:
    shape: CnnShape | Network
    vocabulary_config: VocabularyConfig
    vector_sources: tuple[VectorSource, ...]
    vector_use: str


@dataclass(frozen=True)
class FromSavedModel:
    name: ModelName
    model: Model


@dataclass(frozen=True)
class FromHuggingFace:
    name: ModelName
    hidden_sizes: tuple[int, ...]
    vocabulary_config: VocabularyConfig


@dataclass(frozen=True)
class ClassicalModel:
    config: Classic
    vocabulary_config: VocabularyConfig
    vector_sources: tuple[VectorSource, ...]


type NetworkRecipe = FromScratch | FromSavedModel | FromHuggingFace
type Recipe = NetworkRecipe | ClassicalModel


def create_recipe(
    *,
    arch: str | ArchitectureSpec | None,
    base: ModelName | None,
    head: Sequence[int],
    vocabulary_config: VocabularyConfig,
    vectors: VectorSource | Sequence[VectorSource] | None,
    vector_use: str,
) -> Recipe:
    """Return the recipe that these arguments of `fit` select. Raises `InputError` on a conflict."""
    if vector_use not in VECTOR_USES:
        raise InputError(
            f"`vector_use` must be one of {', '.join(VECTOR_USES)}, got {vector_use!r}."
        )
    if base and (arch or vectors):
        raise InputError(
            f"`base` cannot be combined with `{'arch' if arch else 'vectors'}`: "
            "a base model has its own architecture and embeddings."
        )
    is_saved_model = base and _is_saved_model(base)
    if head and (is_saved_model or not base):
        raise InputError(
            "`head` requires a Hugging Face model in `base`. A Network sets its own hidden layers."
        )
    vocabulary, options = vocabulary_config.vocabulary, vocabulary_config.options
    if base and is_saved_model:
        if vocabulary or options:
            raise InputError(
                f"`base` cannot be combined with `{next(iter(options), 'vocabulary')}`: "
                "a saved model keeps its vocabulary and its cleaning options."
            )
        return FromSavedModel(base, load(base, device="cpu"))
    if vocabulary and options:
        raise InputError(
            f"`vocabulary` cannot be combined with `{next(iter(options))}`: "
            "pass cleaning options to the Vocabulary instead."
        )
    if base:
        return FromHuggingFace(base, tuple(head), vocabulary_config)
    spec, sources = resolve_architecture(arch or "cnn"), _list_vector_sources(vectors)
    if isinstance(spec, Classic):
        return ClassicalModel(spec, vocabulary_config, sources)
    return FromScratch(spec, vocabulary_config, sources, vector_use)


def validate_dataset(dataset: Dataset, recipe: Recipe) -> None:
    """Raise `InputError` if `recipe` cannot learn the labels or take the inputs of `dataset`."""
    inputs, is_classical = dataset.inputs, isinstance(recipe, ClassicalModel)
    is_transformer = isinstance(recipe, FromHuggingFace) or (
        isinstance(recipe, FromSavedModel)
        and recipe.model.config.architecture == Architecture.TRANSFORMER
    )
    if inputs.feature_count and (is_classical or is_transformer):
        raise InputError(
            f"A {'classical model' if is_classical else 'transformer'} takes no `features`. "
            "Use a CNN or a recurrent network, as with `base='cnn'` or `arch='gru'`."
        )
    if is_classical and (inputs.targets or not dataset.has_one_class_per_text):
        raise InputError(
            "A classical model learns one class for each text, and takes no `target`. "
            "Use a neural network, as with `base='cnn'`."
        )


def validate_balance(balance: Balance | None, dataset: Dataset, recipe: Recipe) -> None:
    """Raise `InputError` if `balance` is unknown, or `dataset` or `recipe` does not support it."""
    if balance is None:
        return
    if not isinstance(balance, Mapping) and balance not in BALANCE_METHODS:
        raise InputError(f"`balance` must be one of {', '.join(BALANCE_METHODS)}, got {balance!r}.")
    if balance not in ("weights", "none") and not dataset.has_one_class_per_text:
        raise InputError(
            "With several tasks, several classes for a text or missing labels, `balance` must be "
            f"weights or none, got {balance!r}."
        )
    match recipe:
        case ClassicalModel(config=Classic(classifier="knn")) if balance != "weights":
            raise InputError(
                f"`arch='knn'` always balances its classes by weights, got `balance={balance!r}`."
            )
        case FromScratch() | FromSavedModel() | FromHuggingFace() if balance == "smote":
            raise InputError(
                "`balance='smote'` requires `arch` to be svm, logistic or nb. "
                "For a neural network, use `balance='oversample'`."
            )


def _is_saved_model(base: ModelName) -> bool:
    return base in list_bundled_models() or is_model_directory(Path(base).expanduser())


def _list_vector_sources(
    vectors: VectorSource | Sequence[VectorSource] | None,
) -> tuple[VectorSource, ...]:
    if not vectors:
        return ()
    if isinstance(vectors, str) or not isinstance(vectors, Sequence):
        return (vectors,)
    return tuple(vectors)


class InitializationKind(Enum):
    """Where a network's weights start, with the defaults of its schedule."""

    SCRATCH = 3e-3, 5, 400, 512
    SAVED_WORD_MODEL = 2e-3, 8, 300, 512
    SMALL_TRANSFORMER = 2e-4, 3, 100, 32
    TRANSFORMER = 5e-5, 3, 100, 32

    def __init__(
        self, learning_rate: float, epochs: int, min_step_count: int, max_batch_size: int
    ) -> None:
        self.learning_rate, self.epochs = learning_rate, epochs
        self.min_step_count, self.max_batch_size = min_step_count, max_batch_size


@dataclass(frozen=True)
class Schedule:
    """Settings of the AdamW optimizer. The learning rate rises linearly for the first 6% of the
    steps, then decays linearly to zero.

    Attributes:
        epochs: The number of passes over the training set.
        rate: The peak learning rate.
        batch_size: The number of rows in a step. For these three, `None` or 0 selects a value
            that suits the network and the size of the training set.
        weight_decay: AdamW's decoupled weight decay.
        steps: The total number of steps. Unless it is `None` or 0, it overrides `epochs`.
        constant: Whether the learning rate is constant, with no warmup or decay.
        patience: Early stopping: training ends after this many evaluations, two in each epoch,
            with no gain in the validation score. 0 disables it.

    Raises:
        ValueError: A value is negative or NaN.
    """

    epochs: int | None = None
    rate: float | None = None
    batch_size: int | None = None
    weight_decay: float = 0.01
    steps: int | None = None
    constant: bool = False
    patience: int = 6

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not value >= 0:
                raise InputError(f"`{name}` must be at least 0, got {value!r}.")

    def resolve_defaults(self, row_count: int, kind: InitializationKind) -> ResolvedSchedule:
        """Return this schedule with its automatic values chosen for `row_count` training rows."""
        batch_size = self.batch_size or min(
            max(row_count // TARGET_STEPS_PER_EPOCH, MIN_DEFAULT_BATCH_SIZE), kind.max_batch_size
        )
        epochs = kind.epochs
        if row_count > LARGE_DATASET_ROW_COUNT:
            epochs = min(epochs, LARGE_DATASET_MAX_EPOCHS)
        epochs = max(epochs, math.ceil(kind.min_step_count / math.ceil(row_count / batch_size)))
        return ResolvedSchedule(
            epochs=self.epochs or epochs,
            learning_rate=self.rate or kind.learning_rate,
            batch_size=batch_size,
            weight_decay=self.weight_decay,
            step_count=self.steps or 0,
            is_constant=self.constant,
            early_stopping_evaluations=self.patience,
        )


@dataclass(frozen=True)
class ResolvedSchedule:
    """A `Schedule` with no automatic values."""

    epochs: int
    learning_rate: float
    batch_size: int
    weight_decay: float
    step_count: int
    """0 if `epochs` applies."""
    is_constant: bool
    early_stopping_evaluations: int

    def compute_learning_rate(self, progress: float) -> float:
        """`progress` is the completed fraction of the steps."""
        if self.is_constant:
            return self.learning_rate
        factor = min(progress / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION))
        return self.learning_rate * factor

    def __str__(self) -> str:
        """The equivalent `Schedule`. Checkpoints hash this text, so a change invalidates them."""
        return (
            f"Schedule(epochs={self.epochs}, rate={self.learning_rate}, "
            f"batch_size={self.batch_size}, weight_decay={self.weight_decay}, "
            f"steps={self.step_count}, constant={self.is_constant}, "
            f"patience={self.early_stopping_evaluations})"
        )
