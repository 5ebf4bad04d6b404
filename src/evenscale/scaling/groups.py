"""The groups that the columns of `by` sort the rows into."""

from collections.abc import Sequence

import numpy as np

from evenscale.core.keys import Keys
from evenscale.core.plan import Label
from evenscale.errors import EvenscaleError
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


def require_like_groups(by: Sequence[str], groups: Sequence[Group], known: Sequence[Group]) -> None:
    """Store 1 and store "1" would not match, and every row would quietly get the overall scale."""
    for position, name in enumerate(by if groups else ()):
        now, before = ({isinstance(group[position], str) for group in part} for part in (groups, known))
        if now.isdisjoint(before):
            raise EvenscaleError(
                f"Column {name!r} holds values such as {groups[0][position]!r}, but its groups were learned as "
                f"{known[0][position]!r}. Convert it to that type."
            )
