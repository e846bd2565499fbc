"""Converts the numeric features beside the texts to a matrix, for training and inference alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tweetsent.errors import InputError
from tweetsent.utils.typing import Floats


def get_feature_names(features: Any) -> tuple[str, ...] | None:
    """Return the column names of a pandas, polars or Arrow table, or `None` if it has none."""
    names = tuple(getattr(features, "column_names", None) or getattr(features, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def to_feature_matrix(features: Any, row_count: int, names: Sequence[str] | None = None) -> Floats:
    """Return `features` as a matrix, with NaN for a missing value.

    A table with named columns is read in the order of `names`. A one-dimensional input is one row
    if `row_count` is 1, and otherwise one column.
    """
    if columns := get_feature_names(features):
        if missing := [name for name in names or () if name not in columns]:
            raise InputError(f"`features` lacks the columns {missing}. It has {list(columns)}.")
        return np.column_stack([_to_floats(features[name]) for name in names or columns])
    matrix = _to_floats(features)
    if matrix.ndim < 2:
        return matrix.reshape((1, -1) if row_count == 1 else (-1, 1))
    return matrix


def _to_floats(values: Any) -> Floats:
    try:
        if hasattr(values, "iloc"):  # NumPy cannot convert pandas.NA.
            values = values.to_numpy(np.float32, na_value=np.nan)
        return np.ascontiguousarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"`features` must hold only numbers or missing values: {error}") from None
