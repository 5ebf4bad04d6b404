"""Scaling a time series by its own past, and remembering enough of that past to carry on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import frexp, ldexp
from typing import Literal

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.keys import Keys
from evenscale.core.moments import Moments
from evenscale.errors import CellError
from evenscale.kernels.jit import Array, Floats, Integers, frozen
from evenscale.kernels.threads import spread
from evenscale.kernels.windows import EMPTY, score_by_moments, score_by_quartiles
from evenscale.scaling.groups import Group

RollingMethod = Literal["standard", "minmax", "robust"]

# Robust windows are ranked in stretches of about this many rows, so that their tree stays in the cache.
_STRETCH = 1 << 12


@dataclass(frozen=True)
class Past:
    """What later windows need of earlier rows: the latest rows of each group, or running tallies."""

    groups: Sequence[Group]
    codes: Integers  # Each kept row's group.
    values: Floats  # (columns, kept rows)
    tallies: Floats  # (columns, groups, 6)
    densities: Floats  # For each column, the factor on the distances in its tallies.

    @classmethod
    def nothing(cls, columns: int) -> "Past":
        return cls([], np.empty(0, np.int64), np.empty((columns, 0)), np.empty((columns, 0, 6)), np.zeros(columns))


@dataclass(frozen=True)
class Window:
    """The last `size` rows, or with size 0 all so far. One with fewer than `least` values gives no result."""

    method: RollingMethod
    size: int
    least: int

    def slide(self, columns: Columns, codes: Integers, groups: Sequence[Group], past: Past) -> tuple[Columns, Past]:
        """Score rows that follow `past`. `groups` begins with the past's own, and `codes` point into it."""
        keys = Keys(np.concatenate([past.codes, codes]), len(groups))
        order = keys.order if len(groups) > 1 else slice(None)
        kept = self._kept_rows(keys)
        densities, tallies = self._carried(columns, len(groups), past)

        def score(task: tuple[int, Floats]) -> tuple[Floats, Floats]:
            position, values = task
            if len(past.codes):
                values = np.concatenate([past.values[position], values])
            scores = self._score(frozen(values[order]), keys.ends, densities[position], tallies[position])
            if len(groups) > 1:
                scores[order] = scores.copy()
            with np.errstate(over="ignore"):
                own = scores[len(past.codes) :].astype(columns[position].dtype, copy=False)
            if (infinite := np.isinf(own)).any():
                row = int(infinite.argmax())
                problem = (
                    "is too far in size from the values before it. If it stands for a missing value, make it missing."
                )
                raise CellError(columns.names[position], row, f"the value {columns[position][row]} {problem}")
            return own, values[kept]

        tasks = list(enumerate(columns.contiguous(range(len(columns.names)))))
        scores, remembered = zip(*spread(score, tasks, columns.size), strict=True)
        scaled = Columns([column[:, None] for column in scores], columns.names)
        return scaled, Past(groups, keys.codes[kept], np.array(remembered), tallies, densities)

    def _kept_rows(self, keys: Keys) -> Integers:
        depth = self.size - 1 if self.size else len(keys.codes) if self.method == "robust" else 0
        places = np.concatenate([np.arange(max(start, stop - depth), stop) for start, stop in pairwise(keys.ends)])
        return keys.order[places] if keys.count > 1 else places

    def _carried(self, columns: Columns, groups: int, past: Past) -> tuple[Floats, Floats]:
        """The past's tallies, with empty ones for new groups."""
        Moments.of(columns)  # Refuses infinity.
        sizes = [_first_size(columns[position]) for position in range(len(columns.names))]
        # Fixed by the first value that has any size; being a power of two, it changes no digit of a result.
        own = np.array([ldexp(1.0, -max(frexp(size)[1], -1000)) if size else 0.0 for size in sizes])
        fresh = np.broadcast_to(EMPTY, (len(sizes), groups - len(past.groups), 6))
        return np.where(past.densities > 0, past.densities, own), np.concatenate([past.tallies, fresh], axis=1)

    def _score(self, values: Floats, ends: Integers, density: float, tallies: Floats) -> Floats:
        scores = np.empty(len(values))
        if self.method != "robust":
            standard = self.method == "standard"
            score_by_moments(values, ends, self.size, self.least, standard, density or 1.0, tallies, scores)
            return scores
        for first, stop in pairwise(ends.tolist()):
            step = max(3 * self.size, _STRETCH) if self.size else max(stop - first, 1)
            for start in range(first, stop, step):
                lead, end = min(self.size, start - first), min(start + step, stop)
                stretch, out = values[start - lead : end], np.empty(end - start + lead)
                score_by_quartiles(stretch, np.argsort(stretch), self.size, self.least, out)
                scores[start:end] = out[lead:]
        return scores


def _first_size(values: Array) -> float:
    for part in (values[:1], values):
        if (sized := np.abs(part) > 0).any():
            return abs(float(part[sized.argmax()]))
    return 0.0
