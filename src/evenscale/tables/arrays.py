"""NumPy arrays of any number of dimensions, features last."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from numbers import Number
from typing import Any

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.plan import Encoding
from evenscale.errors import EvenscaleError
from evenscale.kernels.jit import Array, Integers
from evenscale.tables.base import Changes, ColumnType, Labelled, NewColumn, Table, as_label, objects_as_numbers
from evenscale.tables.encoding import FLOAT, INTEGER, LARGE_INTEGER, Times, in_width

_TYPES: dict[str, ColumnType] = {
    "f": "float", "i": "integer", "u": "integer", "b": "boolean", "M": "time", "m": "time", "U": "text", "T": "text",
}  # fmt: skip


@lru_cache(maxsize=8)
def position_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))


class ArrayTable(Table):
    """A one-dimensional array is one column."""

    def __init__(self, array: Array) -> None:
        if array.ndim == 0 or array.dtype.kind not in (*_TYPES, "O"):
            raise EvenscaleError(
                f"Expected a table or an array of real numbers, not {array.ndim} dimensions of {array.dtype}."
            )
        self.shape = array.shape
        self.matrix = array[:, None] if array.ndim == 1 else array.reshape(prod(array.shape[:-1]), array.shape[-1])
        super().__init__(position_names(self.matrix.shape[1]), len(self.matrix), named=False)

    @property
    def all_floats(self) -> bool:
        return self.matrix.dtype.kind == "f"

    def type_of(self, name: str) -> ColumnType:
        if self.matrix.dtype.kind != "O":
            return _TYPES[self.matrix.dtype.kind]
        column = self.matrix[:, self.positions[name]]
        kinds = set(map(type, column[_present(column)]))
        if all(issubclass(kind, Number | np.bool_) for kind in kinds):
            return "integer" if self.values(name).dtype.kind == "i" else "float"
        return "text" if any(issubclass(kind, str) for kind in kinds) else "other"

    def values(self, name: str) -> Array:
        column = self.matrix[:, self.positions[name]]
        if column.dtype.kind in "mM":
            return np.ma.filled(column, column.dtype.type("NaT", "s"))
        return objects_as_numbers(column, _present(column)) if column.dtype.kind == "O" else column

    def _find_labels(self, name: str, rows: int | None) -> Labelled:
        column = self.matrix[:rows, self.positions[name]]
        cells = np.ma.getdata(column)
        present = _present(cells) & ~np.ma.getmaskarray(column)
        codes = np.full(len(cells), -1)
        if cells.dtype.kind != "O":
            labels, codes[present] = np.unique(cells[present], return_inverse=True)
            return Labelled(codes, list(map(as_label, labels)))
        seen: dict[Any, int] = {}
        codes[present] = [seen.setdefault(cell, len(seen)) for cell in cells[present]]
        return Labelled(codes, list(map(as_label, seen)))

    def _take(self, rows: Integers) -> "ArrayTable":
        return ArrayTable(self.matrix[rows])

    def encodings(self, names: Sequence[str], *, shiftable: bool) -> list[Encoding]:
        matrix = np.ma.getdata(self.matrix)
        if matrix.dtype.kind in "fb":
            return [FLOAT] * len(names)
        if matrix.dtype.kind in "iu" and max(-int(matrix.min()), int(matrix.max())) <= LARGE_INTEGER:
            return [INTEGER] * len(names)
        return super().encodings(names, shiftable=shiftable)

    def block(self, names: Sequence[str]) -> Array | None:
        if self.matrix.dtype.kind not in "fiub":
            return None
        return self.matrix if names == self.names else self.matrix.take([self.positions[name] for name in names], 1)

    def rebuild(self, numbers: Columns, changes: Changes) -> Array:
        if not changes and len(numbers.blocks) == 1 and numbers.names == self.names:
            matrix = numbers.blocks[0]
        else:
            columns = [
                self.matrix[:, position] if values is None else self._plain(values)
                for position, _, values in self.outputs(numbers, changes)
            ]
            if len({column.dtype for column in columns}) > 1 and not all(map(_fits_a_float, columns)):
                columns = [column.astype(object) for column in columns]
            matrix = np.array([_filled(column) for column in columns]).T
        if matrix.dtype.kind == "f":
            matrix = in_width(position_names(matrix.shape[1]), matrix, self.matrix.dtype)
            if isinstance(self.matrix, np.ma.MaskedArray):
                matrix = np.ma.array(matrix, mask=np.isnan(matrix))
        if len(self.shape) == 1:
            return matrix[:, 0] if matrix.shape[1] == 1 else matrix
        return matrix.reshape(*self.shape[:-1], matrix.shape[1])

    def _plain(self, values: NewColumn) -> Array:
        if isinstance(values, Times):
            return values.values
        if isinstance(values, Labelled):
            text = any(isinstance(label, str) for label in values.labels)
            return np.array([*values.labels, None], object if text else np.float64)[values.codes]
        if self.matrix.dtype == np.float32 and values.dtype.kind == "f":
            return values.astype(np.float32, copy=False)
        return values


def _fits_a_float(column: Array) -> bool:
    """A column that does not makes the result an array of objects, so that nothing is lost."""
    return column.dtype.kind in "fb" or (
        column.dtype.kind in "iu" and not np.ma.filled(abs(column) > 1 << 53, False).any()
    )


def _filled(column: Array) -> Array:
    if not np.ma.is_masked(column):
        return column
    return np.where(np.ma.getmask(column), np.nan, column if _fits_a_float(column) else column.astype(object))


def _present(cells: Array) -> Array:
    if cells.dtype.kind != "O":
        return np.asarray(cells == cells)
    # pandas' NA is neither equal nor unequal to itself.
    return np.array([cell is not None and str(cell == cell) == "True" for cell in cells], bool)
