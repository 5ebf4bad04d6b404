"""A summary that no longer needs its rows: it is bounded in size, pickles, and merges with later ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from evenscale.core.moments import Moments
from evenscale.core.sketches import FINE, Resolution, Sketches
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Floats


@dataclass(frozen=True)
class Digest(Summary):
    """A column whose values no method reads has moments and an empty sketch."""

    @property
    def sketches(self) -> Sketches:
        return cast("Sketches", self.distributions)

    @classmethod
    def condensing(cls, summary: Summary, sketched: Sequence[int], resolution: Resolution = FINE) -> "Digest":
        """`sketched` are the positions of the columns whose values are wanted."""
        if not sketched:
            return cls(summary.names, summary.moments, Sketches.blank(len(summary.names)))
        parts = summary.select(sketched).each(lambda _, column: Sketches.of(column, resolution))
        places = np.full(len(summary.names), -1)
        places[list(sketched)] = range(len(parts))
        return cls(summary.names, summary.moments, Sketches.side_by_side(parts).take(places.tolist()))

    def arranged(self, names: Sequence[str], positions: Sequence[int]) -> "Digest":
        """The columns at these positions. Position -1 gives a column with no value."""
        moments = Moments.side_by_side([self.moments, Moments.of_zeros(np.zeros(1), np.zeros(1))])
        return Digest(names, moments[list(positions)], self.sketches.take(positions))

    def shifted(self, shifts: Floats) -> "Digest":
        """The digest once a number has been added to each column."""
        if not shifts.any():
            return self
        old = self.moments
        moments = replace(old, anchor=old.anchor + shifts, minimum=old.minimum + shifts, maximum=old.maximum + shifts)
        return Digest(self.names, moments, self.sketches.shifted(shifts))

    def joined(self, other: "Digest") -> "Digest":
        """As `merge`, but the result is bounded too."""
        return Digest(self.names, self.moments.merge(other.moments), self.sketches.merge(other.sketches))
