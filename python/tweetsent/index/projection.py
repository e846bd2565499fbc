"""Decides whether, when and onto which axes an index projects its rows, to scan fewer dimensions.

Everything here is an estimate that affects only the time: the core's bound holds for any axes.
Costs are in int8 products, so that one query without a projection costs `rows * dimensions`.
"""

import contextlib
import itertools
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.utils.typing import Floats

MIN_DIMENSIONS, MAX_DIMENSIONS = 64, 4096
# The core rounds a width up to a multiple of this. One value of a width is the residual's norm.
WIDTH_STEP = 16

FLOAT_PRODUCT_COST = 3
# For each dimension of a final candidate. It includes those of the earlier, lower thresholds.
RESCORING_COST = 40
# The int8 bound's typical margin, as a fraction of the product of two norms.
QUANTIZATION_MARGIN = 0.03
MIN_SAVED_FRACTION = 0.15
# Planning may find nothing, so it waits until the queries have cost this many times as much.
QUERY_TO_PLANNING_COST_RATIO = 4
# The part of planning that does not grow with the index.
FIXED_PLANNING_COST = 1_500_000_000
# Measured savings are smaller than estimated ones, since a scan starts without the projection.
BREAK_EVEN_FACTOR = 1.5
# About half a second for each thread, so that Ctrl-C and other searches do not wait long.
MAX_PRODUCTS_PER_CALL = 1 << 33

FLATNESS_ROW_COUNT, MAX_EFFECTIVE_DIMENSION_FRACTION = 128, 0.75
FITTING_ROWS_PER_DIMENSION, VALIDATION_ROW_COUNT, TRIAL_QUERY_COUNT = 12, 1024, 32
TINY = np.finfo(np.float64).tiny


class Plan(NamedTuple):
    axes: Floats
    break_even_query_count: float
    """The number of queries whose saving equals the cost of projecting the rows."""


class ProjectionScheduler:
    """Projects an index's rows once its batches of queries would have repaid that work.

    So building, opening and single queries never pay for it, nor does one small batch.
    """

    def __init__(self, core: _core.Index, threads: int) -> None:
        self._core, self._threads, self._lock = core, threads, threading.Lock()
        self._plan: Plan | None = None
        self._planned_row_count = self._planned_k = 0
        self._has_set_axes = False
        self._projected_row_count = 0
        self._query_count = self._query_count_at_projection = 0

    def prepare_batch(self, queries: Floats, query_count: int, k: int) -> None:
        """Count a batch of `query_count` queries that starts with `queries`, and do what is due."""
        if not MIN_DIMENSIONS <= self._core.dimensions <= MAX_DIMENSIONS:
            return
        # While one thread projects, the others search with what there is.
        if self._lock.acquire(blocking=False):
            try:
                self._query_count += query_count
                with contextlib.suppress(MemoryError):
                    self._update_plan(queries, k)
                    self._execute_plan()
            finally:
                self._lock.release()

    def _update_plan(self, queries: Floats, k: int) -> None:
        row_count, dimensions = len(self._core), self._core.dimensions
        if row_count <= 2 * self._planned_row_count and k <= 4 * self._planned_k:
            return
        planning_cost = estimate_planning_cost(row_count, dimensions, self._threads)
        required_cost = QUERY_TO_PLANNING_COST_RATIO * planning_cost
        if self._query_count * row_count * dimensions >= required_cost:
            self._plan = make_plan(self._core, queries, k, self._threads)
            self._planned_row_count, self._planned_k = row_count, k
            self._has_set_axes, self._projected_row_count = False, 0

    def _execute_plan(self) -> None:
        row_count = len(self._core)
        if row_count == self._projected_row_count:
            self._query_count_at_projection = self._query_count
            return
        # Cost and saving both grow with the rows, so this holds for rows that are added later too.
        query_count = self._query_count - self._query_count_at_projection
        if self._plan is None or query_count < self._plan.break_even_query_count:
            return
        if not self._has_set_axes:
            self._core.set_axes(self._plan.axes)
            self._has_set_axes = True
        step = MAX_PRODUCTS_PER_CALL // self._plan.axes.size * self._threads
        while self._core.project_rows(step, self._threads):
            pass
        self._projected_row_count, self._query_count_at_projection = row_count, self._query_count


def estimate_planning_cost(row_count: int, dimensions: int, threads: int) -> int:
    """Return the cost of `make_plan`, most of which leaves all but one of `threads` idle."""
    products = (FITTING_ROWS_PER_DIMENSION * dimensions + VALIDATION_ROW_COUNT) * dimensions**2
    serial_cost = FIXED_PLANNING_COST + FLOAT_PRODUCT_COST * products
    return threads * serial_cost + TRIAL_QUERY_COUNT * row_count * dimensions


