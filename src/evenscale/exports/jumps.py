"""Keeping a value on the right side of a bin edge or a tied knot, when a curve comes before.

Another engine's logarithm may differ in the last digit, and at a jump that would change the whole result.
So the inputs at which NumPy meets each jump are found here, and the target goes by those.
"""

from math import prod

import numpy as np

from evenscale.core.numpy_operations import NumpyOperations
from evenscale.core.operations import Value
from evenscale.core.steps import Affine, AnyStep, Bucket, Clip, Piecewise, Power, Steps
from evenscale.exports.graph import Node
from evenscale.exports.tracing import Tracer
from evenscale.kernels.jit import Array, Floats

_LARGEST = np.finfo(np.float64).max
_GREATEST_RANK = _LARGEST.view(np.int64)


def pinned(x: Node, y: Node, before: Steps, step: AnyStep, ops: Tracer) -> Value:
    """`y`, which the steps `before` made of `x`, moved to where NumPy has it among the jumps of `step`."""
    jumps = _jumps(step)
    if not len(jumps) or all(isinstance(earlier, Clip) for earlier in before):
        return y
    direction = prod(-1 if _reverses(earlier) else 1 for earlier in before)
    jumps = jumps[::direction]
    with np.errstate(all="ignore"):
        starts, ends = (_first_input(before, jumps, direction, past=past) for past in (False, True))
    # The inputs fall into stretches: short of the first jump, on it, between it and the next, and so on.
    stretch = ops.search(x, np.maximum.accumulate(np.column_stack([starts, ends]).ravel()))
    far = direction * _LARGEST
    firsts = [-far, *np.column_stack([jumps, np.nextafter(jumps, far)]).ravel()]
    lasts = [*np.column_stack([np.nextafter(jumps, -far), jumps]).ravel(), far]
    low, high = (ops.take(stretch, bounds) for bounds in (firsts, lasts)[::direction])
    return ops.clip(y, low, high)


def _jumps(step: AnyStep) -> Floats:
    if isinstance(step, Piecewise):
        return np.unique(np.array(step.knots[1:])[np.diff(step.knots) == 0])
    return np.unique(step.edges[1:-1] if isinstance(step, Bucket) else ())


def _reverses(step: AnyStep) -> bool:
    if isinstance(step, Affine):
        return (step.scale < 0) != (step.width < 0)
    return isinstance(step, Power) and step.exponent < 0


def _first_input(steps: Steps, jumps: Floats, direction: int, *, past: bool) -> Floats:
    """The least float whose result reaches each jump, or is `past` it, by bisection over all floats."""
    ops, valid = NumpyOperations(strict=False), jumps
    for step in reversed(steps):
        valid = step.inverse(valid, ops)
    low, high = np.full(len(jumps), -_GREATEST_RANK), np.full(len(jumps), _GREATEST_RANK)
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        y = x = _at_rank(middle)
        for step in steps:
            y = step.forward(y, ops)
        beyond = np.where(
            y == y, (np.greater if past else np.greater_equal)(y * direction, jumps * direction), x > valid
        )
        low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
    return _at_rank(high)


def _at_rank(ranks: Array) -> Floats:
    floats: Floats = np.copysign(np.abs(ranks).view(np.float64), ranks)
    return floats
