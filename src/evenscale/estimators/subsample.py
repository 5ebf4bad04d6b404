"""The `subsample` parameter of the drop-in classes."""

from collections.abc import Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any

from sklearn.utils import check_random_state, resample

from evenscale.core.distribution import Distribution
from evenscale.core.summary import Summary
from evenscale.errors import SettingsError


def subsampled(summary: Summary, size: int | None, random_state: Any) -> Summary:
    """Draw up to `size` of each column's values, as scikit-learn draws rows. The moments stay exact."""
    if size is None:
        return summary
    if not isinstance(size, Integral) or size < 1:
        raise SettingsError(f"subsample is {size!r}. Use a whole number, 1 or more, or None for all rows.")
    generator = check_random_state(random_state)

    def draw(column: Distribution) -> Distribution:
        if len(column.values) <= size:
            return column
        return Distribution(
            resample(column.values, n_samples=size, random_state=deepcopy(generator), sample_weight=column.weights)
        )

    def distributions(positions: Sequence[int]) -> list[Distribution]:
        return list(map(draw, summary.distributions(positions)))

    return Summary(summary.names, summary.moments, distributions)
