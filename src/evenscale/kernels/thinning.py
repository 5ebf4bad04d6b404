"""Merging sorted runs of weighted points, and thinning a run that has grown long."""

import numpy as np

from evenscale.kernels.jit import Floats, Integers, kernel

# Values, their weights (none means ones), and where each run starts and stops.
Runs = tuple[Floats, Floats, Integers, Integers]


@kernel
def merge_runs(mine: Runs, theirs: Runs, exact: int, points: int, values: Floats, weights: Floats) -> Integers:
    """Merge each pair of runs, with equal values as one point. Returns where the merged runs end.

    A run of more than `exact` points is thinned, so that no point takes in over `1 / points` of the weight.
    """
    (left, left_weights, left_starts, left_stops), (right, right_weights, right_starts, right_stops) = mine, theirs
    ends = np.zeros(len(left_starts) + 1, np.int64)
    for run in range(len(left_starts)):
        i, i_stop, j, j_stop = left_starts[run], left_stops[run], right_starts[run], right_stops[run]
        start = end = ends[run]
        total, last = 0.0, np.nan
        while i < i_stop or j < j_stop:
            if j == j_stop or (i < i_stop and left[np.uint64(i)] <= right[np.uint64(j)]):
                value, weight = left[np.uint64(i)], left_weights[np.uint64(i)] if len(left_weights) else 1.0
                i += 1
            else:
                value, weight = right[np.uint64(j)], right_weights[np.uint64(j)] if len(right_weights) else 1.0
                j += 1
            if value == last:
                weights[np.uint64(end - 1)] += weight
            else:
                values[np.uint64(end)], weights[np.uint64(end)], last = value, weight, value
                end += 1
            total += weight
        ends[run + 1] = (
            start + _thin(values[start:end], weights[start:end], total, points) if end - start > exact else end
        )
    return ends


@kernel
def _thin(values: Floats, weights: Floats, total: float, points: int) -> int:
    """Replace light neighbours by their mean, in place. A heavy value is never split or moved.

    Points get lighter towards the ends, where a power transform feels each one, and the extremes stay alone.
    """
    most, tail_share, per_total = total / points, 200 / points, 1 / total
    size, before, i = 0, 0.0, 0
    while i < len(values):
        first, weight, moment = values[np.uint64(i)], weights[np.uint64(i)], 0.0
        room = min(most, tail_share * before, (total - before) * tail_share / (1 + tail_share))
        i += 1
        while i < len(values) - 1 and weight + weights[np.uint64(i)] <= room:
            moment += (values[np.uint64(i)] - first) * (weights[np.uint64(i)] * per_total)
            weight += weights[np.uint64(i)]
            i += 1
        values[np.uint64(size)] = min(first + moment * (total / weight), values[np.uint64(i - 1)])
        weights[np.uint64(size)] = weight
        size, before = size + 1, before + weight
    return size
