"""Scaling each value by a trailing window that ends with it. No result depends on a later value."""

import numpy as np

from evenscale.kernels.jit import Floats, Index, Integers, kernel

# The count, an anchor that is one of the values, the sums of distances from it and of their squares, the extremes.
Tally = tuple[float, float, float, float, float, float]
EMPTY: Tally = (0.0, 0.0, 0.0, 0.0, np.inf, -np.inf)
_ROUNDING = 2 * float(np.finfo(np.float64).eps)


@kernel
def _add(tally: Tally, value: float, density: float) -> Tally:
    count, anchor, total, squares, low, high = tally
    if value != value:
        return tally
    anchor = anchor if count else value
    distance = (value - anchor) * density
    return (count + 1, anchor, total + distance, squares + distance * distance, min(low, value), max(high, value))


@kernel
def _load(table: Floats, row: int) -> Tally:
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4], table[row, 5]


@kernel
def _store(table: Floats, row: int, tally: Tally) -> None:
    table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4], table[row, 5] = tally


@kernel
def _varies(low: float, high: float) -> bool:
    return high - low > _ROUNDING * max(abs(low), abs(high))


@kernel
def score_by_moments(
    values: Floats,
    ends: Integers,
    window: int,
    least: int,
    standard: bool,
    density: float,
    carried: Floats,
    out: Floats,
) -> None:
    """Standard or min-max scores within each run `ends[k] : ends[k + 1]`, at any window in linear time.

    The run is cut into blocks of `window` rows. A window is then the head of one block plus the tail of
    the last, so nothing is ever subtracted, and an outlier leaves no trace once it has passed.
    Window 0 expands: run `k` starts from the tally `carried[k]`, and leaves its own there.
    Distances are multiplied by `density`, a power of two that keeps their squares in range.
    """
    tails = np.empty((min(window, len(values)) + 1, 6))
    for run in range(len(ends) - 1):
        size = window if window else max(ends[run + 1] - ends[run], 1)
        for start in range(ends[run], ends[run + 1], size):
            head = _load(carried, run)
            has_tail = start > ends[run]
            if has_tail:
                tail = EMPTY
                for back in range(size):
                    _store(tails, size - 1 - back, tail)
                    tail = _add(tail, values[start - 1 - back], density)
            for i in range(start, min(start + size, ends[run + 1])):
                head = _add(head, values[i], density)
                count, anchor, total, squares, low, high = head
                if has_tail:
                    more, other, more_total, more_squares, more_low, more_high = _load(tails, i - start)
                    gap = (other - anchor) * density if more else 0.0
                    count, total = count + more, total + more_total + more * gap
                    squares += more_squares + gap * (2 * more_total + more * gap)
                    low, high = min(low, more_low), max(high, more_high)
                if count < least or values[i] != values[i]:
                    out[i] = np.nan
                elif not _varies(low, high):
                    out[i] = 0.0
                elif standard:
                    distance = (values[i] - anchor) * density
                    spread = squares * count - total * total
                    out[i] = (distance * count - total) / np.sqrt(spread) if 1e-290 < spread < np.inf else np.inf
                else:
                    out[i] = (values[i] - low) / (high - low)
            if not window:
                _store(carried, run, head)


@kernel
def _count(tree: Integers, rank: int, change: Index) -> None:
    node = rank + 1
    while node < len(tree):
        tree[node] += change
        node += node & -node


@kernel
def _quantile(tree: Integers, ordered: Floats, place: float, origin: float) -> float:
    """Interpolate at a place among the values that the tree counts. Measuring from `origin` saves digits."""
    whole, result = int(place), 0.0
    for side in range(1 + (place > whole)):
        node, left, stride = 0, whole + side, len(tree) >> 1
        while stride:
            skips = tree[node + stride] <= left
            left -= tree[node + stride] * skips
            node += stride * skips
            stride >>= 1
        value = ordered[node] - origin
        result = result + (value - result) * (place - whole) if side else value
    return result


@kernel
def score_by_quartiles(values: Floats, order: Integers, window: int, least: int, out: Floats) -> None:
    """Robust scores, from a Fenwick tree that counts the ranks in the window. `order` sorts the values.

    Where the interquartile range is zero, the window's whole range serves.
    """
    ranks, ordered = np.empty(len(values), np.int64), np.empty(len(values))
    for rank in range(len(values)):
        ranks[order[rank]], ordered[rank] = rank, values[order[rank]]
    nodes = 2
    while nodes <= len(values):
        nodes *= 2
    tree, count = np.zeros(nodes, np.int64), 0
    for i in range(len(values)):
        if window and i >= window and values[i - window] == values[i - window]:
            _count(tree, ranks[i - window], np.int64(-1))
            count -= 1
        out[i] = np.nan
        if values[i] == values[i]:
            _count(tree, ranks[i], np.int64(1))
            count += 1
            if count >= least:
                last = count - 1.0
                origin = _quantile(tree, ordered, np.floor(last / 2), np.float64(0))
                low, high = _quantile(tree, ordered, last / 4, origin), _quantile(tree, ordered, last * 3 / 4, origin)
                if not _varies(origin + low, origin + high):
                    low, high = _quantile(tree, ordered, np.float64(0), origin), _quantile(tree, ordered, last, origin)
                distance = (values[i] - origin) - _quantile(tree, ordered, last / 2, origin)
                out[i] = distance / (high - low) if _varies(origin + low, origin + high) else 0.0
