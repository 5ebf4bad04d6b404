"""Replacing values by their rank in the training rows."""

from numbers import Integral
from typing import ClassVar, Literal

import numpy as np

from evenscale.core.steps import NormalScore, Piecewise, Steps
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Floats
from evenscale.methods.base import MOST_CUTS, Method


class Quantile(Method, frozen=True, tag="quantile"):
    """The share of training values below each value, or its normal score.

    Values beyond the training range keep their order, unless `clip` holds them at its ends.
    """

    effect: ClassVar[str] = "each value is placed by its rank in the training rows"
    output: Literal["uniform", "normal"] = "uniform"
    n_quantiles: int = 1000
    clip: bool = False

    def __post_init__(self) -> None:
        self._require(self.output in ("uniform", "normal"), "output must be 'uniform' or 'normal'")
        self._require(
            isinstance(self.n_quantiles, Integral) and 2 <= self.n_quantiles <= MOST_CUTS,
            f"n_quantiles must be from 2 to {MOST_CUTS}",
        )

    @property
    def ignores_shift(self) -> bool:
        return True

    @property
    def needs_constant_centred(self) -> bool:
        return self.output == "normal" or not self.clip

    def steps(self, summary: Summary) -> list[Steps]:
        # Rounded through percent as in scikit-learn, so that a level on a boundary picks the same row.
        levels = np.linspace(0, 1, self.n_quantiles) * 100 / 100
        return list(map(self.through, summary.quantile_table(levels, "averaged_inverted_cdf").values))

    def through(self, knots: Floats) -> Steps:
        ranks = Piecewise(tuple(knots.tolist()), extends=not self.clip)
        return (ranks, NormalScore()) if self.output == "normal" else (ranks,)
