"""From the rows of a table to the correlations of its features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.plan import Label
from evenscale.errors import EvenscaleError, SettingsError, listing
from evenscale.kernels.jit import Array, Floats, frozen
from evenscale.kernels.rank_pairs import rank_pairs
from evenscale.kernels.threads import spread
from evenscale.redundancy.pairs import LEAST_SHARED_ROWS, Pairs
from evenscale.redundancy.target import ByClass, Target
from evenscale.scaling.matching import require_columns
from evenscale.tables.base import Table

Measure = Literal["pearson", "spearman"]
MOST_FEATURES = 10_000


class Correlations(NamedTuple):
    """`matrix` is NaN for a pair that cannot be judged. `relevance` runs from 0 to 1, and is None without a target."""

    names: tuple[str, ...]
    measure: Measure
    matrix: Floats
    rows: int
    missing: Array
    relevance: Floats | None


@dataclass(frozen=True)
class Pearson:
    """A summary of rows that merges with others. The last column of `pairs` is the target, or zeros."""

    names: tuple[str, ...]
    rows: int
    pairs: Pairs
    by_class: ByClass | None
    has_target: bool

    @classmethod
    def of(
        cls, table: Table, names: Sequence[str], target: Target | str | None = None, missing: tuple[Label, ...] = ()
    ) -> Self:
        """`target` may be the name of a column. `missing` holds the codes that stand for a missing value."""
        columns, origins = _features(table, names, missing)
        summary = cls._of_columns(columns, table.rows, _as_target(table, target, missing))
        # Huge whole numbers were counted from an origin of this batch's own, and their differences are never rounding.
        shifted, moments = np.flatnonzero(origins), summary.pairs.moments
        moments.offset[shifted] += moments.anchor[shifted]
        moments.anchor[shifted], moments.minimum[shifted], moments.maximum[shifted] = origins[shifted, None], 0, 1
        return summary

    @classmethod
    def _of_columns(cls, columns: Columns, rows: int, target: Target | None) -> Self:
        values = np.zeros(rows) if target is None else target.values
        if len(columns.blocks) == 1:
            columns = columns.over(np.array(columns.contiguous(range(len(columns.names)))).T)
        pairs = Pairs.of(Columns([*columns.blocks, values[:, None]], [*columns.names, "y"]))
        classes = target and columns.names and target.classes
        by_class = ByClass.of(columns, classes) if classes else None
        return cls(tuple(columns.names), rows, pairs, by_class, target is not None)

    def merge(self, other: "Pearson") -> "Pearson":
        """The summary of both sets of rows. Features are matched by name."""
        if odd := sorted(set(self.names) ^ set(other.names)):
            raise EvenscaleError(f"Only one of the two parts has the feature {listing(odd)}. Give both the same ones.")
        if self.has_target != other.has_target:
            raise EvenscaleError("Only one of the two parts has a target. Give y with every batch, or with none.")
        other = other.select(self.names)
        pairs, theirs = self.pairs.merge(other.pairs), other.by_class
        by_class = self.by_class and theirs and self.by_class.merge(theirs, numbered=pairs.moments.count[-1, 0] > 0)
        return Pearson(self.names, self.rows + other.rows, pairs, by_class, self.has_target)

    def select(self, names: Sequence[str]) -> "Pearson":
        if tuple(names) == self.names:
            return self
        order = list(map({name: at for at, name in enumerate(self.names)}.__getitem__, names))
        by_class = self.by_class and self.by_class[order]
        return replace(self, names=tuple(names), pairs=self.pairs[[*order, -1]], by_class=by_class)

    def finished(self) -> Correlations:
        matrix, counts = self.pairs.finished(), self.pairs.moments.count[:, 0]
        relevance = abs(matrix[-1, :-1])
        if self.by_class and self.by_class.moments and (not counts[-1] or self.by_class.repeat_in(counts[-1])):
            relevance = self.by_class.correlation_ratio()
        missing = (self.rows - counts[:-1]).astype(np.int64)
        known = np.nan_to_num(relevance) if self.has_target else None
        return Correlations(self.names, "pearson", matrix[:-1, :-1], self.rows, missing, known)


def correlate(
    table: Table,
    names: Sequence[str],
    target: Target | str | None = None,
    missing: tuple[Label, ...] = (),
    measure: Measure = "pearson",
) -> Correlations:
    """For rows that are all at hand, which Spearman's ranks need."""
    if checked_measure(measure) == "pearson":
        return Pearson.of(table, names, target, missing).finished()
    columns, _ = _features(table, names, missing)
    columns.refuse_infinity()
    levels, ranks = np.empty((len(names), table.rows), np.int32), np.empty((len(names), table.rows))
    spread(lambda at: _rank(columns[at], levels[at], ranks[at]), range(len(names)), columns.size)
    if target := _as_target(table, target, missing):
        target = target._replace(values=_rank(target.values, np.empty(table.rows, np.int32), np.empty(table.rows)))
    found = Pearson._of_columns(columns.over(ranks.T), table.rows, target).finished()

    # Columns with the same gaps share their ranks. Any other pair is ranked again, on the rows that it shares.
    seen: dict[bytes, int] = {}
    gaps = np.array([seen.setdefault(np.packbits(column < 0).tobytes(), len(seen)) for column in levels])

    def rank_again(own: int) -> None:
        others = np.flatnonzero(gaps[:own] != gaps[own])
        if len(others):
            rank_pairs(frozen(levels), own, others, LEAST_SHARED_ROWS, out := np.empty(len(others)))
            found.matrix[own, others] = found.matrix[others, own] = out.round(12)

    spread(rank_again, range(len(names)), columns.size * len(names))
    return found._replace(measure=measure)


def checked_measure(measure: Measure) -> Measure:
    if measure not in ("pearson", "spearman"):
        raise SettingsError(f"The correlation method is {measure!r}. Use 'pearson' or 'spearman'.")
    return measure


def _features(table: Table, names: Sequence[str], missing: tuple[Label, ...]) -> tuple[Columns, Floats]:
    if len(names) > MOST_FEATURES:
        raise EvenscaleError(
            f"There are {len(names)} features, and a feature map takes {MOST_FEATURES} at most, "
            "as its memory grows with their square. Map some of them at a time."
        )
    require_columns(table, names)
    if not table.rows:
        return Columns([np.empty((0, 1))] * len(names), names), np.zeros(len(names))
    encodings = table.encodings(names, shiftable=True)
    return table.numbers(list(names), encodings, missing), np.array([float(own.origin) for own in encodings])


def _as_target(table: Table, target: Target | str | None, missing: tuple[Label, ...]) -> Target | None:
    if isinstance(target, str):
        require_columns(table, [target])
        return Target.of(table, target, missing)
    return target


def _rank(values: Array, levels: Array, ranks: Floats) -> Floats:
    """Fill in each value's place among the distinct ones, and its mid-rank."""
    _, levels[:], ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks[:] = (np.cumsum(ties) - ties / 2)[levels]
    levels[np.isnan(values)], ranks[np.isnan(values)] = -1, np.nan
    return ranks
