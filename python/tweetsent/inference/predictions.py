"""`Predictions`: a model's answers as columns, one row for each text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.storage.config import TaskSpec
from tweetsent.utils.formatting import format_table
from tweetsent.utils.typing import Codes, Floats, Indices

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

LOW_CONFIDENCE = _core.REASONS.index("low_confidence")
NO_CLASS_LABEL = "none"
# How many rows at each end a long result prints.
PRINTED_ROW_COUNT = 5
ROWS_PER_CONVERSION = 4096


@dataclass(frozen=True, eq=False)
class Predictions:
    """A row with no answer has NaN for its numbers, `None` for its label, and a `reason`.

    Indexing with an integer gives a plain dict, and with a slice another `Predictions`.
    """

    task: TaskSpec
    probabilities: Floats
    """Shape [texts, classes]."""
    reason_codes: Codes
    language_codes: Codes
    index: Any = None
    """The index of the texts, if they were a pandas Series."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes

    @cached_property
    def score(self) -> Floats | None:
        """From 0 for the first class to 1 for the last; `None` if the classes have no order."""
        if not self.task.ordered:
            return None
        return _core.compute_scores(np.ascontiguousarray(self.probabilities))

    @cached_property
    def label(self) -> NDArray[np.object_]:
        """The most probable class. If multi-label: of those past their threshold, or "none"."""
        return _look_up_names(get_label_names(self.task), self.codes)

    @property
    def codes(self) -> Indices:
        """Each label's index in `classes`; `len(classes)` for no answer, one more for "none"."""
        return find_label_codes(self.task, self.probabilities)

    @cached_property
    def confidence(self) -> Floats:
        """The probability of the label. For "none", 1 minus the highest probability."""
        indices, class_count = self.codes, len(self.classes)
        confidence: Floats = self.probabilities[np.arange(len(self)), indices % class_count]
        is_none = indices > class_count
        confidence[is_none] = 1 - self.probabilities[is_none].max(axis=1)
        return confidence

    @cached_property
    def reason(self) -> NDArray[np.object_]:
        """Why a text got no answer, or `None` if it got one."""
        return _look_up_names(_core.REASONS, self.reason_codes)

    @cached_property
    def language(self) -> NDArray[np.object_]:
        """The detected ISO 639-1 code, or `None`."""
        return _look_up_names(_core.LANGUAGES, self.language_codes)

    def abstain_below(self, min_confidence: float) -> Self:
        """Return a copy in which rows under `min_confidence` have no answer."""
        is_low = self.confidence < min_confidence
        probabilities, reason_codes = self.probabilities.copy(), self.reason_codes.copy()
        probabilities[is_low], reason_codes[is_low] = np.nan, LOW_CONFIDENCE
        return replace(self, probabilities=probabilities, reason_codes=reason_codes)

    def to_list(self) -> list[dict[str, Any]]:
        """Return a JSON-serializable dict for each text, with `None` where a column has NaN.

        The keys are `label`, `score`, `confidence`, `probabilities` (by class), `language` and
        `reason`.
        """
        scores = [None] * len(self) if self.score is None else self.score.tolist()
        numbers = zip(scores, self.confidence.tolist(), self.probabilities.tolist(), strict=True)
        return [
            {
                "label": label,
                "score": None if label is None else score,
                "confidence": None if label is None else confidence,
                "probabilities": None
                if label is None
                else dict(zip(self.classes, row, strict=True)),
                "language": language,
                "reason": reason,
            }
            for label, (score, confidence, row), language, reason in zip(
                self.label, numbers, self.language, self.reason, strict=True
            )
        ]

    def to_arrow(self) -> pa.Table:
        """Return the columns `label`, `score`, and `p_` with each class. No answer is null."""
        import pyarrow as pa

        label = pa.array(get_label_names(self.task), pa.string()).take(self.codes)
        columns = self._get_numeric_columns().items()
        return pa.table({"label": label} | {n: pa.array(x, from_pandas=True) for n, x in columns})

    def to_pandas(self) -> pd.DataFrame:
        """Return the columns of `to_arrow` with the texts' index, so that `df.join` aligns them."""
        import pandas as pd

        return pd.DataFrame(
            {"label": pd.array(self.label, "str"), **self._get_numeric_columns()}, self.index
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self.probabilities)

    @overload
    def __getitem__(self, rows: SupportsIndex) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, rows: slice) -> Self: ...
    def __getitem__(self, rows: SupportsIndex | slice) -> dict[str, Any] | Self:
        if isinstance(rows, slice):
            return self._take(rows)
        row = range(len(self))[rows]
        return self._take(slice(row, row + 1)).to_list()[0]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self), ROWS_PER_CONVERSION):
            yield from self[start : start + ROWS_PER_CONVERSION].to_list()

    def __repr__(self) -> str:
        rows = np.arange(len(self))
        if is_long := len(self) > 2 * PRINTED_ROW_COUNT:
            rows = np.r_[rows[:PRINTED_ROW_COUNT], rows[-PRINTED_ROW_COUNT:]]
        printed = self._take(rows)
        numbers = printed._get_numeric_columns()
        cells = [
            [str(row), str(label), *(f"{value:.3f}" for value in values)]
            for row, label, *values in zip(rows, printed.label, *numbers.values(), strict=True)
        ]
        if is_long:
            cells.insert(PRINTED_ROW_COUNT, ["..."])
        return format_table(["", "label", *numbers], cells)

    def _take(self, rows: slice | Indices) -> Self:
        columns = self.probabilities[rows], self.reason_codes[rows], self.language_codes[rows]
        return type(self)(self.task, *columns, None if self.index is None else self.index[rows])

    def _get_numeric_columns(self) -> dict[str, Floats]:
        columns = {f"p_{name}": self.probabilities[:, i] for i, name in enumerate(self.classes)}
        return columns if self.score is None else {"score": self.score, **columns}


def find_label_codes(task: TaskSpec, probabilities: Floats) -> Indices:
    """Return the index of each row's label in `get_label_names(task)`."""
    class_count = len(task.classes)
    codes: Indices
    if task.thresholds is None:
        codes = probabilities.argmax(axis=1)
    else:
        applies = probabilities >= task.thresholds
        strongest = np.where(applies, probabilities, -1).argmax(axis=1)
        codes = np.where(applies.any(axis=1), strongest, class_count + 1)
    codes[np.isnan(probabilities[:, 0])] = class_count
    return codes


def get_label_names(task: TaskSpec) -> list[str | None]:
    return [*task.classes, None, NO_CLASS_LABEL]


def _look_up_names(names: Sequence[str | None], codes: Codes | Indices) -> NDArray[np.object_]:
    values: NDArray[np.object_] = np.array(names, object)[codes]
    return values
