"""What one column's values before and after scaling show of the map between them."""

from functools import cached_property
from math import isclose
from typing import Literal, NamedTuple

import numpy as np

from evenscale.advice.leakage.rounding import NARROW, WIDE, rounding_of
from evenscale.kernels.jit import Array, Floats

# Fewer different values than this can lie on a line, or keep their order, by chance.
CONVINCING = 10
_LINE_BY_DESIGN = 5
# Scaled values that are rounded more coarsely than this may agree by chance.
FINE = 1e-3


class Line(NamedTuple):
    """Through a point. `reach` is how far the values that gave it may stray from it by rounding alone."""

    raw: float
    scaled: float
    slope: float
    reach: float

    def __call__(self, raw: Floats) -> Floats:
        return self.scaled + (raw - self.raw) * self.slope


class Pairs:
    """The rows that have a value both before and after, in the order of the raw values."""

    def __init__(self, raw: Array, scaled: Array) -> None:
        both = (raw == raw) & (scaled == scaled)
        order = np.lexsort((scaled[both], raw[both]))
        self.raw, self.scaled = (side[both][order].astype(np.float64) for side in (raw, scaled))
        self.filled = scaled[~both & (scaled == scaled)].astype(np.float64)
        self.starts = np.flatnonzero(np.r_[True, self.raw[1:] > self.raw[:-1]][: len(self.raw)])
        self.distinct = len(self.starts)

        last_digit, precision = rounding_of(np.r_[self.scaled, self.filled])
        self.raw_precision = NARROW if raw.dtype == np.float32 else WIDE
        # Tenths that lie exactly on a line are short because they are tenths, not because they were rounded.
        # A plain shift proves nothing, as rounding keeps it exact.
        exact = self._fit(np.zeros(1), WIDE) if self.distinct >= _LINE_BY_DESIGN else None
        if exact and not isclose(exact.slope, 1):
            last_digit, precision = np.zeros_like(last_digit), WIDE
        self.last_digit, self.precision = last_digit, max(precision, self.raw_precision)

    @cached_property
    def drift(self) -> float:
        """The error of arithmetic, which may be the same in every row. Subtracting a large mean makes it larger."""
        return self._arithmetic(self.precision)

    @cached_property
    def error(self) -> Floats:
        return self.last_digit[: len(self.raw)] + self.drift

    @cached_property
    def line(self) -> Line | None:
        return self._fit(self.last_digit, self.precision) if self.distinct > 1 else None

    @property
    def unchanged(self) -> bool:
        return bool((np.abs(self.scaled - self.raw) <= self.precision * np.abs(self.raw)).all())

    @cached_property
    def direction(self) -> Literal[1, -1] | None:
        """Whether larger values stay larger or become smaller, or None if they do neither."""
        low, high = self.extremes(1)
        slack = 2 * self.drift  # Rounding keeps order.
        # Equal raw values may have been rounded to that, but then they cannot differ by much.
        if (high - low).max() > 2 * self.error.max() + 0.02 * np.ptp(self.scaled):
            return None
        if (low[1:] >= np.maximum.accumulate(high)[:-1] - slack).all():
            return 1
        return -1 if (high[1:] <= np.minimum.accumulate(low)[:-1] + slack).all() else None

    def extremes(self, sign: int) -> tuple[Floats, Floats]:
        """For each raw value, the least and the greatest that it became, times `sign`."""
        return np.minimum.reduceat(sign * self.scaled, self.starts), np.maximum.reduceat(
            sign * self.scaled, self.starts
        )

    def _arithmetic(self, precision: float) -> float:
        size = float(np.abs(self.scaled).max(initial=0))
        if self.distinct > 1:
            size += np.ptp(self.scaled) * (np.abs(self.raw).max() / (self.raw[-1] - self.raw[0]))
        return precision * size

    def _fit(self, last_digit: Floats, precision: float) -> Line | None:
        span, centre, level = self.raw[-1] - self.raw[0], self.raw[len(self.raw) // 2], self.scaled.mean()
        places = (self.raw - centre) / span
        centre, places = centre + places.mean() * span, places - places.mean()
        rise = float(places @ (self.scaled - level) / (places @ places))
        reach = 3 * (last_digit.max() + self._arithmetic(precision))
        # Raw values may have been rounded too. Coarse ones are taken as they are, or any curve would pass.
        if last_digit.any() and (grain := rounding_of(self.raw)[0].max() / span) < 1e-3:
            reach += 3 * grain * abs(rise) * (np.abs(self.scaled - level - rise * places).max() > reach)
        straight = np.abs(self.scaled - level - rise * places).max() <= reach
        return Line(centre, level, rise / span, reach) if straight and rise else None


class Agreement(NamedTuple):
    """Counts of test rows, against the map that the training rows show."""

    contradicting: int  # No map that keeps order could give these.
    off_line: int  # Within the training range, and off its straight line.
    beyond: int  # Outside that range, and neither on the line nor between it and the range's end.
    bent: int  # Off the line in any way, as clipping leaves them.
    pinned: int  # Rows on which the training rows have a say.

    @classmethod
    def of(cls, train: Pairs, test: Pairs, sign: int) -> "Agreement":
        low, high = train.extremes(sign)
        known, found = train.raw[train.starts], sign * test.scaled
        doubt = (
            max(train.raw_precision, test.raw_precision)
            * np.abs(test.raw)
            * (train.raw_precision != test.raw_precision)
        )
        first, last = (
            np.searchsorted(known, test.raw - doubt, "left"),
            np.searchsorted(known, test.raw + doubt, "right"),
        )
        slack = float(train.error.max()) + test.error
        floor, ceiling = np.r_[-np.inf, low][first], np.r_[high, np.inf][last]
        if not np.ptp(train.scaled):  # A flat map shows no direction.
            floor, ceiling = np.full((2, len(found)), [[-np.inf], [np.inf]])
        contradicting = (found < floor - slack) | (found > ceiling + slack)
        # Equal raw values scale alike, but for the odd pair that is equal only because it was rounded.
        twin = last > first
        gaps = np.where(twin, np.abs(found - low[np.minimum(first, len(low) - 1)]), 0)
        unlike = gaps > slack
        ties_agree = len(train.raw) - train.distinct >= _LINE_BY_DESIGN and (high - low).max() <= 2 * train.drift
        if ties_agree and unlike.sum() > max(twin.sum() / 4, 1):
            contradicting |= unlike
        # Coarse digits can hide another map, so a twin vouches for this one only if it is the very same.
        doubtful = ties_agree & (gaps > np.maximum(train.drift + test.drift, np.where(slack < FINE, slack, 0)))
        pinned = (twin & ties_agree) | (np.isfinite(floor) & np.isfinite(ceiling))
        if train.line is None:
            return cls(int(contradicting.sum()), 0, 0, 0, int((pinned & ~doubtful).sum()))

        nearest = np.clip(test.raw, known[0], known[-1])
        outside = np.abs(test.raw - nearest) / (known[-1] - known[0])
        slack = train.line.reach * (2 + 4 * outside) + test.error
        straight, held = train.line(test.raw), train.line(nearest)
        bent = np.abs(test.scaled - straight) > slack
        astray = bent & (
            (test.scaled < np.minimum(straight, held) - slack) | (test.scaled > np.maximum(straight, held) + slack)
        )
        masks = (contradicting, bent & (outside == 0), astray & (outside > 0), bent, (pinned | ~bent) & ~doubtful)
        return cls(*(int(mask.sum()) for mask in masks))
