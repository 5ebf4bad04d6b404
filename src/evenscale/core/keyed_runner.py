"""Running steps that differ from row to row: by group, or by the column of a sparse entry."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from evenscale.core.columns import TILE_VALUES, Columns
from evenscale.core.keys import Keys
from evenscale.core.lines import line_table
from evenscale.core.numpy_operations import RUN_ROWS
from evenscale.core.runner import Runner
from evenscale.core.steps import Steps
from evenscale.errors import CellError
from evenscale.kernels.jit import Floats, frozen
from evenscale.kernels.lines import line_by_key
from evenscale.kernels.threads import spread


class KeyedSteps(NamedTuple):
    """One column's `steps` for each of some `keys`, and its `default` for the rest."""

    default: Steps
    keys: Sequence[int]
    steps: Sequence[Steps]


class KeyedRunner:
    def __init__(self, columns: Sequence[KeyedSteps], key_count: int, *, inverse: bool, strict: bool = True) -> None:
        self.columns = columns
        self.key_count = key_count
        self.inverse = inverse
        self.strict = strict

    def run(self, columns: Columns, keys: Keys) -> Columns:
        out = columns.empty_like("F")
        if self._lines is not None and _run_lines(self._lines, columns, keys, out):
            return out
        ends = keys.ends.tolist()
        runs = [(key, ends[key], ends[key + 1]) for key in np.flatnonzero(keys.sizes).tolist()]

        def work(position: int) -> None:
            values, dtype = columns[position][keys.order].astype(np.float64, copy=False), out[position].dtype
            try:
                results = self._runners[position].run_runs(frozen(values), runs, dtype, columns.names[position])
            except CellError as error:
                raise CellError(error.column, int(keys.order[error.row]), error.problem) from None
            out[position][keys.order] = results

        long_runs = columns.rows >= len(runs) * RUN_ROWS // 4
        spread(work, range(len(columns.names)), columns.size * long_runs)
        return out

    @cached_property
    def _runners(self) -> list[Runner]:
        """For each column, a runner with the steps of every key."""

        def runner(column: KeyedSteps) -> Runner:
            own = dict(zip(column.keys, column.steps, strict=True))
            steps = [own.get(key, column.default) for key in range(self.key_count)]
            return Runner(steps, inverse=self.inverse, strict=self.strict)

        return list(map(runner, self.columns))

    @cached_property
    def _lines(self) -> Floats | None:
        """The fused kernel's parameters as (columns, 7, keys), if it can do every column and key."""
        lines = np.empty((len(self.columns), self.key_count, 7))
        for table, column in zip(lines, self.columns, strict=True):
            default, own = line_table([column.default], self.inverse), line_table(column.steps, self.inverse)
            if default is None or own is None:
                return None
            table[:] = default
            table[np.fromiter(column.keys, np.intp)] = own
        return lines.transpose(0, 2, 1).copy()


def _run_lines(lines: Floats, columns: Columns, keys: Keys, out: Columns) -> bool:
    def work(task: tuple[int, slice]) -> bool:
        position, rows = task
        values = frozen(np.ascontiguousarray(columns[position][rows]))
        return line_by_key(values, frozen(keys.codes[rows]), lines[position], out[position][rows])

    bands = [slice(start, start + TILE_VALUES) for start in range(0, columns.rows, TILE_VALUES)]
    return all(spread(work, list(product(range(len(lines)), bands)), columns.size))
