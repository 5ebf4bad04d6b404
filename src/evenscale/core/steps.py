"""The primitives that plans are made of: plain numbers, one formula, and its inverse.

Every step keeps order or reverses it, and keeps a missing value missing (but for `Fill`).
"""

from itertools import pairwise
from math import exp, expm1, isfinite, log1p
from operator import le
from statistics import NormalDist

from msgspec import Struct

from evenscale.core.operations import Operations, Value
from evenscale.errors import EvenscaleError

_ALMOST_ONE = 1 - 2**-53
_ANY_SIGN = "Use 'yeo-johnson' or 'arcsinh', which take any sign."


def _require(condition: bool, step: "Step") -> None:
    if not condition:
        raise EvenscaleError(f"This step has no finite result: {repr(step)[:200]}.")


def _ascending(values: tuple[float, ...]) -> bool:
    return len(values) >= 2 and isfinite(values[-1] - values[0]) and all(map(le, values, values[1:]))


def _inside_one(y: Value, size: Value, ops: Operations) -> Value:
    """`y`, whose `size` a curve keeps below 1. Rounding, in float32 too, may have put it on or just past 1."""
    return ops.refuse(y, size > 1 + 1e-6, "no input scales to it. Clip predictions to the scaled range first.")


def _stretch(logs: Value, exponent: float, ops: Operations) -> Value:
    """Overwrites `logs`, which saves a fresh array for each product."""
    if exponent:
        logs *= exponent
        logs = ops.expm1(logs)
        logs *= 1 / exponent
    return logs


def _unstretch(y: Value, exponent: float, ops: Operations) -> Value:
    if not exponent:
        return y
    scaled = y * exponent
    if ops.may_hold(scaled < -_ALMOST_ONE):
        scaled = ops.clip(_inside_one(scaled, -scaled, ops), -_ALMOST_ONE, None)
    logs = ops.log1p(scaled)
    logs *= 1 / exponent
    return logs


class Step(
    Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True, tag_field="step", tag=str.lower
):
    def forward(self, x: Value, ops: Operations) -> Value:
        raise NotImplementedError

    def inverse(self, y: Value, ops: Operations) -> Value:
        raise NotImplementedError


class Fill(Step, frozen=True):
    """Stands in for missing values. The inverse cannot tell them from the others."""

    value: float

    def __post_init__(self) -> None:
        _require(isfinite(self.value), self)

    def forward(self, x: Value, ops: Operations) -> Value:
        return ops.fill(x, self.value)

    def inverse(self, y: Value, ops: Operations) -> Value:
        return y


class Affine(Step, frozen=True):
    """Takes `center` to `offset`, and `center + scale` to `offset + width`.

    Subtracting first keeps the digits of a narrow column, and dividing puts its extremes exactly on 0 and 1.
    """

    center: float
    scale: float
    width: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        finite = isfinite(self.center) and isfinite(self.scale) and isfinite(self.width + self.offset)
        _require(finite and self.scale != 0 and self.width != 0, self)

    def forward(self, x: Value, ops: Operations) -> Value:
        y = (x - self.center if self.center else x) / self.scale
        y = y if self.width == 1 else y * self.width
        return y + self.offset if self.offset else y

    def inverse(self, y: Value, ops: Operations) -> Value:
        return self.reversed().forward(y, ops)

    def reversed(self) -> "Affine":
        return Affine(self.offset, self.width, self.scale, self.center)


class Clip(Step, frozen=True):
    """The inverse cannot restore what was cut off, and leaves values as they are."""

    low: float
    high: float

    def __post_init__(self) -> None:
        _require(_ascending((self.low, self.high)), self)

    def forward(self, x: Value, ops: Operations) -> Value:
        return ops.clip(x, self.low, self.high)

    def inverse(self, y: Value, ops: Operations) -> Value:
        return y


class Power(Step, frozen=True):
    """`x ** exponent`. If `signed`, the power of the magnitude, with the sign put back."""

    exponent: float
    signed: bool = False

    def __post_init__(self) -> None:
        _require(isfinite(self.exponent) and (self.exponent > 0 or (self.exponent < 0 and not self.signed)), self)

    def forward(self, x: Value, ops: Operations) -> Value:
        if self.exponent < 0:
            x = ops.refuse(x, x <= 0, f"a negative power needs positive values. {_ANY_SIGN}")
        elif not self.signed:
            problem = "this power needs values of 0 or more. Use 'yeo-johnson', or Power(signed=True)."
            x = ops.refuse(x, x < 0, problem)
        return self._raise(x, self.exponent, ops)

    def inverse(self, y: Value, ops: Operations) -> Value:
        return self._raise(y if self.signed else ops.clip(y, 0.0, None), 1 / self.exponent, ops)

    def _raise(self, x: Value, exponent: float, ops: Operations) -> Value:
        return ops.copysign(ops.power(ops.abs(x), exponent), x) if self.signed else ops.power(x, exponent)


