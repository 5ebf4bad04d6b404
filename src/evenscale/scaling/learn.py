"""Learning a plan from the training rows."""

from collections import defaultdict
from itertools import compress, count
from unicodedata import normalize

import numpy as np
from msgspec.structs import replace

from evenscale.core.plan import ColumnPlan, Label, Plan
from evenscale.core.steps import Fill
from evenscale.errors import EvenscaleError, listing
from evenscale.scaling.groups import Group, find_groups, keys_among, label_order, sort_groups
from evenscale.scaling.numbers import NumberLearner
from evenscale.scaling.roles import Role, assign_roles
from evenscale.scaling.settings import Settings, find_column
from evenscale.tables.base import Labelled, Table


def learn(table: Table, settings: Settings) -> Plan:
    if not table.rows or not table.names:
        raise EvenscaleError(f"There is nothing to learn from {table.rows} rows of {len(table.names)} columns.")
    roles = assign_roles(table, settings)
    by = tuple(find_column(table, key) for key in settings.by)
    groups: tuple[Group, ...] = ()
    keys = None
    if by:
        found = find_groups(table, by)
        # Only a group that can have a scale of its own is remembered. Columns that share one pool their values.
        pooled = max(len(role.shared) or 1 for role in roles.values())
        sizes = np.bincount(found[0] + 1, minlength=len(found[1]) + 1)[1:]
        groups = sort_groups(list(compress(found[1], sizes * pooled >= settings.min_group_size)))
        keys = keys_among(found, groups)

    numeric = {name: role for name, role in roles.items() if role.kind == "number"}
    numbers = NumberLearner(table, numeric, settings, keys).learn() if numeric else {}
    columns = [numbers.get(name) or _plan_other(name, role, settings) for name, role in roles.items()]
    return Plan(table.rows, table.named, _with_distinct_indicators(columns), by, groups, settings.missing)


def _plan_other(name: str, role: Role, settings: Settings) -> ColumnPlan:
    if role.labelled is None:
        return ColumnPlan(name, role.kind, "none", role.reason)
    categories = tuple(sorted(role.labelled.labels, key=label_order))
    steps = () if settings.impute is None else (Fill(_most_frequent(role.labelled, categories)),)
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


def _most_frequent(labelled: Labelled, categories: tuple[Label, ...]) -> float:
    codes = labelled.recoded({category: code for code, category in enumerate(categories)}, -1)
    return float(np.bincount(codes[codes >= 0]).argmax())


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
