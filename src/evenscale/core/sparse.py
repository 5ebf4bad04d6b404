"""Summarising and mapping the stored entries of a compressed sparse matrix."""

from collections.abc import Sequence
from copy import copy
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.distribution import Distribution
from evenscale.core.keyed_runner import KeyedRunner, KeyedSteps
from evenscale.core.keys import Keys
from evenscale.core.moments import Moments
from evenscale.core.runner import Runner
from evenscale.core.summary import Summary
from evenscale.errors import CellError, infinity_error
from evenscale.kernels.jit import Array, Floats, Integers


class SparseColumns:
    """A CSR or CSC matrix of float32 or float64 with no repeated entry."""

    def __init__(self, matrix: Any, names: Sequence[str]) -> None:
        self.matrix = matrix
        self.names = names
        self.keys = Keys(self._indices("csc"), matrix.shape[1])

    def _indices(self, compressed_in: str) -> Integers:
        """Each entry's place along the axis that the given format compresses."""
        if self.matrix.format != compressed_in:
            return np.asarray(self.matrix.indices)
        return np.repeat(
            np.arange(len(self.matrix.indptr) - 1, dtype=self.matrix.indices.dtype), np.diff(self.matrix.indptr)
        )

    def place(self, entry: int) -> tuple[str, int]:
        """The column and row of a stored entry."""
        return self.names[self.keys.codes[entry]], int(self._indices("csr")[entry])

    def refuse_infinity(self) -> None:
        for entry in np.flatnonzero(np.isinf(self.matrix.data))[:1]:
            raise infinity_error(*self.place(entry), self.matrix.data[entry])

    def summary(self, weights: Floats | None, *, implicit_zeros: bool = True) -> Summary:
        values = self.matrix.data.astype(np.float64, copy=False)
        own_weights = None if weights is None else weights[self._indices("csr")]
        stored = Summary.by_key(self.names, values, self.keys, own_weights).rounded_as(np.finfo(self.matrix.dtype).eps)
        if stored.moments.minimum.min() == -np.inf or stored.moments.maximum.max() == np.inf:
            self.refuse_infinity()
        if not implicit_zeros:
            return stored

        def absent(row_weights: Array | None, entry_weights: Array | None) -> Floats:
            total = self.matrix.shape[0] if row_weights is None else row_weights.sum()
            filled = (
                self.keys.sizes
                if entry_weights is None
                else np.bincount(self.keys.codes, entry_weights, self.keys.count)
            )
            return np.asarray(np.maximum(total - filled, 0.0))

        count = weight = absent(None, None)
        if weights is not None and own_weights is not None:
            count, weight = absent(weights > 0, own_weights > 0), absent(weights, own_weights)
        zeros = Moments.of_zeros(count, weight)

        def distributions(positions: Sequence[int]) -> list[Distribution]:
            return [Distribution.of(np.zeros(1), zeros.weight[position : position + 1]) for position in positions]

        return stored.merge(Summary(self.names, zeros, distributions))

    def run(self, runner: Runner) -> Array:
        """The new stored values."""
        try:
            entries = Columns([np.ascontiguousarray(self.matrix.data)[:, None]], [""])
            return _by_column(runner).run(entries, self.keys)[0]
        except CellError as error:
            raise CellError(*self.place(error.row), error.problem) from None


def with_own_layout(matrix: Any) -> Any:
    """A copy that still shares the values, which the caller is about to replace. It skips the constructor's checks."""
    twin = copy(matrix)
    twin.indices, twin.indptr = matrix.indices.copy(), matrix.indptr.copy()
    return twin


_KEYED: WeakKeyDictionary[Runner, KeyedRunner] = WeakKeyDictionary()


def _by_column(runner: Runner) -> KeyedRunner:
    if runner not in _KEYED:
        steps = KeyedSteps((), range(count := len(runner.steps)), runner.steps)
        _KEYED[runner] = KeyedRunner([steps], count, inverse=runner.inverse, strict=runner.strict)
    return _KEYED[runner]
