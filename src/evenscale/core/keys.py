"""Rows sorted into numbered sets: the groups of `by=`, or the columns of a sparse matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenscale.kernels.jit import Integers


@dataclass(frozen=True)
class Keys:
    """A number from 0 to `count - 1` for each row."""

    codes: Integers
    count: int

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.codes, minlength=self.count)

    @cached_property
    def order(self) -> Integers:
        """Row positions, sorted by key and then by position."""
        # NumPy's stable sort is a radix sort for 16-bit integers.
        return np.argsort(self.codes.astype(np.uint16) if self.count < 1 << 16 else self.codes, kind="stable")

    @cached_property
    def ends(self) -> Integers:
        """Key `k` has the rows `order[ends[k] : ends[k + 1]]`."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def rows(self) -> list[Integers]:
        return np.split(self.order, self.ends[1:-1])
