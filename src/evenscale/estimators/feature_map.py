"""The selector that drops redundant features."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_array

from evenscale.core.columns import Columns
from evenscale.core.plan import Label
from evenscale.engines import as_source
from evenscale.errors import EvenscaleError, SettingsError
from evenscale.estimators.inputs import require_rereadable, require_same_kind
from evenscale.estimators.output import TableTransformer
from evenscale.kernels.jit import Array
from evenscale.redundancy.batches import Seen, correlate_table
from evenscale.redundancy.correlations import Correlations, Measure, checked_measure
from evenscale.redundancy.graph import THRESHOLD, Keep, Redundancy, check_choices
from evenscale.redundancy.target import Target
from evenscale.scaling.matching import match_columns, require_columns
from evenscale.scaling.passes import merged
from evenscale.scaling.settings import Settings
from evenscale.tables.base import Table
from evenscale.tables.picking import single_column
from evenscale.tables.wrap import as_frame, as_table

_NEEDS_ALL_ROWS = "Spearman's ranks need all rows in memory at once. Use method='pearson', or `fit` on a sample."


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
        Values that stand for "missing", such as -200. `transform` leaves them as they are.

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
        if self.method == "pearson":
            if (seen := self._summary(X, y, None)) is None:
                raise EvenscaleError("There is nothing to learn from 0 rows.")
            return self._absorb(seen)
        if as_source(X):
            raise SettingsError(_NEEDS_ALL_ROWS)
        table = _table(X)
        found = correlate_table(table, _target(y, table, missing), missing, self.method)
        return self._adopt(None, found, table.names, named=table.named)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of rows to what has been learned."""
        earlier = self._mergeable()
        seen = merged([earlier, self._summary(X, y, earlier)])
        return self if seen is None else self._absorb(seen)

    def merge(self, other: "FeatureMap") -> Self:
        """A new map that has learned from the rows of both."""
        require_same_kind(self, other)
        seen = merged([self._mergeable(), other._mergeable()])
        twin: Self = clone(self)
        return twin if seen is None else twin._absorb(seen)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        if source := as_source(X):
            require_rereadable(source)
        return self.fit(X, y).transform(X)

    def transform(self, X: Any) -> Any:
        """Drop the redundant columns, which need not be there. Columns are matched by name."""
        names, dropped = self._input_names(None).tolist(), set(self.map_.dropped)
        known = {name: name not in dropped for name in names}
        work = partial(_without, known=known, needed=self.map_.kept, named=hasattr(self, "feature_names_in_"))
        if source := as_source(X):
            return source.map(work)
        table = _table(X)
        return self._in_container(work(table), lambda: [name for name in table.names if name not in dropped])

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

    def _mergeable(self) -> Seen | None:
        seen: Seen | None = getattr(self, "_seen", None)
        if checked_measure(self.method) != "pearson" or (seen is None and hasattr(self, "map_")):
            raise SettingsError(_NEEDS_ALL_ROWS)
        return seen

    def _summary(self, X: Any, y: Any, earlier: Seen | None) -> Seen | None:
        missing, measured = self._checked_missing(), earlier.pearson.names if earlier else ()
        if source := as_source(X):
            if not isinstance(y, str | None):
                raise SettingsError("For rows that are not in memory, y must be the name of one of their columns.")
            return source.reduce(partial(Seen.of, target=y, missing=missing, measured=measured))
        table = _table(X)
        if earlier:
            _match(table, dict.fromkeys(earlier.columns, True), named=earlier.named)
        return Seen.of(table, _target(y, table, missing), missing, measured) if table.rows else None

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


def _match(table: Table, known: dict[str, bool], *, named: bool) -> None:
    if not (table.named and named) and len(table.names) != len(known):
        raise EvenscaleError(
            f"X has {len(table.names)} features, but FeatureMap is expecting {len(known)} features as input. "
            "Columns without names are matched by position."
        )
    match_columns(table, known, named=named)


def _without(table: Table, known: dict[str, bool], needed: Sequence[str], *, named: bool) -> Any:
    _match(table, known, named=named)
    require_columns(table, needed)
    return table.rebuild(Columns([], []), {name: {} for name, stays in known.items() if not stays})


def _target(y: Any, table: Table, missing: tuple[Label, ...]) -> Target | str | None:
    if y is None or isinstance(y, str):
        return y
    return Target.of(single_column(y, table.rows, "y"), "y", missing)
