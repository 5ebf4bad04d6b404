"""The values of one column, and their exact order statistics."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from evenscale.kernels.jit import Floats, frozen
from evenscale.kernels.ranks import shortlist

Rule = Literal[
    "averaged_inverted_cdf",
    "closest_observation",
    "hazen",
    "interpolated_inverted_cdf",
    "inverted_cdf",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "weibull",
]
# Hyndman and Fan's plotting positions (alpha, beta), under NumPy's names.
_PLOTTING_POSITIONS = {
    "hazen": (0.5, 0.5),
    "interpolated_inverted_cdf": (0.0, 1.0),
    "linear": (1.0, 1.0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
    "weibull": (0.0, 0.0),
}
_SORTED_WHOLE_BELOW = 1 << 13
_SAMPLE = 512


class Quantiles(NamedTuple):
    values: Floats
    next_seen: Floats  # The least value of the column that is at or above each quantile.


class Distribution:
    """Values in any order, with positive weights or none. A whole weight counts as that many rows."""

    def __init__(self, values: Floats, weights: Floats | None = None, column: Floats | None = None) -> None:
        self.values = frozen(values)
        self.weights = None if weights is None else frozen(weights)
        self.column = column  # The values in their rows, gaps included, where that is still known.

    @classmethod
    def of(cls, column: Floats, weights: Floats | None = None, *, complete: bool = False) -> "Distribution":
        """Leave out missing values and rows of weight zero. `complete` says that none is missing."""
        if weights is None:
            return cls(column if complete else column[column == column], None, column)
        counted = (column == column) & (weights > 0)
        return cls(column[counted], weights[counted])

    @classmethod
    def of_distinct(cls, values: Floats, weights: Floats) -> "Distribution":
        """The values are known to rise."""
        distribution = cls(values, weights)
        distribution.distinct = (values, weights)
        return distribution

    def merge(self, other: "Distribution") -> "Distribution":
        values = np.concatenate([self.values, other.values])
        if self.weights is None and other.weights is None:
            return Distribution(values)
        weights = [np.ones(len(part.values)) if part.weights is None else part.weights for part in (self, other)]
        return Distribution(values, np.concatenate(weights))

    @cached_property
    def distinct(self) -> tuple[Floats, Floats]:
        """Each value once, ascending, and its weight."""
        if self.weights is None:
            values, counts = np.unique(self.values, return_counts=True)
            return values, counts.astype(np.float64)
        values, places = np.unique(self.values, return_inverse=True)
        return values, np.bincount(places, self.weights).astype(np.float64)

    @property
    def weight(self) -> float:
        return len(self.values) if self.weights is None else float(self.weights.sum())

    def sample(self) -> Floats:
        """A few hundred values from all over the column, sorted. Good for a guess, and for nothing more."""
        return np.sort(self.values[:: len(self.values) // _SAMPLE | 1])

    def quantiles(self, levels: Floats, rule: Rule = "linear", *, out_of: int = 1) -> Quantiles:
        """The quantiles at `levels / out_of`. Dividing last keeps a level such as 3/9 of 18 rows exact."""
        fractional = self.weights is not None and bool((self.weights % 1).any())
        return _quantiles(self._past, self.weight, levels, rule, out_of, fractional)

    def _past(self, masses: Floats) -> Floats:
        """For each mass, the first value at which the cumulative weight exceeds it."""
        if self.weights is not None:
            values, weights = self.distinct
            return values[np.minimum(np.searchsorted(np.cumsum(weights), masses, "right"), len(values) - 1)]
        ranks = np.minimum(np.maximum(masses, 0), len(self.values) - 1).astype(np.int64)
        if len(self.values) < _SORTED_WHOLE_BELOW:
            return np.sort(self.values)[ranks]
        ranks, places = np.unique(ranks, return_inverse=True)
        kept = np.empty(len(self.values))
        cells = min(1024 * len(ranks), len(self.values) // 8, 1 << 16)
        kept = kept[: shortlist(self.values, frozen(self.sample()), ranks, cells, kept)]
        kept.sort()
        return kept[ranks][places]


def quantiles_of_sorted(columns: Floats, counts: Floats, levels: Floats, rule: Rule, out_of: int) -> Quantiles:
    """Of many columns at once. Each is a row of `columns`, whose first `counts` values are present and sorted."""
    alike = counts.min() == counts.max()
    totals = counts[0] if alike else counts[:, None]

    def past(masses: Floats) -> Floats:
        ranks = np.minimum(np.maximum(masses, 0), totals - 1).astype(np.int64)
        return columns.take(ranks, 1) if alike else np.take_along_axis(columns, ranks, 1)

    return _quantiles(past, totals, levels, rule, out_of, fractional=False)


def _quantiles(
    past: Callable[[Floats], Floats], total: Floats | float, levels: Floats, rule: Rule, out_of: int, fractional: bool
) -> Quantiles:
    mass, slack = levels * total / out_of, total * 1e-12 * fractional
    if fractional and rule != "inverted_cdf":
        rule = (
            "averaged_inverted_cdf"  # Fractions are not rows, so only the rules that read the cumulative weight apply.
        )
    if rule in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[rule]
        rank = mass + levels * (1 - alpha - beta) / out_of + (alpha - 1)
        below = np.floor(rank)
        above, share = below + 1, rank - below
    else:
        below = np.rint(mass) - 1 if rule == "closest_observation" else np.nextafter(mass - slack, -np.inf)
        above, share = mass + slack if rule == "averaged_inverted_cdf" else below, None
    both = past(np.concatenate([below, above], -1))
    low, high = both[..., : len(levels)], both[..., len(levels) :]
    gap = high - low
    values = high - gap * 0.5 if share is None else np.where(share < 0.5, low + gap * share, high - gap * (1 - share))
    return Quantiles(values, np.where(values > low, high, low))
