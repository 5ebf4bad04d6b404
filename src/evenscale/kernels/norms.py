"""Rows to unit length. Dense and sparse rows are both runs of one flat array."""

import numpy as np

from evenscale.kernels.jit import Array, Index, Integers, kernel

L1, L2, MAX = range(3)


@kernel
def _length(values: Array, start: np.uint64, stop: np.uint64, norm: Index, unit: float) -> float:
    """The length of a run, in multiples of `unit`. NaN is skipped."""
    total = 0.0
    for i in range(start, stop):
        size = abs(np.float64(values[i])) if values[i] == values[i] else 0.0
        size = size if unit == 1.0 else size / unit
        total = max(total, size) if norm == MAX else total + (size * size if norm == L2 else size)
    return np.sqrt(total) if norm == L2 else total


@kernel
def normalise_runs(values: Array, ends: Integers, width: int, first: int, last: int, norm: int, out: Array) -> bool:
    """Scale rows `first:last`, which `ends` delimits or, if it is empty, are `width` long.

    Returns whether no value was infinite.
    """
    for row in range(first, last):
        start = np.uint64(ends[row] if len(ends) else row * width)
        stop = np.uint64(ends[row + 1] if len(ends) else (row + 1) * width)
        length = _length(values, start, stop, np.int64(norm), np.float64(1.0))
        if 1e-140 < length < 1e140:
            for i in range(start, stop):
                out[i] = values[i] / length
            continue
        # The sum may have overflowed or vanished, so measure in units of the largest value.
        largest = _length(values, start, stop, np.int64(MAX), np.float64(1.0))
        if largest == np.inf:
            return False
        unit = largest if largest > 0 else 1.0
        length = max(_length(values, start, stop, np.int64(norm), unit), 1.0)
        for i in range(start, stop):
            out[i] = values[i] / unit / length
    return True
