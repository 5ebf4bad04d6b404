"""Cross-validating a model under several scalings, each learned inside the fold."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import PredefinedSplit

from evenscale.advice.comparing import structure
from evenscale.advice.comparing.comparison import UNSCALED, Comparison, Trial
from evenscale.advice.comparing.convergence import Convergence
from evenscale.advice.excerpt import Excerpt, excerpt_of
from evenscale.advice.models import (
    SCORING,
    UNSUPERVISED,
    Split,
    Target,
    Task,
    build_model,
    default_splits,
    seeded,
    task_of,
)
from evenscale.advice.tuning.tune import tune
from evenscale.errors import CellError, EvenscaleError, SettingsError, listing, suggestion
from evenscale.kernels.jit import Array, Floats, Integers
from evenscale.methods import Identity, OneHot
from evenscale.methods.auto import Tuned
from evenscale.methods.base import Chain
from evenscale.methods.families import family_of
from evenscale.methods.registry import MethodSpec, resolve, short_form
from evenscale.scaling.apply import Applier
from evenscale.scaling.learn import learn
from evenscale.scaling.settings import Settings, find_column
from evenscale.tables.base import Table
from evenscale.tables.picking import sample_rows, single_column
from evenscale.tables.wrap import as_table

METHODS = ("standard", "minmax", "maxabs", "robust", "squash", "yeo-johnson", "quantile", "auto")
MOST_ROWS = 2000


def compare(
    X: Any,
    y: Any = None,
    model: Any = None,
    *,
    methods: Iterable[MethodSpec] | Mapping[str, MethodSpec] = METHODS,
    scoring: Any = None,
    cv: Any = 5,
    groups: Any = None,
    task: Task | None = None,
    max_rows: int | None = MOST_ROWS,
    settings: Any = None,
) -> Comparison:
    """Score a model without scaling and with each method, and say which differences are within noise.

    Parameters
    ----------
    y, groups
        A value for each row, or the name of a column of `X`. The rows of a group stay in one fold.
    model
        "knn" (the default), "centroid", "svm", "linear", "neural" or "tree"; without a target, "kmeans"
        (the default) or "pca"; or any estimator.
    methods
        Names, method objects or chains; or a dict of them by label. "none" is always scored too.
    scoring
        A scikit-learn scorer or its name. By default, balanced accuracy or R^2.
    cv
        A number of shuffled folds, which are drawn twice; or a splitter; or pairs of training and test positions.
    task
        "classification" or "regression". By default it follows the estimator, or else the target.
    max_rows
        A longer table is sampled. None uses every row.
    settings
        A `Scaler`, whose `keep`, `missing`, `columns`, `by` and `impute` then hold for every method.
    """
    if max_rows is not None and (not isinstance(max_rows, Integral) or max_rows < 4):
        raise SettingsError(f"max_rows is {max_rows!r}. Use a whole number, 4 or more, or None for all rows.")
    table = X if isinstance(X, Table) else as_table(X)
    if not isinstance(settings, Settings):
        settings = Settings.of(**(settings.get_params(deep=False) if settings else {}))
    if model is None:
        model = "kmeans" if y is None else "knn"
    named = [name for name in (y, groups) if isinstance(name, str)]
    settings = replace(settings, keep=(*settings.keep, *named))
    unsupervised = scoring is None and (model in UNSUPERVISED if isinstance(model, str) else not task_of(model))

    target = None
    if y is not None and not unsupervised:
        target = Target.in_table(*_column(table, y, "y"), task or task_of(model), settings.missing)
    available = len(target.rows) if target else table.rows
    target = target and target.sample(max_rows)
    rows = target.rows if target else sample_rows(table.rows, max_rows)
    splits = _splits(cv, table.rows, rows, target, None if groups is None else _group_codes(table, groups)[rows])
    excerpt, settings = excerpt_of(table, rows, settings)
    judge = _Judge(excerpt, target, model, scoring, min(len(train) for train, _ in splits))

    notes = [structure.MEANING] if judge.scorer is None else []
    if len(rows) < available:
        notes.append(f"These rows are a sample of {available:,}. Raise max_rows to use more.")
    if available < table.rows:
        notes.append(f"Rows without a target were left out: {table.rows - available:,}.")
    if y is not None and unsupervised:
        notes.append("This model does not use the target.")

    if left_out := [name for name in table.names if name not in excerpt.positions and name not in named]:
        notes.append(f"Not given to the model: {listing(left_out)}.")
    trials, failed = judge.try_all(_candidates(methods, settings, model), splits, notes)
    overlap = float(np.mean([len(test) / len(train) for train, test in splits]))
    name = model if isinstance(model, str) else type(model).__name__
    return Comparison(trials, failed, model=name, scoring=judge.scoring, rows=len(rows), overlap=overlap, notes=notes)


class _Judge:
    """One model and one score, for the rows of an excerpt."""

    def __init__(self, excerpt: Excerpt, target: Target | None, model: Any, scoring: Any, least_rows: int) -> None:
        self.excerpt, self.target = excerpt, target
        if isinstance(model, str):
            model = build_model(model, target.task if target else None, least_rows, len(excerpt.names))
        elif isinstance(model, type) or not hasattr(model, "get_params") or not hasattr(model, "fit"):
            raise SettingsError(f"model is {model!r}. Give a name such as 'knn', or an estimator such as SVC().")
        elif not target and task_of(model):
            raise SettingsError(f"{type(model).__name__} needs a target. Give `y`.")
        self.model = seeded(model)

        if scoring is None and target:
            scoring = SCORING[target.task]
        if isinstance(scoring, str) and scoring not in get_scorer_names():
            raise SettingsError(f"There is no score {scoring!r}. {suggestion(scoring, get_scorer_names())}")
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise SettingsError(f"scoring is {scoring!r}. Give one name, or a function of (model, X, y).")
        self.scorer = get_scorer(scoring)
        self.scoring = scoring if isinstance(scoring, str) else "score" if scoring else structure.NAME
        self.yardstick = np.empty(0) if scoring else structure.yardstick(excerpt.matrix)

    def try_all(
        self, candidates: dict[str, Settings], splits: Sequence[Split], notes: list[str]
    ) -> tuple[dict[str, Trial], dict[str, str]]:
        """The trials, and why each other candidate failed. A model's complaints go to `notes`."""
        trials, failed, unfinished = {}, {}, []
        for name, settings in candidates.items():
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    scores = np.array([self._score(settings, *split) for split in splits])
                    trials[name] = Trial(scores, self._convergence(settings))
                except CellError as error:  # Its row is one of a fold, not of the table.
                    failed[name] = f"Column {error.column!r}: {error.problem}"
                except (ValueError, AttributeError) as error:  # A scorer may ask for what the model lacks.
                    failed[name] = " ".join(str(error).split())
            if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
                unfinished.append(name)
        if not trials:
            raise EvenscaleError(f"The model could not be scored, with scaling or without. {failed[UNSCALED]}")
        if unfinished:
            notes.append(f"The model stopped before it converged with {listing(unfinished, 12)}.")
        return trials, failed

    def _score(self, settings: Settings, train: Integers, test: Integers) -> float:
        learned = self.excerpt.take(train)
        known, wanted = (self.target.values[train], self.target.values[test]) if self.target else (None, None)
        applier = self._learn(learned, known, settings)
        seen, unseen = applier.transform(learned), applier.transform(self.excerpt.take(test))
        model = clone(self.model).fit(seen, known)
        if self.scorer is None:
            return structure.explained_share(model, seen, unseen, self.yardstick[train], self.yardstick[test])
        if not np.isfinite(score := float(self.scorer(model, unseen, wanted))):
            raise EvenscaleError(f"A fold of {len(test)} rows scored {score}. Use fewer folds, or another score.")
        return score

    def _learn(self, rows: Excerpt, known: Array | None, settings: Settings) -> Applier:
        if not isinstance(settings.chain[0], Tuned):
            return Applier(learn(rows, settings))
        target = None if self.target is None or known is None else Target(self.target.task, known, np.arange(rows.rows))
        tuning = tune(rows, target, settings, self.model)
        return Applier(tuning.finish(learn(rows, tuning.settings)))

    def _convergence(self, settings: Settings) -> Convergence:
        features = self._learn(self.excerpt, self.target.values if self.target else None, settings).transform(
            self.excerpt
        )
        return Convergence.of(features, _outputs(self.target) if self.target else None)


