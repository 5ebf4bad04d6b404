"""The marks that a scaler leaves on the rows it learned from, and on no others.

Each mark is a misfit: 1 or less where rounding can account for the difference from the ideal.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from evenscale.advice.leakage.mapping import Pairs
from evenscale.kernels.jit import Floats

Range = tuple[float, float]
USUAL_RANGES = ((0.0, 1.0), (-1.0, 1.0))
# Libraries differ in which rows they take for a quartile.
_QUARTILE_RULES = ("linear", "nearest", "inverted_cdf", "averaged_inverted_cdf", "lower", "higher", "midpoint")
_MOST_QUANTILES = 1000
_TINY = float(np.finfo(np.float64).tiny)


class Sample:
    """Scaled values in ascending order, from rows that a scaler may have learned from."""

    def __init__(self, parts: Sequence[Pairs], *, filled: bool) -> None:
        """`filled` takes in the gaps too, for a scaler that came after the imputer."""
        pieces = [np.r_[part.scaled, part.filled] if filled else part.scaled for part in parts]
        values = np.concatenate(pieces)
        digits = np.concatenate([part.last_digit[: len(piece)] for part, piece in zip(parts, pieces, strict=True)])
        order = np.argsort(values, kind="stable")
        self.values, self.last_digit = values[order], digits[order]
        self.drift = max(_TINY, *(part.drift for part in parts))
        self.error = self.last_digit + self.drift
        self.starts = np.flatnonzero(np.r_[True, self.values[1:] > self.values[:-1]])

    @property
    def extremes(self) -> Range:
        return float(self.values[0]), float(self.values[-1])

    @cached_property
    def centred(self) -> float:
        return abs(float(self.values.mean())) / self._averaged(self.last_digit)

    @cached_property
    def unit_deviation(self) -> float:
        count, variance = len(self.values), float(self.values.var())
        gap = min(abs(variance - 1), abs(variance * count / max(count - 1, 1) - 1))
        spread = np.abs(self.values - self.values.mean())
        return gap / (2 * self._averaged(self.last_digit * spread) + float((self.last_digit**2).mean()))

    def standard(self) -> float:
        return max(self.centred, self.unit_deviation)

    def robust(self) -> float:
        levels, count = np.array([0.25, 0.5, 0.75]), len(self.values)
        error = float(self.error[count // 4 : 3 * count // 4 + 1].max())
        positions = np.arange(count, dtype=np.float64)
        ranks = np.array([np.quantile(positions, levels, method=rule) for rule in _QUARTILE_RULES])  # type: ignore[call-overload]
        low, middle, high = np.interp(ranks, positions, self.values).T
        return float(max(np.abs(middle).min(), np.abs(high - low - 1).min() / 2)) / error

    def spanning(self, ranges: Sequence[Range]) -> float:
        return float((np.abs(np.subtract(ranges, self.extremes)) / self.error[[0, -1]]).max(axis=1).min())

    def largest_one(self) -> float:
        return abs(max(map(abs, self.extremes)) - 1) / float(self.error[[0, -1]].max())

    def ranked(self) -> float:
        """Each value is its own share of the rows, or the normal score of that, as near as the usual quantiles get."""
        count = len(self.values)
        if len(self.starts) < 3:  # Each of so few values spans most of the ranks.
            return np.inf
        below, through, values = self.starts / count, np.r_[self.starts[1:], count] / count, self.values[self.starts]
        gap = min(np.maximum(below - shares, shares - through).max() for shares in (values, ndtr(values)))
        return max(float(gap), 0.0) / (1.1 / _MOST_QUANTILES + float(self.error.max()))

    def _averaged(self, errors: Floats) -> float:
        """The error of a mean. Different values round independently, and five deviations of their sum is ample."""
        together = np.add.reduceat(errors, self.starts) / len(errors)
        return min(float(together.sum()), 3 * float(np.linalg.norm(together))) + self.drift
