"""A long column as two points for each cell of a fine histogram, placed to keep the cell's mean and variance."""

from math import frexp, ldexp

import numpy as np

from evenscale.core.distribution import Distribution
from evenscale.core.moments import NO_WEIGHTS
from evenscale.core.numpy_operations import RUN_ROWS
from evenscale.kernels.cells import add_to_cells, key_of, values_at
from evenscale.kernels.jit import Floats, frozen


def condense(
    column: Distribution, extremes: Floats, offset: float, most: int, center: float = 0.0
) -> tuple[Floats, Floats]:
    """The points, as distances from `center`, and their weights, which sum to twice the column's.

    The cells, `most` at most, are even in the logarithm of `|distance| + offset`. The offset is 0 or a power of two.
    """
    extremes = extremes - center
    # Beside a smaller offset, values far below the offset keep their digits. A power of two keeps cells straight.
    offset = min(offset, ldexp(1.0, frexp(np.abs(extremes).max())[1]))
    low, high = (key_of(value, offset) for value in extremes)
    shift = min(((high - low) // most).bit_length(), 52)
    first = low >> shift
    cells = np.zeros(((high >> shift) - first + 1, 3))
    run = RUN_ROWS if center else len(column.values)
    for start in range(0, len(column.values), run):
        values = frozen(column.values[start : start + run] - center) if center else column.values
        weights = NO_WEIGHTS if column.weights is None else column.weights[start : start + run]
        add_to_cells(values, weights, offset, shift, first, cells)

    filled = np.flatnonzero(cells[:, 0])
    weight, total, squares = cells[filled].T
    mean = total / weight
    deviation = np.sqrt(np.maximum(squares / weight - mean * mean, 0))
    left, right = (values_at((first + filled + side) << shift, offset) for side in (0, 1))
    points = left + (right - left) * np.array([mean - deviation, mean + deviation])
    return points.ravel(), np.tile(weight, 2)
