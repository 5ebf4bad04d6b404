"""The drop-in class for the quantile methods."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np

from evenscale.core.runner import Runner
from evenscale.core.sparse import SparseColumns
from evenscale.core.steps import Piecewise, Steps
from evenscale.core.summary import Summary
from evenscale.errors import CellError, SettingsError
from evenscale.estimators.base import DropIn
from evenscale.estimators.inputs import require_option
from evenscale.estimators.subsample import subsampled
from evenscale.kernels.jit import Floats
from evenscale.methods import Method, Quantile
from evenscale.tables.wrap import is_sparse


class QuantileTransformer(DropIn):
    """Replaces values by their rank, with the parameters and attributes of scikit-learn 1.10's class.

    It learns from all rows unless `subsample` is given.
    """

    _editable = ("quantiles_", "output_distribution")
    _switches = ("copy", "ignore_implicit_zeros")

    def __init__(
        self,
        *,
        n_quantiles: int = 1000,
        output_distribution: Literal["uniform", "normal"] = "uniform",
        ignore_implicit_zeros: bool = False,
        subsample: int | None = None,
        random_state: Any = None,
        copy: bool = True,
    ) -> None:
        self.n_quantiles = n_quantiles
        self.output_distribution = output_distribution
        self.ignore_implicit_zeros = ignore_implicit_zeros
        self.subsample = subsample
        self.random_state = random_state
        self.copy = copy

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        if self.ignore_implicit_zeros and not is_sparse(X):
            warnings.warn("ignore_implicit_zeros has no effect on dense data.", UserWarning, stacklevel=2)
        return super().fit(X, y, sample_weight)

    def _method(self) -> Quantile:
        require_option(self, "output_distribution", "uniform", "normal")
        return Quantile(self.output_distribution, self.n_quantiles, clip=True)

    def _steps(self, method: Method, summary: Summary) -> Sequence[Steps]:
        summary = subsampled(summary, self.subsample, self.random_state)
        if self.subsample is not None and self.n_quantiles > self.subsample:
            raise SettingsError(
                f"n_quantiles ({self.n_quantiles}) cannot be greater than subsample ({self.subsample})."
            )
        return super()._steps(method, summary)

    def _sparse_summary(self, matrix: SparseColumns, weights: Floats | None) -> Summary:
        self._refuse_negative(matrix)
        return matrix.summary(weights, implicit_zeros=not self.ignore_implicit_zeros)

    def _check_zeros_stay(self, matrix: SparseColumns, runner: Runner) -> None:
        """As in scikit-learn, only the stored entries are mapped."""
        if not runner.inverse:
            self._refuse_negative(matrix)

    def _refuse_negative(self, matrix: SparseColumns) -> None:
        if not self.ignore_implicit_zeros:
            for entry in np.flatnonzero(matrix.matrix.data < 0)[:1]:
                problem = (
                    "would rank below the zeros of a sparse matrix. Set ignore_implicit_zeros, or pass a dense array."
                )
                raise CellError(*matrix.place(entry), f"{matrix.matrix.data[entry]} {problem}")

    def _publish(self, summary: Summary, steps: Sequence[Steps], origins: Floats) -> None:
        self.n_quantiles_ = self.n_quantiles
        self.references_ = np.linspace(0, 1, self.n_quantiles)
        quantiles = np.full((len(steps), self.n_quantiles), np.nan)
        for position, column in enumerate(steps):
            if column and isinstance(column[0], Piecewise):
                quantiles[position] = np.fromiter(column[0].knots, np.float64, self.n_quantiles)
        self.quantiles_ = quantiles.T + origins

    def _steps_from_attributes(self) -> Sequence[Steps]:
        return [
            () if np.isnan(knots).any() else self._method().through(knots) for knots in np.transpose(self.quantiles_)
        ]
