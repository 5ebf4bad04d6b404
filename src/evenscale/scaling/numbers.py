"""Learning the plans of the numeric columns."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from msgspec.structs import replace

from evenscale.core.distribution import Distribution
from evenscale.core.plan import ColumnPlan
from evenscale.core.steps import Bucket, Fill, Steps
from evenscale.core.summary import Summary
from evenscale.errors import listing
from evenscale.methods import Auto, Identity
from evenscale.methods.auto import Choice
from evenscale.methods.base import Chain, learn_present
from evenscale.methods.registry import makes_indicators, short_form
from evenscale.scaling.chains import learn_chain
from evenscale.scaling.groups import Group
from evenscale.scaling.roles import Role
from evenscale.scaling.stage import Stage
from evenscale.scaling.survey import Survey


class NumberLearner:
    """Columns are known here by their position among the numeric ones."""

    def __init__(self, survey: Survey, roles: dict[str, Role], groups: Sequence[Group]) -> None:
        self.survey, self.settings, self.groups = survey, survey.settings, groups
        self.names, self.roles = list(roles), list(roles.values())
        self.summary = _select(survey.raw, self.names)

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

    def flags(self) -> list[int]:
        if self.settings.chain[0].knows_range or not self.survey.two_valued:
            return []  # Known bounds say what 1 means: a dark pixel is no flag.
        survey, varies = self.survey, self.summary.moments.minimum < self.summary.moments.maximum
        return [
            position
            for position, name in enumerate(self.names)
            if name in survey.two_valued
            and (varies[position] or survey.looks[name].type == "boolean")
            and not (self.roles[position].chain or survey.encodings[name].origin)
        ]

    def _learn_batch(self, positions: list[int]) -> dict[int, ColumnPlan]:
        role = self.roles[positions[0]]
        chain = role.chain or self.settings.chain
        summary = self._summary_of(positions, self.survey.raw)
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

    def _summary_of(self, positions: list[int], stage: Stage) -> Summary:
        summary = _select(stage, [self.names[position] for position in positions])
        return summary.pooled() if self.roles[positions[0]].shared else summary

    def _later_stages(self, position: int) -> list[Stage] | None:
        """None where the later stages of a chain learn from the first one's summary, as those of a choice do."""
        chosen = isinstance((self.roles[position].chain or self.settings.chain)[0], Auto)
        if chosen or self.survey.later is None:
            return None
        return [stage for stage in self.survey.later if self.names[position] in stage.positions]

    def _learn_alike(self, positions: list[int], choices: list[Choice]) -> dict[int, ColumnPlan]:
        """The plans of columns that have one chain."""
        chain, later = choices[0].chain, self._later_stages(positions[0])
        summary = self._summary_of(positions, self.survey.raw)
        repeats = len(positions) if self.roles[positions[0]].shared else 1
        inputs = None if later is None else [self._summary_of(positions, stage) for stage in later]
        steps = list(learn_chain(chain, summary, inputs)) * repeats
        group_steps = self._learn_groups(positions, chain, later) * repeats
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
                name, "number", label, reason, self.survey.encodings[name], (), steps[index], *group_steps[index]
            )
            plans[position] = _with_bin_indicators(plan) if makes_indicators(chain[-1]) and plan.steps else plan
        return plans

    def _learn_groups(
        self, positions: list[int], chain: Chain, later: list[Stage] | None
    ) -> list[tuple[tuple[int, ...], Sequence[Steps]]]:
        """For each scale, the groups that have enough values, and their steps."""
        names = [self.names[position] for position in positions]
        scales = [names] if self.roles[positions[0]].shared else [[name] for name in names]
        if not self.groups or chain == (Identity(),):
            return [((), ())] * len(scales)
        stages = [self.survey.raw, *(later or ())]
        places = [np.array(stage.places_of(self.groups)) for stage in stages]

        def learn(sharing: list[str]) -> tuple[tuple[int, ...], Sequence[Steps]]:
            pooled = [reduce(Summary.merge, (s.grouped[s.positions[name]] for name in sharing)) for s in stages]
            large = np.flatnonzero(pooled[0].moments.count[places[0]] >= self.settings.min_group_size)
            first, *inputs = (summary.select(own[large].tolist()) for summary, own in zip(pooled, places, strict=True))
            return tuple(large.tolist()), learn_chain(chain, first, None if later is None else inputs) if len(
                large
            ) else ()

        return list(map(learn, scales))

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


def _select(stage: Stage, names: list[str]) -> Summary:
    if names == stage.overall.names:
        return stage.overall
    return stage.overall.select([stage.positions[name] for name in names])


def _most_frequent(_: int, column: Distribution) -> float:
    values, weights = column.distinct
    return float(values[weights.argmax()])


def _with_bin_indicators(plan: ColumnPlan) -> ColumnPlan:
    last = [steps[-1] for steps in (plan.steps, *plan.group_steps) if steps]
    bins = max((len(step.edges) - 1 for step in last if isinstance(step, Bucket)), default=0)
    return replace(plan, indicators=tuple(f"{plan.name}_{number}" for number in range(bins)))