class Log1p(Step, frozen=True):
    """`log(1 + x)`."""

    def forward(self, x: Value, ops: Operations) -> Value:
        return ops.log1p(ops.refuse(x, x <= -1, f"log1p needs values above -1. {_ANY_SIGN}"))

    def inverse(self, y: Value, ops: Operations) -> Value:
        return ops.expm1(y)


class BoxCox(Step, frozen=True):
    """`((x / pivot) ** exponent - 1) / exponent`, which is the logarithm at exponent 0.

    The textbook pivot is 1. Any other changes the result by a straight line only,
    and one amid the data keeps a large exponent from overflowing or collapsing it.
    """

    exponent: float
    pivot: float = 1.0

    def __post_init__(self) -> None:
        _require(isfinite(self.exponent) and isfinite(self.pivot) and self.pivot > 0, self)

    def forward(self, x: Value, ops: Operations) -> Value:
        x = ops.refuse(x, x <= 0, f"log and Box-Cox need strictly positive values. {_ANY_SIGN}")
        return _stretch(ops.log(x if self.pivot == 1 else x * (1 / self.pivot)), self.exponent, ops)

    def inverse(self, y: Value, ops: Operations) -> Value:
        return ops.exp(_unstretch(y, self.exponent, ops)) * self.pivot


class YeoJohnson(Step, frozen=True):
    """Box-Cox of `1 + x` from zero up, and its mirror image with `2 - exponent` below.

    The pivot serves as in `BoxCox`; the textbook one is 0.
    """

    exponent: float
    pivot: float = 0.0

    def __post_init__(self) -> None:
        _require(isfinite(self.exponent) and isfinite(self.pivot), self)

    def forward(self, x: Value, ops: Operations) -> Value:
        if self.pivot < 0:
            return -self._mirrored().forward(-x, ops)
        if not ops.may_hold(x < 0):
            return self._above_zero(x, ops)
        below = _stretch(ops.log1p(-ops.clip(x, None, 0.0)), 2 - self.exponent, ops)
        return self._above_zero(ops.clip(x, 0.0, None), ops) - below * self._slope_at_zero()

    def inverse(self, y: Value, ops: Operations) -> Value:
        if self.pivot < 0:
            return -self._mirrored().inverse(-y, ops)
        at_zero = self._at_zero()
        two_sided = ops.may_hold(y < at_zero)
        logs = _unstretch(ops.clip(y, at_zero, None) if two_sided else y, self.exponent, ops)
        lift = 1 + self.pivot
        x = ops.exp(logs) * lift - 1 if self.pivot > 1 else ops.expm1(logs) * lift + self.pivot
        if not two_sided:
            return x
        below = (at_zero - ops.clip(y, None, at_zero)) / self._slope_at_zero()
        return ops.where(y < at_zero, -ops.expm1(_unstretch(below, 2 - self.exponent, ops)), x)

    def _mirrored(self) -> "YeoJohnson":
        return YeoJohnson(2 - self.exponent, -self.pivot)

    def _above_zero(self, x: Value, ops: Operations) -> Value:
        # The first form would round tiny values away, and the second those far below a large pivot.
        logarithm, ratio = (ops.log, x + 1) if self.pivot > 1 else (ops.log1p, x - self.pivot)
        ratio *= 1 / (1 + self.pivot)
        return _stretch(logarithm(ratio), self.exponent, ops)

    def _growth_at_zero(self) -> float:
        return min(max(-self.exponent * log1p(self.pivot), -700.0), 700.0)

    def _slope_at_zero(self) -> float:
        return exp(self._growth_at_zero())

    def _at_zero(self) -> float:
        return expm1(self._growth_at_zero()) / self.exponent if self.exponent else -log1p(self.pivot)


class Arcsinh(Step, frozen=True):
    """The inverse holds its input within `reach`, if there is one, so that no prediction overflows."""

    reach: float | None = None

    def __post_init__(self) -> None:
        _require(self.reach is None or (isfinite(self.reach) and self.reach > 0), self)

    def forward(self, x: Value, ops: Operations) -> Value:
        return ops.arcsinh(x)

    def inverse(self, y: Value, ops: Operations) -> Value:
        return ops.sinh(y if self.reach is None else ops.clip(y, -self.reach, self.reach))


