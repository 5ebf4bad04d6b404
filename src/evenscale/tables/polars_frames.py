"""Polars tables."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from evenscale.kernels.jit import Array
from evenscale.tables.frames import FrameTable

_PLAIN = {getattr(pl, name): np.dtype(name.lower()) for name in ("Float64", "Float32", "Int64", "Int32")}


class PolarsTable(FrameTable):
    def __init__(self, frame: pl.DataFrame, *, series: bool = False) -> None:
        super().__init__(frame, frame.columns, frame.height, series=series)

    @cached_property
    def plain_types(self) -> Sequence[np.dtype[Any] | None]:
        return [_PLAIN.get(type(dtype)) for dtype in self.native.dtypes]

    @cached_property
    def _columns(self) -> list[pl.Series]:
        return list(self.native.get_columns())

    @cached_property
    def _block(self) -> Array:
        return np.asarray(self.native.to_numpy())

    def _native_column(self, position: int) -> pl.Series:
        return self._columns[position]

    def _has_nulls(self, position: int) -> bool:
        return self._columns[position].has_nulls()

    def _new_floats(self, values: Array) -> pl.Series:
        return pl.Series(values)

    def _factorised(self, column: pl.Series) -> tuple[Array, list[Any]]:
        labels = column.drop_nulls().unique()
        recoded = pl.first().replace_strict(labels, pl.int_range(len(labels), eager=True), default=-1)
        return column.to_frame().select(recoded).to_series().to_numpy(), labels.to_list()  # An expression uses threads.

    def _assemble(self, columns: dict[str, Any]) -> pl.DataFrame:
        return pl.DataFrame(columns)
