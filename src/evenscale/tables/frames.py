"""Polars and Arrow tables, through narwhals."""

from typing import Any

import narwhals as nw
import numpy as np

from evenscale.core.columns import Columns
from evenscale.kernels.jit import Array
from evenscale.tables.base import (
    Changes,
    ColumnType,
    Labelled,
    NewColumn,
    Table,
    as_label,
    labelled_by_counting,
    objects_as_numbers,
)
from evenscale.tables.encoding import Times, in_width


class FrameTable(Table):
    """If `series`, a result of one column comes back as a series too."""

    def __init__(self, frame: nw.DataFrame[Any], *, series: bool = False) -> None:
        self.frame = frame
        self.series = series
        self.own_names = frame.columns
        self.dtypes = frame.schema.dtypes()
        super().__init__(self.own_names, len(frame), named=True)

    def _column(self, name: str) -> nw.Series[Any]:
        return self._at(self.positions[name])

    def _at(self, position: int) -> nw.Series[Any]:
        # Polars would take a name such as ^a.*$ for a pattern.
        return self.frame.get_column(self.own_names[position]).alias("value")

    def type_of(self, name: str) -> ColumnType:
        dtype = self.dtypes[self.positions[name]]
        if dtype.is_numeric():
            return "integer" if dtype.is_integer() else "float"
        if dtype in (nw.Date, nw.Datetime, nw.Duration):
            return "time"
        if dtype in (nw.Categorical, nw.Enum):
            return "category"
        return "boolean" if dtype == nw.Boolean else "text" if dtype == nw.String else "other"

    def time_zone(self, name: str) -> str | None:
        return getattr(self.dtypes[self.positions[name]], "time_zone", None)

    def values(self, name: str) -> Array:
        column, column_type = self._column(name), self.type_of(name)
        if column.dtype in (nw.Int128, nw.UInt128):
            return objects_as_numbers(np.array(column.to_list(), object), ~column.is_null().to_numpy())
        if column_type == "float" and not column.dtype.is_float():
            column = column.cast(nw.Float64)
        elif column_type == "time" and self.time_zone(name):
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        elif column_type in ("integer", "boolean") and column.null_count():
            filled = column.fill_null(False if column_type == "boolean" else 0)
            return np.ma.array(filled.to_numpy(), mask=column.is_null().to_numpy())
        return column.to_numpy()

    def _find_labels(self, name: str, rows: int | None) -> Labelled:
        column = _decoded(self._column(name))[:rows]
        if column.null_count() == len(column):
            return Labelled(np.full(len(column), -1), [])
        if self.type_of(name) == "integer" and (labelled := labelled_by_counting(self.values(name)[:rows])):
            return labelled
        if column.dtype.is_float():
            column = column.fill_nan(None)
        labels = column.drop_nulls().unique().to_list()
        recoded = nw.col("value").replace_strict(labels, range(len(labels)), default=-1, return_dtype=nw.Int64)
        codes = column.to_frame().select(recoded)["value"]  # As an expression, it runs on threads.
        return Labelled(codes.fill_null(-1).to_numpy(), list(map(as_label, labels)))

    def rebuild(self, numbers: Columns, changes: Changes) -> Any:
        columns = {}
        for position, name, values in self.outputs(numbers, changes):
            source, name = self._at(position), self.own_names[position] if name is None else name
            columns[name] = source if values is None else self._series(name, values, source)
        frame = self.frame.select(series.alias(name) for name, series in columns.items())
        return (frame[:, 0] if self.series and len(columns) == 1 else frame).to_native()

    def _series(self, name: str, values: NewColumn, source: nw.Series[Any]) -> nw.Series[Any]:
        def new(data: Any) -> nw.Series[Any]:
            return nw.new_series(source.name, data, backend=self.frame.implementation)

        if isinstance(values, Labelled):
            return new([*values.labels, None])[np.where(values.codes < 0, len(values.labels), values.codes)]
        if isinstance(values, Times):
            times = new(values.values)
            if values.time_zone:
                return times.dt.replace_time_zone("UTC").dt.convert_time_zone(values.time_zone)
            return times
        if np.ma.is_masked(values):
            return _with_nulls(new(np.ma.getdata(values)), new(np.ma.getmask(values)))
        if values.dtype.kind != "f":
            return new(values)
        series = new(in_width([name], values, np.dtype(np.float16)) if source.dtype == nw.Float16 else values)
        if not source.dtype.is_float():
            return series.fill_nan(None) if np.isnan(values).any() else series
        # These containers tell NaN from null, and each stays what it was.
        return _with_nulls(series, source.is_null() & new(np.isnan(values))) if source.null_count() else series


def _decoded(column: nw.Series[Any]) -> nw.Series[Any]:
    """Categories as their values, and text in the form that every operation takes."""
    if column.implementation.is_pyarrow() and column.dtype in (nw.Categorical, nw.String):
        native = column.to_native()
        plain = getattr(native.type, "value_type", native.type)
        decoded: nw.Series[Any] = nw.from_native(
            native.cast("large_string" if plain == "string_view" else plain), series_only=True
        )
        return decoded.alias("value")
    return column.cast(nw.String) if column.dtype in (nw.Categorical, nw.Enum) else column


class BatchTable(FrameTable):
    """An Arrow record batch, which narwhals does not know."""

    def __init__(self, batch: Any) -> None:
        import pyarrow as pa

        super().__init__(nw.from_native(pa.Table.from_batches([batch]), eager_only=True))

    def rebuild(self, numbers: Columns, changes: Changes) -> Any:
        import pyarrow as pa

        table = super().rebuild(numbers, changes)
        return pa.record_batch([column.combine_chunks() for column in table.columns], table.schema)


def _with_nulls(series: nw.Series[Any], nulls: nw.Series[Any]) -> nw.Series[Any]:
    frame = series.to_frame().with_columns(null=nulls)
    return frame.select(nw.when(~nw.col("null")).then(nw.col("value")))[:, 0]
