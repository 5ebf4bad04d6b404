"""Condensing a long column into a histogram whose cells also know their mean and variance.

A value's key is the bit pattern of `|x| + offset`, with its sign. Cells that are even in keys are nearly
even in logarithms, and within one cell the key is a straight line in `x`. No logarithm is taken.
"""

import numpy as np

from evenscale.kernels.jit import Floats, Integers, kernel

BATCH = 128


@kernel
def key_of(value: float, offset: float) -> int:
    key = np.float64(abs(value) + offset).view(np.int64) - np.float64(offset).view(np.int64)
    return key if value >= 0 else -key  # type: ignore[return-value]


def values_at(keys: Integers, offset: float) -> Floats:
    return np.copysign((np.abs(keys) + np.float64(offset).view(np.int64)).view(np.float64) - offset, keys)


@kernel
def add_to_cells(values: Floats, weights: Floats, offset: float, shift: int, first: int, cells: Floats) -> None:
    """Add each value's weight, and the weighted first two powers of its place within its cell (0 to 1).

    `cells` is (count, 3), and its row 0 takes the keys with `key >> shift == first`. Empty `weights` mean ones.
    """
    places, insides = np.empty(BATCH, np.uint32), np.empty(BATCH)
    mask, density, weighted = (1 << shift) - 1, 1 / (1 << shift), len(weights) > 0
    for start in range(0, len(values), BATCH):
        batch = values[start : start + BATCH]
        for i in range(len(batch)):  # On its own, this loop vectorises.
            key = key_of(batch[i], offset)
            places[i], insides[i] = (key >> shift) - first, (key & mask) * density
        for i in range(len(batch)):
            cell, inside, weight = places[i], insides[i], weights[np.uint64(start + i)] if weighted else 1.0
            cells[cell, 0] += weight
            cells[cell, 1] += weight * inside
            cells[cell, 2] += weight * inside * inside
