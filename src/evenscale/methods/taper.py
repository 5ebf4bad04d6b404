"""Drawing long tails in, no further than they need."""

from functools import lru_cache
from math import inf, log, sqrt
from typing import ClassVar

import numpy as np

from evenscale.core.distribution import Distribution
from evenscale.core.numpy_operations import RUN_ROWS
from evenscale.core.steps import Affine, Arcsinh, Steps
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Floats, frozen
from evenscale.kernels.tails import gentlest_width, typical_distance
from evenscale.methods.base import Method
from evenscale.methods.linear import Standard

_SLICES = 128
_BULK_PERCENTS = np.array([5, 50, 95])
# The lean of the bulk, from -1 to 1, at which the curve starts from one end of it. A skew of 1 leans this much.
_FULL_LEAN = 0.25


class Taper(Method, frozen=True, tag="taper"):
    """`arcsinh((x - center) / width)`, then standardised: straight near the centre, logarithmic far from it.

    The width is the greatest that brings the skew down to `skew`, and at least `straight` typical distances from
    the median. A column that needs no curve gets `standard`.
    """

    effect: ClassVar[str] = "long tails are drawn in as by a logarithm, then mean 0 and standard deviation 1"
    skew: float = 1.5
    straight: float = 1.5

    def __post_init__(self) -> None:
        self._require(0 < self.skew < 1e6 and 0 < self.straight < 1e6, "skew and straight must be from 0 to a million")

    @property
    def ignores_shift(self) -> bool:
        return True

    def describe(self) -> str:
        return self.effect

    def limits(self, rows: float) -> tuple[float, float]:
        """The skew and kurtosis that are left alone.

        The kurtosis is a gamma distribution's of that skew. Neither is less than a few normal rows show by chance.
        """
        return max(self.skew, 3 * sqrt(6 / rows)), 3 + max(1.5 * self.skew**2, 4 * sqrt(24 / rows))

    def steps(self, summary: Summary) -> list[Steps]:
        rows, constant = summary.moments.count.tolist(), summary.moments.constant.tolist()
        curves = summary.each(lambda at, column: None if constant[at] else self._curve(column, int(rows[at])))
        return [curve or line for curve, line in zip(curves, Standard().steps(summary), strict=True)]

    def _curve(self, column: Distribution, rows: int) -> Steps | None:
        levels, shares = _slices(rows)
        quantiles = column.quantiles(levels, "averaged_inverted_cdf", out_of=100 * rows).values
        points, (low, median, high) = quantiles[: len(shares)], quantiles[len(shares) :].tolist()
        if points[0] == points[-1]:
            return None  # What varies has almost no weight.
        # A bulk that leans is bent from its short end, as by a logarithm. A level one is bent alike on both sides.
        lean = ((high - median) - (median - low)) / (high - low) if high > low else 0.0
        center = median + min(abs(lean) / _FULL_LEAN, 1) * ((low if lean > 0 else high) - median)
        span = float(points[-1] - points[0])
        least = max(self.straight * typical_distance(points - median, shares) / span, 1e-290)
        width = gentlest_width((points - center) / span, shares, least, *self.limits(rows)) * span
        if not 0 < width < inf:
            return None
        line = Affine(center, width)
        return line, Arcsinh(), _standardising(column, line)


@lru_cache(maxsize=256)
def _slices(rows: int) -> tuple[Floats, Floats]:
    """The middle of each slice of the sorted rows and then the bulk's ranks, in hundredths; and the slices' shares.

    Slices narrow to single rows at both ends, since the last few rows can decide the skew.
    """
    half = np.rint(rows / (1 + np.exp(np.linspace(0, log(rows), _SLICES // 2))))
    edges = np.unique(np.concatenate([[0, rows], half, rows - half]))
    return frozen(np.append(50 * (edges[1:] + edges[:-1]), _BULK_PERCENTS * rows)), frozen(np.diff(edges) / rows)


def _standardising(column: Distribution, line: Affine) -> Affine:
    """The centre lies in the bulk, so the mean is a few deviations from 0 at most, and plain sums keep their digits."""
    total = squares = 0.0
    for start in range(0, len(column.values), RUN_ROWS):
        bent = column.values[start : start + RUN_ROWS] - line.center
        bent /= line.scale
        np.arcsinh(bent, bent)
        weighted = bent if column.weights is None else bent * column.weights[start : start + RUN_ROWS]
        total, squares = total + float(weighted.sum()), squares + float(np.einsum("i,i", weighted, bent))
    mean = total / column.weight
    return Affine(mean, sqrt(squares / column.weight - mean * mean))