def _outputs(target: Target) -> Floats:
    column = target.values[:, None]
    return (column if target.task == "regression" else column == np.unique(column)).astype(np.float64)


def _column(table: Table, source: Any, role: str) -> tuple[Table, str]:
    if isinstance(source, str):
        return table, find_column(table.positions, source)
    own = single_column(source, table.rows, role)
    return own, own.names[0]


def _group_codes(table: Table, groups: Any) -> Integers:
    source, name = _column(table, groups, "groups")
    codes, labels = source.labelled(name)
    for row in np.flatnonzero(codes < 0)[:1]:
        raise CellError(name, int(row), "the group is missing. Give every row a group.")
    # Numbered by label, so that the folds do not depend on the container.
    return np.unique(list(map(str, labels)), return_inverse=True)[1][codes]


def _splits(cv: Any, total: int, rows: Integers, target: Target | None, groups: Array | None) -> list[Split]:
    """Folds as positions among the sampled `rows` of a table of `total` rows."""
    if cv is None or isinstance(cv, Integral):
        if cv is not None and int(cv) < 2:
            raise SettingsError(f"cv is {cv}. Use 2 folds or more.")
        return default_splits(len(rows), target, groups, int(cv or 5), repeats=2)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise SettingsError(f"cv is {cv!r}. Give a number of folds, a splitter, or pairs of row positions.")
    if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        splits = list(cv.split(np.empty((len(rows), 1)), target and target.values, groups))
    else:
        places = np.full(total, -1)
        places[rows] = np.arange(len(rows))
        pairs = ((places[train], places[test]) for train, test in (cv.split() if hasattr(cv, "split") else cv))
        splits = [(train[train >= 0], test[test >= 0]) for train, test in pairs]
    if len(splits) < 2 or not all(len(train) and len(test) for train, test in splits):
        raise SettingsError("Telling a difference from noise takes two folds or more, with rows on both sides of each.")
    return splits


def _candidates(methods: Any, base: Settings, model: Any) -> dict[str, Settings]:
    if isinstance(methods, Mapping):
        chains = {str(name): resolve(spec) for name, spec in methods.items()}
    else:
        several = isinstance(methods, Iterable) and not isinstance(methods, str)
        chains = {_label(chain): chain for chain in map(resolve, methods if several else [methods])}
    if chains.pop(UNSCALED, (Identity(),)) != (Identity(),):
        raise SettingsError(f"The label {UNSCALED!r} stands for no scaling. Choose another.")
    with suppress(SettingsError):  # "auto" does without a family where the model has none.
        base = replace(base, model=base.model or family_of("knn" if model == "centroid" else model))
    encoded = tuple(item for item in base.columns if item.chain == (OneHot(),))
    unscaled = replace(base, chain=(Identity(),), columns=encoded)
    return {UNSCALED: unscaled} | {name: replace(base, chain=chain) for name, chain in chains.items()}


def _label(chain: Chain) -> str:
    return " > ".join(
        short if isinstance(short := short_form(method), str) else f"{method.name}({method.describe()})"
        for method in chain
    )
