"""Counts, sums and extremes of columns.

Both kernels fill the rows of `totals` named below. Values are summed as distances from an anchor
near their mean, which keeps the digits that a large offset would otherwise cancel.
"""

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
    """Add each value to the totals of its key, which are (keys, 8). Empty `weights` mean ones.

    Distances are taken from the key's anchor (its first value, if that is NaN) and divided by its unit.
    The counts start at each key's number of rows, and lose those that are left out.
    """
    # Rare things stay out of the common path: a new extreme, a missing value, weights, a unit other than 1.
    plain = len(weights) == 0
    for row in range(len(totals)):
        plain &= totals[row, UNIT] == 1
    for i in range(len(values)):
        value, key = values[i], np.uint64(keys[i])
        if plain and totals[key, LOWEST] <= value <= totals[key, HIGHEST]:
            distance = value - totals[key, ANCHOR]
            totals[key, SUM] += distance
            totals[key, SQUARES] += distance * distance
            continue
        weight = weights[i] if len(weights) else 1.0
        if value != value or weight == 0:
            totals[key, COUNT] -= 1
            continue
        totals[key, LOWEST], totals[key, HIGHEST] = (min(totals[key, LOWEST], value), max(totals[key, HIGHEST], value))
        if totals[key, ANCHOR] != totals[key, ANCHOR]:
            totals[key, ANCHOR] = value
        distance = (value - totals[key, ANCHOR]) / totals[key, UNIT]
        totals[key, WEIGHT] += weight
        totals[key, SUM] += weight * distance
        totals[key, SQUARES] += weight * distance * distance
    for row in range(0 if len(weights) else len(totals)):
        totals[row, WEIGHT] = totals[row, COUNT]


@kernel
def add_totals(totals: Floats, first: int, part: Floats) -> None:
    """Add a further tile's totals, which have the same anchors, to those of the columns from `first` on."""
    for column in range(part.shape[1]):
        at = first + column
        for field in (COUNT, WEIGHT, SUM, SQUARES):
            totals[field, at] += part[field, column]
        totals[LOWEST, at] = min(totals[LOWEST, at], part[LOWEST, column])
        totals[HIGHEST, at] = max(totals[HIGHEST, at], part[HIGHEST, column])


@kernel
def finish(totals: Floats, moments: Floats, unsettled: Array) -> bool:
    """Turn totals into the first seven fields of `Moments`, and return whether all are settled.

    A column is not if it holds infinity, or its squares overflowed, vanished, or lost three digits to a far anchor.
    """
    settled = True
    for at in range(totals.shape[1]):
        count, weight, anchor, unit = totals[COUNT, at], totals[WEIGHT, at], totals[ANCHOR, at], totals[UNIT, at]
        total, squares, lowest, highest = totals[SUM, at], totals[SQUARES, at], totals[LOWEST, at], totals[HIGHEST, at]
        offset, deviation, sound = 0.0, 0.0, lowest != -np.inf and highest != np.inf
        if highest > lowest:
            offset = total / weight
            deviation = np.sqrt(max(squares / weight - offset * offset, 0.0))
            sound = 1e-280 < squares < 1e280 and total * total < 0.999 * squares * weight
        else:
            anchor = lowest if count > 0 else 0.0
        for field, value in enumerate((count, weight, anchor, offset * unit, deviation * unit, lowest, highest)):
            moments[field, at] = value
        unsettled[at] = not sound
        settled &= sound
    return settled
