"""The operations of the steps, recorded as a graph. What a target lacks is built from what every target has.

Every target has arithmetic, comparisons, abs, sqrt, power, log, exp, floor, where, fill and take.
A formula here is safe in both branches of a `where`: some engines raise on a domain error, and autograd
would carry a NaN out of the branch that was not chosen.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce, wraps
from math import log, nan
from typing import Any, NoReturn

import numpy as np

from evenscale.core.operations import Value
from evenscale.errors import SettingsError
from evenscale.exports.graph import Node
from evenscale.kernels.normal import MIDDLE_BOTTOM, MIDDLE_TOP, TAIL_BOTTOM, TAIL_TOP

_COMPARED_EDGES = 8
# Hart's approximation 5666 (Computer Approximations, 1968) of the normal tail, highest power first.
# fmt: off
_LEVEL_TOP = (3.52624965998911e-2, 0.700383064443688, 6.37396220353165, 33.912866078383, 112.079291497871,
              221.213596169931, 220.206867912376)
_LEVEL_BOTTOM = (8.83883476483184e-2, 1.75566716318264, 16.064177579207, 86.7807322029461, 296.564248779674,
                 637.333633378831, 793.826512519948, 440.413735824752)
# fmt: on


class InexpressibleError(SettingsError):
    """The target has no way to give the same result."""


def _unless_native(formula: Callable[["Tracer", Node], Value]) -> Callable[["Tracer", Node], Value]:
    @wraps(formula)
    def build(ops: "Tracer", x: Node) -> Value:
        return Node(formula.__name__, x) if formula.__name__ in ops.native else formula(ops, x)

    return build


def _polynomial(x: Node, terms: Sequence[float]) -> Value:
    return reduce(lambda total, term: total * x + term, terms[2:], x * terms[0] + terms[1])


def _operand(value: Any) -> Node | float:
    return value if isinstance(value, Node) else float(value)


class Tracer:
    """`native` names the further operations that the target has. `column` is the one being traced."""

    def __init__(self, target: str, native: Collection[str]) -> None:
        self.target = target
        self.native = native
        self.column = ""

    def give_up(self, problem: str, remedy: str) -> NoReturn:
        raise InexpressibleError(f"Column {self.column!r} {problem}, which {self.target} cannot express. {remedy}")

    def abs(self, x: Node) -> Value:
        return Node("abs", x)

    def sqrt(self, x: Node) -> Value:
        return Node("sqrt", x)

    def power(self, x: Node, exponent: float) -> Value:
        return Node("power", x, float(exponent))

    def log(self, x: Node) -> Value:
        return Node("log", x)

    def exp(self, x: Node) -> Value:
        return Node("exp", x)

    def where(self, condition: Node, then: Any, otherwise: Any) -> Value:
        return Node("where", condition, _operand(then), _operand(otherwise))

    def fill(self, x: Node, value: float) -> Value:
        return Node("fill", x, float(value))

    def take(self, position: Node | int, table: Any) -> Value:
        """The entry at a position that is whole, in range and never missing."""
        entries = np.array(table, np.float64)
        return Node("take", position, entries) if isinstance(position, Node) else float(entries[position])

    @_unless_native
    def log1p(self, x: Node) -> Value:
        rounded = x + 1  # The second term gives back what this sum rounded away.
        return self.log(rounded) - (rounded - 1 - x) / rounded

    @_unless_native
    def expm1(self, x: Node) -> Value:
        rounded = self.exp(self.clip(x, -40.0, None))
        return rounded - 1 + self.where(self.abs(x) < 1, x - self.log(rounded), 0) * self.clip(rounded, None, 3.0)

    @_unless_native
    def tanh(self, x: Node) -> Value:
        grown = self.expm1(self.clip(x, -20.0, 20.0) * 2)
        return grown / (grown + 2)

    @_unless_native
    def arctanh(self, x: Node) -> Value:
        return (self.log1p(x) - self.log1p(-x)) / 2

    @_unless_native
    def sinh(self, x: Node) -> Value:
        return (self.expm1(x) - self.expm1(-x)) / 2

    @_unless_native
    def arcsinh(self, x: Node) -> Value:
        size = self.abs(x)
        near = self.clip(size, None, 1e8)
        square = near * near
        far = self.log(self.clip(size, 1.0, None)) + log(2)
        return self.copysign(self.where(size > 1e8, far, self.log1p(near + square / (self.sqrt(square + 1) + 1))), x)

    def normal_quantile(self, x: Node) -> Value:
        centred = x - 0.5
        near = 0.180625 - self.clip(centred * centred, None, 0.1875)
        far = self.clip(self.sqrt(-self.log(self.where(x < 0.5, x, 1 - x))) - 1.6, 0.0, None)
        middle = centred * _polynomial(near, MIDDLE_TOP) / _polynomial(near, MIDDLE_BOTTOM)
        tail = self.copysign(_polynomial(far, TAIL_TOP) / _polynomial(far, TAIL_BOTTOM), centred)
        return self.where(self.abs(centred) <= 0.425, middle, tail)

    @_unless_native
    def normal_level(self, x: Node) -> Value:
        size = self.copysign(x, x)  # Unlike abs, it has a slope at zero.
        tail = self.exp(size * size * -0.5) * _polynomial(size, _LEVEL_TOP) / _polynomial(size, _LEVEL_BOTTOM)
        return self.where(x < 0, tail, 1 - tail)

    def copysign(self, x: Node, sign: Node) -> Value:
        """The steps pass only magnitudes."""
        return x * self.where(sign < 0, -1, 1)

    def clip(self, x: Node, low: float | None, high: float | None) -> Value:
        # A slope passes at the low bound only, so two clips that meet at a point count it once.
        below_high = x if high is None else self.where(x >= high, high, x)
        return below_high if low is None else self.where(x < low, low, below_high)

    def refuse(self, x: Node, condition: Node, problem: str) -> Value:
        if "refuse" in self.native:
            return Node("refuse", x, condition, problem, self.column)
        return self.where(condition, nan, x)

    def may_hold(self, condition: Node) -> bool:
        return True

    def level_among(self, x: Node, knots: Sequence[float]) -> Value:
        table, last = np.array(knots), len(knots) - 1
        below, gaps = self.search(x, table[1:-1]), np.diff(table)
        start = self.take(below, table[:-1])
        share = (self.clip(x, knots[0], knots[-1]) - start) / self.take(below, np.where(gaps > 0, gaps, 1))
        if not gaps.all():
            run_middles = (np.searchsorted(table, table[:-1]) + np.arange(last)) / 2
            below = self.where(x == start, self.take(below, run_middles), below)
        return self.where(x <= knots[0], 0, self.where(x >= knots[-1], 1, (below + share) / last))

    def at_level(self, level: Node, knots: Sequence[float]) -> Value:
        place = self.clip(level, 0.0, 1.0) * (len(knots) - 1)
        below = Node("floor", self.fill(self.clip(place, None, len(knots) - 2), 0))
        return self.take(below, knots[:-1]) + self.take(below, np.diff(knots)) * (place - below)

    def count_edges(self, x: Node, edges: Sequence[float]) -> Value:
        return self.search(x, edges) + x * 0

    def look_up(self, index: Node, table: Sequence[float]) -> Value:
        return self.take(self.rint(self.fill(self.clip(index, 0, len(table) - 1), 0)), table) + index * 0

    def noise(self, x: Node, seed: int) -> Value:
        self.give_up("breaks ties between bins by each row's position", "Fit its bins with ties='share'.")

    def rint(self, x: Node) -> Value:
        """Halves go to the even side, as in NumPy. Engines disagree on that."""
        below = Node("floor", x)
        odd = Node("floor", below / 2) < below / 2
        return below + self.where((x - below > 0.5) | ((x - below == 0.5) & odd), 1, 0)

    def search(self, x: Node, edges: Any) -> Value:
        """How many of the sorted edges are at or below `x`; none, if it is missing."""
        count: Value = 0
        if len(edges) <= _COMPARED_EDGES:
            for position, edge in enumerate(edges):
                count = self.where(x >= edge, position + 1, count)
            return count
        # A binary search. Each round reads a table of its own, so every edge is written once.
        rounds = len(edges).bit_length()
        padded = np.pad(edges, (0, (1 << rounds) - 1 - len(edges)), "edge")
        for stride in (1 << power for power in reversed(range(rounds))):
            count = count * 2 + self.where(x >= self.take(count, padded[stride - 1 :: 2 * stride]), 1, 0)
        return self.clip(count, None, len(edges))

    def match(self, x: Node, results: Mapping[Any, float], otherwise: float) -> Value:
        """The result that is listed for the number `x`."""
        keys = sorted(results)
        position = self.search(x, keys[1:])
        found = self.take(position, [results[key] for key in keys])
        return self.where(x == self.take(position, keys), found, otherwise)
