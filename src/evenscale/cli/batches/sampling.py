"""A bounded random sample of rows that come in batches."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from evenscale.files.sheet import Sheet, stacked
from evenscale.kernels.jit import Array
from evenscale.tables.base import Table

_MOST_ROWS, _LEAST_ROWS, _MOST_VALUES = 25_000, 2000, 1 << 20


class RowSample(NamedTuple):
    """Each row draws a ticket, and those with the lowest stay, in their order."""

    values: pl.DataFrame
    tickets: Array

    @classmethod
    def of(cls, values: pl.DataFrame, among: pl.Series | None, batch_number: int) -> "RowSample":
        rows = np.arange(values.height) if among is None else among.arg_true().to_numpy()
        tickets = np.random.PCG64(batch_number).random_raw(len(rows))
        chosen = _lowest(tickets, values.width)
        return cls(values[rows[chosen]], tickets[chosen])

    def merge(self, other: "RowSample") -> "RowSample":
        tickets = np.concatenate([self.tickets, other.tickets])
        chosen = _lowest(tickets, self.values.width)
        return RowSample(stacked([self.values, other.values], self.values.columns)[chosen], tickets[chosen])

    def table(self, like: Sheet) -> Table:
        return replace(like, values=self.values).table()


def _lowest(tickets: Array, columns: int) -> Array:
    most = min(max(_MOST_VALUES // columns, _LEAST_ROWS), _MOST_ROWS)
    return np.arange(len(tickets)) if len(tickets) <= most else np.sort(np.argpartition(tickets, most)[:most])
