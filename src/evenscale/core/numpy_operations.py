"""The operations on one-dimensional float64 arrays."""

from collections.abc import Sequence
from struct import pack

import numpy as np

from evenscale.kernels.jit import Array, Floats, frozen
from evenscale.kernels.normal import normal_quantile
from evenscale.kernels.ranks import at_level, count_edges, level_among, look_up

# NumPy gets this many values at a time: few enough to stay in the cache, enough to keep threads off the GIL.
RUN_ROWS = 40_000
# glibc hands freed memory back to the system until it has seen one large block freed. Until then,
# each temporary array faults its pages in anew, which triples the time. The block is never touched.
np.empty(1 << 24, np.uint8)

# Past this many edges a binary search beats comparing with each.
_COUNTED_EDGES = 256


class Refusal(Exception):
    """A step cannot take the value at `index`."""

    def __init__(self, index: int, problem: str) -> None:
        self.index, self.problem = index, problem


class Tables:
    """Steps hold long tuples, and turning one into an array takes longer than scaling a thousand values by it."""

    def __init__(self) -> None:
        self._arrays: dict[int, tuple[Sequence[float], Floats]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Tables, ()

    def of(self, values: Sequence[float]) -> Floats:
        if id(values) not in self._arrays:  # The entry keeps the tuple alive, and so its id its own.
            self._arrays[id(values)] = values, np.frombuffer(pack(f"{len(values)}d", *values))
        return self._arrays[id(values)][1]


class NumpyOperations:
    """For a run of rows that starts at `first_row`. Unless `strict`, a refused value becomes NaN."""

    # NumPy's own are several times as fast as Numba's.
    abs, sqrt, power, copysign = np.abs, np.sqrt, np.power, np.copysign
    log, log1p, exp, expm1 = np.log, np.log1p, np.exp, np.expm1
    tanh, arctanh, sinh, arcsinh = np.tanh, np.arctanh, np.sinh, np.arcsinh
    where = staticmethod(np.where)

    def __init__(self, first_row: int = 0, tables: Tables | None = None, *, strict: bool = True) -> None:
        self.tables = Tables() if tables is None else tables
        self.first_row = first_row
        self.strict = strict

    def normal_quantile(self, x: Floats) -> Floats:
        return normal_quantile(x)

    def normal_level(self, x: Floats) -> Floats:
        from scipy.special import ndtr  # Slow to import, and only an inverse needs it.

        return np.asarray(ndtr(x))

    def clip(self, x: Floats, low: float | None, high: float | None) -> Floats:
        return np.clip(x, low, high)

    def fill(self, x: Floats, value: float) -> Floats:
        return np.where(x == x, x, value)

    def refuse(self, x: Floats, condition: Array, problem: str) -> Floats:
        if not condition.any():
            return x
        if self.strict:
            raise Refusal(int(condition.argmax()), problem)
        return np.where(condition, np.nan, x)

    def may_hold(self, condition: Array) -> bool:
        return bool(condition.any())

    def level_among(self, x: Floats, knots: Sequence[float]) -> Floats:
        levels = np.empty(len(x))
        level_among(frozen(x), self.tables.of(knots), levels)
        return levels

    def at_level(self, level: Floats, knots: Sequence[float]) -> Floats:
        values = np.empty(len(level))
        at_level(frozen(level), self.tables.of(knots), values)
        return values

    def count_edges(self, x: Floats, edges: Sequence[float]) -> Floats:
        if len(edges) > _COUNTED_EDGES:
            return np.where(x == x, np.searchsorted(edges, x, "right"), np.nan)
        counts = np.empty(len(x))
        count_edges(frozen(x), frozen(np.asarray(edges, np.float64)), counts)
        return counts

    def look_up(self, index: Floats, table: Sequence[float]) -> Floats:
        entries = np.empty(len(index))
        look_up(frozen(index), frozen(np.asarray(table, np.float64)), entries)
        return entries

    def noise(self, x: Floats, seed: int) -> Floats:
        # Philox can jump to any row; each step of its counter yields four numbers.
        counter, skipped = divmod(self.first_row, 4)
        raw = np.random.Philox(key=seed, counter=counter).random_raw(skipped + len(x))[skipped:]
        return (raw >> 11) / (1 << 53)
