"""The methods that take a fitted scaler out of the notebook."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from sklearn import get_config

from evenscale.core.plan import Plan
from evenscale.estimators.output import TableTransformer
from evenscale.exports import coefficients
from evenscale.exports.arrays import namespace_of
from evenscale.exports.shortcuts import Shortcuts

if TYPE_CHECKING:
    import onnx
    import polars as pl

# Kept outside the estimators, so that using one changes nothing in it, and a pickle holds no compiled code.
_SHORTCUTS: WeakKeyDictionary["Serving", Shortcuts] = WeakKeyDictionary()


class Serving(TableTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    plan_: Plan

    def transform_one(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        """Scale one row, given as a dict, with the numbers and the checks of `transform`.

        Examples
        --------
        >>> from evenscale import Scaler
        >>> Scaler("minmax").fit([[10.0], [20.0]]).transform_one({"x0": 15, "note": "passes through"})
        {'x0': 0.5, 'note': 'passes through'}
        """
        return self._shortcuts().records.run(row)

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "duckdb",
        *,
        inverse: bool = False,
        columns: Sequence[str] | None = None,
    ) -> str:
        """A SELECT statement that scales a table. A value that `transform` would reject gives NULL.

        Parameters
        ----------
        table
            The name of a table or view, such as "shop.sales", or a list of its parts. Each part is quoted.
        dialect
            "duckdb", "postgres", "sqlite" or "spark".
        inverse
            Bring scaled columns back to their own units.
        columns
            The table's columns, if they differ from the training table's. The inverse takes any subset.
        """
        from evenscale.exports.sql import to_sql

        return to_sql(self._fitted_plan(), table, dialect=dialect, inverse=inverse, columns=columns)

    def to_onnx(
        self,
        *,
        inverse: bool = False,
        columns: Sequence[str] | None = None,
        dtype: Any = "float64",
        matrix: bool | None = None,
        model: "onnx.ModelProto | None" = None,
    ) -> "onnx.ModelProto":
        """An ONNX model whose output is one matrix. A value that `transform` would reject gives NaN.

        Parameters
        ----------
        inverse, columns
            As in `to_sql`. By default the columns are the numbers, categories and groups.
        dtype
            "float64" or "float32", for the inputs and the output. The arithmetic is float64 either way.
        matrix
            Whether all columns come in one input, "X". By default they do if the scaler was fitted on an array;
            otherwise each has an input of its own name, shaped (rows, 1).
        model
            A model to join: the scaler feeds its first input, and the inverse reads its first output.
        """
        from evenscale.exports.onnx_model import to_onnx

        return to_onnx(self._fitted_plan(), inverse=inverse, columns=columns, dtype=dtype, matrix=matrix, model=model)

    def to_polars(self, *, inverse: bool = False, columns: Sequence[str] | None = None) -> "list[pl.Expr]":
        """Native expressions for `frame.select`. A value that `transform` would reject gives null.

        `inverse` and `columns` are as in `to_sql`.
        """
        from evenscale.exports.polars_expressions import to_polars

        return to_polars(self._fitted_plan(), inverse=inverse, columns=columns)

    def unscale(self, coef: Any, intercept: Any = 0.0, *, columns: Sequence[str] | None = None) -> tuple[Any, Any]:
        """The coefficients and intercept of a linear model of the scaled columns, in the original units.

        `coef` is the fitted model, a dict or pandas object that names the columns, or an array with the columns last.
        If that has only some of the outputs, or has them in another order, name them in `columns`.

        Examples
        --------
        >>> from evenscale import Scaler
        >>> Scaler("minmax").fit([[10.0], [20.0]]).unscale([5.0], 1.0)
        (array([0.5]), -4.0)
        """
        return coefficients.unscale(self._fitted_plan(), coef, intercept, columns=columns)

    def _served(self, X: Any, *, inverse: bool = False) -> Any:
        """The result for input that has a way of its own, and None for the rest."""
        wanted = "default" if inverse else self._container or get_config()["transform_output"]
        if wanted != "default" and not type(X).__module__.startswith(wanted):
            return None  # A shortcut returns the kind that came in, and `set_output` asks for another.
        shortcuts = self._shortcuts()
        if (row := shortcuts.row(X, inverse)) is not None:
            return row
        return None if (xp := namespace_of(X)) is None else shortcuts.array(X, xp, inverse)

    def _fitted_plan(self) -> Plan:
        self._require_fitted()
        return self.plan_

    def _shortcuts(self) -> Shortcuts:
        shortcuts = _SHORTCUTS.get(self)
        if shortcuts is None or shortcuts.plan is not self.plan_:
            shortcuts = _SHORTCUTS[self] = Shortcuts(self._fitted_plan())
        return shortcuts
