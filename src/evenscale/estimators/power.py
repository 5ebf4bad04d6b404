"""The drop-in class for Box-Cox and Yeo-Johnson."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from evenscale.core import steps as step
from evenscale.core.moments import Moments
from evenscale.core.steps import Steps
from evenscale.core.summary import Summary
from evenscale.errors import listing
from evenscale.estimators.base import DropIn
from evenscale.estimators.inputs import as_numeric, require_option, stays_where_it_is
from evenscale.kernels.jit import Floats
from evenscale.methods import BoxCox, YeoJohnson
from evenscale.tables.base import Table


class PowerTransformer(DropIn):
    """Brings each column near to a bell shape, with the parameters and attributes of scikit-learn's class.

    Lambda is the maximum-likelihood value among those that neither collapse nor overflow the column.
    """

    _editable = ("lambdas_",)
    _switches = ("copy", "standardize")
    _strict_inverse = False

    def __init__(
        self, method: Literal["yeo-johnson", "box-cox"] = "yeo-johnson", *, standardize: bool = True, copy: bool = True
    ) -> None:
        self.method = method
        self.standardize = standardize
        self.copy = copy

    def inverse_transform(self, X: Any) -> Any:
        """Undo `transform`. A value that no input scales to becomes NaN, with a warning."""
        data = None if stays_where_it_is(X) else as_numeric(X)
        if not isinstance(data, Table):
            return super().inverse_transform(X)
        before = None if self.copy else _present(data)
        result = super().inverse_transform(X)
        if not np.isnan(np.min(np.ma.filled(result, np.nan))):
            return result
        before = _present(data) if before is None else before
        if len(lost := np.flatnonzero(_present(as_numeric(result)) < before)):
            problem = (
                f"Some values in column {listing(lost.tolist())} are beyond what any input scales to, and became NaN."
            )
            warnings.warn(problem, UserWarning, stacklevel=2)
        return result

    def _method(self) -> BoxCox | YeoJohnson:
        require_option(self, "method", "yeo-johnson", "box-cox")
        return (BoxCox if self.method == "box-cox" else YeoJohnson)(self.standardize)

    def _takes_sparse(self) -> bool:
        return self.method == "yeo-johnson" and not self.standardize

    def _publish(self, summary: Summary, steps: Sequence[Steps], origins: Floats) -> None:
        curves = [column[0] if column else None for column in steps]
        self.lambdas_ = np.array(
            [curve.exponent if isinstance(curve, step.BoxCox | step.YeoJohnson) else 1.0 for curve in curves]
        )

    def _steps_from_attributes(self) -> Sequence[Steps]:
        curve = self._method().curve
        if not self.standardize:
            return [(curve(float(exponent)),) for exponent in self.lambdas_]
        pairs = zip(self._learned.steps, self.lambdas_, strict=True)
        return [steps and (replace(steps[0], exponent=float(exponent)), *steps[1:]) for steps, exponent in pairs]


def _present(table: Table) -> Floats:
    return Moments.of(table.numbers(table.names)).count
