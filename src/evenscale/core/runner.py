"""Running steps over columns: one fused kernel for straight lines, NumPy on cache-sized runs for the rest."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evenscale.core.columns import Columns, Tile
from evenscale.core.lines import Line, line_table, split_off_line
from evenscale.core.moments import Moments
from evenscale.core.numpy_operations import RUN_ROWS, NumpyOperations, Refusal, Tables
from evenscale.core.steps import Steps
from evenscale.errors import CellError, infinity_error
from evenscale.kernels.jit import Array, Floats, frozen
from evenscale.kernels.lines import line_after, line_tile
from evenscale.kernels.threads import spread
from evenscale.kernels.transpose import gather, scatter

_RUN_COLUMNS = 32
_LARGEST = {np.dtype(dtype).itemsize: float(np.finfo(dtype).max) for dtype in (np.float32, np.float64)}


class Runner:
    """Applies each column's steps, or undoes them. Unless `strict`, a value that has no result becomes NaN."""

    def __init__(self, steps: Sequence[Steps], *, inverse: bool = False, strict: bool = True) -> None:
        self.steps = steps
        self.inverse = inverse
        self.strict = strict
        self._tables = Tables()

    @cached_property
    def _programs(self) -> list[tuple[Steps, Line]]:
        return [split_off_line(steps, self.inverse) for steps in self.steps]

    @cached_property
    def _lines(self) -> Floats | None:
        return line_table(self.steps, self.inverse)

    @cached_property
    def at_zero(self) -> Floats:
        """What each column's zero becomes, or NaN."""
        lenient = Runner(self.steps, inverse=self.inverse, strict=False)
        return lenient.run(Columns([np.zeros((1, len(self.steps)))], [""] * len(self.steps))).blocks[0].ravel()

    def run(self, columns: Columns, out: Columns | None = None) -> Columns:
        """`out` must have the blocks and layout of `columns`."""
        out = out or columns.empty_like()
        # When the kernel meets infinity, the general path goes over the rows again to name the cell.
        if self._lines is None or not _run_lines(self._lines, columns, out):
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

    def run_runs(self, values: Floats, runs: Sequence[tuple[int, int, int]], dtype: np.dtype, name: str) -> Array:
        """For one column whose stretches take different steps. A run is their position, a start and a stop."""
        results = np.empty(len(values), dtype)
        with np.errstate(all="ignore"):
            for position, first, last in runs:
                for start in range(first, last, RUN_ROWS):
                    rows = slice(start, min(start + RUN_ROWS, last))
                    operations = NumpyOperations(start - first, self._tables, strict=self.strict)
                    try:
                        self._run_column(position, values[rows], operations, results[rows], dtype)
                    except Refusal as refusal:
                        raise _cell_error(name, start, values[rows], refusal) from None
        return results

    def _run_any(self, columns: Columns, out: Columns) -> None:
        scratch = threading.local()

        def work(task: tuple[int, int, int]) -> None:
            block, first, start = task
            source, target = (part.blocks[block][start : start + RUN_ROWS] for part in (columns, out))
            count = min(_RUN_COLUMNS, source.shape[1] - first)
            inputs, results = source.T[first:], target.T[first:]
            if interleaved := not columns.blocks[block].flags.f_contiguous:
                if not hasattr(scratch, "values"):
                    scratch.values = np.empty(min(RUN_ROWS, columns.rows) * (min(_RUN_COLUMNS, len(columns.names)) + 1))
                # Each result takes the place of the column before, which is done with.
                room = scratch.values[: (count + 1) * len(source)].reshape(count + 1, -1)
                inputs, results = room[1:], room[:-1]
                gather(frozen(source), first, inputs, 0)
            operations = NumpyOperations(start, self._tables, strict=self.strict)
            with np.errstate(all="ignore"):
                for index in range(count):
                    position = columns.starts[block] + first + index
                    x = frozen(inputs[index].astype(np.float64, copy=False))
                    try:
                        self._run_column(position, x, operations, results[index], target.dtype)
                    except Refusal as refusal:
                        raise _cell_error(columns.names[position], start, x, refusal) from None
            if interleaved:
                scatter(results, target, first)

        tasks = [
            (index, first, start)
            for index, block in enumerate(columns.blocks)
            for first in range(0, block.shape[1], _RUN_COLUMNS)
            for start in range(0, columns.rows, RUN_ROWS)
        ]
        # Short runs spend their time holding the GIL.
        spread(work, tasks, columns.size if columns.rows >= RUN_ROWS // 4 else 0)

    def _run_column(self, position: int, x: Floats, operations: NumpyOperations, out: Array, dtype: np.dtype) -> None:
        (curves, line), y = self._programs[position], x
        for step in curves:
            y = step.inverse(y, operations) if self.inverse else step.forward(y, operations)
        largest = _LARGEST[dtype.itemsize]
        if not line_after(x, frozen(y), line, largest, out):
            if np.isinf(x).any():
                raise Refusal(0, "")
            out[:] = operations.refuse(out, ~(np.abs(out) <= largest) & (x == x), overflow_problem(dtype))


def overflow_problem(dtype: np.dtype) -> str:
    return f"its result is too large for {dtype}. Check the value and its unit, or use a wider type."


def _cell_error(column: str, first_row: int, values: Floats, refusal: Refusal) -> CellError:
    for index in np.flatnonzero(np.isinf(values))[:1]:
        return infinity_error(column, first_row + int(index), values[index])
    return CellError(column, first_row + refusal.index, f"the value is {values[refusal.index]}, but {refusal.problem}")


def _run_lines(lines: Floats, columns: Columns, out: Columns) -> bool:
    def work(tile: Tile) -> bool:
        source, target = frozen(columns.segments[tile.block]), out.segments[tile.block]
        own = lines[columns.starts[tile.block] :]
        return line_tile(source, tile.first, tile.last, tile.start, tile.stop, own, target)

    return all(spread(work, list(columns.tiles()), columns.size))
