"""`ModelConfig`: the typed content of a model directory's config.json, format 3."""

import math
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from tweetsent.runtime.graphs import LOGITS_OUTPUT
from tweetsent.utils.validation import validate_integer, validate_lexical_weight

DEFAULT_TASK = "sentiment"
MAX_WINDOW = 2**24


class Architecture(StrEnum):
    CNN = "cnn"
    """One convolution over embeddings, max and mean pooling, and dense layers."""
    RECURRENT = "recurrent"
    TRANSFORMER = "transformer"
    FEEDFORWARD = "feedforward"
    """Any other network on word ids, classical models included."""


class Precision(StrEnum):
    """The arithmetic of model.onnx. Weights may be stored in int8 either way."""

    FLOAT32 = "float32"
    INT8 = "int8"


class Activation(StrEnum):
    SOFTMAX = "softmax"
    SIGMOID = "sigmoid"


@dataclass(frozen=True)
class TaskSpec:
    """One set of classes, and the graph output that holds their logits."""

    classes: tuple[str, ...]
    ordered: bool = False
    output: str = LOGITS_OUTPUT
    activation: Activation = Activation.SOFTMAX
    thresholds: tuple[float, ...] | None = None
    """For a multi-label task: the probability from which each class applies."""
    target_output: str | None = None
    """The output to use when a call names a target. If it is `output`, a call must name one."""
    logit_offsets: tuple[float, ...] | None = None
    """Added to the logits of `output`, to set the class priors."""

    def __post_init__(self) -> None:
        # Encoding rejects lone surrogates, which no output format can hold.
        names = {name.encode() for name in self.classes if isinstance(name, str)}
        if len(names) < max(len(self.classes), 2):
            raise ValueError(f"classes={list(self.classes)} must be two or more distinct names.")
        is_multi_label = self.activation == Activation.SIGMOID
        if len(self.thresholds or ()) != len(self.classes) * is_multi_label:
            raise ValueError(
                f"thresholds={self.thresholds} must have one value for each class if "
                "activation='sigmoid', and be absent otherwise."
            )
        if (offsets := self.logit_offsets) is not None and (
            len(offsets) != len(self.classes) or not all(map(math.isfinite, offsets))
        ):
            raise ValueError(f"logit_offsets={offsets} must have one finite value for each class.")
        if is_multi_label and self.ordered:
            raise ValueError("A task with activation='sigmoid' cannot have ordered classes.")


@dataclass(frozen=True)
class InputSpec:
    """What the model takes, and how a text becomes ids."""

    window: int
    """The maximum number of a text's ids in one row of a batch."""
    preprocessing: dict[str, Any] | None = None
    """Every cleaning option, or `None` if a tokenizer reads uncleaned text."""
    subwords: bool = False
    repair_raw_text: bool = False
    """With no `preprocessing`: whether mojibake and escapes are undone before tokenizing."""
    feature_count: int = 0
    feature_names: tuple[str, ...] | None = None
    """If present, a table of features is read by these column names."""
    target_markers: tuple[str, str] = ("[", "]")
    """What is put before and after each occurrence of a target."""

    def __post_init__(self) -> None:
        validate_integer("feature_count", self.feature_count, minimum=0)
        if self.feature_names is not None and len(self.feature_names) != self.feature_count:
            raise ValueError(
                f"feature_names={list(self.feature_names)} must have "
                f"feature_count={self.feature_count} names."
            )
        if validate_integer("window", self.window) > MAX_WINDOW:
            raise ValueError(f"window={self.window} is over the limit of {MAX_WINDOW:,}.")

    @property
    def repairs_text(self) -> bool:
        return bool(self.preprocessing["repair"]) if self.preprocessing else self.repair_raw_text


@dataclass(frozen=True)
class KnnSpec:
    k: int
    lexical_weight: float

    def __post_init__(self) -> None:
        validate_integer("k", self.k)
        validate_lexical_weight(self.lexical_weight)


@dataclass(frozen=True)
class ModelConfig:
    architecture: Architecture
    precision: Precision
    languages: tuple[str, ...] | None
    """ISO 639-1 codes of the languages that get an answer, or `None` for no language check."""
    inputs: InputSpec
    tasks: dict[str, TaskSpec]
    """The first is the default."""
    knn: KnnSpec | None = None
    """If present, labelled examples vote, and the graph supplies only the embedding."""

    def __post_init__(self) -> None:
        if not self.tasks or (self.knn and len(self.tasks) > 1):
            raise ValueError(f"tasks={list(self.tasks)} must name a task; a KNN model has one.")
        if self.languages is not None and not re.fullmatch(
            "([a-z]{2} )+", " ".join([*self.languages, ""])
        ):
            raise ValueError(f"languages={list(self.languages)} must list ISO 639-1 codes.")

    @property
    def default_task(self) -> TaskSpec:
        return next(iter(self.tasks.values()))

    @property
    def logit_offsets(self) -> dict[str, tuple[float, ...]]:
        """By graph output."""
        return {t.output: t.logit_offsets for t in self.tasks.values() if t.logit_offsets}

    @property
    def target_tasks(self) -> tuple[str, ...]:
        return tuple(name for name, task in self.tasks.items() if task.target_output)
