"""A linear model's coefficients in the units of the columns before scaling."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evenscale.core.numpy_operations import NumpyOperations
from evenscale.core.plan import ColumnPlan, Plan
from evenscale.core.steps import Affine, Fill
from evenscale.errors import EvenscaleError, listing, suggestion
from evenscale.exports.formulas import is_numeric


def unscale(plan: Plan, coef: Any, intercept: Any = 0.0, *, columns: Sequence[str] | None = None) -> tuple[Any, Any]:
    """The coefficients' last axis follows `columns`, or their own names if they have some."""
    if hasattr(coef, "fit"):
        if not hasattr(coef, "coef_"):
            raise EvenscaleError(f"The {type(coef).__name__} has no coef_. Give a linear model that has been fitted.")
        known = getattr(coef, "feature_names_in_", None) if columns is None else columns
        return unscale(plan, coef.coef_, coef.intercept_, columns=None if known is None else list(known))
    named = isinstance(coef, Mapping)
    weights = np.array(list(coef.values()) if named else coef, np.float64, ndmin=1)
    if columns is None and hasattr(coef, "keys"):
        columns = [str(key) for key in coef.keys()]  # noqa: SIM118 (a pandas Series yields its values)
    by_output = {output: column for column in plan.columns for output in column.outputs}
    names = _model_columns(by_output, weights.shape[-1]) if columns is None else columns
    if len(names) != weights.shape[-1] or np.shape(intercept) not in ((), (1,), weights.shape[:-1]):
        raise EvenscaleError(
            f"coef has the shape {weights.shape} and intercept {np.shape(intercept)}, but there are {len(names)} "
            f"columns: {listing(names)}. Name the model's columns in `columns`, and give an intercept for each target."
        )
    for name in names:
        if name not in by_output:
            raise EvenscaleError(f"The scaler has no output {name!r}. {suggestion(name, by_output)}")
    used = [by_output[name] for name in names]
    if curved := {column.name: fault for column in used if (fault := _fault(column))}:
        raise EvenscaleError(
            f"No coefficient can stand for {listing(curved, 40)}, whose steps are not linear "
            f"({', '.join(dict.fromkeys(curved.values()))}). Refit with a method such as 'standard', and without `by`."
        )
    slopes, at_zero = np.array([_line(column) for column in used]).T
    unscaled, shift = weights * slopes, np.asarray(intercept) + weights @ at_zero
    if hasattr(coef, "keys"):
        unscaled = dict(zip(coef, unscaled.tolist(), strict=True)) if named else coef * slopes
    return unscaled, shift if shift.ndim else float(shift)


def _model_columns(by_output: Mapping[str, ColumnPlan], count: int) -> list[str]:
    """All outputs, or all but the kept ones, or the numbers. Each holds the next, so the count tells which."""
    choices = [
        list(by_output),
        [name for name, column in by_output.items() if column.kind != "kept"],
        [name for name, column in by_output.items() if is_numeric(column)],
    ]
    return next((names for names in choices if len(names) == count), choices[-1])


def _fault(column: ColumnPlan) -> str:
    if column.groups:
        return "a scale for each group"
    return next((type(step).__name__ for step in column.steps if not isinstance(step, Affine | Fill)), "")


def _line(column: ColumnPlan) -> tuple[float, float]:
    """The slope of the column's scaled value, and that value at zero."""
    slope, at_zero = 1.0, -float(column.encoding.origin)
    for step in column.steps:
        if isinstance(step, Affine):
            slope, at_zero = slope / step.scale * step.width, step.forward(at_zero, NumpyOperations())
    return slope, at_zero
