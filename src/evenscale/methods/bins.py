"""Cutting a column into ordered bins."""

from numbers import Integral
from typing import ClassVar, Literal, get_args
from zlib import crc32

import numpy as np

from evenscale.core.distribution import Distribution, Rule
from evenscale.core.numpy_operations import NumpyOperations
from evenscale.core.steps import Bucket, Steps
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Floats, Integers
from evenscale.methods.base import MOST_CUTS, Method

Strategy = Literal["quantile", "uniform", "kmeans"]

# Where Lloyd's algorithm stops, as in scikit-learn: after so many rounds, or on so small a squared move.
_ROUNDS, _SETTLED = 300, 1e-4


class Bins(Method, frozen=True, tag="bins"):
    """Bins of equal count (`quantile`), of equal width (`uniform`), or around cluster centres (`kmeans`).

    Equal values share a bin, and the other bins rebalance around them.
    `ties="jitter"` instead splits them by seeded noise, so that the counts are equal.
    """

    effect: ClassVar[str] = "cut into ordered bins"
    n_bins: int = 5
    strategy: Strategy = "quantile"
    encode: Literal["ordinal", "onehot"] = "ordinal"
    ties: Literal["share", "jitter"] = "share"
    seed: int = 0
    quantile_method: Rule = "averaged_inverted_cdf"

    def __post_init__(self) -> None:
        self._require(
            isinstance(self.n_bins, Integral) and 2 <= self.n_bins <= MOST_CUTS, f"n_bins must be from 2 to {MOST_CUTS}"
        )
        self._require(self.strategy in get_args(Strategy), f"strategy must be one of {get_args(Strategy)}")
        self._require(self.encode in ("ordinal", "onehot"), "encode must be 'ordinal' or 'onehot'")
        self._require(self.ties in ("share", "jitter"), "ties must be 'share' or 'jitter'")
        self._require(self.ties == "share" or self.strategy == "quantile", "jitter needs the quantile strategy")
        self._require(
            isinstance(self.seed, Integral) and 0 <= self.seed < 1 << 31, "seed must be a whole number below 2**31"
        )
        self._require(self.quantile_method in get_args(Rule), f"quantile_method must be one of {get_args(Rule)}")

    @property
    def ignores_shift(self) -> bool:
        return True

    @property
    def reads_values(self) -> bool:
        return self.strategy != "uniform"

    def steps(self, summary: Summary) -> list[Steps]:
        moments, constant = summary.moments, summary.moments.constant
        cuts = np.arange(self.n_bins + 1.0)

        def by_width(position: int) -> Bucket:
            low, high = moments.minimum[position], moments.maximum[position]
            inner = [] if constant[position] else low + (high - low) * cuts[1:-1] / self.n_bins
            return _bucket(np.concatenate([[low], inner, [high]]))

        def by_values(position: int, column: Distribution) -> Bucket:
            if self.strategy == "kmeans":
                return _bucket(_cluster_edges(*column.distinct, self.n_bins, moments.deviation[position]))
            edges = all_edges[position]
            if self.ties == "jitter":
                # Each column has its own noise, or tied columns would come out correlated.
                seed = int(self.seed) + (crc32(ascii(summary.names[position]).encode()) << 31)
                return _split_ties(column, edges, seed)
            edges = np.concatenate([edges[:1], edges[:-1][np.append(filled[position], True)][1:], edges[-1:]])
            if len(edges) - 1 < len(column.distinct[0]):
                return _bucket(_rebalanced_edges(*column.distinct, self.n_bins))
            return _bucket(edges)

        buckets = {at: by_width(at) for at in np.flatnonzero(constant | (self.strategy == "uniform")).tolist()}
        if self.strategy == "quantile":
            all_edges, next_seen = summary.quantile_table(cuts, self.quantile_method, out_of=self.n_bins)
            filled = next_seen[:, :-2] < all_edges[:, 1:-1]
            plain = np.flatnonzero(filled.all(axis=1) & ~constant & (self.ties == "share")).tolist()
            buckets |= {position: _bucket(all_edges[position]) for position in plain}
        if rest := [position for position in range(len(constant)) if position not in buckets]:
            buckets |= zip(rest, summary.select(rest).each(lambda at, column: by_values(rest[at], column)), strict=True)
        return [(buckets[position],) for position in range(len(constant))]


