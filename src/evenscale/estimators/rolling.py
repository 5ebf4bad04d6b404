"""The scaler for time series."""

from numbers import Integral
from typing import Any, NamedTuple, Self, get_args

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.plan import Encoding
from evenscale.errors import EvenscaleError, SettingsError
from evenscale.estimators.output import TableTransformer
from evenscale.kernels.jit import Array, Integers
from evenscale.scaling.groups import Group, find_groups, keys_among
from evenscale.scaling.learn import learn
from evenscale.scaling.matching import match_columns, require_columns
from evenscale.scaling.rolling import Past, RollingMethod, Window
from evenscale.scaling.settings import Keys, Settings, as_keys, find_column
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table

# A table starts again from the first training row if it opens with the same rows, and they are not too alike to tell.
_OPENING_ROWS, _DISTINCT_ROWS = 256, 3


class _Layout(NamedTuple):
    """What `fit` settles about the columns."""

    names: dict[str, bool]  # Whether each must be present.
    named: bool
    scaled: list[str]
    encodings: list[Encoding]
    by: list[str]


class RollingScaler(TableTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Scales each value by a window that ends with it. Rows must come oldest first.

    `transform` carries on from the last training row, and changes nothing; `partial_fit` moves that point on.
    A table that opens with the first training rows is scaled from its own start instead.

    Parameters
    ----------
    method
        "standard", "minmax" or "robust".
    window
        The number of rows, the current one included. None takes all rows so far.
    by
        Columns whose values sort the rows into series, each with windows of its own.
    keep
        Columns to pass through, besides those that are not numbers, hold only 0 and 1, or are identifiers.
    min_periods
        A window with fewer values gives a missing result. One whose values are all alike gives 0.

    Examples
    --------
    >>> scaler = RollingScaler("minmax", window=3).fit([4.0, 2.0, 6.0])
    >>> scaler.transform([3.0, 5.0])
    array([0.25      , 0.66666667])
    """

    _past: Past

    def __init__(
        self,
        method: RollingMethod = "standard",
        *,
        window: int | None = None,
        by: Keys = None,
        keep: Keys = None,
        min_periods: int = 1,
    ) -> None:
        self.method = method
        self.window = window
        self.by = by
        self.keep = keep
        self.min_periods = min_periods

    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the end of the training rows."""
        self._fit(as_table(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        table = as_table(X)
        return self._output(table, self._fit(table))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows that follow those seen so far."""
        if "n_features_in_" not in vars(self):
            return self.fit(X)
        table = as_table(X)
        self._past = self._slide(table, self._numbers(table), self._past)[1]
        return self

    def transform(self, X: Any) -> Any:
        self._require_fitted()
        table = as_table(X)
        numbers = self._numbers(table)
        past = Past.nothing(len(numbers.names)) if self._starts_over(numbers) else self._past
        return self._output(table, self._slide(table, numbers, past)[0])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return self._input_names(input_features)

    def _fit(self, table: Table) -> Columns:
        window = self._checked_window()
        by = [find_column(table.positions, key) for key in as_keys(self.by)]
        # Which columns are scaled, and how they become floats, is as for a fixed scale.
        settings = Settings.of("standard", keep=[*as_keys(self.keep), *by], categorical="keep")
        columns = learn(table, settings).columns if table.rows and table.names else ()
        if not any(column.kind in ("number", "flag") for column in columns):
            raise EvenscaleError(f"There is nothing to scale in {table.rows} rows with no numeric column.")
        scaled = [column for column in columns if column.kind == "number"]
        self._window = window
        self._layout = _Layout(
            {column.name: column.needed or column.name in by for column in columns},
            table.named,
            [column.name for column in scaled],
            [column.encoding for column in scaled],
            by,
        )
        numbers = self._numbers(table)
        self._opening, self._training_rows = _opening(numbers), table.rows
        result, self._past = self._slide(table, numbers, Past.nothing(len(scaled)))
        self._remember_names(table.names, named=table.named)
        return result

    def _checked_window(self) -> Window:
        if self.method not in get_args(RollingMethod):
            raise SettingsError(f"method is {self.method!r}. Use one of {get_args(RollingMethod)}.")
        if self.window is not None and not (isinstance(self.window, Integral) and self.window >= 2):
            raise SettingsError(f"window is {self.window!r}. Use a number of rows, 2 or more, or None for all.")
        if not (isinstance(self.min_periods, Integral) and 1 <= self.min_periods <= (self.window or np.inf)):
            raise SettingsError(f"min_periods is {self.min_periods!r}. Use a number from 1 to the window.")
        return Window(self.method, int(self.window or 0), int(self.min_periods))

    def _numbers(self, table: Table) -> Columns:
        layout = self._layout
        match_columns(table, layout.names, named=layout.named)
        require_columns(table, [name for name, needed in layout.names.items() if needed])
        return table.numbers(layout.scaled, layout.encodings)

    def _starts_over(self, numbers: Columns) -> bool:
        """Whether these are the training rows again, for which the remembered ones would be the future."""
        if not numbers.size:
            return False
        opening = _opening(numbers)[: len(self._opening)]
        if not np.array_equal(opening, self._opening[: len(opening)], equal_nan=True):
            return False
        return numbers.rows >= self._training_rows or len(set(map(bytes, opening))) >= _DISTINCT_ROWS

    def _slide(self, table: Table, numbers: Columns, past: Past) -> tuple[Columns, Past]:
        if not numbers.size:
            return numbers, past
        codes: Integers = np.zeros(table.rows, np.int64)
        groups: list[Group] = [()]  # Also the series of rows whose `by` is missing.
        if self._layout.by:
            found = find_groups(table, self._layout.by)
            groups = list(dict.fromkeys([(), *past.groups, *found[1]]))
            codes = keys_among(found, groups).codes % len(groups)
        return self._window.slide(numbers, codes, groups, past)

    def _output(self, table: Table, scaled: Columns) -> Any:
        return self._in_container(table.rebuild(scaled, {}), lambda: table.names)


def _opening(numbers: Columns) -> Array:
    return np.array([numbers[position][:_OPENING_ROWS] for position in range(len(numbers.names))], float).T
