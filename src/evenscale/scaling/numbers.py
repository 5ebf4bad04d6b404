"""Learning the plans of the numeric columns."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from msgspec.structs import replace

from evenscale.core.distribution import Distribution
from evenscale.core.keys import Keys
from evenscale.core.plan import ColumnPlan
from evenscale.core.steps import Bucket, Fill, Steps
from evenscale.core.summary import Summary
from evenscale.errors import EvenscaleError, listing
from evenscale.kernels.jit import Floats
from evenscale.kernels.threads import spread
from evenscale.methods import Auto, Identity
from evenscale.methods.auto import Choice
from evenscale.methods.base import Chain, learn_present
from evenscale.methods.registry import makes_indicators, short_form
from evenscale.scaling.chains import learn_chain
from evenscale.scaling.roles import Role
from evenscale.scaling.settings import Settings
from evenscale.tables.base import Table


class NumberLearner:
    """Columns are known here by their position among the numeric ones."""

    def __init__(self, table: Table, roles: dict[str, Role], settings: Settings, keys: Keys | None) -> None:
        self.table, self.settings, self.keys = table, settings, keys
        self.names, self.roles = list(roles), list(roles.values())
        self.encodings = table.encodings(self.names, shiftable=settings.chain[0].ignores_shift)
        for position, role in enumerate(self.roles):
            if role.chain:
                (self.encodings[position],) = table.encodings(
                    [self.names[position]], shiftable=role.chain[0].ignores_shift
                )
        for names in {role.shared for role in self.roles if role.shared}:
            self._share_origin(names)
        self.columns = table.numbers(self.names, self.encodings, settings.missing)
        self.summary = Summary.of(self.columns)

    def learn(self) -> dict[str, ColumnPlan]:
        flags = self.flags()
        plans = {position: ColumnPlan(self.names[position], "flag", "none", "only 0 and 1") for position in flags}
        # Columns with the same chain are learned in one call, so that wide tables stay fast.
        batches: dict[tuple[int, tuple[str, ...]], list[int]] = defaultdict(list)
        for position, role in enumerate(self.roles):
            if position not in plans:
                batches[id(role.chain), role.shared].append(position)
        for positions in batches.values():
            plans |= self._learn_batch(positions)
        if self.settings.impute is not None:
            fills = learn_present(self.summary, self._fills, None)
            for position, fill in enumerate(fills):
                plans[position] = self._with_fill(plans[position], position, fill)
        return {plan.name: plan for plan in plans.values()}

    def _share_origin(self, names: tuple[str, ...]) -> None:
        positions = [self.names.index(name) for name in names]
        first = self.encodings[positions[0]]
        for position in positions:
            own = self.encodings[position]
            if own.unit != first.unit and {own.unit, first.unit} != {"float", "integer"}:
                raise EvenscaleError(
                    f"Columns {listing(names)} cannot share a scale: they hold {first.unit} and {own.unit}. "
                    "Convert them to one type."
                )
            self.encodings[position] = replace(own, origin=first.origin)

    def flags(self) -> list[int]:
        if self.settings.chain[0].knows_range:
            return []  # Known bounds say what 1 means: a dark pixel is no flag.
        moments = self.summary.moments
        # Within 0 to 1, only a column of 0 and 1 has this much variance. Rounding leaves room for doubt.
        with np.errstate(all="ignore"):
            two_valued = moments.deviation**2 > moments.mean * (1 - moments.mean) * (1 - 1e-9)
        likely = np.flatnonzero((moments.minimum == 0) & (moments.maximum == 1) & two_valued).tolist()
        flags = {position for position in likely if not (self.columns[position] % 1 > 0).any()}
        same = np.flatnonzero(moments.minimum >= moments.maximum).tolist()
        flags |= {position for position in same if self.table.type_of(self.names[position]) == "boolean"}
        return [position for position in flags if not (self.roles[position].chain or self.encodings[position].origin)]

    def _learn_batch(self, positions: list[int]) -> dict[int, ColumnPlan]:
        role = self.roles[positions[0]]
        chain = role.chain or self.settings.chain
        summary = self._summary_of(positions, role)
        if isinstance(chain[0], Auto):
            choices = learn_present(
                summary, partial(chain[0].choose, family=self.settings.model), Choice((Identity(),), "")
            )
        else:
            choices = [Choice(chain, "you chose it" if role.chain else "the method for numbers")] * len(summary.names)
        if role.shared:
            reason = f"{choices[0].reason}; one scale for {listing(role.shared)}"
            return self._learn_alike(positions, [Choice(choices[0].chain, reason)] * len(positions))

        alike: dict[int, list[int]] = defaultdict(list)
        for index, choice in enumerate(choices):
            alike[id(choice.chain)].append(index)
        plans: dict[int, ColumnPlan] = {}
        for indices in alike.values():
            plans |= self._learn_alike([positions[index] for index in indices], [choices[index] for index in indices])
        return plans

    def _summary_of(self, positions: list[int], role: Role) -> Summary:
        summary = self.summary if len(positions) == len(self.names) else self.summary.select(positions)
        return summary.pooled() if role.shared else summary

    def _learn_alike(self, positions: list[int], choices: list[Choice]) -> dict[int, ColumnPlan]:
        """The plans of columns that have one chain."""
        chain, role = choices[0].chain, self.roles[positions[0]]
        summary = self._summary_of(positions, role)
        repeats = len(positions) if role.shared else 1
        steps = list(learn_chain(chain, summary)) * repeats
        group_steps = self._learn_groups(positions, chain) * repeats
        empty, constant = ((summary.moments.count == 0).tolist() * repeats, summary.moments.constant.tolist() * repeats)
        label = " > ".join(short if isinstance(short := short_form(method), str) else method.name for method in chain)
        effect = ", then ".join(method.describe() for method in chain)

        plans = {}
        for index, position in enumerate(positions):
            name, reason = self.names[position], f"{choices[index].reason}: {effect}"
            if empty[index]:
                reason = "it has no value in the training rows, so nothing was learned"
            elif constant[index]:
                reason = "it is constant in the training rows"
            plan = ColumnPlan(
                name, "number", label, reason, self.encodings[position], (), steps[index], *group_steps[index]
            )
            plans[position] = _with_bin_indicators(plan) if makes_indicators(chain[-1]) and plan.steps else plan
        return plans

    def _learn_groups(self, positions: list[int], chain: Chain) -> list[tuple[tuple[int, ...], Sequence[Steps]]]:
        """For each scale, the groups that have enough values, and their steps."""
        keys, shared = self.keys, bool(self.roles[positions[0]].shared)
        if keys is None or chain == (Identity(),):
            return [((), ())] * (1 if shared else len(positions))

        def summarise(task: tuple[int, Floats]) -> Summary:
            position, values = task
            summary = Summary.by_key([self.names[position]] * keys.count, values, keys)
            return summary.rounded_as(self.summary.moments.rounding[position])

        tasks = list(zip(positions, self.columns.contiguous(positions), strict=True))
        summaries = spread(summarise, tasks, self.columns.size)
        scales = []
        for summary in [reduce(Summary.merge, summaries)] if shared else summaries:
            large = np.flatnonzero(summary.moments.count[:-1] >= self.settings.min_group_size).tolist()
            scales.append((tuple(large), learn_chain(chain, summary.select(large)) if large else ()))
        return scales

    def _fills(self, summary: Summary) -> list[float]:
        impute = self.settings.impute
        if impute == "most_frequent":
            return summary.each(_most_frequent)
        fills = summary.quantiles(0.5)[0] if impute == "median" else summary.moments.mean
        return list(fills.tolist())

    def _with_fill(self, plan: ColumnPlan, position: int, fill: float | None) -> ColumnPlan:
        impute = self.settings.impute
        if isinstance(impute, float):
            fill = impute - plan.encoding.origin
        elif fill is None:
            fill = 0.0  # Imputing promises a result without gaps, even from an empty column.
        elif plan.kind == "flag":
            fill = float(round(fill))
        first = (Fill(fill),)
        group_steps = [first + steps for steps in plan.group_steps] or ()
        return replace(plan, steps=first + plan.steps, group_steps=group_steps)


def _most_frequent(_: int, column: Distribution) -> float:
    values, weights = column.distinct
    return float(values[weights.argmax()])


def _with_bin_indicators(plan: ColumnPlan) -> ColumnPlan:
    last = [steps[-1] for steps in (plan.steps, *plan.group_steps) if steps]
    bins = max((len(step.edges) - 1 for step in last if isinstance(step, Bucket)), default=0)
    return replace(plan, indicators=tuple(f"{plan.name}_{number}" for number in range(bins)))
