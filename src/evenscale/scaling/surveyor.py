"""Taking the survey of one table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.held import MOST_COPIED_VALUES, Held
from evenscale.core.moments import Moments
from evenscale.core.outline import outline_of, sample_of
from evenscale.core.plan import Encoding, Plan
from evenscale.core.runner import Runner
from evenscale.errors import EvenscaleError
from evenscale.methods.base import Chain
from evenscale.scaling.apply import Applier
from evenscale.scaling.chains import learners, opening_steps
from evenscale.scaling.groups import find_groups, keys_among
from evenscale.scaling.roles import looks_for, named_roles
from evenscale.scaling.settings import Settings, find_column
from evenscale.scaling.stage import NO_STAGE, Grouping, Stage
from evenscale.scaling.survey import Survey, share_origins
from evenscale.tables.base import Table


class Surveyor:
    """`exact` goes back to the rows for their values, and `condensed` is free of them.

    With `hold`, a small table is copied if condensing would need it, so that `held` can put that work off.
    """

    def __init__(self, table: Table, settings: Settings, *, hold: bool = False) -> None:
        if not table.rows or not table.names:
            raise EvenscaleError(f"There is nothing to learn from {table.rows} rows of {len(table.names)} columns.")
        named = named_roles(table.positions, settings)
        looks = looks_for(table, named, settings.missing)
        names = [name for name, look in looks.items() if look.numeric]
        self.chains = {name: role.chain for name, role in named.items() if role.chain and looks[name].numeric}
        encodings = _encodings(table, names, settings.chain, self.chains)
        share_origins(encodings, named)
        self.columns = table.numbers(names, list(encodings.values()), settings.missing)
        self.grouping = _grouping(table, settings)
        self.fills_by_value = settings.impute in ("median", "most_frequent")
        self.needs_rows = self.fills_by_value or any(c[0].reads_values or opening_steps(c) for c in settings.chains)
        self.owns_rows = hold and self.needs_rows and self.columns.size <= MOST_COPIED_VALUES
        if self.owns_rows:
            self.columns, self.grouping = self.columns.copy(), self.grouping and self.grouping.copy()
        raw = Stage.of(self.columns, self.grouping)
        sizes = (
            dict(zip(self.grouping.groups, self.grouping.keys.sizes.tolist(), strict=False)) if self.grouping else {}
        )
        two_valued = _two_valued(self.columns, raw.overall.moments)
        outline = Held(partial(outline_of, sample_of(self.columns), raw.overall.moments))
        self.exact = Survey(settings, table.rows, table.named, looks, sizes, encodings, two_valued, raw, outline)

    def condensed(self) -> Survey:
        if not self.needs_rows:
            return replace(self.exact, raw=self.exact.raw.condensed([], None, None), later=[NO_STAGE])
        chains = [self.chains.get(name, self.exact.settings.chain) for name in self.columns.names]
        sketched = [position for position, chain in enumerate(chains) if self.fills_by_value or chain[0].reads_values]
        openings = {chain: opening_steps(chain) for chain in set(chains)}
        opened = [position for position, chain in enumerate(chains) if openings[chain]]
        # A value that a step cannot take is refused once the column is known to be no flag.
        runner = Runner([openings[chains[position]] for position in opened], strict=False)
        moved = runner.run(self.columns.select(opened)) if opened else Columns([], [])
        later = _condensed_pass(0, [chains[position] for position in opened], moved, moved, self.grouping)
        return replace(self.exact, raw=self.exact.raw.condensed(sketched, self.columns, self.grouping), later=[later])

    def held(self) -> Held[Survey]:
        """The condensed survey, at no cost until it is wanted."""
        if not self.needs_rows:
            return Held.ready(self.condensed())
        return Held(self.condensed, needs_rows=True) if self.owns_rows else Held.lost()


def survey_of(table: Table, settings: Settings) -> Survey:
    return Surveyor(table, settings).condensed()


def further_pass(table: Table, plan: Plan, settings: Settings, number: int) -> Stage:
    """The input to each chain's next stage that learns, given a plan of the `number` before it."""
    named = named_roles(table.positions, settings)
    chains = {
        column.name: named[column.name].chain if column.name in named else settings.chain
        for column in plan.columns
        if column.kind == "number"
    }
    going_on = {name: chain for name, chain in chains.items() if chain and len(learners(chain)) > number}
    applier = Applier(plan)
    columns = [applier.by_name[name] for name in going_on]
    numbers = table.numbers(list(going_on), [column.encoding for column in columns], plan.missing)
    moved = Runner([column.steps for column in columns]).run(numbers) if columns else numbers
    by_group = applier.run(numbers, table) if plan.groups else moved
    return _condensed_pass(number, list(going_on.values()), moved, by_group, _grouping(table, settings))


def _condensed_pass(
    number: int, chains: Sequence[Chain], columns: Columns, by_group: Columns, grouping: Grouping | None
) -> Stage:
    sketched = [position for position, chain in enumerate(chains) if learners(chain)[number].reads_values]
    return Stage.of(columns, grouping, by_group).condensed(sketched, by_group, grouping)


def _grouping(table: Table, settings: Settings) -> Grouping | None:
    if not settings.by:
        return None
    found = find_groups(table, [find_column(table.positions, key) for key in settings.by])
    return Grouping(found[1], keys_among(found, found[1]))


def _encodings(table: Table, names: list[str], default: Chain, chains: dict[str, Chain]) -> dict[str, Encoding]:
    encodings = dict(zip(names, table.encodings(names, shiftable=default[0].ignores_shift), strict=True))
    for name, chain in chains.items():
        (encodings[name],) = table.encodings([name], shiftable=chain[0].ignores_shift)
    return encodings


def _two_valued(columns: Columns, moments: Moments) -> set[str]:
    with np.errstate(all="ignore"):
        # Within 0 to 1, only a column of 0 and 1 has this much variance. Rounding leaves room for doubt.
        spread_out = moments.deviation**2 >= moments.mean * (1 - moments.mean) * (1 - 1e-9)
    likely = np.flatnonzero((moments.minimum >= 0) & (moments.maximum <= 1) & spread_out).tolist()
    return {columns.names[position] for position in likely if not (columns[position] % 1 > 0).any()}
