"""Each column's share of the distance between rows."""

from collections.abc import Iterable
from math import comb, inf, log
from numbers import Real
from typing import Any

import numpy as np

from evenscale.core.moments import Moments
from evenscale.core.plan import Label
from evenscale.errors import EvenscaleError, SettingsError, listing, suggestion
from evenscale.kernels.jit import Floats
from evenscale.scaling.roles import assign_roles
from evenscale.scaling.settings import Keys, Settings, as_keys, find_column
from evenscale.scaling.tabulate import ByName, tabulate
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table

_POWERS = {"euclidean": 2.0, "manhattan": 1.0, "minkowski": 2.0}
# Expanding a higher power would lose too many digits to cancellation.
_HIGHEST_EXPANDED = 12
_CELLS = 256


class DistanceShares(ByName[float]):
    """Shares by column. They add up to 1, unless no column varies. `left_out` names the other columns."""

    def __init__(self, shares: dict[str, float], metric: str, p: float, left_out: list[str]) -> None:
        super().__init__(shares)
        self.metric, self.p, self.left_out = metric, p, left_out

    @property
    def verdict(self) -> str:
        name, varying = max(self, key=self.__getitem__), sum(share > 0 for share in self.values())
        if not varying:
            return "No column varies, so all rows are at distance 0."
        if len(self) > 1 and self[name] > min(0.8, max(3 / len(self), 0.25)):
            return f"{name!r} makes {_percent(self[name])} of the distance, and outweighs the other columns."
        return f"No column dominates: the largest share is {_percent(self[name])}, that of {name!r}."

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        facts = {name: getattr(self, name) for name in ("metric", "p", "left_out", "verdict")}
        return facts | {"shares": dict(self)}

    def __repr__(self) -> str:
        rows = [(name, _percent(self[name])) for name in sorted(self, key=self.__getitem__, reverse=True)]
        left_out = [f"Left out: {listing(self.left_out)}."] if self.left_out else []
        return tabulate([("column", "share"), *rows], self.verdict, *left_out)


def distance_shares(
    X: Any,
    metric: str = "euclidean",
    p: float | None = None,
    *,
    columns: Keys = None,
    missing: Label | Iterable[Label] | None = None,
) -> DistanceShares:
    """Each column's share of |difference| ** p, averaged over all pairs of rows that have both values.

    Parameters
    ----------
    metric
        "euclidean" (p = 2), "manhattan" (p = 1), or "minkowski" with any finite `p` from 1.
    columns
        The columns to measure. By default, all numeric ones but identifiers.
    missing
        Values that stand for "missing", such as -200.
    """
    power = _power(metric, p)
    table, settings = X if isinstance(X, Table) else as_table(X), Settings.of(missing=missing)
    if columns is None:
        names = [name for name, role in assign_roles(table, settings).items() if role.kind == "number"]
    else:
        names = list(dict.fromkeys(find_column(table.positions, key) for key in as_keys(columns)))
    if not names or table.rows < 2:
        raise EvenscaleError(
            f"Distances need two rows of numbers, not {table.rows} rows of {len(names)} numeric columns."
        )

    numbers = table.numbers(names, table.encodings(names, shiftable=True), settings.missing)
    # As logarithms, because the powers themselves may overflow.
    with np.errstate(all="ignore"):
        moments = Moments.of(numbers)
        varies = (moments.count > 1) & ~moments.constant
        sizes = np.where(varies, 2 * np.log(moments.deviation) + np.log(2 / (1 - 1 / moments.count)), -inf)
    for position in np.flatnonzero(varies & ~(np.isfinite(sizes) & (power == 2))).tolist():
        sizes[position] = _log_mean_gap(numbers[position], power)
    shares = np.exp(sizes - sizes.max()) if varies.any() else np.zeros(len(names))
    by_name = dict(zip(names, (shares / max(shares.sum(), 1)).tolist(), strict=True))
    return DistanceShares(by_name, metric, power, [name for name in table.names if name not in by_name])


def _power(metric: str, p: float | None) -> float:
    if metric not in _POWERS:
        raise SettingsError(f"There is no metric {metric!r}. {suggestion(str(metric), _POWERS)}")
    if p is None:
        return _POWERS[metric]
    if not isinstance(p, Real) or not 1 <= float(p) < inf:
        raise SettingsError(f"p is {p!r}. Use a finite number, 1 or more.")
    if metric != "minkowski" and p != _POWERS[metric]:
        raise SettingsError(f"The {metric} distance has p={_POWERS[metric]:g}. For p={p}, use metric='minkowski'.")
    return float(p)


def _log_mean_gap(column: Floats, power: float) -> float:
    """The logarithm of the mean of |difference| ** power over the pairs of values."""
    values = np.sort(column[column == column].astype(np.float64))
    exponent = int(np.frexp(max(-values[0], values[-1]))[1])
    values = np.ldexp(values, -exponent)
    span = values[-1] - values[0]
    values = (values - values[len(values) // 2]) / span
    exact = power.is_integer() and power <= _HIGHEST_EXPANDED
    total = _expanded_sum(values, int(power)) if exact else _cell_sum(values, power)
    return log(total / comb(len(values), 2)) + power * (log(span) + exponent * log(2))


def _expanded_sum(values: Floats, power: int) -> float:
    """Among sorted values no difference is negative, so the binomial theorem turns pairs into running sums."""
    earlier, later = -values[:-1], values[1:]
    return sum(comb(power, k) * float(np.cumsum(earlier**k) @ later ** (power - k)) for k in range(power + 1))


def _cell_sum(values: Floats, power: float) -> float:
    """Over the means of cells that are narrow in both width and count. Few distinct values each get their own."""
    edges = np.unique(values)
    if len(edges) > 2 * _CELLS:
        edges = np.concatenate(
            [np.linspace(values[0], values[-1], _CELLS), values[:: len(values) // _CELLS], edges[:2]]
        )
    starts = np.unique(np.searchsorted(values, edges))
    counts = np.diff(starts, append=len(values)).astype(np.float64)
    means = np.add.reduceat(values, starts) / counts
    gaps = np.abs(means[:, None] - means)
    return float(counts @ (gaps / gaps.max()) ** power @ counts / 2)


def _percent(share: float) -> str:
    return f"{share:.2%}" if share < 0.99995 or share == 1 else "over 99.99%"