class Tanh(Step, frozen=True):
    def forward(self, x: Value, ops: Operations) -> Value:
        return ops.tanh(x)

    def inverse(self, y: Value, ops: Operations) -> Value:
        return ops.arctanh(ops.clip(_inside_one(y, ops.abs(y), ops), -_ALMOST_ONE, _ALMOST_ONE))


class Sigmoid(Step, frozen=True):
    def forward(self, x: Value, ops: Operations) -> Value:
        return 1 / (ops.exp(-ops.clip(x, -700.0, None)) + 1)

    def inverse(self, y: Value, ops: Operations) -> Value:
        y = ops.clip(_inside_one(y, ops.abs(y * 2 - 1), ops), 1e-304, _ALMOST_ONE)
        return ops.log(y / (1 - y))


class SoftClip(Step, frozen=True):
    """`x / sqrt(1 + (x / bound) ** 2)`: nearly `x` at first, and never past the bound."""

    bound: float

    def __post_init__(self) -> None:
        _require(isfinite(self.bound) and self.bound > 0, self)

    def forward(self, x: Value, ops: Operations) -> Value:
        share = ops.clip(x / self.bound, -1e100, 1e100)  # Its square must not overflow.
        return share / ops.sqrt(share * share + 1) * self.bound

    def inverse(self, y: Value, ops: Operations) -> Value:
        share = y / self.bound
        share = ops.clip(_inside_one(share, ops.abs(share), ops), -_ALMOST_ONE, _ALMOST_ONE)
        return share / ops.sqrt((1 - share) * (1 + share)) * self.bound


class Piecewise(Step, frozen=True):
    """Straight pieces that take sorted knots to even steps from 0 to 1.

    Past the ends it stays level or, if it `extends`, rises by 1 for each width of the whole range.
    """

    knots: tuple[float, ...]
    extends: bool = False

    def __post_init__(self) -> None:
        _require(_ascending(self.knots), self)

    def forward(self, x: Value, ops: Operations) -> Value:
        low, high = self.knots[0], self.knots[-1]
        level = ops.level_among(x, self.knots)
        if self.extends and high > low and ops.may_hold((x < low) | (x > high)):
            return level + (x - ops.clip(x, low, high)) / (high - low)
        return level

    def inverse(self, y: Value, ops: Operations) -> Value:
        x = ops.at_level(y, self.knots)
        return x + (y - ops.clip(y, 0.0, 1.0)) * (self.knots[-1] - self.knots[0]) if self.extends else x


class NormalScore(Step, frozen=True):
    """The normal quantile of a level. Past 1e-7 from either end it goes on at slope 1, so it stays finite."""

    def forward(self, x: Value, ops: Operations) -> Value:
        level = ops.clip(x, 1e-7, 1 - 1e-7)
        return ops.normal_quantile(level) + (x - level)

    def inverse(self, y: Value, ops: Operations) -> Value:
        score = ops.clip(y, _LEAST_SCORE, _GREATEST_SCORE)
        return ops.normal_level(score) + (y - score)


_LEAST_SCORE, _GREATEST_SCORE = NormalDist().inv_cdf(1e-7), NormalDist().inv_cdf(1 - 1e-7)


class Bucket(Step, frozen=True):
    """The number of the bin, closed on the left. The outer edges only serve the inverse, a bin's middle.

    With `ties`, one for each inner edge, a value on that edge falls below it if its row's noise is less.
    """

    edges: tuple[float, ...]
    ties: tuple[float, ...] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        _require(_ascending(self.edges) and len(self.ties) in (0, len(self.edges) - 2), self)
        _require(0 <= self.seed < 1 << 63 and all(map(isfinite, self.ties)), self)

    def forward(self, x: Value, ops: Operations) -> Value:
        bins = ops.count_edges(x, self.edges[1:-1])
        if self.ties:
            noise = ops.noise(x, self.seed)
            for edge, threshold in zip(self.edges[1:-1], self.ties, strict=True):
                bins = ops.where((x == edge) & (noise < threshold), bins - 1, bins)
        return bins

    def inverse(self, y: Value, ops: Operations) -> Value:
        return ops.look_up(y, [low + (high - low) / 2 for low, high in pairwise(self.edges)])


AnyStep = (
    Fill
    | Affine
    | Clip
    | Power
    | Log1p
    | BoxCox
    | YeoJohnson
    | Arcsinh
    | Tanh
    | Sigmoid
    | SoftClip
    | Piecewise
    | NormalScore
    | Bucket
)
Steps = tuple[AnyStep, ...]
