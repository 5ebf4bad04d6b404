"""Picking from tables: the one column of a target, and a fixed sample of rows."""

from typing import Any

import numpy as np

from evenscale.errors import EvenscaleError
from evenscale.kernels.jit import Integers
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table


def single_column(data: Any, rows: int, name: str) -> Table:
    table = as_table(data)
    if (table.rows, len(table.names)) != (rows, 1):
        raise EvenscaleError(
            f"{name} has {table.rows} rows of {len(table.names)} columns. Give one value for each of the {rows} rows."
        )
    table.rename([name])  # An error then names the argument, and not a feature "x0".
    return table


def sample_rows(rows: int, most: int | None) -> Integers:
    """At most `most` positions, in order, and the same on every run."""
    if most is None or rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
