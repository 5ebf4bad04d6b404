"""Methods that shift and divide, and so keep the shape of a column."""

from collections.abc import Sequence
from math import inf, isfinite, nextafter
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from evenscale.core.distribution import Distribution
from evenscale.core.lines import Lines
from evenscale.core.moments import Moments, within_rounding
from evenscale.core.steps import Clip, Steps
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Floats
from evenscale.methods.base import FixedMethod, Method, MomentsMethod


def lines(center: Floats | float, scale: Floats, clip: Clip | None = None) -> Lines:
    """A line for each column. One with no spread is only shifted."""
    return Lines(center, np.where(scale > 0, scale, 1.0), clip=clip)


def _lines_through_mean(moments: Moments, spread: Floats) -> Lines:
    """In a very narrow column the rounding of the mean would show, so the line's offset takes it back."""
    constant, mean = moments.constant | (spread == 0), moments.mean
    scale = np.where(constant, 1.0, spread)
    rounding = ((mean - moments.anchor) - moments.offset) / scale
    return Lines(mean, scale, 1.0, np.where((np.abs(rounding) > 1e-12) & ~constant, rounding, 0.0))


def _is_range(ends: tuple[float, float]) -> bool:
    paired = len(ends) == 2 if type(ends) is tuple else np.shape(ends) == (2,)
    return paired and ends[0] < ends[1] and isfinite(float(ends[1]) - float(ends[0]))


class Identity(FixedMethod, frozen=True, tag="none"):
    """Leave the values as they are."""

    effect: ClassVar[str] = "left as it is"

    def fixed_steps(self) -> Steps:
        return ()


class Standard(MomentsMethod, frozen=True, tag="standard"):
    """`(x - mean) / standard deviation`. `ddof=1` takes the sample deviation."""

    effect: ClassVar[str] = "mean 0 and standard deviation 1"
    ddof: float = 0
    center: bool = True
    scale: bool = True

    def __post_init__(self) -> None:
        self._require(0 <= self.ddof < inf, "ddof must be 0 or more")

    @property
    def ignores_shift(self) -> bool:
        return self.center

    def steps(self, summary: Summary) -> Lines:
        moments = summary.moments
        spread = moments.deviation if self.scale else np.ones(len(summary.names))
        if self.ddof and self.scale:
            freedom = np.where(moments.weight > self.ddof, moments.weight - self.ddof, moments.weight)
            spread = spread * np.sqrt(moments.weight / freedom)
        if self.center:
            return _lines_through_mean(moments, spread)
        return lines(0.0, np.where(moments.constant, 0.0, spread))


class Mean(MomentsMethod, frozen=True, tag="mean"):
    """`(x - mean) / (max - min)`."""

    effect: ClassVar[str] = "mean 0 and range 1"

    @property
    def ignores_shift(self) -> bool:
        return True

    def steps(self, summary: Summary) -> Lines:
        return _lines_through_mean(summary.moments, summary.moments.span)


class MinMax(MomentsMethod, frozen=True, tag="minmax"):
    """Take the training extremes, or `bounds` that are known beforehand, to the ends of `feature_range`."""

    effect: ClassVar[str] = "the extremes go to the ends of a range"
    feature_range: tuple[float, float] = (0.0, 1.0)
    clip: bool = False
    bounds: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        self._require(_is_range(self.feature_range), "feature_range must be two finite numbers, the smaller first")
        self._require(
            self.bounds is None or _is_range(self.bounds), "bounds must be two finite numbers, the smaller first"
        )

    @property
    def ignores_shift(self) -> bool:
        return self.bounds is None

    @property
    def needs_constant_centred(self) -> bool:
        return self.bounds is None and self.feature_range[0] < 0 <= self.feature_range[1]

    @property
    def knows_range(self) -> bool:
        return self.bounds is not None

    def learn(self, summary: Summary) -> Sequence[Steps]:
        if self.bounds is None:
            return super().learn(summary)
        least, greatest = self.bounds
        return self._onto_range(np.full(len(summary.names), least), greatest - least)

    def steps(self, summary: Summary) -> Lines:
        moments = summary.moments
        return self._onto_range(moments.minimum, np.where(moments.constant, 1.0, moments.span))

    def _onto_range(self, minimum: Floats, span: Floats | float) -> Lines:
        low, high = map(float, self.feature_range)
        # Rounding must not carry the maximum past the end of the range.
        width = high - low if low + (high - low) <= high else nextafter(high - low, 0)
        return Lines(minimum, span, width, low, Clip(low, high) if self.clip else None)


