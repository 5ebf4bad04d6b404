"""Running steps over columns: one fused kernel for straight lines, NumPy on cache-sized runs for the rest."""

from collections.abc import Sequence
from functools import cached_property
from math import inf, nan

import numpy as np

from evenscale.core.columns import TILE_VALUES, Columns, Tile
from evenscale.core.keys import Keys
from evenscale.core.moments import Moments
from evenscale.core.numpy_operations import NumpyOperations, Refusal
from evenscale.core.steps import Affine, Clip, Fill, Steps
from evenscale.errors import CellError, infinity_error
from evenscale.kernels.jit import Array, Floats, frozen
from evenscale.kernels.lines import line_by_key, line_tile
from evenscale.kernels.threads import spread
from evenscale.kernels.transpose import gather, scatter

_RUN_ROWS = 1 << 15
_RUN_COLUMNS = 32


class Runner:
    """Applies each column's steps, or undoes them. Unless `strict`, a value that has no result becomes NaN."""

    def __init__(self, steps: Sequence[Steps], *, inverse: bool = False, strict: bool = True) -> None:
        self.steps = steps
        self.inverse = inverse
        self.strict = strict

    @cached_property
    def lines(self) -> Floats | None:
        """The fused kernel's parameters, if it can do every column."""
        fields: list[float] = []
        for steps in self.steps:
            if (line := _as_line(steps, self.inverse)) is None:
                return None
            fields += line
        return np.array(fields, np.float64).reshape(-1, 7)

    def run(self, columns: Columns, out: Columns | None = None) -> Columns:
        """`out` must have the blocks and layout of `columns`."""
        out = out or columns.empty_like()
        # When the kernel meets infinity, the general path goes over the rows again to name the cell.
        if self.lines is None or not _run_lines(self.lines, columns, out):
            self._run_any(columns, out)
        return out

    def run_in_place(self, columns: Columns) -> None:
        """Overwrite the columns, or else raise and leave them whole."""
        moments = Moments.of(columns)
        extremes = np.where(moments.count > 0, [moments.minimum, moments.maximum], np.nan)
        try:  # Steps keep order, so if any value fails, an extreme does.
            self.run(Columns([extremes.astype(columns.blocks[0].dtype)], columns.names))
        except CellError:
            self.run(columns)
        self.run(columns, columns)

    def _run_any(self, columns: Columns, out: Columns) -> None:
        def work(task: tuple[int, int, int]) -> None:
            block, first, start = task
            source, target = (part.blocks[block][start : start + _RUN_ROWS] for part in (columns, out))
            count = min(_RUN_COLUMNS, source.shape[1] - first)
            interleaved = not columns.blocks[block].flags.f_contiguous
            if interleaved:
                inputs = results = np.empty((count, len(source)))
                gather(frozen(source), first, inputs, 0)
            else:
                inputs, results = source.T[first:], target.T[first:]
            operations = NumpyOperations(start, strict=self.strict)
            for index in range(count):
                position = columns.starts[block] + first + index
                values = inputs[index].astype(np.float64, copy=False)
                results[index] = self._run_column(values, position, columns.names, operations, target.dtype)
            if interleaved:
                scatter(results, target, first)

        tasks = [
            (index, first, start)
            for index, block in enumerate(columns.blocks)
            for first in range(0, block.shape[1], _RUN_COLUMNS)
            for start in range(0, columns.rows, _RUN_ROWS)
        ]
        # Short runs spend their time holding the GIL.
        spread(work, tasks, columns.size if columns.rows >= _RUN_ROWS // 4 else 0)

    def _run_column(
        self, x: Floats, position: int, names: Sequence[str], operations: NumpyOperations, dtype: np.dtype
    ) -> Floats:
        steps, y = self.steps[position], x
        try:
            with np.errstate(all="ignore"):
                if (infinite := np.isinf(x)).any():
                    row = int(infinite.argmax())
                    raise infinity_error(names[position], operations.first_row + row, x[row])
                for step in reversed(steps) if self.inverse else steps:
                    y = step.inverse(y, operations) if self.inverse else step.forward(y, operations)
                if not (finite := np.isfinite(y.astype(dtype, copy=False))).all():
                    y = operations.refuse(y, ~finite & (x == x), overflow_problem(dtype))
        except Refusal as refusal:
            problem = f"the value is {x[refusal.index]}, but {refusal.problem}"
            raise CellError(names[position], operations.first_row + refusal.index, problem) from None
        return y


class KeyedRunner:
    """Gives each row the steps of its key. `by_key` has the steps of `width` columns for one key after another."""

    def __init__(self, by_key: Runner, width: int) -> None:
        self.by_key = by_key
        self.width = width

    def run(self, columns: Columns, keys: Keys) -> Columns:
        out = columns.empty_like()
        lines = self.by_key.lines
        if lines is not None and _run_keyed_lines(lines.reshape(-1, self.width, 7), columns, keys, out):
            return out
        for key in np.flatnonzero(np.diff(keys.ends)):
            rows, steps = keys.rows[key], self.by_key.steps[key * self.width : (key + 1) * self.width]
            runner = Runner(steps, inverse=self.by_key.inverse, strict=self.by_key.strict)
            try:
                part = runner.run(columns.take_rows(rows))
            except CellError as error:
                raise CellError(error.column, int(rows[error.row]), error.problem) from None
            for target, result in zip(out.blocks, part.blocks, strict=True):
                target[rows] = result
        return out


def overflow_problem(dtype: np.dtype) -> str:
    return f"its result is too large for {dtype}. Check the value and its unit, or use a wider type."


def _as_line(steps: Steps, inverse: bool) -> tuple[float, ...] | None:
    """Steps of the form fill, affine, clip (each optional) as the fused kernel's seven numbers."""
    fill, line, bounds, stage = nan, (0.0, 1.0, 1.0, 0.0), (-inf, inf), 0
    for step in steps:
        if type(step) is Affine and stage < 2:
            step = step.reversed() if inverse else step
            line, stage = (step.center, step.scale, step.width, step.offset), 2
        elif type(step) is Clip and stage < 3:
            bounds, stage = bounds if inverse else (step.low, step.high), 3
        elif type(step) is Fill and stage < 1:
            fill, stage = fill if inverse else step.value, 1
        else:
            return None
    return (fill, *line, *bounds)


def _run_lines(lines: Floats, columns: Columns, out: Columns) -> bool:
    def work(tile: Tile) -> bool:
        source, target = frozen(columns.segments[tile.block]), out.segments[tile.block]
        own = lines[columns.starts[tile.block] :]
        return line_tile(source, tile.first, tile.last, tile.start, tile.stop, own, target)

    return all(spread(work, list(columns.tiles()), columns.size))


def _run_keyed_lines(lines: Floats, columns: Columns, keys: Keys, out: Columns) -> bool:
    codes = frozen(keys.codes)
    tasks: list[tuple[Array, Array, Floats, Array]] = []
    for start, sources, targets in zip(columns.starts, columns.segments, out.segments, strict=False):
        width = sources.shape[2]
        height = max(TILE_VALUES // width, 1)
        for index, (source, target) in enumerate(zip(frozen(sources), targets, strict=True)):
            own = np.ascontiguousarray(lines[:, start + index * width : start + (index + 1) * width])
            bands = (slice(at, at + height) for at in range(0, columns.rows, height))
            tasks += [(source[band], codes[band], own, target[band]) for band in bands]
    return all(spread(lambda task: line_by_key(*task), tasks, columns.size))
