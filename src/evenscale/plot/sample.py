"""A bounded sample of a table, before and after a plan."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.plan import Encoding, Plan
from evenscale.errors import CellError, EvenscaleError, SettingsError
from evenscale.kernels.jit import Floats, Integers
from evenscale.scaling.apply import Applier
from evenscale.scaling.learn import learn
from evenscale.scaling.matching import match_columns, require_columns
from evenscale.scaling.settings import Settings
from evenscale.tables.arrays import ArrayTable
from evenscale.tables.base import Table
from evenscale.tables.picking import sample_rows
from evenscale.tables.wrap import as_table

MOST_ROWS, _MOST_VALUES, _LEAST_ROWS = 25_000, 2_000_000, 2000


class Sample:
    """The same rows on every run. `rows` counts those of the whole table."""

    def __init__(self, plan: Plan, table: Table) -> None:
        if not table.rows:
            raise EvenscaleError("The table has no rows, so there is nothing to draw.")
        match_columns(table, {column.name: column.needed for column in plan.columns}, named=plan.named)
        self.plan, self.rows, self.applier = plan, table.rows, Applier(plan)
        self.chosen = sampled_rows(table)
        self.table = table.take(self.chosen)

    @classmethod
    def of(cls, scaler: Any, data: Any) -> "Sample":
        """`scaler` is a fitted one, or a method to learn from `data`."""
        if hasattr(scaler, "shape"):
            raise SettingsError("Give a fitted scaler or a method first, and then the unscaled rows.")
        table = as_table(data)
        return cls(plan_of(scaler) if hasattr(scaler, "fit") else learn(table, Settings.of(scaler)), table)

    def encoding(self, name: str) -> Encoding:
        column = self.applier.by_name[name]
        return column.encoding if column.kind == "number" else self.table.encodings([name], shiftable=True)[0]

    def before(self, name: str) -> Floats:
        return self._numbers(name)[0].astype(np.float64)

    def after(self, name: str) -> Floats:
        return self._numbers(name, scaled=True)[0].astype(np.float64)

    def _numbers(self, name: str, *, scaled: bool = False) -> Columns:
        require_columns(self.table, [name])
        try:
            numbers = self.table.numbers([name], [self.encoding(name)], self.plan.missing)
            numbers.refuse_infinity()
            return self.applier.run(numbers, self.table) if scaled else numbers
        except CellError as error:
            raise CellError(error.column, int(self.chosen[error.row]), error.problem) from None


def plan_of(scaler: Any) -> Plan:
    if not isinstance(plan := getattr(scaler, "plan_", None), Plan):
        raise SettingsError(f"This needs a fitted evenscale.Scaler, and the {type(scaler).__name__} given is not one.")
    return plan


def sampled_rows(table: Table) -> Integers:
    most = min(max(_MOST_VALUES // max(len(table.names), 1), _LEAST_ROWS), MOST_ROWS)
    return sample_rows(table.rows, most)


def table_of(names: Sequence[str], columns: Sequence[Floats]) -> Table:
    table = ArrayTable(np.array(columns).T)
    table.rename(names)
    return table
