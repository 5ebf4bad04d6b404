"""The scaler for whole tables."""

from collections.abc import Iterable, Mapping
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from evenscale.core.plan import Label, Plan
from evenscale.estimators.serving import Serving
from evenscale.files.atomic import replacing
from evenscale.kernels.jit import Array
from evenscale.methods.registry import MethodSpec
from evenscale.scaling import saved
from evenscale.scaling.apply import Applier
from evenscale.scaling.explain import Explanation
from evenscale.scaling.learn import learn
from evenscale.scaling.settings import Impute, Keys, Settings
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table


class Scaler(Serving, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Scales the numbers of a table, encodes its categories, and leaves the rest alone.

    It takes NumPy arrays and pandas, Polars and Arrow tables, and returns the kind that came in.

    Parameters
    ----------
    method
        For numeric columns that `columns` does not name: a name, an object from `evenscale.methods`,
        or a list of those, each learning from the output of the one before.
    columns
        Methods by column name or position. A tuple of columns shares one scale.
    keep
        Columns to pass through untouched. They may be absent later.
    by
        Columns whose values sort the rows into groups, each with a scale of its own.
    impute
        "mean", "median", "most_frequent" or a number. By default, missing values stay missing.
    categorical
        "onehot" encodes text with up to 32 values; "keep" leaves it.
    missing
        Values that stand for "missing", such as -200.
    min_group_size
        A group with fewer training values than this, or one not seen in training, gets the overall scale.
    model
        What the rows are for, which guides "auto" and "tuned": "knn", "svm", "linear", "neural", "pca", "kmeans",
        "tree", or an estimator.

    Examples
    --------
    >>> scaler = Scaler("minmax").fit([[10.0], [20.0]])
    >>> scaler.transform([[15.0]])
    array([[0.5]])
    >>> scaler.inverse_transform([[2.0]])
    array([[30.]])
    """

    def __init__(
        self,
        method: MethodSpec = "auto",
        *,
        columns: Mapping[Any, MethodSpec] | None = None,
        keep: Keys = None,
        by: Keys = None,
        impute: Impute = None,
        categorical: Literal["onehot", "keep"] = "onehot",
        missing: Label | Iterable[Label] | None = None,
        min_group_size: int = 5,
        model: Any = None,
    ) -> None:
        self.method = method
        self.columns = columns
        self.keep = keep
        self.by = by
        self.impute = impute
        self.categorical = categorical
        self.missing = missing
        self.min_group_size = min_group_size
        self.model = model

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the training rows. `y` is never read."""
        return self._fit(as_table(X))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        table = as_table(X)
        return self._fit(table)._transform(table)

    def transform(self, X: Any) -> Any:
        """Scale rows with what `fit` learned. Columns are matched by name, and unknown ones pass through."""
        self._require_fitted()
        served = self._served(X)
        return self._transform(as_table(X)) if served is None else served

    def inverse_transform(self, X: Any) -> Any:
        """Bring any of the scaled columns back to their own units, and one-hot columns back to their category."""
        self._require_fitted()
        served = self._served(X, inverse=True)
        return self._applier.inverse(as_table(X)) if served is None else served

    def explain(self) -> Explanation:
        """For each column: its kind, its method, the numbers learned, and the reason."""
        self._require_fitted()
        return Explanation(self.plan_)

    def save(self, path: str | PathLike[str]) -> None:
        """Write JSON that `evenscale.load` and the command line read."""
        self._require_fitted()
        text = saved.encode(self._settings, self.plan_)
        with replacing([Path(path)]) as (draft,):
            draft.write_bytes(text)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = zip(self._input_names(input_features), self.plan_.columns, strict=True)
        return np.array(
            [name + output.removeprefix(column.name) for name, column in names for output in column.outputs], object
        )

    def _fit(self, table: Table) -> Self:
        settings = Settings.of(**{name: getattr(self, name) for name in _PARAMETERS})
        return self._adopt(settings, learn(table, settings))

    def _transform(self, table: Table) -> Any:
        result, plans = self._applier.transform(table), self._applier.by_name
        return self._in_container(result, lambda: [output for name in table.names for output in plans[name].outputs])

    def _adopt(self, settings: Settings, plan: Plan) -> Self:
        self._settings, self.plan_, self._applier = settings, plan, Applier(plan)
        self._remember_names([column.name for column in plan.columns], named=plan.named)
        return self


_PARAMETERS = tuple(signature(Scaler).parameters)


def load(path: str | PathLike[str]) -> Scaler:
    """Open a saved scaler. The file holds no code, so none is run."""
    contents = saved.read(Path(path))
    return Scaler(**contents.settings.as_parameters())._adopt(contents.settings, contents.plan)
