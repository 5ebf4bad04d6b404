"""What a method may know of some columns. Summaries of different rows merge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeVar

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.distribution import Distribution, Quantiles, Rule, quantiles_of_sorted
from evenscale.core.held import MOST_COPIED_VALUES
from evenscale.core.keys import Keys
from evenscale.core.moments import Moments
from evenscale.core.runner import Runner
from evenscale.core.steps import Steps
from evenscale.errors import CellError, EvenscaleError
from evenscale.kernels.jit import Floats
from evenscale.kernels.threads import spread

Result = TypeVar("Result")

# Distributions may be copies of the columns, so only this many values are opened at a time.
_OPEN_VALUES = 1 << 25
_SHORT, _SORTED_TOGETHER = 1 << 14, 1 << 17


@dataclass(frozen=True)
class Summary:
    """Moments for all the columns at once, and each column's distribution only if a method asks."""

    names: Sequence[str]
    moments: Moments
    distributions: Callable[[Sequence[int]], Sequence[Distribution]]
    # For short columns without weights: a fresh matrix with a row for each, which is sorted in one call.
    matrix: Callable[[Sequence[int]], Floats] | None = None

    @classmethod
    def of(cls, columns: Columns, weights: Floats | None = None) -> "Summary":
        moments = Moments.of(columns, weights)

        # A choice and its method read the same columns. A small table's are not kept, as its summary may be held.
        opened: dict[int, Distribution] = {}

        def distributions(positions: Sequence[int]) -> list[Distribution]:
            if opened.keys() >= set(positions):
                return [opened[position] for position in positions]
            opened.clear()
            found = [
                Distribution.of(column, weights, complete=moments.count[position] == columns.rows)
                for position, column in zip(positions, columns.contiguous(positions), strict=True)
            ]
            if columns.size > MOST_COPIED_VALUES:
                opened.update(zip(positions, found, strict=True))
            return found

        return cls(
            columns.names,
            moments,
            distributions,
            columns.matrix if weights is None and columns.rows <= _SHORT else None,
        )

    @classmethod
    def by_key(cls, names: Sequence[str], values: Floats, keys: Keys, weights: Floats | None = None) -> "Summary":
        """Treat the values of each key as a column of their own."""

        def distributions(positions: Sequence[int]) -> list[Distribution]:
            chosen = (keys.rows[position] for position in positions)
            return [Distribution.of(values[rows], None if weights is None else weights[rows]) for rows in chosen]

        return cls(names, Moments.by_key(values, keys, weights), distributions)

    def rounded_as(self, rounding: Floats | float) -> "Summary":
        """The same, for values that were widened on their way here but whose results will be narrow."""
        return replace(self, moments=replace(self.moments, rounding=np.broadcast_to(rounding, len(self.names))))

    def select(self, chosen: Sequence[int]) -> "Summary":
        matrix = self.matrix
        return Summary(
            [self.names[position] for position in chosen],
            self.moments[list(chosen)],
            lambda positions: self.distributions([chosen[position] for position in positions]),
            matrix and (lambda positions: matrix([chosen[position] for position in positions])),
        )

    def merge(self, other: "Summary") -> "Summary":
        """The summary of both sets of rows together, column by column."""

        def distributions(positions: Sequence[int]) -> list[Distribution]:
            return list(map(Distribution.merge, self.distributions(positions), other.distributions(positions)))

        return Summary(self.names, self.moments.merge(other.moments), distributions)

    def pooled(self) -> "Summary":
        """All the columns as one."""
        return reduce(Summary.merge, (self.select([position]) for position in range(len(self.names))))

    def after(self, steps: Sequence[Steps]) -> "Summary":
        """The summary of the columns once each has gone through its steps."""

        def move(position: int, column: Distribution) -> tuple[Moments, Distribution]:
            values = column.values if column.column is None else column.column
            try:
                moved = Runner([steps[position]]).run(Columns([values[:, None]], [self.names[position]]))
            except CellError as error:  # A distribution's positions are not the table's rows.
                raise EvenscaleError(f"Column {error.column!r}: {error.problem}") from None
            return Moments.of(moved, column.weights), Distribution.of(moved[0], column.weights)

        moments, distributions = zip(*self.each(move), strict=True)
        moved = Summary(self.names, Moments.side_by_side(moments), lambda chosen: [distributions[at] for at in chosen])
        return moved.rounded_as(self.moments.rounding)

    def extremes_after(self, steps: Sequence[Steps]) -> "Summary":
        """Of each column's two extremes only, which is enough to see if a further step can take them."""
        moments = self.moments
        extremes = np.where(moments.count > 0, [moments.minimum, moments.maximum], np.nan)
        return Summary.of(Columns([extremes], self.names)).after(steps)

    def each(self, rule: Callable[[int, Distribution], Result]) -> list[Result]:
        """Apply a rule to every column's position and distribution, on threads."""
        longest = max(int(self.moments.count.max(initial=0)), 1)
        together = max(_OPEN_VALUES // longest, 2)
        results: list[Result] = []
        for first in range(0, len(self.names), together):
            positions = range(first, min(first + together, len(self.names)))
            tasks = list(zip(positions, self.distributions(positions), strict=True))
            # Short columns spend their time holding the GIL, so one column's length decides.
            results += spread(lambda task: rule(*task), tasks, 8 * longest)
        return results

    def quantiles(self, *levels: float) -> Floats:
        """One row for each level, one entry for each column."""
        return self.quantile_table(np.array(levels, np.float64)).values.T

    def quantile_table(self, levels: Floats, rule: Rule = "linear", *, out_of: int = 1) -> Quantiles:
        """As `Distribution.quantiles`, with one row for each column."""
        matrix, counts = self.matrix, self.moments.count
        if matrix is None or not len(counts):
            found = self.each(lambda _, column: column.quantiles(levels, rule, out_of=out_of))
            return Quantiles(*np.array(found).reshape(-1, 2, len(levels)).transpose(1, 0, 2))

        def together(positions: range) -> Quantiles:
            (columns := matrix(positions)).sort()
            return quantiles_of_sorted(columns, counts[positions.start : positions.stop], levels, rule, out_of)

        size = max(_SORTED_TOGETHER // max(int(counts.max()), len(levels)), 1)
        tasks = [range(first, min(first + size, len(counts))) for first in range(0, len(counts), size)]
        parts = spread(together, tasks, int(counts.sum()) * 4)
        return parts[0] if len(parts) == 1 else Quantiles(*map(np.concatenate, zip(*parts, strict=True)))
