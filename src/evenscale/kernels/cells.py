"""A histogram whose cells also know the mean and variance of what they hold."""

import numpy as np

from evenscale.kernels.jit import Floats, kernel


@kernel
def add_to_cells(values: Floats, weights: Floats, low: float, width: float, cells: Floats) -> None:
    """Add each value's weight, and the weighted first two powers of its place within its cell (0 to 1).

    `cells` is (count, 3). Empty `weights` mean ones.
    """
    last, density = len(cells) - 1, 1 / width
    for i in range(len(values)):
        place = (values[i] - low) * density
        cell = min(max(np.int64(place), np.int64(0)), np.int64(last))
        inside, weight = place - cell, weights[i] if len(weights) else 1.0
        cells[np.uint64(cell), 0] += weight
        cells[np.uint64(cell), 1] += weight * inside
        cells[np.uint64(cell), 2] += weight * inside * inside
