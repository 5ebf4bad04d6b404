"""Power transforms, with the exponent learned and held where the column survives it."""

from math import inf, log, log1p
from typing import ClassVar

import numpy as np

from evenscale.core import steps as step
from evenscale.core.distribution import Distribution
from evenscale.core.numpy_operations import NumpyOperations
from evenscale.core.steps import Steps
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Floats
from evenscale.methods.base import Method, check_domain
from evenscale.methods.likelihood import Estimate, Problem, estimate

# The curve may grow by exp(80), which float32 can still hold.
_GROWTH = 80.0


def _flattening(rounding: float) -> float:
    """The logarithm of how far the curve may flatten: that leaves nine digits of float64, and three of float32."""
    return min(15.0, max(-log(rounding) - 8, 1.0))


def _limits(low: float, high: float, flattening: float) -> tuple[float, float]:
    """The exponents that neither collapse nor overflow values with logarithms from `low` to `high`."""
    up, down = (1 / high if high > 0 else inf), (-1 / low if low < 0 else inf)
    # From 0 to 1 the curve is no flatter than the logarithm or the data, unless all of it lies far below the pivot.
    flattest = 1 + flattening * down if high >= 0 else min(1 + flattening * down, -flattening / high)
    return max(-flattening * up, -_GROWTH * down), min(flattest, max(_GROWTH * up, 1.0))


class _PowerTransform(Method, frozen=True):
    effect: ClassVar[str] = "the power that brings it nearest to a bell shape"
    curve: ClassVar[type[step.BoxCox | step.YeoJohnson]]
    offset: ClassVar[float]
    standardize: bool = True

    def steps(self, summary: Summary) -> list[Steps]:
        check_domain(summary, (self.curve(1.0),))
        moments, constant = summary.moments, summary.moments.constant

        def learn(position: int, column: Distribution) -> Steps:
            extremes = np.array([moments.minimum[position], moments.maximum[position]])
            if constant[position]:
                curve, found = self.curve(1.0, float(extremes[0])), Estimate(1.0, 0.0, 1.0)
            else:
                curve, found = self._fit(column, extremes, float(moments.rounding[position]))
            if self.standardize:
                return curve, step.Affine(found.mean, found.deviation)
            return (self.curve(curve.exponent),)

        return summary.each(learn)

    def _fit(
        self, column: Distribution, extremes: Floats, rounding: float
    ) -> tuple[step.BoxCox | step.YeoJohnson, Estimate]:
        raise NotImplementedError

    def _fit_one_sign(
        self, column: Distribution, extremes: Floats, rounding: float, logarithm: step.AnyStep, log_of_pivot: float
    ) -> Estimate:
        def logs_of(values: Floats) -> Floats:
            return np.asarray(logarithm.forward(values, NumpyOperations()))

        low, high = logs_of(extremes).tolist()

        def limits(mean_log: float) -> tuple[float, float]:
            least, greatest = _limits(low - mean_log, high - mean_log, _flattening(rounding))
            if self.standardize:
                return least, greatest
            # The textbook curve has no pivot to protect it, and a narrow column has few digits to lose.
            textbook = _limits(low + log_of_pivot, high + log_of_pivot, _flattening(rounding / min(high - low, 1)))
            return max(least, textbook[0]), min(greatest, textbook[1])

        return estimate(column, Problem(logs_of, extremes, self.offset, limits))


def _amid(column: Distribution) -> float:
    sample = column.sample()
    return float(sample[len(sample) // 2])


class BoxCox(_PowerTransform, frozen=True, tag="box-cox"):
    """`(x ** lambda - 1) / lambda` of positive values, then standardised."""

    curve: ClassVar[type[step.BoxCox]] = step.BoxCox
    offset: ClassVar[float] = 0.0

    def _fit(self, column: Distribution, extremes: Floats, rounding: float) -> tuple[step.BoxCox, Estimate]:
        pivot = _amid(column)
        found = self._fit_one_sign(column, extremes, rounding, step.BoxCox(0.0, pivot), log(pivot))
        return step.BoxCox(found.exponent, pivot), found


class YeoJohnson(_PowerTransform, frozen=True, tag="yeo-johnson"):
    """Box-Cox, extended to zero and negative values, then standardised."""

    curve: ClassVar[type[step.YeoJohnson]] = step.YeoJohnson
    offset: ClassVar[float] = 1.0

    def _fit(self, column: Distribution, extremes: Floats, rounding: float) -> tuple[step.YeoJohnson, Estimate]:
        if extremes[0] >= 0:
            pivot = _amid(column)
            found = self._fit_one_sign(column, extremes, rounding, step.YeoJohnson(0.0, pivot), log1p(pivot))
            return step.YeoJohnson(found.exponent, pivot), found
        if extremes[1] <= 0:
            return self._fit_mirrored(column, extremes, rounding)
        return self._fit_both_signs(column, extremes, rounding)

    def _fit_mirrored(
        self, column: Distribution, extremes: Floats, rounding: float
    ) -> tuple[step.YeoJohnson, Estimate]:
        curve, found = self._fit(Distribution(-column.values, column.weights), -extremes[::-1], rounding)
        return step.YeoJohnson(2 - curve.exponent, -curve.pivot), found._replace(mean=-found.mean)

    def _fit_both_signs(
        self, column: Distribution, extremes: Floats, rounding: float
    ) -> tuple[step.YeoJohnson, Estimate]:
        def logs_of(values: Floats) -> Floats:
            return np.copysign(np.log1p(np.abs(values)), values)

        low, high = logs_of(extremes).tolist()

        def limits(mean_log: float) -> tuple[float, float]:
            flattening = _flattening(rounding)
            above, below = _limits(0.0, high, flattening), _limits(0.0, -low, flattening)
            # Nor may the bulk, if it lies far from zero, flatten the values near zero.
            least = max(above[0], 2 - below[1], 1 + flattening / mean_log if mean_log < 0 else -inf)
            return least, min(above[1], 2 - below[0], 1 + flattening / mean_log if mean_log > 0 else inf)

        found = estimate(column, Problem(logs_of, extremes, self.offset, limits, two_sided=True))
        return step.YeoJohnson(found.exponent), found
