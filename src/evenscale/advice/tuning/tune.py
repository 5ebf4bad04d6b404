"""Choosing a scaling by cross-validation within the training rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.base import clone
from sklearn.metrics import get_scorer

from evenscale.advice.excerpt import Excerpt, excerpt_of
from evenscale.advice.models import SCORING, SUPERVISED, Target, Task, build_model, default_splits, seeded, task_of
from evenscale.advice.tuning.evidence import z_scores
from evenscale.advice.tuning.trials import SHAPES, Candidate, Lesson
from evenscale.core.plan import ColumnPlan, Plan
from evenscale.core.steps import Affine, Steps
from evenscale.errors import EvenscaleError, SettingsError
from evenscale.kernels.jit import Array, Floats
from evenscale.methods.auto import NO_CURVE
from evenscale.methods.base import Chain
from evenscale.scaling.roles import assign_roles
from evenscale.scaling.settings import Assignment, Settings, find_column
from evenscale.tables.base import Table

MOST_ROWS = 2000
_FOLDS, _LEAST_ROWS, _LEAST_GAIN = 5, 30, 0.001
# A wide table gets fewer rows, and no search for each column's shape, whose cost grows with the fourth power.
_MOST_VALUES, _ROWS_OF_THE_WIDEST, _MOST_SHAPED = 200_000, 200, 150
# Few rows make one set of folds noisy, and more sets cheap.
_REPEATED_BELOW = 600
_WEIGHTED_FAMILIES = ("knn", "svm", "kmeans", "pca")
_SCORE_NAMES = {"classification": "balanced accuracy", "regression": "R^2"}


@dataclass(frozen=True)
class Tuning:
    """`finish(learn(rows, settings))` is the whole fit. The rows need not be the ones that were tuned on."""

    settings: Settings
    verdict: str
    tuned: frozenset[str] = frozenset()
    # For the columns that left "auto", whose plans would say that the user chose.
    reasons: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)

    def finish(self, plan: Plan) -> Plan:
        """Add the weights and the reasons."""
        return replace(plan, columns=tuple(map(self._finish_column, plan.columns)))

    def _finish_column(self, column: ColumnPlan) -> ColumnPlan:
        if column.kind != "number" or column.name not in self.tuned:
            return column
        reason = self.reasons.get(column.name, column.reason)
        if (weight := self.weights.get(column.name, 1.0)) != 1:
            reason += f", then times {weight:g} for its relevance"
            group_steps = [_weighted(steps, weight) for steps in column.group_steps] or ()
            column = replace(column, steps=_weighted(column.steps, weight), group_steps=group_steps)
        return replace(column, reason=f"{reason}; {self.verdict}")


def _weighted(steps: Steps, weight: float) -> Steps:
    """Folded into the closing line, so that a weight costs nothing to apply."""
    if not steps or not isinstance(line := steps[-1], Affine):
        return steps
    return (*steps[:-1], replace(line, width=line.width * weight, offset=line.offset * weight))


def tune(table: Table, y: Any, settings: Settings, estimator: Any = None) -> Tuning:
    """Tune the numeric columns that `settings` does not name. `y` is values, a column's name or a `Target`.

    A classifier or regressor given as `estimator` is what is scored. Otherwise the family's built-in model is.
    """
    settings, own_task = replace(settings, chain=SHAPES[0]), task_of(estimator)
    target = _target(table, y, own_task, settings)
    if isinstance(y, str):  # Kept, it stays in its own unit and out of the model's input.
        settings = replace(settings, keep=(*settings.keep, y))
    roles = assign_roles(table, settings)
    numeric = [name for name, role in roles.items() if role.kind == "number" and not role.chain]
    if settings.model == "tree" or not numeric:
        return Tuning(settings, "there is nothing to tune")
    if len(target.rows) < _LEAST_ROWS:
        return Tuning(settings, f"{len(target.rows)} rows with a target are too few to tune on", frozenset(numeric))

    width = len(numeric) + sum(len(table.labelled(name).labels) for name, role in roles.items() if role.encoded)
    target = target.sample(min(max(_MOST_VALUES // width, _ROWS_OF_THE_WIDEST), MOST_ROWS))
    if target.task == "regression" and not own_task:  # Its squares must neither overflow nor vanish.
        target = target._replace(values=z_scores(target.values))
    sample, sample_settings = excerpt_of(table, target.rows, settings)
    free = [name for name in numeric if _has_a_scale(sample.values(name))]
    if not free:
        return Tuning(settings, "there is nothing to tune")

    whole = Lesson(sample, sample_settings, free, target.task, target.values)
    weighs = width > 1 and (settings.model in _WEIGHTED_FAMILIES or (own_task is not None and not settings.model))
    candidates = [Candidate("auto"), Candidate("own" if width <= _MOST_SHAPED else "standard")]
    candidates += [candidate._replace(weighted=True) for candidate in candidates if weighs]
    family = settings.model if settings.model in SUPERVISED else "knn"
    model = seeded(estimator) if own_task else build_model(str(family), target.task, sample.rows // 2)
    with warnings.catch_warnings(action="ignore"):  # They would be about folds that the user never sees.
        scores = _cross_validate(model, candidates, sample, sample_settings, free, target)
        best, gain = _clear_winner(scores, 0.0 if target.task == "regression" else 1 / len(set(target.values)))

    trial = f"cross-validation of {type(model).__name__ if own_task else family} on {sample.rows:,} rows"
    if not best:
        return Tuning(settings, f"{trial} found nothing clearly better", frozenset(free))
    shapes = {name: shape for name, shape in zip(free, whole.shapes(candidates[best]).tolist(), strict=True) if shape}
    assignments = (Assignment((name,), SHAPES[shape]) for name, shape in shapes.items())
    return Tuning(
        replace(settings, columns=(*settings.columns, *assignments)),
        f"in {trial}, tuning gained {gain:.2g} in {_SCORE_NAMES[target.task]}",
        frozenset(free),
        {name: _reason(whole.applier(0).by_name[name], SHAPES[shape]) for name, shape in shapes.items()},
        dict(zip(free, whole.weights.tolist(), strict=True)) if candidates[best].weighted else {},
    )


def _target(table: Table, y: Any, task: Task | None, settings: Settings) -> Target:
    if y is None:
        raise SettingsError("The method 'tuned' needs the target. Give `y` or --target, or use 'auto'.")
    if isinstance(y, Target):
        return y
    named = isinstance(y, str)
    target = Target.in_table(table, find_column(table.positions, y), task) if named else Target.of(y, table.rows, task)
    if target.task == "classification":
        return target  # A missing-value code such as 0, meant for the columns, must not erase a class.
    known = ~np.isin(target.values, [code for code in settings.missing if not isinstance(code, str)])
    return Target(target.task, target.values[known], target.rows[known])


def _reason(simple: ColumnPlan, chain: Chain) -> str:
    evidence = simple.reason.rpartition(": ")[0].replace(NO_CURVE, "")
    return f"{evidence}; this shape suits the target: {', then '.join(method.effect for method in chain)}"


def _has_a_scale(values: Floats) -> bool:
    """Constant columns and columns of 0 and 1 have none."""
    present = values[values == values]
    return len(present) > 0 and present.min() < present.max() and not np.isin(present, (0, 1)).all()


def _cross_validate(
    model: Any, candidates: Sequence[Candidate], sample: Excerpt, settings: Settings, free: list[str], target: Target
) -> Floats:
    """A row of scores for each fold. Shapes and weights too are learned without the rows that judge them."""
    scorer, scores = get_scorer(SCORING[target.task]), []
    repeats = 3 if sample.rows < _REPEATED_BELOW and len(free) <= _MOST_SHAPED else 1
    for train, test in default_splits(sample.rows, target, None, _FOLDS, repeats):
        known, wanted = target.values[train], target.values[test]
        if (known == known[0]).all() or (wanted == wanted[0]).all():
            continue  # One value can neither teach nor judge.
        seen, unseen = sample.take(train), sample.take(test)
        lesson = Lesson(seen, settings, free, target.task, known)
        inputs = [(lesson.scaled(candidate, seen), lesson.scaled(candidate, unseen)) for candidate in candidates]
        try:
            scores.append([scorer(clone(model).fit(taught, known), asked, wanted) for taught, asked in inputs])
        except (ValueError, TypeError) as error:
            raise EvenscaleError(
                f"{type(model).__name__} failed on a matrix of the scaled columns, so 'tuned' cannot score it. "
                f"Give its family instead, as in model='knn'. It said: {error}"
            ) from error
    return np.array(scores).reshape(-1, len(candidates))


def _clear_winner(scores: Floats, by_chance: float) -> tuple[int, float]:
    """The best candidate that beats both the first and a guess by a standard error, and its gain on the first."""
    if len(scores) < 3:
        return 0, 0.0

    def clearly_positive(values: Floats) -> Array:
        # More sets of folds bring no more rows, so they do not shrink the error.
        return np.asarray(values.mean(axis=0) > _LEAST_GAIN + values.std(axis=0, ddof=1) / np.sqrt(_FOLDS))

    gains = scores - scores[:, :1]
    clear = np.where(clearly_positive(gains) & clearly_positive(scores - by_chance), gains.mean(axis=0), 0.0)
    return int(clear.argmax()), float(clear.max())
