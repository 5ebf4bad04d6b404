"""Fill, straight line and clip in one pass, with the check for infinity fused in.

Each kernel returns whether every input and output was finite or missing.
"""

import numpy as np

from evenscale.kernels.jit import Array, Floats, Index, Integers, kernel

FILL, CENTER, SCALE, WIDTH, OFFSET, LOW, HIGH = range(7)
LANES = 256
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
def _kind(lines: Floats, lane: int) -> tuple[bool, bool]:
    """Whether a line only shifts and divides, and whether it only multiplies and shifts, as most inverses do."""
    bare = lines[FILL, lane] != lines[FILL, lane] and lines[LOW, lane] == -np.inf and lines[HIGH, lane] == np.inf
    divides = lines[WIDTH, lane] == 1 and lines[OFFSET, lane] == 0
    return bare and divides, bare and lines[CENTER, lane] == 0 and lines[SCALE, lane] == 1


@kernel
def _map_simply(values: Array, firsts: Floats, seconds: Floats, divides: bool, results: Array) -> bool:
    """As `_map_one` for lines of either kind, which take two numbers where it takes seven."""
    infinite = False
    for i in range(len(values)):
        if divides:
            results[i] = _line(values[i], np.nan, firsts[i], seconds[i], 1.0, 0.0, -np.inf, np.inf)
        else:
            results[i] = _line(values[i], np.nan, 0.0, 1.0, firsts[i], seconds[i], -np.inf, np.inf)
        infinite |= abs(results[i]) == np.inf
    return infinite


@kernel
def line_tile(block: Array, first: int, last: int, start: int, stop: int, lines: Floats, out: Array) -> bool:
    """Map rows `start:stop` of segments `first:last` of a block; `lines` holds one row for each column."""
    rows, width = block.shape[1:]
    lanes = width * max(1, min(LANES // width, (stop - start) // 16))
    # Repeated along the row, so that the inner loop is long and vectorises in either layout.
    tiled = np.empty((7, lanes))
    infinite = False
    for segment in range(first, last):
        divides = multiplies = width > 0  # A literal True would compile the callee twice.
        for column in range(width):
            for field in range(7):
                tiled[field, column] = lines[segment * width + column, field]
            only_divides, only_multiplies = _kind(tiled, column)
            divides, multiplies = divides & only_divides, multiplies & only_multiplies
        low, high = (CENTER, SCALE) if divides else (WIDTH, OFFSET) if multiplies else (FILL, HIGH)
        for field in range(low, high + 1):
            for column in range(width if lanes > width else 0):
                for lane in range(column + width, lanes, width):
                    tiled[field, np.uint64(lane)] = lines[segment * width + column, field]
        firsts, seconds = tiled[low], tiled[high]
        values = block[segment].reshape(rows * width)
        results = out[segment].reshape(rows * width)
        for at in range(start * width, stop * width, lanes):
            count = min(lanes, stop * width - at)
            if divides or multiplies:
                infinite |= _map_simply(values[at : at + count], firsts, seconds, divides, results[at : at + count])
            else:
                for lane in range(count):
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
def line_by_key(values: Array, keys: Integers, lines: Floats, out: Array) -> bool:
    """Map each value of one column by `lines[:, key]`."""
    divides = multiplies = lines.shape[1] > 0
    for key in range(lines.shape[1]):
        only_divides, only_multiplies = _kind(lines, key)
        divides, multiplies = divides & only_divides, multiplies & only_multiplies
    firsts, seconds, infinite = np.empty(BATCH), np.empty(BATCH), False
    all_firsts, all_seconds = (lines[CENTER], lines[SCALE]) if divides else (lines[WIDTH], lines[OFFSET])
    for at in range(0, len(values), BATCH):
        own, batch, results = keys[at : at + BATCH], values[at : at + BATCH], out[at : at + BATCH]
        if not (divides or multiplies):
            for i in range(len(own)):
                infinite |= _map_one(batch, np.uint64(i), lines, np.int64(own[i]), results)
            continue
        for i in range(len(own)):  # Looking up first lets the arithmetic vectorise.
            firsts[i], seconds[i] = all_firsts[np.uint64(own[i])], all_seconds[np.uint64(own[i])]
        infinite |= _map_simply(batch, firsts, seconds, divides, results)
    return not infinite
