"""Learning a plan from the survey of the training rows."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from unicodedata import normalize

from msgspec.structs import replace

from evenscale.core.plan import ColumnPlan, Label, Plan
from evenscale.core.steps import Fill
from evenscale.errors import listing
from evenscale.scaling.groups import label_order, sort_groups
from evenscale.scaling.numbers import NumberLearner
from evenscale.scaling.roles import Role, roles_from
from evenscale.scaling.settings import Settings
from evenscale.scaling.survey import Survey
from evenscale.scaling.surveyor import Surveyor
from evenscale.tables.base import Table


def learn(table: Table, settings: Settings) -> Plan:
    return plan_from(Surveyor(table, settings).exact)


def plan_from(survey: Survey) -> Plan:
    settings = survey.settings
    roles = roles_from(survey.looks, settings)
    # Only a group that can have a scale of its own is remembered. Columns that share one pool their values.
    least = settings.min_group_size / max(len(role.shared) or 1 for role in roles.values()) if settings.by else 0
    groups = sort_groups([group for group, size in survey.group_sizes.items() if size >= least])
    numeric = {name: role for name, role in roles.items() if role.kind == "number"}
    numbers = NumberLearner(survey, numeric, groups).learn() if numeric else {}
    columns = [
        numbers.get(name) or _plan_other(name, role, survey.looks[name].counts or {}, settings)
        for name, role in roles.items()
    ]
    return Plan(survey.rows, survey.named, _with_distinct_indicators(columns), survey.by, groups, settings.missing)


def _plan_other(name: str, role: Role, counts: Mapping[Label, int], settings: Settings) -> ColumnPlan:
    if not role.encoded:
        return ColumnPlan(name, role.kind, "none", role.reason)
    categories = tuple(sorted(counts, key=label_order))
    most_frequent = categories.index(max(categories, key=counts.__getitem__))
    steps = () if settings.impute is None else (Fill(float(most_frequent)),)
    if len(categories) > 2:
        indicators = tuple(f"{name}_{category}" for category in categories)
        reason = f"{len(categories)} values: one 0/1 column for each{_lookalikes(categories)}"
        return ColumnPlan(name, "category", "onehot", reason, categories=categories, steps=steps, indicators=indicators)
    reason = " and ".join(f"{category!r} becomes {code}" for code, category in enumerate(categories))
    return ColumnPlan(name, "category", "binary", reason + _lookalikes(categories), categories=categories, steps=steps)


def _lookalikes(categories: tuple[Label, ...]) -> str:
    """A remark on categories that may be one category typed in two ways."""
    spellings = defaultdict(list)
    for category in categories:
        spellings[normalize("NFKC", str(category)).casefold().strip(" .")].append(category)
    alike = next((same for same in spellings.values() if len(same) > 1), None)
    return f"; {listing(alike)} are kept apart, though they differ only in case or form" if alike else ""


def _with_distinct_indicators(columns: list[ColumnPlan]) -> tuple[ColumnPlan, ...]:
    """Number an indicator whose name is taken, as `size_large` is if the table has such a column too."""
    taken = {column.name for column in columns}

    def distinct(name: str) -> str:
        if name in taken:
            name = next(numbered for number in count(2) if (numbered := f"{name}_{number}") not in taken)
        taken.add(name)
        return name

    return tuple(
        replace(column, indicators=tuple(map(distinct, column.indicators))) if column.indicators else column
        for column in columns
    )
