"""The exponent that makes a column most nearly normal, by maximum likelihood.

A long column is first condensed, so the likelihood costs the same for any number of rows.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from evenscale.core.distribution import Distribution
from evenscale.kernels.jit import Floats
from evenscale.kernels.stretch import try_exponent
from evenscale.methods.condensing import condense

_CELLS = 2048
# Cells are fine enough when the curve bends little across one, and less still as weighed by the variance
# that they hide. Condensing then moves the exponent and the deviation by under 1e-7.
_CELL_CURVATURE, _CELL_ERROR = 0.03, 3e-7


class Problem(NamedTuple):
    logs_of: Callable[[Floats], Floats]
    extremes: Floats
    # The logarithms are those of `|x| + offset`, give or take a constant and the sign.
    offset: float
    # From the mean logarithm to the least and greatest exponent allowed.
    limits: Callable[[float], tuple[float, float]]
    two_sided: bool = False  # Negative logarithms take Yeo-Johnson's mirror image.


class Estimate(NamedTuple):
    """The exponent, and the mean and standard deviation of the column once it is applied."""

    exponent: float
    mean: float
    deviation: float


def estimate(column: Distribution, problem: Problem) -> Estimate:
    low, high = problem.logs_of(problem.extremes)
    cells = _CELLS
    while 2 * cells < len(column.values):
        points, weights = condense(column, problem.extremes, problem.offset, cells)
        logs = problem.logs_of(points)
        found = _maximise(logs, weights, problem)
        curvature = (abs(found.exponent - 1) + 1) * (high - low) / cells
        if curvature < _CELL_CURVATURE and curvature * _share_within_cells(logs / (high - low), weights) < _CELL_ERROR:
            return found
        cells *= 8
    weights = np.ones(len(column.values)) if column.weights is None else column.weights
    return _maximise(problem.logs_of(column.values), weights, problem)


def _share_within_cells(logs: Floats, weights: Floats) -> float:
    """How much of the variance lies within cells. It is large when an outlier has made them wide."""
    lower, upper = logs.reshape(2, -1)
    spread = logs - np.average(logs, weights=weights)
    return float((weights[: len(lower)] * (upper - lower) ** 2).sum() / 2 / (weights * spread**2).sum())


def _maximise(logs: Floats, weights: Floats, problem: Problem) -> Estimate:
    from scipy.optimize import brentq  # Slow to import, and no other method needs it.

    shares = weights / weights.sum()
    mean_log, reach = float((logs * shares).sum()), float(logs.max() - logs.min())

    @cache
    def tried(exponent: float) -> tuple[float, float, float]:
        return try_exponent(logs, shares, float(exponent), 2.0 if problem.two_sided else 0.0)

    def slope(exponent: float) -> float:
        """Of the log-likelihood per row. Its root can be found far more exactly than the flat maximum."""
        return mean_log - tried(exponent)[2]

    # The likelihood is concave, so its slope has one root at most.
    least, greatest = problem.limits(mean_log)
    if slope(least) <= 0:
        exponent = least
    elif slope(greatest) >= 0:
        exponent = greatest
    else:
        exponent = float(brentq(slope, least, greatest, xtol=1e-10 / reach, disp=False))
    return Estimate(exponent, *tried(exponent)[:2])
