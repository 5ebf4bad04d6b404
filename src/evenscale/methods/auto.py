"""Choosing a method for each column from its summary."""

from typing import ClassVar, NamedTuple

from evenscale.core.distribution import Distribution
from evenscale.core.moments import NO_WEIGHTS
from evenscale.core.summary import Summary
from evenscale.errors import SettingsError
from evenscale.kernels.tails import measure_tails
from evenscale.methods.base import Chain, Method
from evenscale.methods.codes import likely_codes
from evenscale.methods.families import Family
from evenscale.methods.linear import Identity, Standard
from evenscale.methods.taper import Taper

_NONE, _STANDARD = (Identity(),), (Standard(),)
_TAPERS: dict[Family | None, Taper] = {
    # One kernel width must serve the crowded end of a column and the sparse end, so evenness pays most.
    "svm": Taper(skew=1.0),
    # A curve spoils a relation that was straight, so only a tail that would steer the fit is bent, and far out.
    "linear": Taper(skew=2.0, straight=4.0),
}
_MANY_ZEROS = 0.25
NO_CURVE = " needs no curve"


class Choice(NamedTuple):
    chain: Chain
    reason: str


class Auto(Method, frozen=True, tag="auto"):
    """`standard`, or `taper` for a column whose tails are too long for the model. Trees get neither."""

    effect: ClassVar[str] = "chosen for each column"

    @property
    def ignores_shift(self) -> bool:
        return True

    def choose(self, summary: Summary, family: Family | None) -> list[Choice]:
        moments, taper = summary.moments, _TAPERS.get(family, Taper())
        tapered, constant, rows = (taper,), moments.constant.tolist(), moments.count.tolist()
        lines = list(zip(moments.anchor.tolist(), moments.offset.tolist(), moments.deviation.tolist(), strict=True))
        extremes = list(zip(moments.minimum.tolist(), moments.maximum.tolist(), strict=True))

        def choose_one(position: int, column: Distribution) -> Choice:
            remark = "".join(code.remark() for code in likely_codes(column, *extremes[position]))
            if family == "tree":
                return Choice(_NONE, f"trees use only the order of the values{remark}")
            if constant[position]:
                return Choice(_STANDARD, "it is constant")
            weights = NO_WEIGHTS if column.weights is None else column.weights
            skew, kurtosis, zeros = (
                total / column.weight for total in measure_tails(column.values, weights, *lines[position])
            )
            most_skew, most_kurtosis = taper.limits(rows[position])
            evidence = f"skew {round(skew, 1) + 0.0}" + (f" with {zeros:.0%} zeros" if zeros >= _MANY_ZEROS else "")
            if not (abs(skew) > most_skew or kurtosis > most_kurtosis):
                return Choice(_STANDARD, f"{evidence}{NO_CURVE}{remark}")
            # Only two values make this an equality, and one wild outlier comes near it.
            if kurtosis < (skew * skew + 1) * (1 + 1e-6) and len(column.distinct[0]) == 2:
                return Choice(_STANDARD, "only two values, which no curve would change")
            if abs(skew) <= most_skew:
                evidence += f", but outliers make the kurtosis {kurtosis:.1f} where a bell shape has 3"
            return Choice(tapered, evidence + remark)

        return summary.each(choose_one)


class Tuned(Auto, frozen=True, tag="tuned"):
    """Chosen by cross-validation against the target. Tuning puts other methods in its place beforehand."""

    effect: ClassVar[str] = "chosen by cross-validation"

    def choose(self, summary: Summary, family: Family | None) -> list[Choice]:
        raise SettingsError("'tuned' works only as the main method, with a target and rows in memory. Use 'auto' here.")
