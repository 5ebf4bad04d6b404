"""Fixed functions that change a column's shape. Chain one with a linear method to scale it as well."""

from math import e, inf, isfinite, log
from typing import ClassVar

from evenscale.core import steps as step
from evenscale.core.steps import Steps
from evenscale.methods.base import FixedMethod


class Log(FixedMethod, frozen=True, tag="log"):
    """`log(x + offset)` in any base."""

    effect: ClassVar[str] = "equal ratios become equal steps"
    base: float = e
    offset: float = 0.0

    def __post_init__(self) -> None:
        self._require(1 < self.base < inf and isfinite(self.offset), "base must exceed 1, and offset be finite")

    def fixed_steps(self) -> Steps:
        shift = (step.Affine(-float(self.offset), 1.0),) if self.offset else ()
        natural = (step.Log1p(),) if self.offset == 1 else (*shift, step.BoxCox(0.0))
        return natural if self.base == e else (*natural, step.Affine(0.0, log(self.base)))


class Power(FixedMethod, frozen=True, tag="power"):
    """`x ** exponent`. Negative values need an odd exponent, or `signed` for `sign(x) * |x| ** exponent`."""

    effect: ClassVar[str] = "raised to a fixed power"
    exponent: float
    signed: bool = False

    def __post_init__(self) -> None:
        self._require(isfinite(self.exponent) and self.exponent != 0, "exponent must not be 0; use 'log' for that")
        self._require(self.exponent > 0 or not self.signed, "signed needs a positive exponent")

    def fixed_steps(self) -> Steps:
        odd = self.exponent > 0 and self.exponent % 2 == 1
        return (step.Power(float(self.exponent), bool(self.signed or odd)),)


class Arcsinh(FixedMethod, frozen=True, tag="arcsinh"):
    """`arcsinh(x / scale)`: straight within about `scale` of zero, and logarithmic beyond, for either sign."""

    effect: ClassVar[str] = "both tails are drawn in as by a logarithm"
    scale: float = 1.0

    def __post_init__(self) -> None:
        self._require(0 < self.scale < inf, "scale must be positive")

    def fixed_steps(self) -> Steps:
        divide = () if self.scale == 1 else (step.Affine(0.0, float(self.scale)),)
        return (*divide, step.Arcsinh())
