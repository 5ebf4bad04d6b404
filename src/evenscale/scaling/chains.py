"""Learning a chain of methods, each stage from the output of the one before."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

import numpy as np

from evenscale.core.steps import Affine, Clip, Steps
from evenscale.core.summary import Summary
from evenscale.methods.base import Chain, FixedMethod, Method


def learners(chain: Chain) -> list[Method]:
    """The stages that learn. Rows that come in batches take one pass for each."""
    return [method for method in chain if not isinstance(method, FixedMethod)]


def opening_steps(chain: Chain) -> Steps:
    """The fixed steps ahead of the first stage that learns, which a batch can take at once."""
    opening = takewhile(lambda method: isinstance(method, FixedMethod), chain) if learners(chain) else ()
    return tuple(step for method in opening if isinstance(method, FixedMethod) for step in method.fixed_steps())


def learn_chain(chain: Chain, summary: Summary, later: Iterable[Summary] | None = None) -> Sequence[Steps]:
    """Each column's steps through all the stages.

    A stage that learns from changed values takes their summary from `later`, and the chain stops where that runs
    out. Without `later`, the summary's own values are put through the steps.
    """
    inputs = None if later is None else iter(later)
    done = _learn_stage(chain[0], summary)
    pending = done  # The steps that the summary has not been through.
    for method in chain[1:]:
        if isinstance(method, FixedMethod):
            steps = method.learn(summary.extremes_after(pending))
            pending = _joined(pending, steps)
        else:
            if any(pending):
                if (following := summary.after(pending) if inputs is None else next(inputs, None)) is None:
                    break
                summary = following
            pending = steps = _learn_stage(method, summary)
        done = _joined(done, steps)
    return done


def _joined(first: Sequence[Steps], second: Sequence[Steps]) -> list[Steps]:
    return [before + after for before, after in zip(first, second, strict=True)]


def _learn_stage(method: Method, summary: Summary) -> Sequence[Steps]:
    steps, moments = method.learn(summary), summary.moments
    if not method.needs_constant_centred or not len(constant := np.flatnonzero(moments.constant & (moments.count > 0))):
        return steps
    centred = list(steps)
    for position in constant:
        # A clip still applies to later values.
        clips = [step for step in centred[position] if isinstance(step, Clip)]
        centred[position] = (Affine(float(moments.minimum[position]), 1.0), *clips)
    return centred
