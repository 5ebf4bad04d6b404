"""Measuring a column's tails, and finding the gentlest arcsinh that draws them in."""

import numpy as np

from evenscale.kernels.jit import Floats, kernel

LANES = 64
HALVINGS = 7
# This far past the greatest distance, arcsinh is straight to one part in a thousand.
STRAIGHT = 12.0


@kernel
def measure_tails(
    values: Floats, weights: Floats, anchor: float, offset: float, deviation: float
) -> tuple[float, float, float]:
    """The weighted sums of the z-scores' third and fourth powers, and of the zeros. Empty `weights` mean ones."""
    sums = np.zeros((3, LANES))
    cubes, fourths, zeros = sums[0], sums[1], sums[2]
    for start in range(0, len(values), LANES):
        batch = values[start : start + LANES]
        for i in range(len(batch)):  # Each place in the batch has its own sums, so the loop vectorises.
            weight = weights[np.uint64(start + i)] if len(weights) else 1.0
            score = (batch[i] - anchor - offset) / deviation
            cube = weight * score * score * score
            cubes[i] += cube
            fourths[i] += cube * score
            zeros[i] += weight if batch[i] == 0 else 0.0
    return cubes.sum(), fourths.sum(), zeros.sum()


@kernel
def typical_distance(distances: Floats, shares: Floats) -> float:
    """The median size of the ascending distances that are not 0. Rows are spread evenly between the points."""
    below, above, half = -1, 0, 0.0
    for point in range(len(distances)):  # Numba takes half a second to compile searchsorted.
        below += distances[point] < 0
        above += distances[point] <= 0
        half += shares[point] / 2 if distances[point] else 0.0
    passed = size = middle = 0.0
    while True:
        if below < 0 or (above < len(distances) and distances[above] < -distances[below]):
            point, above = above, above + 1
        else:
            point, below = below, below - 1
        next_size, next_middle = abs(distances[point]), passed + shares[point] / 2
        if next_middle >= half * (1 - 1e-12):
            return float(next_size - (next_size - size) * (next_middle - half) / (next_middle - middle))
        passed, size, middle = passed + shares[point], next_size, next_middle


@kernel
def _shape(values: Floats, shares: Floats) -> tuple[float, float]:
    """Skew and kurtosis."""
    mean = second = third = fourth = 0.0
    for i in range(len(values)):
        mean += shares[i] * values[i]
    for i in range(len(values)):
        distance = values[i] - mean
        square = shares[i] * distance * distance
        second, third, fourth = second + square, third + square * distance, fourth + square * distance * distance
    return third / second**1.5, fourth / second**2


@kernel
def gentlest_width(distances: Floats, shares: Floats, least: float, most_skew: float, most_kurtosis: float) -> float:
    """The greatest `width`, down to `least`, that keeps `arcsinh(distances / width)` within both limits.

    It is infinite if the distances are within them already.
    """
    bent, reach = np.empty(len(distances)), max(-distances[0], distances[-1])

    def shape_at(log_width: float) -> tuple[float, float]:
        width = np.exp(log_width)
        for i in range(len(distances)):
            bent[i] = np.arcsinh(distances[i] / width)
        return _shape(bent, shares)

    skew, kurtosis = _shape(distances / reach, shares)
    # Skew counts only on the side that it began on, so that bending more never raises the excess.
    side = np.sign(skew)
    wide, wide_excess = np.log(STRAIGHT * reach), max(side * skew / most_skew, kurtosis / most_kurtosis) - 1
    if wide_excess <= 0:
        return np.inf
    narrow, narrow_excess = np.log(least), 0.0
    for halving in range(HALVINGS + 1):
        tried = (narrow + wide) / 2 if halving else narrow
        skew, kurtosis = shape_at(tried)
        excess = max(side * skew / most_skew, kurtosis / most_kurtosis) - 1
        if excess <= 0:
            narrow, narrow_excess = tried, excess
        elif halving:
            wide, wide_excess = tried, excess
        else:
            return least
    return float(np.exp(narrow + (wide - narrow) * narrow_excess / (narrow_excess - wide_excess)))
