"""Drawing long tails in, no further than they need."""

from functools import lru_cache
from math import ceil, frexp, inf, ldexp, log, log1p, sqrt
from typing import ClassVar

import numpy as np

from evenscale.core.distribution import Distribution
from evenscale.core.moments import EPSILON
from evenscale.core.steps import Affine, Arcsinh, Steps
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Floats, frozen
from evenscale.kernels.tails import gentlest_width, typical_distance
from evenscale.methods.base import Method
from evenscale.methods.condensing import condense
from evenscale.methods.linear import Standard

_SLICES = 128
# A long column is condensed for its mean and deviation. Cells this fine move them by under 1e-9.
_CELLS_TO_A_LOGARITHM = 1024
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
        moments = summary.moments
        rows, constant = moments.count.astype(int).tolist(), moments.constant.tolist()
        narrow = (moments.rounding > EPSILON).tolist()
        extremes = np.column_stack([moments.minimum, moments.maximum])

        def bend(position: int, column: Distribution) -> Steps | None:
            line = None if constant[position] else self._line(column, rows[position])
            if line is None:
                return None
            largest = max(1e37 if narrow[position] else 1e305, float(np.ptp(extremes[position])))
            reach = min(ceil(log(2 * largest) - log(line.scale)), 710)
            return line, Arcsinh(float(reach)), _standardising(column, extremes[position], line)

        return [curve or line for curve, line in zip(summary.each(bend), Standard().steps(summary), strict=True)]

    def _line(self, column: Distribution, rows: int) -> Affine | None:
        """The centre and width of the curve, if the column needs one."""
        levels, shares = _slices(rows)
        quantiles = column.quantiles(levels, "averaged_inverted_cdf", out_of=100 * rows).values
        points, (low, median, high) = quantiles[: len(shares)], quantiles[len(shares) :].tolist()
        if points[0] == points[-1]:
            return None  # What varies has almost no weight.
        # A bulk that leans is bent from its short end, as by a logarithm. A level one is bent alike on both sides.
        lean = ((high - median) - (median - low)) / (high - low) if high > low else 0.0
        center = median + min(abs(lean) / _FULL_LEAN, 1) * ((low if lean > 0 else high) - median)
        span = float(points[-1] - points[0])
        least = max(self.straight * typical_distance(points - median, shares) / span, 1e-306)
        width = gentlest_width((points - center) / span, shares, least, *self.limits(rows)) * span
        return Affine(center, width) if 0 < width < inf else None


@lru_cache(maxsize=256)
def _slices(rows: int) -> tuple[Floats, Floats]:
    """The middle of each slice of the sorted rows and then the bulk's ranks, in hundredths; and the slices' shares.

    Slices narrow to single rows at both ends, since the last few rows can decide the skew.
    """
    half = np.rint(rows / (1 + np.exp(np.linspace(0, log(rows), _SLICES // 2))))
    edges = np.unique(np.concatenate([[0, rows], half, rows - half]))
    return frozen(np.append(50 * (edges[1:] + edges[:-1]), _BULK_PERCENTS * rows)), frozen(np.diff(edges) / rows)


def _standardising(column: Distribution, extremes: Floats, line: Affine) -> Affine:
    """The line that takes the bent column to mean 0 and standard deviation 1."""
    cells = int(_CELLS_TO_A_LOGARITHM * (1 + log1p((extremes[1] - extremes[0]) / line.scale)))
    weights = column.weights
    if len(column.values) > 16 * cells:
        distances, weights = condense(column, extremes, ldexp(0.5, frexp(line.scale)[1]), cells, line.center)
    else:
        distances = column.values - line.center
    bent = np.arcsinh(distances / line.scale)
    weighted, total = (bent, len(bent)) if weights is None else (bent * weights, weights.sum())
    # The centre lies in the bulk, so the mean is a few deviations from 0 at most, and plain sums keep their digits.
    mean = float(weighted.sum() / total)
    return Affine(mean, sqrt((weighted * bent).sum() / total - mean * mean))
