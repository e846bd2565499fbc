"""Type aliases that several layers share."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Texts = Iterable[Any]
"""Any iterable of `str`, a NumPy array, a pandas or polars Series, or an Arrow array."""

type ModelName = str | os.PathLike[str]

type Array = NDArray[Any]

type Floats = NDArray[np.float32]

type Ids = NDArray[np.int32]
type Codes = NDArray[np.uint8]
"""Indices into `_core.REASONS` or `_core.LANGUAGES`."""
type Indices = NDArray[np.intp]
