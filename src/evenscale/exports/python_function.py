"""Formulas as a Python function of one row. Its source holds no name or label from the data, only references."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np

from evenscale.core.numpy_operations import NumpyOperations
from evenscale.core.plan import UNSEEN, Label
from evenscale.exports.graph import Node, evaluate, ordered, stages
from evenscale.exports.tracing import Tracer
from evenscale.tables.base import as_label

# NumPy's own functions give the very bits that `transform` does. The math module's differ in the last one.
_CURVES = ("power", "log", "log1p", "exp", "expm1", "tanh", "arctanh", "sinh", "arcsinh", "normal_level")
_SPELLINGS = {
    "add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "truediv": "({} / {})",
    "lt": "({} < {})", "le": "({} <= {})", "eq": "({} == {})", "and_": "({} and {})", "or_": "({} or {})",
    "abs": "abs({})", "sqrt": "sqrt({})", "floor": "({} // 1)", "where": "({1} if {0} else {2})",
    "fill": "(x if (x := {}) == x else {})", "refuse": "(decline() if {1} else {0})",
    "unseen": f"(decline() if (x := {{}}) == {UNSEEN} else x)",
    **{name: f"float(ops.{name}({{}}{', {}' * (name == 'power')}))" for name in _CURVES},
}  # fmt: skip


class Declined(Exception):
    """The row is for the general path, which has the errors, the warnings and the rarer types."""


def python_tracer() -> Tracer:
    return Tracer("one row", {*_CURVES, "numpy", "refuse", "unseen", "labels", "mixed labels"})


def compiled(roots: Sequence[Node]) -> Callable[[Any], list[Any]]:
    """The function takes anything that a `column` node's key can index, and returns a float for each root."""
    writer = _Writer()
    known: dict[Node, str] = {}
    lines = ["def run(row):"]
    for layer in stages(roots):
        for node, text in zip(layer, evaluate(layer, writer, known), strict=True):
            known[node] = f"v{len(known)}"
            lines.append(f"    {known[node]} = {text}")
    lines.append(f"    return [{', '.join(evaluate(roots, writer, known))}]")
    exec("\n".join(lines), writer.scope)
    run: Callable[[Any], list[Any]] = writer.scope["run"]
    return np.errstate(all="ignore")(run) if any(node.op in _CURVES for node in ordered(roots)) else run


def _decline() -> NoReturn:
    raise Declined


def _number(cell: Any, codes: Sequence[str]) -> float:
    if cell is None or (isinstance(cell, str) and cell in codes):
        return math.nan
    plain = isinstance(cell, int | float | Decimal) or (isinstance(cell, np.generic) and cell.dtype.kind in "fiub")
    return float(cell) if plain else _decline()


def _recode(cell: Any, results: Mapping[Label, float], texts: set[bool], otherwise: float, missing: float) -> float:
    if cell is None or (isinstance(cell, float) and cell != cell):
        return missing
    if (result := results.get(label := as_label(cell))) is not None:
        return result
    return otherwise if isinstance(label, str) in texts else _decline()


class _Writer:
    def __init__(self) -> None:
        self.scope: dict[str, Any] = {
            "nan": math.nan, "inf": math.inf, "sqrt": math.sqrt, "ops": NumpyOperations(),
            "decline": _decline, "number": _number, "recode": _recode,
        }  # fmt: skip

    def _refer(self, value: object) -> str:
        self.scope[name := f"c{len(self.scope)}"] = value
        return name

    def constant(self, value: float) -> str:
        return repr(value)

    def apply(self, op: str, *args: str) -> str:
        return _SPELLINGS[op].format(*args)

    def column(self, key: str | int) -> str:
        return f"row[{self._refer(key)}]"

    def number(self, cell: str, codes: Sequence[str], flag: bool) -> str:
        return f"(x if type(x := {cell}) is float else number(x, {self._refer(codes)}))"

    def take(self, position: str, table: Any) -> str:
        return f"{self._refer(table.tolist())}[int({position})]"

    def recode(self, cell: str, results: Mapping[Label, float], otherwise: str, missing: str) -> str:
        texts = {isinstance(label, str) for label in results}
        return f"recode({cell}, {self._refer(results)}, {self._refer(texts)}, {otherwise}, {missing})"
