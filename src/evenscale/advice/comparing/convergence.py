"""How long gradient descent takes on least squares, worked out from the spectrum instead of by running it."""

from math import ceil, log
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from evenscale.kernels.jit import Floats

TOLERANCE = 1e-3
_CURVE_POINTS = 64
# Among standardised columns, a direction this thin is a repeated column and its rounding.
_REDUNDANT = 1e-6
_EPSILON = float(np.finfo(np.float64).eps)


class Convergence(NamedTuple):
    """Descent with an intercept, from zero, with the step 1 / (the Hessian's largest eigenvalue).

    `errors[i]` is the share of the avoidable squared error that is left after `steps[i]` steps, and it falls
    to `TOLERANCE` in `iterations`. The condition number is the Hessian's, without its redundant directions.
    """

    condition_number: float
    iterations: int
    steps: tuple[float, ...]
    errors: tuple[float, ...]

    @classmethod
    def of(cls, features: Floats, targets: Floats | None) -> "Convergence":
        """`targets` has a column for each output. Without any, the error starts equal in every direction."""
        design = np.column_stack([np.ones(len(features)), features])
        basis = _basis(features)
        turn, singular, _ = np.linalg.svd(basis.T @ (design / np.abs(design).max()), full_matrices=False)
        rates = np.maximum(singular / singular[0], _EPSILON) ** 2
        weights = np.ones(len(rates))
        if targets is not None and (along := ((turn.T @ (basis.T @ standardised(targets))) ** 2).sum(axis=1)).any():
            weights = along
        decay = 2 * np.log1p(-np.minimum(rates, 1 - _EPSILON))

        def error(steps: float) -> float:
            return float(weights @ np.exp(decay * steps) / weights.sum())

        enough = 2 * log(TOLERANCE) / decay.max()
        iterations = ceil(brentq(lambda steps: error(steps) - TOLERANCE, 0, enough, maxiter=500))
        steps = (0.0, *np.unique(np.geomspace(1, float(iterations), _CURVE_POINTS).round()).tolist())
        return cls(float(1 / rates[-1]), iterations, steps, tuple(map(error, steps)))


def standardised(matrix: Floats) -> Floats:
    """Columns of mean 0 and deviation 1 at any magnitude. A constant one becomes 0."""
    shrunk = np.ldexp(matrix, -np.frexp(np.abs(matrix).max(axis=0))[1])
    shrunk -= shrunk[0].copy()
    deviation = shrunk.std(axis=0)
    result: Floats = (shrunk - shrunk.mean(axis=0)) / np.where(deviation > _EPSILON, deviation, np.inf)
    return result


def _basis(features: Floats) -> Floats:
    """Orthonormal columns that span what the model can predict. They are found apart from the features' units."""
    left, singular, _ = np.linalg.svd(np.column_stack([np.ones(len(features)), standardised(features)]), False)
    return left[:, singular > _REDUNDANT * singular[0]]