@np.errstate(under="ignore")
def make_plan(core: _core.Index, queries: Floats, k: int, threads: int) -> Plan | None:
    """Return the principal axes that make `queries` cheapest, or None if none save enough.

    Raises:
        ValueError: A query is invalid.
    """
    row_count, dimensions = len(core), core.dimensions
    if row_count < 2 * VALIDATION_ROW_COUNT:
        return None
    if _has_flat_spectrum(core.sample_rows(FLATNESS_ROW_COUNT).reshape(-1, dimensions)):
        return None
    sample_size = FITTING_ROWS_PER_DIMENSION * dimensions + VALIDATION_ROW_COUNT
    rows = core.sample_rows(sample_size).reshape(-1, dimensions)
    rng = np.random.default_rng(0)
    rows = rows[rng.permutation(len(rows))]
    validation_rows, fitting_rows = rows[:VALIDATION_ROW_COUNT], rows[VALIDATION_ROW_COUNT:]
    center = fitting_rows.mean(axis=0)
    offsets = _scale_to_unit_range(fitting_rows - center)
    axes = np.linalg.eigh(offsets.T @ offsets).eigenvectors.T[::-1]

    kth_values = core.search(queries, 0, k, threads)[0][k - 1 :: k]
    widths = np.array([*range(WIDTH_STEP, dimensions, WIDTH_STEP), dimensions + 1])
    candidate_rates = _estimate_candidate_rates(
        core.metric, validation_rows, queries, kth_values, center, axes, widths - 1
    )
    # The cost of one row, for each width and query. The last width stands for no projection.
    costs = widths[:, None] + RESCORING_COST * dimensions * candidate_rates
    # The core does not use the projection for a query that it would slow down.
    mean_costs = np.minimum(costs[:-1], costs[-1]).mean(axis=1)
    mean_costs += 2 * FLOAT_PRODUCT_COST * dimensions * widths[:-1] / row_count
    width, saving = widths[mean_costs.argmin()], costs[-1].mean() - mean_costs.min()
    if saving < MIN_SAVED_FRACTION * costs[-1].mean():
        return None
    # A random rotation gives the coordinates equal variances, as their shared int8 scale needs.
    rotation = np.linalg.qr(rng.standard_normal((width - 1, width - 1), np.float32)).Q
    projection_cost = FLOAT_PRODUCT_COST * dimensions * width
    return Plan(rotation @ axes[: width - 1], BREAK_EVEN_FACTOR * projection_cost / saving)


def _scale_to_unit_range(values: Floats) -> Floats:
    """Keep sums of products from overflowing or underflowing."""
    scaled: Floats = values / (np.abs(values).max() or 1)
    return scaled


def _has_flat_spectrum(rows: Floats) -> bool:
    """Compare the dimensions with the covariance's participation ratio, which needs few rows."""
    offsets = _scale_to_unit_range(rows - rows.mean(axis=0))
    gram = offsets @ offsets.T
    product_variance = gram[np.triu_indices(len(rows), 1)].var()
    threshold = MAX_EFFECTIVE_DIMENSION_FRACTION * rows.shape[1] * product_variance
    return bool(gram.diagonal().mean() ** 2 >= threshold)


def _estimate_candidate_rates(
    metric: str,
    rows: Floats,
    queries: Floats,
    kth_values: Floats,
    center: Floats,
    axes: Floats,
    axis_counts: NDArray[np.intp],
) -> NDArray[np.float64]:
    """Return, for each axis count and query, the fraction of `rows` that the bound cannot exclude.

    `q`, `x` and the bound are those of rust/knn/quantized.rs and projection.rs.
    """
    q, c = queries.astype(np.float64), center.astype(np.float64)
    x = rows - c
    if metric == "cosine":
        q /= np.linalg.norm(q, axis=1, keepdims=True).clip(min=TINY)
    # A row is a candidate if its bound on `q.x` reaches this.
    if metric == "l2":
        q -= c
        thresholds = (np.vecdot(x, x) + (np.vecdot(q, q) - kth_values)[:, None]) / 2
    else:
        weights = q @ c / max(c @ c, TINY)
        thresholds = (kth_values - q @ c)[:, None] - np.outer(weights, x @ c)
        q -= np.outer(weights, c)
    q, x = q @ axes.T, x @ axes.T
    q_squares, x_squares = np.vecdot(q, q), np.vecdot(x, x)
    thresholds -= QUANTIZATION_MARGIN * np.outer(np.sqrt(q_squares), np.sqrt(x_squares))
    rates = []
    for start, stop in itertools.pairwise([0, *axis_counts]):
        q_part, x_part = q[:, start:stop], x[:, start:stop]
        thresholds -= q_part @ x_part.T
        q_squares = (q_squares - np.vecdot(q_part, q_part)).clip(min=0)
        x_squares = (x_squares - np.vecdot(x_part, x_part)).clip(min=0)
        rates.append((np.outer(np.sqrt(q_squares), np.sqrt(x_squares)) >= thresholds).mean(axis=1))
    return np.array(rates)
