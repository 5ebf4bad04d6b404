"""From ranks to values and back, without sorting or searching the whole column.

Values are dropped into ordered cells that are narrow near the middle of the data and widen
towards the tails. A cell costs a few vectorised operations, and the bit pattern of a float
serves as its logarithm. Unlucky cells cost time, never accuracy.
"""

import numpy as np

from evenscale.kernels.jit import Array, Floats, Integers, kernel

BATCH = 128
# The middle, the width of the narrowest part, the first raw key, the bits to drop and the last cell.
Grid = tuple[float, float, int, int, int]


@kernel
def _key(value: float, middle: float, width: float) -> int:
    distance = value - middle
    key = np.float64(abs(distance) + width).view(np.int64) - np.float64(width).view(np.int64)
    return key if distance >= 0 else -key  # type: ignore[return-value]


@kernel
def _grid(ordered: Floats, cells: int) -> Grid:
    """Lay up to `cells` cells over the range of some sorted values."""
    size = len(ordered)
    middle = ordered[size // 2]
    width = ordered[size * 3 // 4] - ordered[size // 4]
    width = width if width > 0 else (ordered[-1] - ordered[0]) / 64
    # Halved, so that the difference of two keys cannot overflow.
    low, high = _key(ordered[0], middle, width) >> 1, _key(ordered[-1], middle, width) >> 1
    shift = 0
    while (high - low) >> shift >= cells:
        shift += 1
    return middle, width, low, shift, (high - low) >> shift


@kernel
def _locate(values: Floats, grid: Grid, cells: Array) -> None:
    middle, width, low, shift, last = grid
    for i in range(len(values)):
        cells[i] = min(max(((_key(values[i], middle, width) >> 1) - low) >> shift, 0), last)


@kernel
def shortlist(values: Floats, sample: Floats, ranks: Integers, cell_count: int, kept: Floats) -> int:
    """Copy to `kept` only the values that share a cell with one of the ascending `ranks`.

    `sample` is a sorted sample of the values. Returns how many were kept, and rewrites `ranks`
    to their places among those once sorted.
    """
    grid = _grid(sample, cell_count)
    cells = np.empty(len(values), np.uint16)
    counts = np.zeros(grid[4] + 1, np.uint32)
    for start in range(0, len(values), BATCH):
        batch = cells[start : start + BATCH]
        _locate(values[start : start + BATCH], grid, batch)
        for cell in batch:
            counts[cell] += 1

    wanted = np.zeros(len(counts), np.uint8)
    below, skipped, next_rank = 0, 0, 0
    for cell in range(len(counts)):
        below += counts[cell]
        while next_rank < len(ranks) and ranks[next_rank] < below:
            ranks[next_rank] -= skipped
            wanted[cell] = 1
            next_rank += 1
        skipped += 0 if wanted[cell] else counts[cell]

    size = 0
    for i in range(len(values)):
        if wanted[cells[i]]:
            kept[np.uint64(size)] = values[i]
            size += 1
    return size


@kernel
def level_among(values: Floats, knots: Floats, out: Floats) -> None:
    """Place values among two or more sorted knots, which stand at even steps from 0 to 1.

    A value on a run of equal knots gets the middle of the run; one on or past an end gets that end.
    """
    last = len(knots) - 1
    grid = _grid(knots, max(1, min(16 * len(knots), len(values), 1 << 16)))
    cells = np.empty(max(BATCH, len(knots)), np.uint16)
    _locate(knots, grid, cells)
    knots_before = np.zeros(grid[4] + 2, np.uint32)
    run_middle = np.empty(len(knots))
    run_start = 0
    for knot in range(len(knots)):
        knots_before[cells[knot] + 1] += 1
        run_start = run_start if knots[knot] == knots[run_start] else knot
        run_middle[knot] = (run_start + knot) / 2
    for cell in range(1, len(knots_before)):
        knots_before[cell] += knots_before[cell - 1]

    for start in range(0, len(values), BATCH):
        batch, results = values[start : start + BATCH], out[start : start + BATCH]
        _locate(batch, grid, cells)
        for i in range(len(batch)):
            value = batch[i]
            if not knots[0] < value < knots[last]:
                results[i] = value if value != value else 0.0 if value <= knots[0] else 1.0
                continue
            above, end = np.int64(knots_before[cells[i]]), np.int64(knots_before[cells[i] + np.uint64(1)])
            while end - above > 1:
                halfway = (above + end) >> 1
                above, end = (halfway, end) if knots[np.uint64(halfway)] <= value else (above, halfway)
            above += knots[np.uint64(above)] <= value
            left, right = knots[np.uint64(above - 1)], knots[np.uint64(above)]
            between = above - 1 + (value - left) / (right - left)
            results[i] = (run_middle[np.uint64(above - 1)] if value == left else between) / last


@kernel
def count_edges(values: Floats, edges: Floats, out: Floats) -> None:
    """Count the edges at or below each value. For a few edges this beats a search, as it vectorises."""
    padded = np.full(-(-len(edges) // 4) * 4, np.inf)
    for edge in range(len(edges)):
        padded[edge] = edges[edge]
    for start in range(0, len(values), 8 * BATCH):
        batch, counts = values[start : start + 8 * BATCH], out[start : start + 8 * BATCH]
        for i in range(len(batch)):
            counts[i] = batch[i] * 0.0 + 0.0  # NaN stays NaN.
        for edge in range(0, len(padded), 4):
            a, b, c, d = padded[edge], padded[edge + 1], padded[edge + 2], padded[edge + 3]
            for i in range(len(batch)):
                value, count = batch[i], counts[i]
                count = count + 1 if value >= a else count
                count = count + 1 if value >= b else count
                count = count + 1 if value >= c else count
                counts[i] = count + 1 if value >= d else count


@kernel
def at_level(levels: Floats, knots: Floats, out: Floats) -> None:
    """The inverse of `level_among`."""
    last = len(knots) - 1
    for i in range(len(levels)):
        level = levels[i]
        place = (0.0 if not level > 0 else 1.0 if level > 1 else level) * last
        below = np.uint64(min(int(place), last - 1))
        value = knots[below] + (knots[below + np.uint64(1)] - knots[below]) * (place - below)
        out[i] = value if level == level else level


@kernel
def look_up(indices: Floats, table: Floats, out: Floats) -> None:
    """The entry whose position is nearest to each index."""
    last = len(table) - 1.0
    for i in range(len(indices)):
        index = indices[i]
        entry = table[np.uint64(np.rint(0.0 if not index > 0 else last if index > last else index))]
        out[i] = entry if index == index else index
