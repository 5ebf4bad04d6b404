"""The scores of several scalings, and which of their differences are more than noise."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from evenscale.advice.comparing.convergence import Convergence
from evenscale.errors import listing
from evenscale.kernels.jit import Floats
from evenscale.scaling.tabulate import ByName, tabulate

UNSCALED = "none"
# As a share of the score. A difference this small can be steady across folds, and still mean nothing.
_NEGLIGIBLE = 1e-3


class Trial(NamedTuple):
    """What one scaling gave: a score for each fold."""

    scores: Floats
    convergence: Convergence


class Difference(NamedTuple):
    """A mean difference in score between the same folds, and the half-width of its 95% interval."""

    mean: float
    margin: float
    within_noise: bool


class MethodScore(NamedTuple):
    """`margin` is half the 95% interval of `score`. `gain` is over no scaling, and None if that failed."""

    method: str
    score: float
    margin: float
    gain: Difference | None
    ties_with_best: bool
    fold_scores: tuple[float, ...]
    convergence: Convergence

    def cells(self, best: str) -> tuple[str, ...]:
        gain = "" if self.gain is None or self.method == UNSCALED else _interval(*self.gain[:2], sign="+")
        standing = "best" if self.method == best else "within noise" if self.ties_with_best else "worse"
        descent = map(_rounded, self.convergence[:2])
        return (self.method, _interval(self.score, self.margin), gain, standing, *descent)

    def to_dict(self) -> dict[str, Any]:
        gain = self.gain and self.gain._asdict()
        return self._asdict() | {"gain": gain, "convergence": self.convergence._asdict()}


class Comparison(ByName[MethodScore]):
    """Scores by method; higher is better. `failed` says why each other method could not be scored."""

    def __init__(
        self,
        trials: Mapping[str, Trial],
        failed: dict[str, str],
        *,
        model: str,
        scoring: str,
        rows: int,
        overlap: float,
        notes: Sequence[str],
    ) -> None:
        """`overlap` is a fold's test rows over its training rows."""
        self.failed, self.model, self.scoring, self.rows, self.notes = failed, model, scoring, rows, list(notes)
        self._overlap = overlap
        self.best = max(trials, key=lambda name: trials[name].scores.mean())
        self.folds = len(trials[self.best].scores)

        def summarise(name: str, scores: Floats, convergence: Convergence) -> MethodScore:
            gain = self._difference(scores, trials[UNSCALED].scores) if UNSCALED in trials else None
            ties = self._difference(scores, trials[self.best].scores).within_noise
            return MethodScore(name, *self._estimate(scores), gain, ties, tuple(scores.tolist()), convergence)

        super().__init__({name: summarise(name, *trial) for name, trial in trials.items()})

    def difference(self, method: str, other: str) -> Difference:
        """How much better `method` is than `other`."""
        return self._difference(np.array(self[method].fold_scores), np.array(self[other].fold_scores))

    @property
    def before(self) -> Convergence | None:
        """Gradient descent without scaling."""
        return self[UNSCALED].convergence if UNSCALED in self else None

    @property
    def after(self) -> Convergence | None:
        """Gradient descent with `best_scaling`."""
        return None if self.best_scaling is None else self[self.best_scaling].convergence

    @property
    def best_scaling(self) -> str | None:
        """The method with the highest score, no scaling aside."""
        return max((name for name in self if name != UNSCALED), key=lambda name: self[name].score, default=None)

    @property
    def verdict(self) -> str:
        if (name := self.best_scaling) is None:
            return "No scaling could be scored."
        ties = [other for other, row in self.items() if row.ties_with_best and other != name]
        rivals = f" Within noise of it: {listing(ties, 12)}." if ties else ""
        if (gain := self[name].gain) is None:
            return f"The model fails without scaling. {name!r} scores highest.{rivals}"
        amount = _interval(abs(gain.mean), gain.margin)
        if gain.within_noise:
            change = "gains" if gain.mean >= 0 else "loses"
            return f"Scaling makes no clear difference: the best method, {name!r}, {change} {amount}, within noise."
        if gain.mean < 0:
            return f"Scaling hurts: even the best method, {name!r}, loses {amount}."
        return f"Scaling helps: {name!r} gains {amount} over no scaling.{rivals}"

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        names = ("model", "scoring", "rows", "folds", "best", "verdict", "failed", "notes")
        return {name: getattr(self, name) for name in names} | {"methods": [row.to_dict() for row in self.values()]}

    def __repr__(self) -> str:
        headings = ("method", self.scoring, "gain over none", "against the best", "condition", "descent steps")
        rows = [row.cells(self.best) for row in sorted(self.values(), key=lambda row: -row.score)]
        setting = f"Model {self.model}, {self.rows:,} rows, {self.folds} folds, 95% intervals."
        failures = [f"{name!r} was not scored. {why}" for name, why in self.failed.items()]
        return tabulate([headings, *rows], self.verdict, setting, *self.notes, *failures)

    def _difference(self, mine: Floats, theirs: Floats) -> Difference:
        mean, margin = self._estimate(mine - theirs)
        # A model that fails wildly has a wide interval, though its best fold is below the other's worst.
        apart = self.folds >= 5 and (mine.min() > theirs.max() or theirs.min() > mine.max())
        negligible = abs(mean) <= _NEGLIGIBLE * abs(theirs.mean())
        return Difference(mean, margin, bool(negligible or (abs(mean) <= margin and not apart)))

    def _estimate(self, values: Floats) -> tuple[float, float]:
        # Folds share training rows, so their scores are not independent: Nadeau and Bengio's correction.
        error = values.std(ddof=1) * np.sqrt(1 / len(values) + self._overlap)
        return float(values.mean()), float(stdtrit(len(values) - 1, 0.975) * error)


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number < 1e6 else f"{number:.1e}"


def _interval(mean: float, margin: float, sign: str = "") -> str:
    size = max(abs(mean), margin)
    style = ".3f" if size == 0 or 1e-3 <= size < 1e5 else ".2e"
    return f"{mean:{sign}{style}} +/- {margin:{style}}"