def _bucket(edges: Floats) -> Bucket:
    return Bucket(tuple(edges.tolist()))


def _edges_before(values: Floats, starts: Integers) -> Floats:
    """Edges for bins that open at these positions among distinct values."""
    before, after = values[starts - 1], values[starts]
    middle = before + (after - before) / 2
    return np.concatenate([values[:1], np.where(middle > before, middle, after), values[-1:]])


def _rebalanced_edges(values: Floats, weights: Floats, wanted: int) -> Floats:
    """A value that outweighs a bin counts as one bin, and the rest of the weight is shared evenly."""
    if len(values) <= wanted:
        return _edges_before(values, np.arange(1, len(values)))
    heaviest = -np.sort(-weights)[:wanted]
    shares = (weights.sum() - (np.cumsum(heaviest) - heaviest)) / np.arange(wanted, 0, -1)
    share = shares[np.argmax(np.append(heaviest[:-1] <= shares[:-1], True))]
    capped = np.minimum(weights, share)
    order = np.arange(1, wanted)
    starts = np.searchsorted(np.cumsum(capped) - capped / 2, share * order)
    # Rounding must not leave a bin without a value.
    return _edges_before(values, np.maximum.accumulate((starts - order).clip(0, len(values) - wanted)) + order)


def _split_ties(column: Distribution, edges: Floats, seed: int) -> Bucket:
    """For each inner edge, the noise below which a value on that edge joins the lower bin."""
    values, weights = column.distinct
    wanted = len(edges) - 1
    before = np.concatenate([[0], np.cumsum(weights)])
    noise = None if column.column is None else NumpyOperations().noise(column.column, seed)
    thresholds = []
    for cut, edge in enumerate(edges[1:-1], 1):
        place = np.searchsorted(values, edge)
        owed = before[-1] * cut / wanted - before[place] if values[place] == edge else 0.0
        if noise is None:
            thresholds.append(float(owed / weights[place]))
        else:  # The training rows' own noise makes their counts exactly equal.
            tied = np.append(np.sort(noise[column.column == edge]), 1.0)
            thresholds.append(float(tied[min(round(owed), len(tied) - 1)]) if owed >= 0.5 else 0.0)
    return Bucket(tuple(edges.tolist()), tuple(thresholds), seed)


def _cluster_edges(values: Floats, weights: Floats, wanted: int, deviation: float) -> Floats:
    """Lloyd's algorithm from evenly spaced centres. On sorted values a round needs only running sums."""
    if len(values) <= wanted:
        return _edges_before(values, np.arange(1, len(values)))
    middle = values[len(values) // 2]
    scores = (values - middle) / deviation
    mass, moment = (np.concatenate([[0], np.cumsum(part)]) for part in (weights, weights * scores))
    centres = scores[0] + (scores[-1] - scores[0]) * (np.arange(wanted) + 0.5) / wanted
    for _ in range(_ROUNDS):
        inner = np.searchsorted(scores, (centres[1:] + centres[:-1]) / 2, "right")
        ends = np.unique(np.concatenate([[0], inner, [len(scores)]]))
        if missing := wanted + 1 - len(ends):
            ends = _split_off_farthest(scores, ends, centres, missing)
        moved, centres = centres, np.diff(moment[ends]) / np.diff(mass[ends])
        if not missing and ((centres - moved) ** 2).sum() <= _SETTLED:
            break
    return np.concatenate([values[:1], (centres[1:] + centres[:-1]) / 2 * deviation + middle, values[-1:]])


def _split_off_farthest(scores: Floats, ends: Integers, centres: Floats, count: int) -> Integers:
    """Give each empty cluster the value that lies farthest from its centre."""
    for _ in range(count):
        wide = np.flatnonzero(np.diff(ends) > 1)
        outer = np.concatenate([ends[wide], ends[wide + 1] - 1])
        nearest = centres[np.searchsorted((centres[1:] + centres[:-1]) / 2, scores[outer])]
        farthest = np.abs(scores[outer] - nearest).round(9).argmax()  # Rounding must not settle a tie.
        ends = np.union1d(ends, [outer[farthest] + (farthest < len(wide))])
    return ends
