"""One row at a time, where the cost of a call counts for more than the arithmetic.

The fast paths take only what is plainly right. Any other row goes the general way, and gets its error there.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np

from evenscale.core.lines import line_table
from evenscale.core.plan import Plan
from evenscale.core.steps import Steps
from evenscale.errors import CellError, EvenscaleError
from evenscale.exports.formulas import Formulas, checked, is_numeric, run_steps
from evenscale.exports.graph import Node
from evenscale.exports.python_function import Declined, compiled, python_tracer
from evenscale.exports.tracing import InexpressibleError
from evenscale.kernels.jit import Array
from evenscale.kernels.lines import line_tile
from evenscale.scaling.apply import Applier
from evenscale.scaling.matching import require_columns
from evenscale.tables.wrap import as_table

_FLOATS = {np.dtype(np.float64): sys.float_info.max, np.dtype(np.float32): float(np.finfo(np.float32).max)}
_DECLINED = (Declined, KeyError, ArithmeticError, ValueError)


class RowRunner:
    """Applies each column's steps to an array of one row, or undoes them, with the bits that `Runner` gives."""

    def __init__(self, steps: Sequence[Steps], *, inverse: bool = False) -> None:
        self.steps, self.inverse = steps, inverse
        self._shape = (1, len(steps))
        self._lines = line_table(steps, inverse)
        self._called = False

    def run(self, row: Any) -> Array | None:
        """None unless it is a NumPy array of floats, shaped (1, columns), all of which have a result."""
        if type(row) is not np.ndarray or row.shape != self._shape or row.dtype not in _FLOATS:
            return None
        if self._lines is not None:
            source, out = row[None].copy(), np.empty((1, *self._shape), row.dtype)
            source.setflags(write=False)
            return out[0] if line_tile(source, 0, 1, 0, 1, self._lines, out) else None
        if not self._called:  # Compiling costs more than one call saves, and leave-one-out makes only one.
            self._called = True
            return None
        with suppress(*_DECLINED):
            results = self._function(cells := row[0].tolist())
            largest = _FLOATS[row.dtype]
            if all(abs(y) <= largest or (x != x and y != y) for x, y in zip(cells, results, strict=True)):
                return np.array([results], row.dtype)
        return None

    @cached_property
    def _function(self) -> Callable[[Any], list[Any]]:
        ops = python_tracer()
        cells = (checked(Node("column", position), ops) for position in range(len(self.steps)))
        return _compiled_or_declining(
            lambda: [run_steps(x, own, ops, inverse=self.inverse) for x, own in zip(cells, self.steps, strict=True)]
        )


def _compiled_or_declining(trace: Callable[[], Sequence[Node]]) -> Callable[[Any], list[Any]]:
    def decline(row: Any) -> list[Any]:
        raise Declined

    try:
        return compiled(trace())
    except InexpressibleError:
        return decline


class RecordRunner:
    """Applies a plan to a mapping from column names to values."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        numeric = [column for column in plan.columns if is_numeric(column)]
        self._needed = {column.name for column in plan.columns if column.needed}
        self._names = [name for column in numeric for name in column.outputs]
        self._sources = {name: column.name for column in numeric for name in column.outputs}
        self._unchanged = [column.name for column in numeric if not (column.changes or plan.missing)]
        self._replaced = {column.name: column.outputs for column in plan.columns if column.outputs != (column.name,)}
        self._made = {name for outputs in self._replaced.values() for name in outputs}
        self._unread = self._needed - {column.name for column in numeric}
        self._applier = Applier(plan)
        formulas = Formulas(plan, python_tracer())
        self._function = _compiled_or_declining(
            lambda: [o.formula for o in formulas.outputs() if o.name in self._sources]
        )

    def run(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        if type(row) is not dict:
            if not hasattr(row, "keys"):
                raise EvenscaleError(f"Expected a dict from column names to values, not {type(row).__name__}.")
            row = dict(row)  # A defaultdict would make up what it lacks.
        try:
            if not (row.keys() >= self._unread and row.keys().isdisjoint(self._made)):
                raise Declined
            values = self._function(row)
            if not isfinite(sum(values)):
                values = [
                    y if isfinite(y) else self._gap(row, name) for name, y in zip(self._names, values, strict=True)
                ]
        except _DECLINED:
            values = None
        if values is None:
            if not all(isinstance(key, str) for key in row):
                keys = {str(key): key for key in row}
                scaled = self.run({name: row[key] for name, key in keys.items()})
                return {keys.get(name, name): value for name, value in scaled.items()}
            values = self._run_as_table(row)
        result = row.copy()
        result.update(zip(self._names, values))  # noqa: B905 (`strict` costs a tenth of the call)
        for name in self._unchanged:
            result[name] = row[name]
        if not self._replaced:
            return result
        return {name: result[name] for key in row for name in self._replaced.get(key, (key,))}

    def _gap(self, row: Mapping[str, Any], name: str) -> float | None:
        """None and NaN each stay what they were."""
        cell = row[self._sources[name]]
        if cell is None or cell in self.plan.missing:
            return None
        if cell != cell:
            return np.nan
        raise Declined

    def _run_as_table(self, row: Mapping[str, Any]) -> list[Any]:
        import polars as pl

        from evenscale.exports.polars_expressions import time_type

        pandas, columns = sys.modules.get("pandas"), []
        for name, cell in row.items():
            column = self._applier.by_name.get(name)
            if column is None or not (is_numeric(column) or name in self.plan.by):
                cell = None  # It passes through, and may be of any type.
            elif hasattr(cell, "__len__") and not isinstance(cell, str | bytes):
                raise CellError(name, 0, f"the value is a {type(cell).__name__}. Give one value, or use `transform`.")
            elif pandas and (cell is pandas.NA or cell is pandas.NaT):
                cell = None
            timed = column is not None and column.encoding.unit not in ("float", "integer")
            dtype = None if cell is not None else time_type(column.encoding) if column and timed else pl.Float64
            columns.append(pl.Series(name, np.array([cell]) if isinstance(cell, np.generic) else [cell], dtype))
        table = as_table(pl.DataFrame(columns))
        require_columns(table, [column.name for column in self.plan.columns if column.needed])
        scaled = self._applier.transform(table).row(0, named=True)
        return [scaled[name] for name in self._names]
