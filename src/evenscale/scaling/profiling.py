"""The profile of the training rows, from their survey."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

import numpy as np

from evenscale.core.digest import Digest
from evenscale.core.held import Held
from evenscale.core.outline import sample_size
from evenscale.core.plan import Encoding, Label, Plan
from evenscale.core.profile import CategoryProfile, NumberProfile, Profile
from evenscale.scaling.groups import Group, label_order
from evenscale.scaling.looks import Look
from evenscale.scaling.survey import Survey

_LEVELS = np.arange(1, 20) / 20


def profile_of(survey: Survey, plan: Plan) -> Held[Profile | None]:
    return Held(partial(_profile, plan, survey.looks, survey.group_sizes, survey.encodings, survey.outline))


def _profile(
    plan: Plan,
    looks: Mapping[str, Look],
    group_sizes: Mapping[Group, int],
    encodings: Mapping[str, Encoding],
    held: Held[Digest],
) -> Profile:
    outline = held.value
    positions = {name: position for position, name in enumerate(outline.names)}
    sampled_share = min(sample_size(len(positions)) / plan.rows, 1.0)
    moments = outline.moments
    facts = np.array([moments.minimum, moments.maximum, moments.mean, moments.deviation]).T.tolist()
    columns: dict[str, NumberProfile | CategoryProfile] = {}
    for column in plan.columns:
        name = column.name
        if column.categories:
            counts = looks[name].counts or {}
            columns[name] = CategoryProfile(column.categories, tuple(counts[label] for label in column.categories))
        elif column.kind == "group" and group_sizes:
            sizes, place = Counter[Label](), plan.by.index(name)
            for group, size in group_sizes.items():
                sizes[group[place]] += size
            labels = tuple(sorted(sizes, key=label_order))
            columns[name] = CategoryProfile(labels, tuple(sizes[label] for label in labels))
        elif column.kind in ("number", "flag") and (count := int(moments.count[positions[name]])):
            least, greatest, mean, deviation = facts[positions[name]]
            cuts, shares = _cuts(outline, positions[name])
            sampled = round(count * sampled_share)
            columns[name] = NumberProfile(
                count, least, greatest, mean, deviation, cuts, shares, sampled, encodings[name]
            )
    return Profile(plan.rows, plan.named, columns, plan.missing)


def _cuts(outline: Digest, position: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Halfway between neighbouring points, where neither rounding nor thinning can move a value across."""
    values, weights = outline.distributions([position])[0].distinct
    if len(values) < 2:
        return (), ()
    shares = np.cumsum(weights)[:-1] / weights.sum()
    # A value that spans several levels gets a cut on either side.
    above = np.searchsorted(shares, _LEVELS - 1e-9)
    heavy = above[weights[above] > weights.sum() / len(_LEVELS)]
    chosen = np.unique(np.concatenate([above, heavy - 1]).clip(0, len(shares) - 1))
    below, past = values[chosen], values[chosen + 1]
    middle = below + (past - below) / 2
    return tuple(np.where(middle < past, middle, below).tolist()), tuple(shares[chosen].tolist())
