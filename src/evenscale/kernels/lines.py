"""Fill, straight line and clip in one pass, with the check for infinity fused in.

Each kernel returns whether every input and output was finite or missing.
"""

import numpy as np

from evenscale.kernels.jit import Array, Floats, Index, Integers, kernel

FILL, CENTER, SCALE, WIDTH, OFFSET, LOW, HIGH = range(7)
LANES = 128
BATCH = 256


@kernel
def _line(
    value: float, fill: float, center: float, scale: float, width: float, offset: float, low: float, high: float
) -> float:
    result = ((value if value == value else fill) - center) / scale * width + offset
    result = low if result < low else result
    return high if result > high else result


@kernel
def _map_one(values: Array, i: np.uint64, lines: Floats, lane: Index, results: Array) -> bool:
    """Map one value by `lines[:, lane]`, and return whether it was or became infinite."""
    value = values[i]
    results[i] = _line(
        value,
        lines[FILL, lane],
        lines[CENTER, lane],
        lines[SCALE, lane],
        lines[WIDTH, lane],
        lines[OFFSET, lane],
        lines[LOW, lane],
        lines[HIGH, lane],
    )
    return (abs(value) == np.inf) | (abs(results[i]) == np.inf)  # type: ignore[no-any-return]


@kernel
def line_tile(block: Array, first: int, last: int, start: int, stop: int, lines: Floats, out: Array) -> bool:
    """Map rows `start:stop` of segments `first:last` of a block; `lines` holds one row for each column."""
    rows, width = block.shape[1:]
    lanes = width * max(1, min(LANES // width, (stop - start) // 8))
    # Repeated along the row, so that the inner loop is long and vectorises in either layout.
    tiled = np.empty((7, lanes))
    infinite = False
    for segment in range(first, last):
        for field in range(7):
            for column in range(width):
                for lane in range(column, lanes, width):
                    tiled[field, lane] = lines[segment * width + column, field]
        values = block[segment].reshape(rows * width)
        results = out[segment].reshape(rows * width)
        for at in range(start * width, stop * width, lanes):
            for lane in range(min(lanes, stop * width - at)):
                infinite |= _map_one(values, np.uint64(at + lane), tiled, lane, results)
    return not infinite


@kernel
def line_after(inputs: Floats, values: Floats, line: tuple[float, ...], largest: float, out: Array) -> bool:
    """Map values that earlier steps made from `inputs`. A result past `largest` counts as infinite."""
    fill, center, scale, width, offset, low, high = line
    sound = True
    for i in range(len(values)):
        result = _line(values[i], fill, center, scale, width, offset, low, high)
        sound &= (inputs[i] != inputs[i]) | ((abs(inputs[i]) < np.inf) & (abs(result) <= largest))
        out[i] = result
    return sound


@kernel
def line_by_key(values: Array, keys: Integers, lines: Floats, plain: bool, out: Array) -> bool:
    """Map each value of one column by `lines[:, key]`. `plain` says that the lines only shift and divide."""
    centers, scales, infinite = np.empty(BATCH), np.empty(BATCH), False
    all_centers, all_scales = lines[CENTER], lines[SCALE]
    for at in range(0, len(values), BATCH):
        own, batch, results = keys[at : at + BATCH], values[at : at + BATCH], out[at : at + BATCH]
        if plain:  # Looking up first lets the division vectorise.
            for i in range(len(own)):
                centers[i], scales[i] = all_centers[np.uint64(own[i])], all_scales[np.uint64(own[i])]
            for i in range(len(own)):
                results[i] = _line(batch[i], np.nan, centers[i], scales[i], 1.0, -0.0, -np.inf, np.inf)
                infinite |= abs(results[i]) == np.inf
        else:
            for i in range(len(own)):
                infinite |= _map_one(batch, np.uint64(i), lines, np.int64(own[i]), results)
    return not infinite
