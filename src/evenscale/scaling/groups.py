"""The groups that the columns of `by` sort the rows into."""

from collections.abc import Sequence

import numpy as np

from evenscale.core.keys import Keys
from evenscale.core.plan import Label
from evenscale.kernels.jit import Integers
from evenscale.tables.base import Table

Group = tuple[Label, ...]


def label_order(label: Label) -> tuple[bool, Label]:
    """Numbers before text, so that labels of mixed types sort."""
    return isinstance(label, str), label


def find_groups(table: Table, by: Sequence[str]) -> tuple[Integers, list[Group]]:
    """Each row's position among the distinct groups, or -1 if a value of `by` is missing."""
    codes, labels = table.labelled(by[0])
    groups: list[Group] = [(label,) for label in labels]
    for name in by[1:]:
        more, labels = table.labelled(name)
        present = (codes >= 0) & (more >= 0)
        pairs, places = np.unique(codes[present] * len(labels) + more[present], return_inverse=True)
        groups = [(*groups[pair // len(labels)], labels[pair % len(labels)]) for pair in pairs.tolist()]
        codes = np.full(table.rows, -1)
        codes[present] = places
    return codes, groups


def sort_groups(groups: Sequence[Group]) -> tuple[Group, ...]:
    return tuple(sorted(groups, key=lambda group: tuple(map(label_order, group))))


def keys_among(found: tuple[Integers, list[Group]], known: Sequence[Group]) -> Keys:
    """Each row's position among the known groups. One more key, the last, takes all other rows."""
    codes, groups = found
    places = {group: place for place, group in enumerate(known)}
    recoding = np.array([*(places.get(group, len(known)) for group in groups), len(known)])
    unchanged = np.array_equal(recoding[:-1], np.arange(len(groups))) and codes.min(initial=0) == 0
    return Keys(codes if unchanged else recoding[codes], len(known) + 1)
