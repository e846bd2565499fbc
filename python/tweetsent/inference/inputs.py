"""`ModelInput`: a chunk of texts with the targets and numeric features that belong to its rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from numpy.typing import ArrayLike

from tweetsent import _core
from tweetsent.errors import InputError
from tweetsent.storage.config import InputSpec
from tweetsent.text.batching import BatchConfig
from tweetsent.text.chunking import collect_texts, map_chunks
from tweetsent.text.targets import collect_targets
from tweetsent.utils.features import to_feature_matrix
from tweetsent.utils.typing import Floats, Texts


class ModelInput(NamedTuple):
    texts: _core.Chunk
    targets: list[str] | None = None
    features: Floats | None = None
    check_language: bool = True
    """Whether a text in a language that the model does not list gets no answer."""


@dataclass(frozen=True)
class InputColumns:
    """A whole call's texts, and its other columns, which have one row for each text."""

    texts: Texts | None
    targets: list[str] | None = None
    features: Floats | None = None
    check_language: bool = True

    @classmethod
    def from_arguments(
        cls,
        texts: Texts | None,
        target: str | Texts | None,
        features: ArrayLike | None,
        spec: InputSpec,
    ) -> Self:
        """Validate the arguments of a call to a model whose inputs are `spec`."""
        if target is None and features is None and not spec.feature_count:
            return cls(texts)
        # The row count is needed first, and an iterator has none.
        text_list = collect_texts(texts)
        row_count, matrix = len(text_list), None
        if features is not None:
            matrix = to_feature_matrix(features, row_count, spec.feature_names)
        shape = (row_count, 0) if matrix is None else matrix.shape
        if shape != (row_count, spec.feature_count) and (row_count or shape[0]):
            names = f" ({', '.join(spec.feature_names)})" if spec.feature_names else ""
            raise InputError(
                f"The model takes {spec.feature_count} features{names} for each of {row_count} "
                f"texts, but `features` has the shape {shape}."
            )
        targets = None if target is None else collect_targets(target, row_count)
        return cls(text_list, targets, matrix if spec.feature_count else None)

    def map_chunks[T](
        self, function: Callable[[ModelInput], T], threads: int | None, config: BatchConfig
    ) -> Iterator[T]:
        """Yield `function(chunk)` in input order, computed on up to `threads` threads."""

        def apply(texts: _core.Chunk) -> T:
            rows = slice(*texts.row_range)
            targets = None if self.targets is None else self.targets[rows]
            features = None if self.features is None else self.features[rows]
            return function(ModelInput(texts, targets, features, self.check_language))

        min_rows, max_rows = config.min_rows, config.max_rows
        return map_chunks(apply, self.texts, threads, min_rows=min_rows, max_rows=max_rows)
