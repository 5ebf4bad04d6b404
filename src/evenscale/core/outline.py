"""The rough shape of columns, from a sample so small that every fit can afford it."""

from functools import lru_cache

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.digest import Digest
from evenscale.core.distribution import Distribution
from evenscale.core.moments import Moments
from evenscale.core.sketches import COARSE
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Integers


def sample_size(columns: int) -> int:
    return min(max((1 << 19) // max(columns, 1), 256), 2048)


@lru_cache(maxsize=8)
def spread_rows(rows: int, size: int) -> Integers:
    """One row from each of `size` even stretches, at a random but fixed place, so that no period is favoured."""
    if rows <= size:
        return np.arange(rows)
    ends = np.arange(size + 1) * rows // size
    return ends[:-1] + (np.random.PCG64(0).random_raw(size) >> 1).astype(np.int64) % np.diff(ends)


def sample_of(columns: Columns) -> Columns:
    return columns.take_rows(spread_rows(columns.rows, sample_size(len(columns.names))))


def outline_of(sample: Columns, moments: Moments) -> Digest:
    """`moments` are of all the rows, and each sampled value stands for its share of them."""

    def weighed(position: int) -> Distribution:
        values = Distribution.of(sample[position].astype(np.float64)).values
        return Distribution(values, np.full(len(values), moments.count[position] / max(len(values), 1)))

    summary = Summary(sample.names, moments, lambda positions: list(map(weighed, positions)))
    return Digest.condensing(summary, range(len(sample.names)), COARSE)
