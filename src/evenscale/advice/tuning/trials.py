"""The scalings that "tuned" chooses among, each learned from one set of rows."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from evenscale.advice.excerpt import Excerpt
from evenscale.advice.models import Task
from evenscale.advice.tuning.evidence import best_shapes, relevance_weights
from evenscale.kernels.jit import Array, Floats, Integers
from evenscale.methods import Auto, Quantile, Standard, Taper
from evenscale.methods.base import Chain
from evenscale.scaling.apply import Applier
from evenscale.scaling.learn import learn
from evenscale.scaling.settings import Settings

# After the simple choice, from straight to fully even. Each keeps order and has no bound, and ends in a line.
SHAPES: tuple[Chain, ...] = (
    (Auto(),),
    (Standard(),),
    (Taper(skew=1.0),),
    (Taper(skew=0.1, straight=0.5),),
    (Quantile(n_quantiles=33), Standard()),
)


class Candidate(NamedTuple):
    shape: Literal["auto", "standard", "own"]  # "own" is a shape for each column, from the target.
    weighted: bool = False


class Lesson:
    """What some rows teach about the `free` columns. Each part is worked out when a candidate first needs it."""

    def __init__(self, rows: Excerpt, settings: Settings, free: Sequence[str], task: Task, target: Array) -> None:
        self.rows, self.settings, self.task, self.target = rows, settings, task, target
        self._appliers: dict[int, Applier] = {}
        self._views: dict[tuple[int, Excerpt], Floats] = {}
        columns = self.applier(0).plan.columns
        starts = dict(zip(rows.names, accumulate((len(column.outputs) for column in columns), initial=0), strict=False))
        self.free = np.array([starts[name] for name in free])

    def applier(self, shape: int) -> Applier:
        if shape not in self._appliers:
            self._appliers[shape] = Applier(learn(self.rows, replace(self.settings, chain=SHAPES[shape])))
        return self._appliers[shape]

    def view(self, shape: int, rows: Excerpt) -> Floats:
        if (shape, rows) not in self._views:
            self._views[shape, rows] = self.applier(shape).transform(rows)
        return self._views[shape, rows]

    def shapes(self, candidate: Candidate) -> Integers:
        """For each free column, a position in `SHAPES`."""
        if candidate.shape == "own":
            return self._own_shapes
        return np.full(len(self.free), ("auto", "standard").index(candidate.shape))

    @cached_property
    def weights(self) -> Floats:
        return relevance_weights(self.view(0, self.rows), self.free, self.task, self.target)

    def scaled(self, candidate: Candidate, rows: Excerpt) -> Floats:
        matrix, shapes = self.view(0, rows).copy(), self.shapes(candidate)
        for shape in np.unique(shapes).tolist():
            chosen = self.free[shapes == shape]
            matrix[:, chosen] = self.view(shape, rows)[:, chosen]
        if candidate.weighted:
            matrix[:, self.free] *= self.weights
        return matrix

    @cached_property
    def _own_shapes(self) -> Integers:
        views = [self.view(shape, self.rows) for shape in range(len(SHAPES))]
        return best_shapes(views, self.free, self.task, self.target)
