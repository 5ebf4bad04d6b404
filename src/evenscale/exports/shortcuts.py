"""The ways past the table machinery, for input that is a single row or lives in another array library."""

import sys
from functools import cached_property
from typing import Any

import numpy as np

from evenscale.core.plan import Plan
from evenscale.exports.arrays import ArrayRunner
from evenscale.exports.formulas import is_elementwise
from evenscale.exports.one_row import RecordRunner, RowRunner

_FLOAT, _INTEGER = np.dtype(np.float64), np.dtype(np.int64)


class Shortcuts:
    """Each is built on first use and never changes, so threads that race only build it twice."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._arrays: dict[tuple[int, bool], ArrayRunner] = {}

    @cached_property
    def records(self) -> RecordRunner:
        return RecordRunner(self.plan)

    @cached_property
    def _rows(self) -> tuple[RowRunner, RowRunner] | None:
        if self.plan.missing or not all(map(is_elementwise, self.plan.columns)):
            return None
        steps = [column.steps for column in self.plan.columns]
        return RowRunner(steps), RowRunner(steps, inverse=True)

    @cached_property
    def _names(self) -> list[str]:
        return [column.name for column in self.plan.columns]

    def row(self, data: Any, inverse: bool) -> Any:
        """The result for a NumPy array or pandas frame of one row of numbers, and None for all else."""
        if type(data) is np.ndarray:
            return self._rows[inverse].run(data) if data.shape[:1] == (1,) and self._rows else None
        pandas = sys.modules.get("pandas")
        if not (pandas and type(data) is pandas.DataFrame and len(data) == 1 and self._rows):
            return None
        if data.columns.tolist() != self._names:
            return None
        dtypes = data.dtypes.tolist()
        # Whole numbers become floats only where they are scaled.
        kinds = zip(dtypes, self.plan.columns, strict=True)
        if not all(dtype is _FLOAT or (dtype is _INTEGER and column.changes) for dtype, column in kinds):
            return None
        result = self._rows[inverse].run(data.to_numpy(_FLOAT))
        return None if result is None else pandas.DataFrame(result, data.index, data.columns, copy=False)

    def array(self, data: Any, xp: Any, inverse: bool) -> Any:
        width = data.shape[-1] if data.ndim > 1 else 1
        if (width, inverse) not in self._arrays:
            self._arrays[width, inverse] = ArrayRunner(self.plan, width, inverse=inverse)
        return self._arrays[width, inverse].run(data, xp)
