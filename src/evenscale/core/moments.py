"""Count, mean, deviation and extremes of many columns at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evenscale.core.columns import Columns, Tile
from evenscale.core.keys import Keys
from evenscale.kernels.jit import Array, Floats, frozen
from evenscale.kernels.sums import (
    ANCHOR,
    COUNT,
    HIGHEST,
    LOWEST,
    SUM,
    UNIT,
    WEIGHT,
    add_totals,
    finish,
    sum_by_key,
    sum_tile,
)
from evenscale.kernels.threads import spread

EPSILON = float(np.finfo(np.float64).eps)
_ROUNDING = {4: float(np.finfo(np.float32).eps), 8: EPSILON}
NO_WEIGHTS = frozen(np.empty(0))


def within_rounding(low: Floats, high: Floats) -> Array:
    """Whether two values differ by no more than rounding, as 0.3 and 0.1 + 0.2 do."""
    return high - low <= 2 * EPSILON * np.maximum(np.abs(low), np.abs(high))


@dataclass(frozen=True)
class Moments:
    """One entry for each column. Missing values and rows of weight zero are not counted.

    The mean is held as `anchor + offset`, which keeps digits that one float would round away,
    and the spread as a standard deviation, whose square could overflow.
    """

    count: Floats
    weight: Floats
    anchor: Floats
    offset: Floats
    deviation: Floats
    minimum: Floats
    maximum: Floats
    rounding: Floats  # The epsilon of the type that the column came in, and that its results will have.

    @property
    def mean(self) -> Floats:
        return self.anchor + self.offset

    @property
    def span(self) -> Floats:
        return self.maximum - self.minimum

    @property
    def magnitude(self) -> Floats:
        return np.maximum(np.abs(self.minimum), np.abs(self.maximum))

    @property
    def constant(self) -> Array:
        return within_rounding(self.minimum, self.maximum)

    def __getitem__(self, positions: Array | list[int]) -> "Moments":
        chosen = np.asarray(positions, np.intp)
        return Moments(*(field[chosen] for field in vars(self).values()))

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        weight = self.weight + other.weight
        mine, theirs = (part.weight / np.where(weight > 0, weight, 1) for part in (self, other))
        gap = (other.anchor - self.anchor) + (other.offset - self.offset)
        within = np.hypot(np.sqrt(mine) * self.deviation, np.sqrt(theirs) * other.deviation)
        heavier = mine >= theirs
        return Moments(
            self.count + other.count,
            weight,
            np.where(heavier, self.anchor, other.anchor),
            np.where(heavier, self.offset + gap * theirs, other.offset - gap * mine),
            np.hypot(within, np.sqrt(mine * theirs) * gap),
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
            np.maximum(self.rounding, other.rounding),
        )

    @classmethod
    def of(cls, columns: Columns, weights: Floats | None = None) -> Self:
        """Summarise in one fast pass, and go back to the rare column that it cannot settle."""
        fields, unsettled = _finished(_sum_tiles(columns))
        if unsettled and (fields[5].min() == -np.inf or fields[6].max() == np.inf):
            columns.refuse_infinity()
        if redo := (unsettled if weights is None else range(len(columns.names))):
            one_key = Keys(np.zeros(columns.rows, np.int64), 1)

            def carefully(position: int) -> None:
                fields[:, position] = _sum_keys(columns.contiguous([position])[0], one_key, weights)[:, 0]

            spread(carefully, redo, columns.rows * len(redo))
        rounding = np.empty(len(columns.names))
        rounding[:] = [_ROUNDING[block.itemsize] for block in columns.blocks]
        return cls(*fields, rounding)  # type: ignore[call-arg]

    @classmethod
    def by_key(cls, values: Floats, keys: Keys, weights: Floats | None = None) -> Self:
        """One entry for each key."""
        return cls(*_sum_keys(values, keys, weights), np.full(keys.count, EPSILON))  # type: ignore[call-arg]

    @classmethod
    def side_by_side(cls, parts: Sequence["Moments"]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @classmethod
    def of_zeros(cls, count: Floats, weight: Floats) -> Self:
        zero, extreme = np.zeros_like(weight), np.where(count > 0, 0.0, np.inf)
        return cls(count, np.where(count > 0, weight, 0.0), zero, zero, zero, extreme, 0.0 - extreme, zero)


def _sum_tiles(columns: Columns) -> Floats:
    def summarise(tile: Tile) -> Floats:
        covered = columns.positions(tile)
        part = np.empty((8, covered.stop - covered.start))
        sum_tile(frozen(columns.segments[tile.block]), tile.first, tile.last, tile.start, tile.stop, part)
        return part

    tiles = list(columns.tiles())
    parts = spread(summarise, tiles, columns.size // 3)  # It only reads, so it takes more values to pay for a thread.
    if len(parts) == 1:
        return parts[0]
    totals = np.zeros((8, len(columns.names)))
    totals[LOWEST], totals[HIGHEST] = np.inf, -np.inf
    for tile, part in zip(tiles, parts, strict=True):
        if tile.start == 0:
            totals[:, columns.positions(tile)] = part
        else:
            add_totals(totals, columns.positions(tile).start, part)
    return totals


def _finished(totals: Floats) -> tuple[Floats, list[int]]:
    """The fields of `Moments` but the last, and the columns that are unsettled."""
    fields, unsettled = np.empty((7, totals.shape[1])), np.empty(totals.shape[1], bool)
    return fields, [] if finish(totals, fields, unsettled) else np.flatnonzero(unsettled).tolist()


def _sum_keys(values: Floats, keys: Keys, weights: Floats | None) -> Floats:
    """One pass settles most data. Each further one measures from the mean so far, in a unit near the range."""
    anchor, unit = np.full(keys.count, np.nan), np.ones(keys.count)
    for _ in range(3):
        totals = np.zeros((8, keys.count), order="F")
        totals[ANCHOR], totals[UNIT], totals[LOWEST], totals[HIGHEST] = anchor, unit, np.inf, -np.inf
        totals[COUNT] = keys.sizes
        sum_by_key(frozen(values), frozen(keys.codes), NO_WEIGHTS if weights is None else frozen(weights), totals.T)
        fields, unsettled = _finished(np.ascontiguousarray(totals))
        if not unsettled:
            break
        with np.errstate(all="ignore"):
            mean = totals[ANCHOR] + totals[SUM] / totals[WEIGHT] * unit
            anchor = np.where(np.isfinite(mean), mean, totals[ANCHOR])
            unit = np.ldexp(0.5, np.frexp(totals[HIGHEST] - totals[LOWEST])[1].clip(-1000, 1000))
    return fields
