"""Whether chance alone could make two samples differ as they do."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from evenscale.kernels.jit import Array, Floats


def chance_of_excess(found: ArrayLike, new: float, known: ArrayLike, old: float) -> Floats:
    """A close upper bound on Fisher's one-sided p: `found` of `new` rows are of a kind, and `known` of `old` ones.

    It holds for any distribution and any counts, however small. The terms of the tail fall faster than
    a geometric series, so the first term and its ratio to the next bound the sum.
    """
    found, known = np.asarray(found, np.float64), np.asarray(known, np.float64)
    first = np.exp(_log_choices(new, found) + _log_choices(old, known) - _log_choices(new + old, found + known))
    ratio = known * (new - found) / ((found + 1) * (old - known + 1))
    bound: Floats = np.where(ratio < 1, np.minimum(first / np.where(ratio < 1, 1 - ratio, 1), 1), 1.0)
    return bound


def chance_of_gap(found: ArrayLike, new: float, known: ArrayLike, old: float) -> float:
    """The chance of so large a gap, up or down, in any of these counts."""
    chances = np.r_[
        chance_of_excess(found, new, known, old),
        chance_of_excess(np.subtract(new, found), new, np.subtract(old, known), old),
    ]
    return min(float(chances.min(initial=1)) * max(len(chances), 1), 1.0)


def stability_index(found: Array, known: Floats) -> float:
    """The population stability index of two sets of counts. Half a row in each bin keeps it finite."""
    used = found + known > 0
    new, old = ((counts[used] + 0.5) / (counts[used] + 0.5).sum() for counts in (found, known))
    return float((new - old) @ np.log(new / old))


def _log_choices(total: float, chosen: Floats) -> Floats:
    result: Floats = gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)
    return result
