"""Distributions in bounded room: sorted points with weights, exact until there are many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evenscale.core.distribution import Distribution
from evenscale.core.keys import Keys
from evenscale.core.moments import NO_WEIGHTS
from evenscale.kernels.jit import Floats, Integers, frozen
from evenscale.kernels.thinning import Runs, merge_runs


class Resolution(NamedTuple):
    exact: int  # So many distinct values are kept as they are.
    points: int  # Past that, a point stands for at most `1 / points` of the rows.


# Errors in rank stay near the weight of one point, which leaves room to spare below 1e-4.
FINE = Resolution(exact=32_768, points=24_576)
COARSE = Resolution(exact=256, points=256)


@dataclass(frozen=True)
class Sketches:
    """A sketch for each of some columns or groups. Sketch `k` is the points `starts[k]:stops[k]`."""

    values: Floats
    weights: Floats
    starts: Integers
    stops: Integers
    resolution: Resolution = FINE

    @classmethod
    def blank(cls, count: int) -> "Sketches":
        nowhere = np.zeros(count, np.int64)
        return cls(NO_WEIGHTS, NO_WEIGHTS, nowhere, nowhere)

    @classmethod
    def of(cls, column: Distribution, resolution: Resolution = FINE) -> "Sketches":
        room = np.empty((2, len(column.values)))  # Fresh memory is slow, so the run is sorted and thinned in place.
        values, weights = (room[0], NO_WEIGHTS) if column.weights is None else column.distinct
        if column.weights is None:
            values[:] = column.values
            values.sort()
        return cls(values, weights, np.array([0]), np.array([len(values)]), resolution)._merged(cls.blank(1), room)

    @classmethod
    def by_key(cls, values: Floats, keys: Keys) -> "Sketches":
        present = np.flatnonzero(values == values)
        rising = present[np.argsort(values[present])]
        runs = Keys(keys.codes[rising], keys.count)
        return cls(values[rising[runs.order]], NO_WEIGHTS, runs.ends[:-1], runs.ends[1:]).merge(cls.blank(keys.count))

    @classmethod
    def side_by_side(cls, parts: Sequence["Sketches"]) -> "Sketches":
        """The parts hold one sketch each."""
        ends = np.cumsum([0, *(len(part.values) for part in parts)])
        values, weights = np.concatenate([part.values for part in parts]), np.concatenate([p.weights for p in parts])
        return cls(values, weights, ends[:-1], ends[1:], parts[0].resolution)

    def __call__(self, positions: Sequence[int]) -> list[Distribution]:
        spans = (slice(self.starts[position], self.stops[position]) for position in positions)
        return [Distribution.of_distinct(self.values[span], self.weights[span]) for span in spans]

    def take(self, positions: Sequence[int]) -> "Sketches":
        """Position -1 gives an empty sketch."""
        chosen = np.asarray(positions, np.intp)
        return replace(self, starts=np.append(self.starts, 0)[chosen], stops=np.append(self.stops, 0)[chosen])

    def shifted(self, shifts: Floats) -> "Sketches":
        values = self.values.copy()
        for position in np.flatnonzero(shifts):
            values[self.starts[position] : self.stops[position]] += shifts[position]
        return replace(self, values=values)

    def merge(self, other: "Sketches") -> "Sketches":
        return self._merged(other, np.empty((2, len(self.values) + len(other.values))))

    def _merged(self, other: "Sketches", room: Floats) -> "Sketches":
        values, weights = room
        ends = merge_runs(self._runs(), other._runs(), *self.resolution, values, weights)
        return Sketches(values[: ends[-1]].copy(), weights[: ends[-1]].copy(), ends[:-1], ends[1:], self.resolution)

    def _runs(self) -> Runs:
        return frozen(self.values), frozen(self.weights), frozen(self.starts), frozen(self.stops)
