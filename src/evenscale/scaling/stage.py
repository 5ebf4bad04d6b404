"""The numeric columns as one stage of their chains meets them: summarised overall, and by group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.digest import Digest
from evenscale.core.keys import Keys
from evenscale.core.moments import Moments
from evenscale.core.sketches import Sketches
from evenscale.core.summary import Summary
from evenscale.kernels.jit import Floats
from evenscale.kernels.threads import spread
from evenscale.scaling.groups import Group


class Grouping(NamedTuple):
    """Each row's key is its group's position. One more key, the last, takes the rows that have no group."""

    groups: Sequence[Group]
    keys: Keys

    def copy(self) -> "Grouping":
        return Grouping(self.groups, Keys(self.keys.codes.copy(), self.keys.count))


@dataclass(frozen=True)
class Stage:
    """`grouped` has a summary for each column, whose entries are the `groups`."""

    overall: Summary
    groups: Sequence[Group] = ()
    grouped: Sequence[Summary] = ()

    @classmethod
    def of(cls, columns: Columns, grouping: Grouping | None, by_group: Columns | None = None) -> "Stage":
        """Exact, and reads the rows when asked. `by_group` are the columns after each group's own steps."""
        overall = Summary.of(columns) if columns.names else _NO_COLUMNS
        if grouping is None or not columns.names:
            return cls(overall)
        keys = grouping.keys

        def summarise(task: tuple[str, Floats, float]) -> Summary:
            name, values, rounding = task
            return Summary.by_key([name] * keys.count, values, keys).rounded_as(rounding)

        values = (by_group or columns).contiguous(range(len(columns.names)))
        tasks = list(zip(columns.names, values, overall.moments.rounding, strict=True))
        return cls(overall, grouping.groups, spread(summarise, tasks, columns.size))

    def condensed(self, sketched: Sequence[int], by_group: Columns | None, grouping: Grouping | None) -> "Stage":
        """Bounded, and free of the rows. Only the columns at `sketched` keep their values."""
        grouped = [Digest(part.names, part.moments, Sketches.blank(len(part.names))) for part in self.grouped]
        if by_group and grouping and sketched:
            columns = by_group.contiguous(sketched)
            sketches = spread(lambda values: Sketches.by_key(values, grouping.keys), columns, by_group.size)
            for position, own in zip(sketched, sketches, strict=True):
                grouped[position] = replace(grouped[position], distributions=own)
        return Stage(Digest.condensing(self.overall, sketched), self.groups, grouped)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.overall.names)}

    @property
    def digest(self) -> Digest:
        return _digest(self.overall)

    def places_of(self, groups: Sequence[Group]) -> list[int]:
        """-1 for a group that this stage has not met."""
        places = {group: place for place, group in enumerate(self.groups)}
        return [places.get(group, -1) for group in groups]

    def shifted(self, shifts: Floats) -> "Stage":
        pairs = zip(self.grouped, shifts, strict=False)
        grouped = [_digest(part).shifted(np.full(len(part.names), shift)) for part, shift in pairs]
        return Stage(self.digest.shifted(shifts), self.groups, grouped)

    def merge(self, other: "Stage") -> "Stage":
        """Of two condensed stages. Either may lack some columns or groups."""
        names, groups = list(self.positions | other.positions), list(dict.fromkeys([*self.groups, *other.groups]))
        mine, theirs = (stage._arranged(names, groups) for stage in (self, other))
        overall, *grouped = map(Digest.joined, mine, theirs)
        return Stage(overall, groups, grouped)

    def _arranged(self, names: Sequence[str], groups: Sequence[Group]) -> list[Digest]:
        positions, places = [self.positions.get(name, -1) for name in names], self.places_of(groups)
        digests = [self.digest.arranged(names, positions)]
        for name, position in zip(names, positions if groups else (), strict=False):
            source, own = (
                (self.grouped[position], places) if position >= 0 and self.groups else (_NO_COLUMNS, [-1] * len(groups))
            )
            digests.append(_digest(source).arranged([name] * len(groups), own))
        return digests


def _digest(summary: Summary) -> Digest:
    return cast("Digest", summary)


_NO_COLUMNS = Digest([], Moments.of_zeros(np.zeros(0), np.zeros(0)), Sketches.blank(0))
NO_STAGE = Stage(_NO_COLUMNS)
