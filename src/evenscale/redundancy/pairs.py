"""Pearson's correlation of each pair of columns, over the rows where both have a value."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.moments import Moments
from evenscale.kernels.jit import Array, Floats

# Any two points lie on a line.
LEAST_SHARED_ROWS = 3
_BAND_VALUES, _BAND_ROWS_LEAST = 1 << 20, 2048


@dataclass(frozen=True)
class Pairs:
    """Entry [i, j] of the moments describes column i over the rows it shares with column j.

    What is the same for every j has one entry and broadcasts: the count and the extremes, which are those of the
    whole column, and all the rest if no value is missing. Nothing here is a square, so no unit overflows.
    """

    moments: Moments
    correlation: Floats  # 0 where a column does not vary.

    @classmethod
    def of(cls, columns: Columns) -> Self:
        whole = Moments.of(columns)
        unit = np.ldexp(1.0, np.frexp(np.where(whole.count > 0, whole.magnitude, 1))[1].clip(-1000, 1000))
        count, sums, squares, products = _sums(columns, whole, unit)
        rows = np.maximum(count, 1)
        mean, mean_square = sums / rows, squares / rows
        variance = np.maximum(mean_square - mean * mean, 0)
        deviation = np.sqrt(variance)
        products /= rows
        products -= mean * mean.T
        products *= _ratio(1.0, deviation)
        products *= _ratio(1.0, deviation).T

        each = _as_column(whole)
        anchor, unit = np.broadcast_to(each.mean, mean.shape).copy(), unit[:, None]
        moments = replace(each, weight=count, anchor=anchor, offset=mean * unit, deviation=deviation * unit)
        pairs = cls(moments, products)
        # Shared rows that lie close together, far from their column's mean, have lost their digits to that mean.
        doubtful = (variance < 1e-4 * mean_square + 1e-280) & (count > 0) & (each.span > 0)
        if mean.shape == products.shape and doubtful.any():
            pairs._measure_again(columns, doubtful)
        return pairs

    def _measure_again(self, columns: Columns, doubtful: Array) -> None:
        values = np.array(columns.contiguous(range(len(columns.names))))
        for own in np.flatnonzero(doubtful.any(axis=1)):
            others, rows = np.flatnonzero(doubtful[own]), np.flatnonzero(~np.isnan(values[own]))
            theirs = values[np.ix_(others, rows)].T
            scores = []
            for block, at in ((theirs * 0 + values[own, rows, None], (own, others)), (theirs, (others, own))):
                part = Moments.of(Columns([block], [""] * len(others)))
                for field in ("anchor", "offset", "deviation"):
                    getattr(self.moments, field)[at] = getattr(part, field)
                scores.append(_ratio(block - part.anchor - part.offset, part.deviation))
            self.correlation[own, others] = self.correlation[others, own] = np.nanmean(scores[0] * scores[1], axis=0)

    def merge(self, other: "Pairs") -> "Pairs":
        """The covariance within each part, and that between their means, in units of the joint deviations."""
        first, second = self.moments, other.moments
        both = first.merge(second)
        mine, theirs = _ratio(first.weight, both.weight), _ratio(second.weight, both.weight)
        gap = (second.anchor - first.anchor) + (second.offset - first.offset)
        between = _ratio(gap * np.sqrt(mine * theirs), both.deviation)
        correlation = np.broadcast_to(between * between.T, self.correlation.shape).copy()
        for part, share in ((self, mine), (other, theirs)):
            within = _ratio(part.moments.deviation * np.sqrt(share), both.deviation)
            correlation += part.correlation * within * within.T
        return Pairs(both, correlation)

    def __getitem__(self, positions: list[int]) -> "Pairs":
        def chosen(field: Floats) -> Floats:
            return field[np.ix_(*(positions if length > 1 else [0] for length in field.shape))]

        return Pairs(Moments(*map(chosen, vars(self.moments).values())), chosen(self.correlation))

    def finished(self) -> Floats:
        """NaN where there is no telling: a column is constant, or the two share too few rows."""
        moments = self.moments
        known = (moments.deviation > 0) & ~moments.constant & (moments.weight >= LEAST_SHARED_ROWS)
        matrix = np.where(known & known.T, (self.correlation + self.correlation.T) / 2, np.nan)
        # The last digits depend on how the rows were cut into batches, and must not decide anything.
        return matrix.clip(-1, 1, out=matrix).round(12, out=matrix)


def _sums(columns: Columns, whole: Moments, unit: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Over the shared rows of each pair, measured from the means: the count, sums, squares and products."""
    width, gappy = len(columns.names), np.flatnonzero(whole.count < columns.rows)
    # Complete columns all have the same rows, so the last column of `present` serves for every one of them.
    patterns = len(gappy) + 1
    count, products = np.zeros((patterns, patterns)), np.zeros((width, width))
    sums, squares = np.zeros((2, width, patterns))
    height = max(_BAND_VALUES // width, _BAND_ROWS_LEAST)
    for start in range(0, columns.rows, height):
        parts = [block[start : start + height].T for block in columns.blocks]
        band = np.concatenate(parts, dtype=np.float64)
        band /= unit[:, None]
        band -= (whole.mean / unit)[:, None]
        present = np.ones((patterns, band.shape[1]))
        if len(gappy):
            gaps = np.isnan(band)
            present[:-1], band[gaps] = ~gaps[gappy], 0
        products += band @ band.T
        count += (whole_numbers := present.astype(np.float32)) @ whole_numbers.T  # Exact, as a band is short.
        sums += band @ present.T
        squares += np.square(band, out=band) @ present.T
    if not len(gappy):
        return count, sums, squares, products
    pattern = np.full(width, -1)
    pattern[gappy] = np.arange(len(gappy))
    return count[np.ix_(pattern, pattern)], sums[:, pattern], squares[:, pattern], products


def _as_column(moments: Moments) -> Moments:
    return Moments(*(field[:, None] for field in vars(moments).values()))


def _ratio(above: Floats | float, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.inf)
