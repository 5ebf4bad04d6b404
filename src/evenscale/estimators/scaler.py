"""The scaler for whole tables."""

from collections.abc import Iterable, Mapping
from functools import partial
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import clone

from evenscale.core.held import Held
from evenscale.core.plan import Label, Plan
from evenscale.core.profile import Profile
from evenscale.engines import as_source, summarise_any
from evenscale.errors import SettingsError
from evenscale.estimators.inputs import require_rereadable, require_same_kind
from evenscale.estimators.serving import Serving
from evenscale.exports.arrays import namespace_of, on_host
from evenscale.files.atomic import replacing
from evenscale.kernels.jit import Array
from evenscale.methods.auto import Tuned
from evenscale.methods.registry import MethodSpec
from evenscale.scaling import saved
from evenscale.scaling.apply import Applier
from evenscale.scaling.explain import Explanation
from evenscale.scaling.learn import plan_from
from evenscale.scaling.passes import merged, require_one_pass, survey_in_passes
from evenscale.scaling.profiling import profile_of
from evenscale.scaling.settings import Impute, Keys, Settings
from evenscale.scaling.survey import Survey
from evenscale.scaling.surveyor import Surveyor, survey_of
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table

if TYPE_CHECKING:
    from evenscale.advice.drift.judge import Drift


class Scaler(Serving, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Scales the numbers of a table, encodes its categories, and leaves the rest alone.

    It takes NumPy arrays and pandas, Polars and Arrow tables, and returns the kind that came in.
    LazyFrames, Arrow readers, and Dask and Spark collections are read in batches, and give lazy results.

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
        """Learn from the training rows. Only "tuned" reads `y`, which may be the name of a column."""
        if (source := as_source(X)) is None:
            return self._fit(as_table(on_host(X)), on_host(y))
        settings = self._batch_settings()
        if not source.rereadable:
            require_one_pass(settings)
        return self._learn_from(survey_in_passes(source, settings))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from one more batch, as if all the batches had been one table."""
        require_one_pass(settings := self._batch_settings())
        if (batch := summarise_any(partial(survey_of, settings=settings), on_host(X))) is None:
            return self
        return self._learn_from(self._survey.value.merge(batch) if "plan_" in vars(self) else batch)

    def merge(self, other: "Scaler") -> Self:
        """A new scaler that has learned from the rows of both. One that has seen no rows adds nothing."""
        require_same_kind(self, other)
        require_one_pass(self._batch_settings())
        survey = merged(part._survey.value for part in (self, other) if "plan_" in vars(part))
        twin: Self = clone(self)
        return twin if survey is None else twin._learn_from(survey)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        if (source := as_source(X)) is not None:
            require_rereadable(source)
        elif namespace_of(X) is None:
            table = as_table(X)
            return self._fit(table, y)._transform(table)
        return self.fit(X, y).transform(X)

    def transform(self, X: Any) -> Any:
        """Scale rows with what `fit` learned. Columns are matched by name, and unknown ones pass through."""
        self._require_fitted()
        if (served := self._served(X)) is not None:
            return served
        source = as_source(X)
        return self._transform(as_table(X)) if source is None else source.map(Applier(self.plan_).transform)

    def inverse_transform(self, X: Any) -> Any:
        """Bring any of the scaled columns back to their own units, and one-hot columns back to their category."""
        self._require_fitted()
        if (served := self._served(X, inverse=True)) is not None:
            return served
        source = as_source(X)
        return self._applier.inverse(as_table(X)) if source is None else source.map(Applier(self.plan_).inverse)

    @property
    def profile_(self) -> Profile | None:
        """What the training rows looked like. `check` compares new rows with it."""
        self._require_fitted()
        return self._profile.value

    def explain(self) -> Explanation:
        """For each column: its kind, its method, the numbers learned, and the reason."""
        self._require_fitted()
        return Explanation(self.plan_)

    def check(self, X: Any) -> "Drift":
        """Say whether new, unscaled rows differ from the training rows by more than chance, and how."""
        from evenscale.advice.drift.judge import judge_drift, require_profile
        from evenscale.advice.drift.tally import Tally

        profile = require_profile(self.profile_)
        return judge_drift(profile, summarise_any(partial(Tally.for_plan, self.plan_, profile), on_host(X)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write JSON that `evenscale.load` and the command line read."""
        self._require_fitted()
        text = saved.encode(self._settings, self.plan_, self.profile_)
        with replacing([Path(path)]) as (draft,):
            draft.write_bytes(text)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = zip(self._input_names(input_features), self.plan_.columns, strict=True)
        return np.array(
            [name + output.removeprefix(column.name) for name, column in names for output in column.outputs], object
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows what was learned, once there is something."""
        if "plan_" not in vars(self):
            return dict(super()._repr_mimebundle_(**options))
        from evenscale.page import plan_table

        return {"text/plain": repr(self), "text/html": plan_table(self.plan_)}

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")

    def _checked_settings(self) -> Settings:
        return Settings.of(**{name: getattr(self, name) for name in _PARAMETERS})

    def _batch_settings(self) -> Settings:
        if isinstance((settings := self._checked_settings()).chain[0], Tuned):
            raise SettingsError("'tuned' needs its rows in memory, all at once. Use `fit` on a sample, or 'auto'.")
        return settings

    def _fit(self, table: Table, y: Any) -> Self:
        settings = self._checked_settings()
        if not isinstance(settings.chain[0], Tuned):
            surveyor = Surveyor(table, settings, hold=True)
            return self._learn_from(surveyor.exact, surveyor.held())
        from evenscale.advice.tuning.tune import tune  # Imports the models.

        tuning = tune(table, y, settings, None if isinstance(self.model, str) else self.model)
        survey = Surveyor(table, tuning.settings).exact
        plan = tuning.finish(plan_from(survey))
        return self._adopt(settings, plan, profile_of(survey, plan), Held.lost())

    def _learn_from(self, survey: Survey, held: Held[Survey] | None = None) -> Self:
        plan = plan_from(survey)
        return self._adopt(survey.settings, plan, profile_of(survey, plan), held or Held.ready(survey))

    def _transform(self, table: Table) -> Any:
        result, plans = self._applier.transform(table), self._applier.by_name
        return self._in_container(result, lambda: [output for name in table.names for output in plans[name].outputs])

    def _adopt(self, settings: Settings, plan: Plan, profile: Held[Profile | None], survey: Held[Survey]) -> Self:
        self._profile, self._survey = profile, survey
        self._settings, self.plan_, self._applier = settings, plan, Applier(plan)
        self._remember_names([column.name for column in plan.columns], named=plan.named)
        return self


_PARAMETERS = tuple(signature(Scaler).parameters)


def load(path: str | PathLike[str]) -> Scaler:
    """Open a saved scaler. The file holds no code, so none is run."""
    contents = saved.read(Path(path))
    scaler = Scaler(**contents.settings.as_parameters())
    return scaler._adopt(contents.settings, contents.plan, Held.ready(contents.profile), Held.lost())
