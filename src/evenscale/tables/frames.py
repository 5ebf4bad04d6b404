"""What Polars and Arrow tables have in common, through narwhals."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, cast

import narwhals as nw
import numpy as np

from evenscale.core.columns import Columns
from evenscale.errors import EvenscaleError
from evenscale.kernels.jit import Array, Integers
from evenscale.tables.base import (
    FLOAT_TYPES,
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

# Columns shorter than this are copied into one matrix, which costs less than meeting each alone.
_COPIED_ROWS = 1 << 14


class FrameTable(Table):
    """If `series`, a result of one column comes back as a series too.

    narwhals spends some 20 us on each column. So subclasses reach plain numbers through their library's own calls.
    """

    def __init__(self, native: Any, names: list[str], rows: int, *, series: bool = False) -> None:
        self.native, self.own_names, self.series = native, names, series
        super().__init__(names, rows, named=True)

    @property
    @abstractmethod
    def plain_types(self) -> Sequence[np.dtype[Any] | None]:
        """For each column, the NumPy type if it is a float or integer of 32 or 64 bits."""

    @abstractmethod
    def _native_column(self, position: int) -> Any: ...

    @abstractmethod
    def _has_nulls(self, position: int) -> bool: ...

    @abstractmethod
    def _new_floats(self, values: Array) -> Any: ...

    @abstractmethod
    def _factorised(self, column: Any) -> tuple[Array, list[Any]]:
        """Each value's position among the distinct ones, or -1 for null; and those."""

    @abstractmethod
    def _assemble(self, columns: dict[str, Any]) -> Any: ...

    @cached_property
    def frame(self) -> nw.DataFrame[Any]:
        return nw.from_native(self.native, eager_only=True)  # type: ignore[no-any-return]

    @cached_property
    def dtypes(self) -> list[Any]:
        return self.frame.schema.dtypes()

    def _column(self, name: str) -> nw.Series[Any]:
        return self._at(self.positions[name])

    def _at(self, position: int) -> nw.Series[Any]:
        # Polars would take a name such as ^a.*$ for a pattern.
        return self.frame.get_column(self.own_names[position]).alias("value")

    def type_of(self, name: str) -> ColumnType:
        if (plain := self.plain_types[self.positions[name]]) is not None:
            return "float" if plain.kind == "f" else "integer"
        dtype = self.dtypes[self.positions[name]]
        if dtype.is_numeric():
            return "integer" if dtype.is_integer() else "float"
        if dtype in (nw.Date, nw.Datetime, nw.Duration):
            return "time"
        if dtype in (nw.Categorical, nw.Enum):
            return "category"
        return "boolean" if dtype == nw.Boolean else "text" if dtype == nw.String else "other"

    def time_zone(self, name: str) -> str | None:
        position = self.positions[name]
        return getattr(self.dtypes[position], "time_zone", None) if self.plain_types[position] is None else None

    @cached_property
    def all_floats(self) -> bool:
        return set(self.plain_types) in FLOAT_TYPES

    @cached_property
    def _block(self) -> Array:
        return np.array([self._native_column(position).to_numpy() for position in range(len(self.names))]).T

    def block(self, names: Sequence[str]) -> Array | None:
        return self._block if self.all_floats and 0 < self.rows < _COPIED_ROWS and names == self.names else None

    def values(self, name: str) -> Array:
        position = self.positions[name]
        if (plain := self.plain_types[position]) is not None and (plain.kind == "f" or not self._has_nulls(position)):
            return np.asarray(self._native_column(position).to_numpy())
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
        if (
            column.dtype == nw.Datetime and getattr(column.dtype, "time_unit", "") == "ns"
        ):  # A label is no finer than Python's own times.
            column = column.dt.truncate("1us")
        try:
            codes, labels = self._factorised((column.fill_nan(None) if column.dtype.is_float() else column).to_native())
        except NotImplementedError:
            raise EvenscaleError(f"Column {name!r} has a type that cannot be a label. Convert it to text.") from None
        return Labelled(codes.astype(np.int64, copy=False), list(map(as_label, labels)))

    def least_if_distinct(self, name: str, most: int) -> tuple[str, ...] | None:
        words = _decoded(self._column(name)).drop_nulls().cast(nw.String)
        words = words.filter(words.str.strip_chars() != "")
        return tuple(words.sort().head(most).to_list()) if words.n_unique() == len(words) else None

    def _take(self, rows: Integers) -> Self:
        return type(self)(self.frame[rows].to_native())  # type: ignore[call-arg]

    def rebuild(self, numbers: Columns, changes: Changes) -> Any:
        columns = {}
        for position, name, values in self.outputs(numbers, changes):
            name = self.own_names[position] if name is None else name
            if values is None:
                columns[name] = self._native_column(position)
            elif self._stays_plain(position, values):
                columns[name] = self._new_floats(cast("Array", values))
            else:
                columns[name] = self._series(name, values, self._at(position)).to_native()
        result = self._assemble(columns)
        return (
            nw.from_native(result, eager_only=True)[:, 0].to_native() if self.series and len(columns) == 1 else result
        )

    def _stays_plain(self, position: int, values: NewColumn) -> bool:
        """Floats from a plain column with no nulls, where no NaN needs to become one."""
        plain = self.plain_types[position]
        if plain is None or type(values) is not np.ndarray or values.dtype.kind != "f" or self._has_nulls(position):
            return False
        return plain.kind == "f" or not np.isnan(values).any()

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


def _with_nulls(series: nw.Series[Any], nulls: nw.Series[Any]) -> nw.Series[Any]:
    frame = series.to_frame().with_columns(null=nulls)
    return frame.select(nw.when(~nw.col("null")).then(nw.col("value")))[:, 0]
