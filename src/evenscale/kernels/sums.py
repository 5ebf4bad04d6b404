"""Counts, sums and extremes of columns.

Both kernels fill the rows of `totals` named below. Values are summed as distances from an anchor
near their mean, which keeps the digits that a large offset would otherwise cancel.
"""

import math

import numpy as np

from evenscale.kernels.jit import Array, Floats, Integers, kernel

COUNT, WEIGHT, ANCHOR, UNIT, SUM, SQUARES, LOWEST, HIGHEST = range(8)
LANES = 128
DEPTH = 8
ANCHOR_ROWS = 16


@kernel
def sum_tile(block: Array, first: int, last: int, start: int, stop: int, totals: Floats) -> None:
    """Summarise rows `start:stop` of segments `first:last` of a (segments, rows, width) block in one pass.

    Each column gets several independent lanes, so the loop vectorises in either layout
    while the order of the additions stays fixed. NaN is skipped; infinity shows in the extremes.
    """
    rows, width = block.shape[1:]
    lanes = width * max(1, min(LANES // width, (stop - start) // DEPTH))
    state = np.empty((6, lanes))
    anchors, counts, sums, squares, lows, highs = state[0], state[1], state[2], state[3], state[4], state[5]
    for segment in range(first, last):
        for column in range(width):
            # Drawn from the whole column, so that every tile agrees on it and their sums can be added.
            total, seen = 0.0, 0
            for row in range(0, rows, rows // ANCHOR_ROWS + 1):
                value = block[segment, row, column]
                if abs(value) < np.inf:
                    total += value
                    seen += 1
            for lane in range(column, lanes, width):
                anchors[lane] = total / max(seen, 1)
                counts[lane], sums[lane], squares[lane] = 0.0, 0.0, 0.0
                lows[lane], highs[lane] = np.inf, -np.inf

        values = block[segment].reshape(rows * width)[start * width : stop * width]
        whole = len(values) // (DEPTH * lanes) * (DEPTH * lanes)
        for at in range(0, whole, DEPTH * lanes):
            for lane in range(lanes):
                tally = (counts[lane], sums[lane], squares[lane], lows[lane], highs[lane])
                for level in range(DEPTH):
                    tally = _add(tally, values[np.uint64(at + level * lanes + lane)], anchors[lane])
                counts[lane], sums[lane], squares[lane], lows[lane], highs[lane] = tally
        for at in range(whole, len(values), lanes):
            for lane in range(min(lanes, len(values) - at)):
                tally = (counts[lane], sums[lane], squares[lane], lows[lane], highs[lane])
                tally = _add(tally, values[np.uint64(at + lane)], anchors[lane])
                counts[lane], sums[lane], squares[lane], lows[lane], highs[lane] = tally

        for column in range(width):
            count, total, square, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
            for lane in range(column, lanes, width):
                count, total, square = count + counts[lane], total + sums[lane], square + squares[lane]
                low, high = min(low, lows[lane]), max(high, highs[lane])
            out = totals[:, (segment - first) * width + column]
            out[COUNT], out[WEIGHT], out[ANCHOR], out[UNIT] = count, count, anchors[column], 1.0
            out[SUM], out[SQUARES], out[LOWEST], out[HIGHEST] = total, square, low, high


Tally = tuple[float, float, float, float, float]


@kernel
def _add(tally: Tally, value: float, anchor: float) -> Tally:
    count, total, square, low, high = tally
    present = value == value
    distance = value - anchor if present else 0.0
    return (
        count + (1.0 if present else 0.0),
        total + distance,
        square + distance * distance,
        value if value < low else low,
        value if value > high else high,
    )


@kernel
def sum_by_key(values: Floats, keys: Integers, weights: Floats, totals: Floats) -> None:
    """Summarise the values of each key in two passes; `totals` is (keys, 8). Empty `weights` mean ones.

    Slower than `sum_tile`, but right at any magnitude: distances are taken from the mean and
    measured in a power of two near the range, so their squares neither overflow nor vanish.
    """
    for key in range(len(totals)):
        for field in range(LOWEST):
            totals[key, field] = 0.0
        totals[key, LOWEST], totals[key, HIGHEST] = np.inf, -np.inf
    for i in range(len(values)):
        value, key, weight = values[i], keys[i], weights[i] if len(weights) else 1.0
        if value == value and weight > 0:
            totals[key, COUNT] += 1
            totals[key, WEIGHT] += weight
            totals[key, ANCHOR] += weight * value
            totals[key, LOWEST] = min(totals[key, LOWEST], value)
            totals[key, HIGHEST] = max(totals[key, HIGHEST], value)
    for key in range(len(totals)):
        low, high = totals[key, LOWEST], totals[key, HIGHEST]
        mean = totals[key, ANCHOR] / totals[key, WEIGHT]
        totals[key, ANCHOR] = mean if low <= mean <= high else low
        totals[key, UNIT] = math.ldexp(0.5, math.frexp(high - low)[1]) if high > low else 1.0
    for i in range(len(values)):
        value, key, weight = values[i], keys[i], weights[i] if len(weights) else 1.0
        if value == value and weight > 0:
            distance = (value - totals[key, ANCHOR]) / totals[key, UNIT]
            totals[key, SUM] += weight * distance
            totals[key, SQUARES] += weight * distance * distance
