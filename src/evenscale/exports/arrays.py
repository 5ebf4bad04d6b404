"""Running a plan on PyTorch, CuPy and array-API arrays, with their own functions and on their own device."""

import operator
import sys
import warnings
from collections.abc import Sequence
from math import nan, prod
from typing import Any

import numpy as np

from evenscale.core.plan import UNSEEN, Plan
from evenscale.core.runner import overflow_problem
from evenscale.errors import CellError, EvenscaleError, UnseenCategoryWarning
from evenscale.exports.formulas import Formulas
from evenscale.exports.graph import evaluate
from evenscale.exports.tracing import Tracer
from evenscale.kernels.jit import Floats
from evenscale.scaling.matching import match_columns
from evenscale.tables.arrays import ArrayTable
from evenscale.tables.base import as_label

_NATIVE = {"log1p", "expm1", "tanh", "arctanh", "sinh", "arcsinh", "refuse", "unseen"}
_FUNCTIONS = {"arctanh": "atanh", "arcsinh": "asinh"}
_LISTED_ROWS = 100


def namespace_of(data: Any) -> Any:
    """The library of an array that is not NumPy's, or else None."""
    if isinstance(data, np.ndarray | np.generic):
        return None
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray")):  # These two do not name their namespace.
        if isinstance(data, getattr(sys.modules.get(name), kind, ())):
            return sys.modules[name]
    return data.__array_namespace__() if hasattr(type(data), "__array_namespace__") else None


def on_host(data: Any) -> Any:
    """Learning runs on NumPy, so it gets a view or a copy of another library's array. Other data stays as it is."""
    if (xp := namespace_of(data)) is None:
        return data
    data = data.detach() if xp.__name__ == "torch" else data
    return np.from_dlpack(_as_type(data, xp.float32, xp) if "bfloat" in str(data.dtype) else data, device="cpu")


class ArrayRunner:
    """For arrays of one `width`. Features are the last axis, and one dimension is one column."""

    def __init__(self, plan: Plan, width: int, *, inverse: bool = False) -> None:
        formulas = Formulas(plan, Tracer("an array", _NATIVE), inverse=inverse)
        header = ArrayTable(np.empty((0, width)))
        match_columns(header, {name: column.needed for name, column in formulas.by_input.items()}, named=plan.named)
        self.inputs = self.outputs = header.names
        if (whole := formulas.matrix(self.inputs)) is not None:
            self.formulas = [whole]
        else:
            outputs = formulas.outputs(self.inputs)
            self.outputs, self.formulas = [output.name for output in outputs], [output.formula for output in outputs]

    def run(self, array: Any, xp: Any) -> Any:
        if not array.ndim or "complex" in str(array.dtype):
            raise EvenscaleError(f"Expected an array of real numbers, not {array.ndim} dimensions of {array.dtype}.")
        lead = tuple(array.shape[:-1] or array.shape)
        cells = _as_type(xp.reshape(array, (prod(lead), len(self.inputs))), xp.float64, xp)
        if cells.dtype != xp.float64:
            raise EvenscaleError(f"Scaling computes in float64, which is off in {xp.__name__}. Turn it on.")
        with np.errstate(all="ignore"):  # Some libraries are NumPy underneath.
            parts = evaluate(self.formulas, _Evaluator(xp, cells, self.inputs), {})
            result = (getattr(xp, "concat", None) or xp.concatenate)(parts, axis=1)
            result = _as_type(result, array.dtype, xp) if "float" in str(array.dtype) else result
        if place := _first(xp.isinf(result), xp):
            raise CellError(self.outputs[place[1]], place[0], overflow_problem(result.dtype))
        return xp.reshape(result, lead if array.ndim == len(self.outputs) == 1 else (*lead, len(self.outputs)))


def _as_type(array: Any, dtype: Any, xp: Any) -> Any:
    if xp.__name__ == "torch":
        return array.to(dtype)
    return array.astype(dtype) if hasattr(array, "astype") else xp.astype(array, dtype)


def _first(condition: Any, xp: Any) -> tuple[int, int] | None:
    """The row and column at which it first holds. Only this answer leaves the device."""
    if not xp.any(condition):
        return None
    return divmod(int(xp.argmax(_as_type(xp.reshape(condition, (-1,)), xp.int8, xp))), int(condition.shape[1]))


def _item(cell: Any) -> float:
    return float(cell.item() if hasattr(cell, "item") else cell)  # PyTorch warns if `float` drops a gradient.


class _Evaluator:
    def __init__(self, xp: Any, cells: Any, names: Sequence[str]) -> None:
        self.xp, self.cells, self.names = xp, cells, names
        # Not every release of CuPy takes a device here, so it uses the current one.
        self.device = {} if xp.__name__ == "cupy" else {"device": getattr(cells, "device", None)}

    def constant(self, value: float | Floats) -> Any:
        return self.xp.asarray(value, dtype=self.xp.float64, **self.device)

    def apply(self, op: str, *args: Any) -> Any:
        return (getattr(operator, op, None) or getattr(self.xp, _FUNCTIONS.get(op, op)))(*args)

    def matrix(self) -> Any:
        return self.cells

    def position(self) -> Any:
        return self.constant(np.arange(len(self.names), dtype=np.float64))

    def column(self, name: str) -> Any:
        place = self.names.index(name)
        return self.cells[:, place : place + 1]

    def number(self, cell: Any, codes: Sequence[str], flag: bool) -> Any:
        return self.fill(cell, self.constant(nan))  # The same values, but a gap's gradient is 0 and not NaN.

    def fill(self, x: Any, value: Any) -> Any:
        return self.xp.where(self.xp.isnan(x), value, x)

    def power(self, x: Any, exponent: Any) -> Any:
        return x**exponent

    def take(self, position: Any, table: Floats) -> Any:
        xp = self.xp
        return xp.reshape(
            xp.take(self.constant(table), _as_type(xp.reshape(position, (-1,)), xp.int64, xp)), position.shape
        )

    def refuse(self, x: Any, condition: Any, problem: str, column: str) -> Any:
        if place := _first(condition, self.xp):
            row, name = place[0], column or self.names[place[1]]
            cell = self.column(name)[row, 0] if name in self.names else x[place]
            raise CellError(name, row, f"the value is {_item(cell)}, but {problem}")
        return x

    def unseen(self, codes: Any, column: str) -> Any:
        if count := (cells := self.column(column)[codes == UNSEEN]).shape[0]:
            labels = {as_label(_item(cells[row])) for row in range(min(count, _LISTED_ROWS))}
            warnings.warn(UnseenCategoryWarning(column, labels, count), stacklevel=7)
        return codes
