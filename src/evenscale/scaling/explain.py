"""A plan in words."""

from typing import Any, NamedTuple

import msgspec

from evenscale.core.plan import ColumnPlan, Plan
from evenscale.errors import listing, printable
from evenscale.scaling.tabulate import ByName, tabulate

HEADINGS = ("column", "kind", "method", "parameters", "reason")


class ColumnExplanation(NamedTuple):
    """`parameters` has the steps with all their numbers, and any categories, origin and groups."""

    column: str
    kind: str
    method: str
    parameters: dict[str, Any]
    reason: str

    def cells(self) -> tuple[str, ...]:
        """The row as short text."""
        parts = [_short_step(step) for step in self.parameters.get("steps", ())]
        if "categories" in self.parameters:
            parts.insert(0, listing(self.parameters["categories"], 4))
        if "origin" in self.parameters:
            parts.insert(0, f"from {self.parameters['origin']}")
        if "groups" in self.parameters:
            parts.append(f"{len(self.parameters['groups'])} groups have their own")
        return (printable(self.column), self.kind, printable(self.method), "; ".join(parts), printable(self.reason))


class Explanation(ByName[ColumnExplanation]):
    """What was decided for each column, by name. It prints as a table."""

    def __init__(self, plan: Plan) -> None:
        self._rows = {
            column.name: ColumnExplanation(
                column.name, column.kind, column.method, _parameters(column, plan), column.reason
            )
            for column in plan.columns
        }

    def to_dicts(self) -> list[dict[str, Any]]:
        """Plain data, ready for JSON or a data frame."""
        return [row._asdict() for row in self.values()]

    def __repr__(self) -> str:
        return tabulate([HEADINGS, *(row.cells() for row in self.values())])


def _parameters(column: ColumnPlan, plan: Plan) -> dict[str, Any]:
    own = zip(column.groups, column.group_steps, strict=True)
    parameters = {
        "categories": column.categories,
        "origin": column.encoding.origin,
        "steps": column.steps,
        "groups": [{"group": plan.groups[group], "steps": steps} for group, steps in own],
    }
    return dict(msgspec.to_builtins({key: value for key, value in parameters.items() if value}))


def _short_step(step: dict[str, Any]) -> str:
    def short(value: Any) -> str:
        if isinstance(value, list | tuple):
            return (
                f"[{', '.join(map(short, value))}]"
                if len(value) <= 6
                else f"[{short(value[0])} ... {short(value[-1])}]"
            )
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    numbers = " ".join(f"{key}={short(value)}" for key, value in step.items() if key not in ("step", "reach"))
    return numbers if step["step"] == "affine" else f"{step['step']} {numbers}".rstrip()
