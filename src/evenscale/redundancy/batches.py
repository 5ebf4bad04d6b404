"""A feature map of a table that no plan describes, one batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from evenscale.core.plan import Label
from evenscale.errors import EvenscaleError, listing
from evenscale.redundancy.correlations import Correlations, Measure, Pearson, correlate
from evenscale.redundancy.plans import plain_plan, planned_features
from evenscale.redundancy.target import Target
from evenscale.tables.base import Table


@dataclass(frozen=True)
class Seen:
    """A column may pass for an identifier in one batch alone, so those are measured too, and left out at the end."""

    columns: tuple[str, ...]
    named: bool
    features: frozenset[str]
    pearson: Pearson

    @classmethod
    def of(
        cls, table: Table, target: Target | str | None, missing: tuple[Label, ...], measured: Sequence[str] = ()
    ) -> Self:
        """`measured` names the columns that earlier batches have settled on."""
        plan = plain_plan(table, missing, target if isinstance(target, str) else None)
        features = frozenset(planned_features(plan))
        names = measured or [
            column.name
            for column in plan.columns
            if column.name in features
            or (column.kind == "identifier" and table.type_of(column.name) in ("float", "integer"))
        ]
        return cls(tuple(table.names), table.named, features, Pearson.of(table, names, target, missing))

    def merge(self, other: "Seen") -> "Seen":
        return Seen(self.columns, self.named, self.features | other.features, self.pearson.merge(other.pearson))

    def finished(self) -> Correlations:
        names = [name for name in self.pearson.names if name in self.features]
        return self.pearson.select(_some(names, self.columns)).finished()


def _some(names: list[str], columns: Sequence[str]) -> list[str]:
    if not names:
        raise EvenscaleError(f"There is no numeric feature among {listing(columns)}. Convert text that holds numbers.")
    return names


def correlate_table(
    table: Table, target: Target | str | None = None, missing: tuple[Label, ...] = (), measure: Measure = "pearson"
) -> Correlations:
    """Of the numbers and flags of a table that is all at hand, without its identifiers and its target."""
    plan = plain_plan(table, missing, target if isinstance(target, str) else None)
    return correlate(table, _some(planned_features(plan), table.names), target, missing, measure)
