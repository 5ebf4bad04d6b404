"""Which columns take part in a feature map, and its verdict written into a plan."""

from msgspec.structs import replace

from evenscale.core.plan import ColumnPlan, Label, Plan
from evenscale.redundancy.graph import Redundancy
from evenscale.scaling.learn import learn
from evenscale.scaling.settings import Keys, Settings
from evenscale.tables.base import Table


def planned_features(plan: Plan) -> list[str]:
    return [column.name for column in plan.columns if column.kind in ("number", "flag")]


def plain_plan(table: Table, missing: tuple[Label, ...] = (), keep: Keys = None) -> Plan:
    """What each column is, with nothing scaled or encoded."""
    return learn(table, Settings.of("none", keep=keep, missing=missing, categorical="keep"))


def without_redundant(plan: Plan, found: Redundancy) -> Plan:
    def dropped(name: str) -> ColumnPlan:
        by, correlation = found.stand_ins[name]
        measure = found.correlations.measure.title()
        reason = f"redundant: {by!r} stands in for it, with a {measure} correlation of {correlation:.3f}"
        return ColumnPlan(name, "dropped", "none", reason)

    redundant = found.stand_ins.keys() & planned_features(plan)
    return replace(plan, columns=tuple(dropped(own.name) if own.name in redundant else own for own in plan.columns))
