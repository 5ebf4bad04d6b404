"""The selector that drops redundant features."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_array

from evenscale.core.columns import Columns
from evenscale.core.plan import Label
from evenscale.errors import EvenscaleError, SettingsError
from evenscale.estimators.output import TableTransformer
from evenscale.kernels.jit import Array
from evenscale.redundancy.batches import Seen, correlate_table
from evenscale.redundancy.correlations import Correlations, Measure, checked_measure
from evenscale.redundancy.graph import THRESHOLD, Keep, Redundancy, check_choices
from evenscale.redundancy.target import Target
from evenscale.scaling.matching import match_columns, require_columns
from evenscale.scaling.settings import Settings
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_frame, as_table


class FeatureMap(TableTransformer, SelectorMixin, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Joins correlated features in a graph, and drops those that a kept neighbour can stand in for.

    Text, dates and identifiers take no part, and pass through. `map_` holds the result.

    Parameters
    ----------
    threshold
        An edge joins two features whose absolute correlation exceeds this.
    keep
        "independent" keeps as many features as can be, with no edge between them. "fewest" keeps as few as can be,
        with no edge between them. "cover" keeps a minimum vertex cover, which leaves correlated pairs.
    method
        "pearson" or "spearman". Only the first learns in batches and on a cluster.
    missing
        Values that stand for "missing", such as -200.

    Examples
    --------
    >>> FeatureMap().fit_transform([[1, 10, 5], [2, 20, 1], [3, 30, 1], [4, 40, 5]])
    array([[1, 5],
           [2, 1],
           [3, 1],
           [4, 5]])
    """

    def __init__(
        self,
        threshold: float = THRESHOLD,
        keep: Keep = "independent",
        *,
        method: Measure = "pearson",
        missing: Label | Iterable[Label] | None = None,
    ) -> None:
        self.threshold = threshold
        self.keep = keep
        self.method = method
        self.missing = missing

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y`, numbers or classes, only settles ties. It may be the name of a column of `X`, which is then kept."""
        missing = self._checked_missing()
        table = _table(X)
        if self.method == "pearson":
            return self._absorb(Seen.of(table, _target(y, table, missing), missing))
        found = correlate_table(table, _target(y, table, missing), missing, self.method)
        return self._adopt(None, found, table.names, named=table.named)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of rows to what has been learned."""
        missing, table, earlier = self._checked_missing(), _table(X), self._mergeable("partial_fit")
        if not table.rows:
            return self
        if earlier is None:
            return self._absorb(Seen.of(table, _target(y, table, missing), missing))
        self._match(table, dict.fromkeys(earlier.columns, True), named=earlier.named)
        return self._absorb(earlier.merge(Seen.of(table, _target(y, table, missing), missing, earlier.pearson.names)))

    def merge(self, other: "FeatureMap") -> Self:
        """A new map of both sets of rows, with this one's settings."""
        if not isinstance(other, FeatureMap):
            raise SettingsError(f"A FeatureMap merges with another FeatureMap, not with {type(other).__name__}.")
        parts = [seen for part in (self, other) if (seen := part._mergeable("merge"))]
        twin: Self = clone(self)
        return twin._absorb(reduce(Seen.merge, parts)) if parts else twin

    def transform(self, X: Any) -> Any:
        """Drop the redundant columns, which need not be there. Columns are matched by name."""
        self._require_fitted()
        names, dropped = self._input_names(None).tolist(), self.map_.stand_ins
        features = set(self.map_.kept)
        table = _table(X)
        self._match(table, {name: name not in dropped for name in names}, named=hasattr(self, "feature_names_in_"))
        require_columns(table, [name for name in names if name in features])
        result = table.rebuild(Columns([], []), {name: {} for name in dropped})
        return self._in_container(result, lambda: [name for name in table.names if name not in dropped])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _get_support_mask(self) -> Array:
        return np.array([name not in self.map_.stand_ins for name in self._input_names(None)])

    def _checked_missing(self) -> tuple[Label, ...]:
        check_choices(self.threshold, self.keep)
        checked_measure(self.method)
        return Settings.of(missing=self.missing).missing

    def _mergeable(self, call: str) -> Seen | None:
        seen: Seen | None = getattr(self, "_seen", None)
        if self.method != "pearson" or (seen is None and hasattr(self, "map_")):
            raise SettingsError(f"Spearman's ranks need all rows in memory, which {call} lacks. Use method='pearson'.")
        return seen

    def _match(self, table: Table, known: dict[str, bool], *, named: bool) -> None:
        if not (table.named and named) and len(table.names) != len(known):
            raise EvenscaleError(
                f"X has {len(table.names)} features, but FeatureMap is expecting {len(known)} features as input. "
                "Columns without names are matched by position."
            )
        match_columns(table, known, named=named)

    def _absorb(self, seen: Seen) -> Self:
        return self._adopt(seen, seen.finished(), seen.columns, named=seen.named)

    def _adopt(self, seen: Seen | None, found: Correlations, columns: Sequence[str], *, named: bool) -> Self:
        self._seen, self.map_ = seen, Redundancy(found, self.threshold, self.keep)
        self._remember_names(columns, named=named)
        return self


def _table(X: Any) -> Table:
    if table := as_frame(X):
        return table
    # For scikit-learn's own words on what is sparse, complex, or of the wrong shape.
    check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True, ensure_min_samples=0)
    return as_table(X)


def _target(y: Any, table: Table, missing: tuple[Label, ...]) -> Target | str | None:
    if y is None or isinstance(y, str):
        return y
    column = as_table(y)
    if (column.rows, len(column.names)) != (table.rows, 1):
        raise EvenscaleError(
            f"y has {column.rows} rows of {len(column.names)} columns. Give one value for each of {table.rows} rows."
        )
    column.rename(["y"])
    return Target.of(column, "y", missing)
