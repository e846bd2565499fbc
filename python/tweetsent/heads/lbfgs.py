"""L-BFGS for a smooth, strongly convex function, since SciPy is not a dependency."""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

type Vector = NDArray[np.float64]

HISTORY_LENGTH, MAX_ITERATIONS, MAX_STEP_HALVINGS = 6, 300, 30
SUFFICIENT_DECREASE, RELATIVE_TOLERANCE = 1e-4, 1e-6


def find_minimum(
    compute_loss: Callable[[Vector], tuple[float, Vector]], inverse_curvatures: Vector
) -> Vector:
    """Minimize a function, starting from zero.

    Args:
        compute_loss: Returns the function's value and gradient.
        inverse_curvatures: An estimate of 1 / the Hessian's diagonal, used as a preconditioner.
    """
    point = np.zeros_like(inverse_curvatures)
    loss, gradient = compute_loss(point)
    history: deque[tuple[Vector, Vector, float]] = deque(maxlen=HISTORY_LENGTH)
    for _ in range(MAX_ITERATIONS):
        step = -_apply_inverse_hessian(gradient, history, inverse_curvatures)
        if -(step @ gradient) <= RELATIVE_TOLERANCE * loss:
            break
        for _ in range(MAX_STEP_HALVINGS):
            new_loss, new_gradient = compute_loss(point + step)
            if new_loss <= loss + SUFFICIENT_DECREASE * (step @ gradient):
                break
            step /= 2
        else:
            break
        change = new_gradient - gradient
        history.append((step, change, float(step @ change)))
        point, loss, gradient = point + step, new_loss, new_gradient
    return point


def _apply_inverse_hessian(
    gradient: Vector, history: deque[tuple[Vector, Vector, float]], inverse_curvatures: Vector
) -> Vector:
    """The two-loop recursion, over each past step, its change of gradient and their product."""
    result, factors = gradient.copy(), []
    for step, change, product in reversed(history):
        factors.append(step @ result / product)
        result -= factors[-1] * change
    result *= inverse_curvatures
    if history:
        _, change, product = history[-1]
        result *= product / (change**2 @ inverse_curvatures)
    for step, change, product in history:
        result += (factors.pop() - change @ result / product) * step
    return result
