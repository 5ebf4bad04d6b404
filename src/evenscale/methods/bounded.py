"""Methods whose results cannot pass a bound, whatever value comes later."""

from math import inf
from typing import ClassVar

import numpy as np

from evenscale.core import steps as step
from evenscale.core.moments import within_rounding
from evenscale.core.steps import Steps
from evenscale.core.summary import Summary
from evenscale.methods.base import Method, MomentsMethod
from evenscale.methods.linear import Robust, Standard


class _Curve(MomentsMethod, frozen=True):
    """An S-shaped curve over z-scores. On raw values (`standardize=False`) most data would saturate."""

    curve: ClassVar[step.AnyStep]
    standardize: bool = True

    @property
    def ignores_shift(self) -> bool:
        return self.standardize

    def learn(self, summary: Summary) -> list[Steps]:
        before = Standard().learn(summary) if self.standardize else [()] * len(summary.names)
        return [(*steps, self.curve) for steps in before]


class Tanh(_Curve, frozen=True, tag="tanh"):
    """`tanh(z)`, from -1 to 1."""

    effect: ClassVar[str] = "bent smoothly into -1 to 1"
    curve: ClassVar[step.AnyStep] = step.Tanh()


class Sigmoid(_Curve, frozen=True, tag="sigmoid"):
    """`1 / (1 + exp(-z))`, from 0 to 1."""

    effect: ClassVar[str] = "bent smoothly into 0 to 1"
    curve: ClassVar[step.AnyStep] = step.Sigmoid()


class Squash(Method, frozen=True, tag="squash"):
    """The robust scale `r`, then `r / sqrt(1 + (r / bound) ** 2)`."""

    effect: ClassVar[str] = "median 0, and outliers are drawn in smoothly"
    bound: float = 3.0

    def __post_init__(self) -> None:
        self._require(0 < self.bound < inf, "bound must be positive")

    @property
    def ignores_shift(self) -> bool:
        return True

    def learn(self, summary: Summary) -> list[Steps]:
        return [(*steps, step.SoftClip(float(self.bound))) for steps in Robust().learn(summary)]


class Winsorize(Method, frozen=True, tag="winsorize"):
    """Clip at two training quantiles or, where they coincide, at the training extremes."""

    effect: ClassVar[str] = "the tails are cut off at training quantiles"
    lower: float = 0.05
    upper: float = 0.95

    def __post_init__(self) -> None:
        self._require(0 <= self.lower < self.upper <= 1, "lower and upper must rise within 0 to 1")

    def steps(self, summary: Summary) -> list[Steps]:
        ends = summary.quantiles(self.lower, self.upper)
        ends = np.where(within_rounding(*ends), [summary.moments.minimum, summary.moments.maximum], ends)
        return [(step.Clip(low, high),) for low, high in ends.T.tolist()]
