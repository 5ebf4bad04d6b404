"""pandas tables, whose index, column labels of any type, object columns and nullable types need care."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evenscale.core.columns import Columns
from evenscale.kernels.jit import Array, Integers
from evenscale.tables.base import (
    FLOAT_TYPES,
    Changes,
    ColumnType,
    Labelled,
    NewColumn,
    Table,
    as_label,
    objects_as_numbers,
)
from evenscale.tables.encoding import Times, in_width

_BY_KIND: dict[str, ColumnType] = {
    "f": "float", "i": "integer", "u": "integer", "b": "boolean", "M": "time", "m": "time", "U": "text", "c": "other",
}  # fmt: skip
_BY_CONTENT: dict[str, ColumnType] = {
    **dict.fromkeys(["floating", "mixed-integer-float", "decimal", "empty"], "float"),
    **dict.fromkeys(["string", "mixed", "mixed-integer"], "text"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "time"),
    "integer": "integer",
    "boolean": "boolean",
    "categorical": "category",
}


class PandasTable(Table):
    def __init__(self, data: Any) -> None:
        self.source = data
        self.series = isinstance(data, pd.Series)
        self.frame = data.to_frame() if self.series else data
        self.dtypes = self.frame.dtypes.tolist()
        self.labels = self.frame.columns.tolist()
        self._types: dict[int, ColumnType] = {}
        super().__init__(list(map(str, self.labels)), len(data), named=not self.series or data.name is not None)

    @property
    def all_sparse(self) -> bool:
        return bool(self.dtypes) and all(isinstance(dtype, pd.SparseDtype) for dtype in self.dtypes)

    @property
    def has_text_names(self) -> bool:
        return set(map(type, self.labels)) == {str}

    def _column(self, position: int) -> Any:
        return self.frame.iloc[:, position]

    def type_of(self, name: str) -> ColumnType:
        position = self.positions[name]
        if self.dtypes[position].kind in _BY_KIND:
            return _BY_KIND[self.dtypes[position].kind]
        if position not in self._types:
            column = self._column(position)
            content = pd.api.types.infer_dtype(column)
            nested = content.startswith("mixed") and not column.map(pd.api.types.is_scalar).all()
            self._types[position] = "other" if nested else _BY_CONTENT.get(content, "other")
        return self._types[position]

    def time_zone(self, name: str) -> str | None:
        dtype = self.dtypes[self.positions[name]]
        zone = getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
        # Only a zone with a standard name can be saved. Any other comes back as UTC, which is the same moment.
        return None if zone is None else "UTC" if "(" in str(zone) else str(zone)

    def values(self, name: str) -> Array:
        column, column_type = self._column(self.positions[name]), self.type_of(name)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
            return np.asarray(column)
        if column_type == "time":
            naive = (
                pd.to_timedelta(column)
                if column.dtype.kind == "m"
                else pd.to_datetime(column, utc=True).dt.tz_localize(None)
            )
            return np.asarray(naive.to_numpy())
        if column.dtype == object:
            return objects_as_numbers(column.to_numpy(), column.notna().to_numpy())
        if column_type == "float":
            dtype = (
                column.dtype.numpy_dtype if column.dtype.kind == "f" and hasattr(column.dtype, "numpy_dtype") else float
            )
            return np.asarray(column.to_numpy(dtype, na_value=np.nan))
        whole = column.to_numpy(np.uint64 if column.dtype.kind == "u" else np.int64, na_value=0)
        return np.ma.array(whole, mask=column.isna().to_numpy())

    def _find_labels(self, name: str, rows: int | None) -> Labelled:
        codes, labels = pd.factorize(self._column(self.positions[name]).iloc[:rows])
        return Labelled(codes.astype(np.int64, copy=False), list(map(as_label, labels.tolist())))

    def _take(self, rows: Integers) -> "PandasTable":
        return PandasTable(self.frame.iloc[rows])

    @cached_property
    def all_floats(self) -> bool:
        return set(self.dtypes) in FLOAT_TYPES

    def block(self, names: Sequence[str]) -> Array | None:
        return self.frame.to_numpy() if self.all_floats and names == self.names else None

    def rebuild(self, numbers: Columns, changes: Changes) -> Any:
        if not changes and len(numbers.blocks) == 1 and self.dtypes == [numbers.blocks[0].dtype] * len(numbers.names):
            frame = pd.DataFrame(numbers.blocks[0], self.frame.index, self.frame.columns, copy=False)
        else:
            outputs = list(self.outputs(numbers, changes))
            columns = [
                self._column(position).reset_index(drop=True) if values is None else self._array(values, position)
                for position, _, values in outputs
            ]
            frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
            frame.index = self.frame.index
            labels = [self.labels[position] if name is None else name for position, name, _ in outputs]
            frame.columns = self.frame.columns if labels == self.labels else labels
        if not self.series or frame.shape[1] > 1:
            return frame
        return frame.iloc[:, 0].rename(self.source.name if frame.columns[0] == self.labels[0] else frame.columns[0])

    def _array(self, values: NewColumn, position: int) -> Any:
        if isinstance(values, Labelled):
            return pd.Series(values.labels).array.take(values.codes, allow_fill=True)
        if isinstance(values, Times):
            times = pd.Series(values.values)
            return times.dt.tz_localize("UTC").dt.tz_convert(values.time_zone) if values.time_zone else times
        if np.ma.is_masked(values):
            return pd.arrays.IntegerArray(np.ma.getdata(values), np.ma.getmask(values))
        source = self.dtypes[position]
        if values.dtype.kind != "f" or not hasattr(source, "numpy_dtype"):
            return in_width([self.names[position]], values, source)
        if isinstance(source, pd.ArrowDtype):
            return pd.array(values, f"{values.dtype}[pyarrow]")
        return pd.arrays.FloatingArray(np.ascontiguousarray(values), np.isnan(values))
