"""Straight-line steps in the form that the fused kernels take: seven numbers for each column."""

from collections.abc import Iterator, Sequence
from math import inf, nan
from typing import overload

import numpy as np

from evenscale.core.steps import Affine, Clip, Fill, Steps
from evenscale.kernels.jit import Floats
from evenscale.kernels.lines import CENTER, HIGH, LOW, OFFSET, SCALE, WIDTH

Line = tuple[float, ...]
_IDENTITY = (nan, 0.0, 1.0, 1.0, 0.0, -inf, inf)


class Lines(Sequence[Steps]):
    """An affine step and perhaps a clip for each of many columns or groups, held as one array.

    It reads as a sequence of steps, but thousands of them reach the kernels without ever becoming objects.
    """

    def __init__(
        self,
        center: Floats | float,
        scale: Floats | float,
        width: Floats | float = 1.0,
        offset: Floats | float = 0.0,
        clip: Clip | None = None,
    ) -> None:
        self.clip = clip
        self.table = np.empty((np.broadcast(center, scale, width, offset).size, 7))
        self.table[:] = _IDENTITY
        for field, values in ((CENTER, center), (SCALE, scale), (WIDTH, width), (OFFSET, offset)):
            self.table[:, field] = values
        if clip:
            self.table[:, LOW], self.table[:, HIGH] = clip.low, clip.high
        if not (np.isfinite(self.table[:, CENTER:LOW]).all() and self.table[:, SCALE:OFFSET].all()):
            list(self)  # The step that is at fault says so.

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Steps]:
        return self._steps(self.table)

    @overload
    def __getitem__(self, index: int) -> Steps: ...
    @overload
    def __getitem__(self, index: slice) -> list[Steps]: ...
    def __getitem__(self, index: int | slice) -> Steps | list[Steps]:
        steps = list(self._steps(self.table[index].reshape(-1, 7)))
        return steps if isinstance(index, slice) else steps[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def _steps(self, table: Floats) -> Iterator[Steps]:
        after = (self.clip,) if self.clip else ()
        # Left to their defaults, width and offset stay out of the saved file and the explanation.
        end = WIDTH if (table[:, WIDTH:LOW] == (1, 0)).all() else LOW
        return ((line, *after) for line in map(Affine, *table[:, CENTER:end].T.tolist()))


def line_table(steps: Sequence[Steps], inverse: bool) -> Floats | None:
    """One row for each entry, or None if any entry needs more than the fused kernel does."""
    if isinstance(steps, Lines):
        if not inverse:
            return steps.table
        center, scale, width, offset = steps.table[:, CENTER:LOW].T
        return Lines(offset, width, scale, center).table
    fields: list[float] = []
    for entry in steps:
        before, line = split_off_line(entry, inverse)
        if before:
            return None
        fields += line
    return np.array(fields, np.float64).reshape(-1, 7)


def split_off_line(steps: Steps, inverse: bool) -> tuple[Steps, Line]:
    """The steps in the order that they run, with the closing fill, affine and clip (each optional) as a line."""
    if inverse:
        steps = tuple(step for step in reversed(steps) if not isinstance(step, Clip | Fill))
    fill, line, bounds, end = nan, _IDENTITY[CENTER:LOW], _IDENTITY[LOW:], len(steps)
    if end and type(step := steps[end - 1]) is Clip:
        bounds, end = (step.low, step.high), end - 1
    if end and type(step := steps[end - 1]) is Affine:
        step = step.reversed() if inverse else step
        line, end = (step.center, step.scale, step.width, step.offset), end - 1
    if end and type(step := steps[end - 1]) is Fill:
        fill, end = step.value, end - 1
    return steps[:end], (fill, *line, *bounds)
