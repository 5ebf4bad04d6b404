"""Choosing a method for each column from its summary."""

from typing import ClassVar, NamedTuple

import numpy as np

from evenscale.core.summary import Summary
from evenscale.methods.base import Chain, Method
from evenscale.methods.families import Family
from evenscale.methods.linear import Robust, Standard

_STANDARD, _ROBUST = (Standard(),), (Robust(),)
# The interquartile range of normal data is 1.35 standard deviations.
_SQUEEZED = 1.35 / 10


class Choice(NamedTuple):
    chain: Chain
    reason: str


class Auto(Method, frozen=True, tag="auto"):
    """`standard`, unless outliers would squeeze the middle of the column to a tenth of its usual width."""

    effect: ClassVar[str] = "chosen for each column"

    @property
    def ignores_shift(self) -> bool:
        return True

    def choose(self, summary: Summary, family: Family | None) -> list[Choice]:
        moments = summary.moments
        choices = [Choice(_STANDARD, "no outliers that swamp the rest")] * len(summary.names)
        # A column within four deviations of its mean has no outliers, and needs no quantiles.
        reach = np.maximum(moments.maximum - moments.mean, moments.mean - moments.minimum)
        suspects = np.flatnonzero(reach > 4 * moments.deviation).tolist()
        low, high = summary.select(suspects).quantiles(0.25, 0.75)
        for position, middle in zip(suspects, (high - low) / moments.deviation[suspects], strict=True):
            if 0 < middle < _SQUEEZED:
                reason = f"outliers make the standard deviation {1 / middle:.3g} times the interquartile range"
                choices[position] = Choice(_ROBUST, reason)
        return choices