class _Divisor(MomentsMethod, frozen=True):
    """Divides without shifting, so zero stays zero and signs are kept."""

    @property
    def needs_constant_centred(self) -> bool:
        return True


class MaxAbs(_Divisor, frozen=True, tag="maxabs"):
    """`x / max(|x|)`."""

    effect: ClassVar[str] = "the largest magnitude becomes 1 and zero stays zero"
    clip: bool = False

    def steps(self, summary: Summary) -> Lines:
        return lines(0.0, summary.moments.magnitude, Clip(-1.0, 1.0) if self.clip else None)


class Decimal(_Divisor, frozen=True, tag="decimal"):
    """Divide by the least power of ten that exceeds every magnitude."""

    effect: ClassVar[str] = "the decimal point moves until every magnitude is below 1"

    def steps(self, summary: Summary) -> Lines:
        # Read from the digits, because log10 rounds the wrong way beside a power of ten.
        exponents = [np.format_float_scientific(size).partition("e")[2] for size in summary.moments.magnitude]
        return lines(0.0, np.array([float(f"1e{int(exponent) + 1}") for exponent in exponents]))


class L1(_Divisor, frozen=True, tag="l1"):
    """`x / sum(|x|)`, down the column."""

    effect: ClassVar[str] = "the magnitudes in the column sum to 1"

    @property
    def reads_values(self) -> bool:
        return True

    def steps(self, summary: Summary) -> Lines:
        def total(_: int, column: Distribution) -> float:
            sizes = np.abs(column.values)
            return float((sizes if column.weights is None else sizes * column.weights).sum())

        return lines(0.0, np.array(summary.each(total)))


class L2(_Divisor, frozen=True, tag="l2"):
    """`x / sqrt(sum(x ** 2))`, down the column."""

    effect: ClassVar[str] = "the squares in the column sum to 1"

    def steps(self, summary: Summary) -> Lines:
        moments = summary.moments
        return lines(0.0, np.hypot(moments.mean, moments.deviation) * np.sqrt(moments.weight))


class Robust(Method, frozen=True, tag="robust"):
    """`(x - median) / interquartile range`. Where that range is zero, the standard deviation serves.

    `quantile_range` is in percent. `unit_variance` sizes the result so that normal data has variance 1.
    """

    effect: ClassVar[str] = "median 0 and interquartile range 1"
    quantile_range: tuple[float, float] = (25.0, 75.0)
    unit_variance: bool = False
    center: bool = True
    scale: bool = True

    def __post_init__(self) -> None:
        ends = self.quantile_range
        self._require(
            np.shape(ends) == (2,) and 0 <= ends[0] <= ends[1] <= 100, "quantile_range must rise within 0 to 100"
        )
        inside = 0 < ends[0] < ends[1] < 100
        self._require(inside or not self.unit_variance, "unit_variance needs a quantile_range strictly inside 0 to 100")

    @property
    def ignores_shift(self) -> bool:
        return self.center

    def steps(self, summary: Summary) -> Lines:
        first, last = (percent / 100 for percent in self.quantile_range)
        low, median, high = summary.quantiles(first, 0.5, last)
        spread = high - low
        if self.unit_variance:
            spread /= NormalDist().inv_cdf(last) - NormalDist().inv_cdf(first)
        spread = np.where(within_rounding(low, high), summary.moments.deviation, spread)
        spread[summary.moments.constant | (not self.scale)] = 1.0
        return lines(median if self.center else 0.0, spread)
