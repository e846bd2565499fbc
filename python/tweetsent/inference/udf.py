"""`ColumnPredictor`: the function that polars and DuckDB call with each batch of a column. No
answer is null, never NaN, which both engines sort above every number."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import pyarrow as pa

from tweetsent import _core
from tweetsent.inference.loading import select_model
from tweetsent.inference.model import Model, Target
from tweetsent.inference.predictions import Predictions, get_label_names
from tweetsent.utils.typing import Floats, ModelName, Texts
from tweetsent.utils.validation import validate_fraction

type ResultKind = Literal["label", "score", "struct"]

LANGUAGE_NAMES, REASON_NAMES = pa.array(_core.LANGUAGES), pa.array(_core.REASONS)
# One item for each running call. A list needs no lock, which an interrupt could leave acquired.
_running_calls: list[None] = []


class ColumnPredictor:
    """Maps a batch of texts to one Arrow array. It is thread-safe and can be pickled.

    Attributes:
        task: The task's name.
        result_type: The Arrow type of every result.

    Raises:
        ValueError: The model does not support an argument, or `result_kind` is "score" and the
            classes have no order.
    """

    def __init__(
        self,
        result_kind: ResultKind,
        model: Model | ModelName | None,
        task: str | None,
        *,
        has_target: bool,
        min_confidence: float,
    ) -> None:
        self._model = select_model(model, [task], has_target=has_target)
        self._result_kind, self.task = result_kind, task or self._model.tasks[0]
        self._min_confidence = validate_fraction("min_confidence", min_confidence)
        if feature_count := self._model.config.inputs.feature_count:
            raise ValueError(f"The model needs {feature_count} features. Use Model.predict.")
        # `Model.score` has a faster path for a call that names no task.
        self._task_argument = None if self.task == self._model.tasks[0] else self.task
        # An empty batch raises now what a lazy query would raise much later.
        no_targets: Target = [] if has_target else None
        spec = self._model.predict([], task=task, target=no_targets).task
        if result_kind == "score" and not spec.ordered:
            raise ValueError(f"classes={spec.classes} have no order or score. Use predict.")
        self._label_names = pa.array(get_label_names(spec), pa.string())
        self.result_type: pa.DataType = self([], no_targets).type

    def __call__(self, texts: Texts, target: Target = None) -> pa.Array:
        task, min_confidence = self._task_argument, self._min_confidence
        with _share_cores(self._model) as model:
            if self._result_kind == "score" and not min_confidence:
                return _to_nullable_array(model.score(texts, task=task, target=target))
            result = model.predict(texts, task=task, target=target, min_confidence=min_confidence)
        if self._result_kind == "label":
            return self._label_names.take(result.codes)
        if self._result_kind == "score":
            return _to_nullable_array(result.score)
        return _to_struct_array(result)


@contextmanager
def _share_cores(model: Model) -> Iterator[Model]:
    """An engine may call from one thread or from one for each core. Only a call that starts alone
    uses more threads, or their number would be the square of the core count."""
    _running_calls.append(None)
    try:
        yield model if len(_running_calls) == 1 else model.with_threads(1)
    finally:
        _running_calls.pop()


def _to_nullable_array(values: Floats | None) -> pa.Array:
    return pa.array(values, from_pandas=True)


def _to_struct_array(predictions: Predictions) -> pa.StructArray:
    table = predictions.to_arrow()
    fields = {name: table[name].chunk(0) for name in table.column_names} | {
        "confidence": _to_nullable_array(predictions.confidence),
        "language": LANGUAGE_NAMES.take(predictions.language_codes),
        "reason": REASON_NAMES.take(predictions.reason_codes),
    }
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))
