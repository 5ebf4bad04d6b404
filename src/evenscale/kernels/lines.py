"""Fill, straight line and clip in one pass, with the check for infinity fused in.

Each kernel returns whether every input and output was finite or missing.
"""

import numpy as np

from evenscale.kernels.jit import Array, Floats, Integers, kernel

FILL, CENTER, SCALE, WIDTH, OFFSET, LOW, HIGH = range(7)
LANES = 128


@kernel
def _line(
    value: float,
    fill: float,
    center: float,
    scale: float,
    width: float,
    offset: float,
    low: float,
    high: float,
) -> float:
    result = ((value if value == value else fill) - center) / scale * width + offset
    result = low if result < low else result
    return high if result > high else result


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
                i = np.uint64(at + lane)
                value = values[i]
                results[i] = _line(
                    value,
                    tiled[FILL, lane],
                    tiled[CENTER, lane],
                    tiled[SCALE, lane],
                    tiled[WIDTH, lane],
                    tiled[OFFSET, lane],
                    tiled[LOW, lane],
                    tiled[HIGH, lane],
                )
                infinite |= (abs(value) == np.inf) | (abs(results[i]) == np.inf)
    return not infinite


@kernel
def line_by_key(values: Array, keys: Integers, lines: Floats, out: Array) -> bool:
    """Map row `r` of (rows, width) values by `lines[keys[r]]`, which is (width, 7)."""
    infinite = False
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value, line = values[row, column], lines[keys[row], column]
            out[row, column] = _line(
                value, line[FILL], line[CENTER], line[SCALE], line[WIDTH], line[OFFSET], line[LOW], line[HIGH]
            )
            infinite |= (abs(value) == np.inf) | (abs(out[row, column]) == np.inf)
    return not infinite
