"""A plan as native Polars expressions."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from evenscale.core.plan import Encoding, Label, Plan
from evenscale.exports.formulas import Formulas, Output, are_times
from evenscale.exports.graph import Node, evaluate, stages
from evenscale.exports.tracing import Tracer
from evenscale.kernels.jit import Floats

_NATIVE = {"log1p", "tanh", "arctanh", "sinh", "arcsinh", "labels", "distance", "restore", "times"}
_METHODS = {"power": "pow", "fill": "fill_null"}
_REPEATABLE = 10


def to_polars(plan: Plan, *, inverse: bool = False, columns: Sequence[str] | None = None) -> list[pl.Expr]:
    """One expression for each output of a frame that has these `columns`."""
    outputs = Formulas(plan, Tracer("Polars", _NATIVE), inverse=inverse).outputs(columns)
    floats = {column.name for column in plan.columns if column.encoding == Encoding() and column.kind == "number"}
    return [_expression(output, keeps_nan=output.source in floats).alias(output.name) for output in outputs]


def time_type(encoding: Encoding) -> pl.DataType:
    """Polars counts in nothing coarser than milliseconds."""
    unit: Any = np.datetime_data(encoding.unit)[0]
    unit = unit if unit in ("us", "ns") else "ms"
    return pl.Duration(unit) if encoding.unit.startswith("timedelta") else pl.Datetime(unit, encoding.time_zone)


def _expression(output: Output, *, keeps_nan: bool) -> pl.Expr:
    """Values that are used more than once become the fields of a struct, and are computed once."""
    writer, scope = _Writer(), None
    known: dict[Node, pl.Expr] = {}
    for layer in stages([output.formula], _REPEATABLE):
        fields = {f"v{len(known) + number}": value for number, value in enumerate(evaluate(layer, writer, known))}
        scope = pl.struct(**fields) if scope is None else scope.struct.with_fields(**fields)
        known |= {node: pl.field(name) for node, name in zip(layer, fields, strict=True)}
    result: pl.Expr = evaluate([output.formula], writer, known)[0]
    if scope is not None:
        result = scope.struct.with_fields(result=result).struct.field("result")
    if not keeps_nan or output.formula.op == "column":
        return result
    cell = writer.column(output.source).cast(pl.Float64, strict=False)
    return result.fill_null(pl.when(cell.is_nan()).then(cell))


def _ticks(encoding: Encoding) -> int:
    """How many of Polars' units make one of the encoding's."""
    unit = np.datetime_data(encoding.unit)[0]
    return 1 if unit in ("us", "ns") else int(np.timedelta64(1, unit) / np.timedelta64(1, "ms"))  # type: ignore[call-overload]


def _as_day_or_time(text: Any) -> Any:
    """A time is the same label whatever its unit, and at midnight the same as its day."""
    return text.str.replace(r"(\.\d*[1-9])0*|\.0+", "${1}").str.strip_suffix(" 00:00:00")


class _Writer:
    def constant(self, value: float) -> pl.Expr:
        return pl.lit(value if value == value else None, pl.Float64)

    def apply(self, op: str, first: pl.Expr, *rest: pl.Expr) -> Any:
        return (getattr(operator, op, None) or getattr(pl.Expr, _METHODS.get(op, op)))(first, *rest)

    def column(self, name: str) -> pl.Expr:
        # Polars would take these names for patterns.
        pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
        return pl.col(f"^{pl.escape_regex(name)}$" if pattern else name)

    def where(self, condition: pl.Expr, then: pl.Expr, otherwise: pl.Expr) -> pl.Expr:
        return pl.when(condition).then(then).otherwise(otherwise)

    def take(self, position: pl.Expr, table: Floats) -> pl.Expr:
        return pl.lit(pl.Series(table)).implode().list.get(position.cast(pl.Int64))

    def number(self, cell: pl.Expr, codes: Sequence[str], flag: bool) -> pl.Expr:
        return (pl.when(~cell.cast(pl.String).is_in(codes)).then(cell) if codes else cell).cast(pl.Float64)

    def recode(self, cell: pl.Expr, results: Mapping[Label, float], otherwise: pl.Expr, missing: pl.Expr) -> pl.Expr:
        keys: list[Any] = list(results)
        if isinstance(keys[0], str):
            cell, labels = cell.cast(pl.String), pl.Series(keys)
            if are_times(keys) and (times := _as_day_or_time(labels)).is_unique().all():
                cell, labels = _as_day_or_time(cell), times
        elif all(float(key) == key and abs(key) < 1 << 53 for key in keys):
            cell, labels = cell.cast(pl.Float64).fill_nan(None), pl.Series(list(map(float, keys)))
        else:
            cell, labels = cell.cast(pl.Int128, strict=False), pl.Series(keys, dtype=pl.Int128)
        codes = pl.Series(np.array(list(results.values())), nan_to_null=True)
        return self.where(cell.is_null(), missing, cell.replace_strict(labels, codes, default=otherwise))

    def label(self, code: pl.Expr, labels: Sequence[Label]) -> pl.Expr:
        return code.cast(pl.Int64).replace_strict(range(len(labels)), pl.Series(labels, strict=False), default=None)

    def distance(self, cell: pl.Expr, encoding: Encoding) -> pl.Expr:
        timed = encoding.unit != "integer"
        whole, ticks = (cell.cast(time_type(encoding)).cast(pl.Int64), _ticks(encoding)) if timed else (cell, 1)
        return (whole.cast(pl.Int128) - pl.lit(encoding.origin * ticks, pl.Int128)).cast(pl.Float64) / ticks

    def restore(self, distance: pl.Expr, encoding: Encoding) -> pl.Expr:
        whole = distance.cast(pl.Int128) + pl.lit(encoding.origin, pl.Int128)
        if encoding.unit == "integer":
            return whole.cast(pl.UInt64 if encoding.origin >= 1 << 63 else pl.Int64)
        return (whole * _ticks(encoding)).cast(pl.Int64).cast(time_type(encoding))
