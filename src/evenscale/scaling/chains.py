"""Learning a chain of methods, each stage from the output of the one before."""

from collections.abc import Sequence

import numpy as np

from evenscale.core.steps import Affine, Clip, Steps
from evenscale.core.summary import Summary
from evenscale.methods.base import Chain, Method


def learn_chain(chain: Chain, summary: Summary) -> Sequence[Steps]:
    """Each column's steps through all the stages."""
    stages = [_learn_stage(chain[0], summary)]
    for method in chain[1:]:
        summary = summary.after(stages[-1])
        stages.append(_learn_stage(method, summary))
    return stages[0] if len(stages) == 1 else [sum(parts, ()) for parts in zip(*stages, strict=True)]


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
