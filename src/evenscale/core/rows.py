"""Scaling rows to unit length."""

from typing import Literal

import numpy as np

from evenscale.core.columns import TILE_VALUES, Columns
from evenscale.kernels.jit import Array, Integers, frozen
from evenscale.kernels.norms import L1, L2, MAX, normalise_runs
from evenscale.kernels.threads import spread
from evenscale.kernels.transpose import scatter

Norm = Literal["l1", "l2", "max"]
_CODES = {"l1": L1, "l2": L2, "max": MAX}
_EVEN_ROWS = np.empty(0, np.int64)


def normalise_rows(values: Array, rows: int, norm: Norm, ends: Integers = _EVEN_ROWS) -> tuple[Array, bool]:
    """Scale flat row-major values, and say if none was infinite. `ends` delimits rows that differ in length."""
    out, source = np.empty_like(values), frozen(values)
    width = len(values) // max(rows, 1)
    height = max(TILE_VALUES // max(width, 1), 1)

    def work(first: int) -> bool:
        return normalise_runs(source, ends, width, first, min(first + height, rows), _CODES[norm], out)

    return out, all(spread(work, range(0, rows, height), len(values)))


def row_major(columns: Columns) -> Array:
    """Each band is turned while it is in the cache."""
    if len(columns.blocks) == 1 and columns.blocks[0].flags.c_contiguous:
        return columns.blocks[0]
    rows = np.empty((columns.rows, len(columns.names)), columns.dtype)
    height = max(TILE_VALUES // len(columns.names), 64)

    def turn(start: int) -> None:
        parts = [block[start : start + height].T for block in columns.blocks]
        scatter(np.ascontiguousarray(np.concatenate(parts), np.float64), rows[start : start + height], 0)

    spread(turn, range(0, columns.rows, height), columns.size)
    return rows
