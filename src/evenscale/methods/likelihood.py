"""The exponent that makes a column most nearly normal, by maximum likelihood.

Everything happens on logarithms, which are taken once. A long column is first condensed
to two points for each cell of a histogram, placed so that they keep the cell's mean and variance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evenscale.core.distribution import Distribution
from evenscale.core.moments import NO_WEIGHTS
from evenscale.kernels.cells import add_to_cells
from evenscale.kernels.jit import Floats

_CELLS = 1024
_RUN = 1 << 15
# The exponent times a cell's width. Below this, condensing moves the exponent by under 1e-7.
_CELL_CURVATURE = 0.02


class Estimate(NamedTuple):
    """The exponent, and the mean and standard deviation of the column once it is applied."""

    exponent: float
    mean: float
    deviation: float


class _Points:
    def __init__(self, logs: Floats, weights: Floats, two_sided: bool) -> None:
        self.shares = weights / weights.sum()
        self.logs = logs
        self.mean_log = float((logs * self.shares).sum())
        self.bend = np.where(logs < 0, 2.0, 0.0) if two_sided else 0.0
        self.reach = float(logs.max() - logs.min())

    def moments(self, exponents: Floats) -> tuple[Floats, Floats]:
        growth = (exponents[:, None] - self.bend) * self.logs
        growth[growth == 0] = 1e-300
        results = self.logs * (np.expm1(growth) / growth)
        unit = np.abs(results).max(axis=1)
        results /= unit[:, None]
        mean = (results * self.shares).sum(axis=1)
        results -= mean[:, None]
        return mean * unit, np.sqrt((results * results * self.shares).sum(axis=1)) * unit

    def slope(self, exponent: float) -> float:
        """Of the log-likelihood per row. Its root can be found far more exactly than the flat maximum."""
        nudge = 1e-4 / self.reach
        below, above = self.moments(np.array([exponent - nudge, exponent + nudge]))[1]
        return self.mean_log - float(np.log(above / below)) / (2 * nudge)

    def best(self, least: float, greatest: float) -> Estimate:
        from scipy.optimize import brentq  # Slow to import, and no other method needs it.

        # The likelihood is concave, so its slope has one root at most.
        if self.slope(least) <= 0:
            exponent = least
        elif self.slope(greatest) >= 0:
            exponent = greatest
        else:
            exponent = brentq(self.slope, least, greatest, xtol=1e-10 / self.reach, disp=False)
        mean, deviation = self.moments(np.array([exponent]))
        return Estimate(float(exponent), float(mean[0]), float(deviation[0]))


def estimate(
    column: Distribution,
    logs_of: Callable[[Floats], Floats],
    log_range: tuple[float, float],
    limits: tuple[float, float],
    *,
    two_sided: bool,
) -> Estimate:
    """The best exponent within `limits`. If `two_sided`, negative logarithms take Yeo-Johnson's mirror image."""
    low, high = log_range
    cells = _CELLS
    while 4 * cells < len(column.values):
        width = (high - low) / cells
        found = _Points(*_condense(column, logs_of, low, width, cells), two_sided).best(*limits)
        if max(abs(found.exponent), abs(2 - found.exponent) * two_sided) * width < _CELL_CURVATURE:
            return found
        cells *= 8
    weights = np.ones(len(column.values)) if column.weights is None else column.weights
    return _Points(logs_of(column.values), weights, two_sided).best(*limits)


def _condense(
    column: Distribution, logs_of: Callable[[Floats], Floats], low: float, width: float, count: int
) -> tuple[Floats, Floats]:
    cells = np.zeros((count, 3))
    for start in range(0, len(column.values), _RUN):
        run = slice(start, start + _RUN)
        weights = NO_WEIGHTS if column.weights is None else column.weights[run]
        add_to_cells(logs_of(column.values[run]), weights, low, width, cells)
    filled = np.flatnonzero(cells[:, 0])
    weight, first, second = cells[filled].T
    mean = first / weight
    deviation = np.sqrt(np.maximum(second / weight - mean * mean, 0))
    places = np.concatenate([filled + mean - deviation, filled + mean + deviation])
    return low + places * width, np.tile(weight, 2)
