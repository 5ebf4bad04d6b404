"""All that learning needs to know of a table. Surveys of different rows merge."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
from msgspec import structs

from evenscale.core.digest import Digest
from evenscale.core.held import Held
from evenscale.core.plan import Encoding
from evenscale.errors import EvenscaleError, listing
from evenscale.scaling.groups import Group, require_like_groups
from evenscale.scaling.looks import Look
from evenscale.scaling.roles import Role, named_roles
from evenscale.scaling.settings import Settings, find_column
from evenscale.scaling.stage import Stage
from evenscale.tables.encoding import common_encoding, origins_of


@dataclass(frozen=True)
class Survey:
    settings: Settings
    rows: int
    named: bool
    looks: Mapping[str, Look]
    group_sizes: Mapping[Group, int]
    # The rest is of the columns that hold numbers.
    encodings: Mapping[str, Encoding]
    two_valued: Collection[str]  # Those with nothing but 0 and 1.
    raw: Stage
    outline: Held[Digest]  # Coarse, and from a sample: enough for the profile.
    # For each pass over the rows, the input to the later stages of chains. None if `raw` still reads the rows.
    later: Sequence[Stage] | None = None

    @property
    def by(self) -> tuple[str, ...]:
        return tuple(find_column(self.looks, key) for key in self.settings.by)

    def holds_values(self, name: str) -> bool:
        look = self.looks[name]
        if look.numeric:
            return bool(self.raw.overall.moments.count[self.raw.positions[name]])
        return bool(look.counts) or look.type == "time"

    def with_pass(self, stage: Stage) -> "Survey":
        return replace(self, later=[*(self.later or ()), stage])

    def merge(self, other: "Survey") -> "Survey":
        """The survey of these rows followed by the other's. Both must be condensed."""
        self._require_alike(other)
        looks, encodings = {}, dict(other.encodings) | dict(self.encodings)
        for name, look in self.looks.items():
            # A batch in which a column is empty says nothing of its type.
            if not self.holds_values(name) or not other.holds_values(name):
                source = other if other.holds_values(name) else self
                own = source.looks[name].after(self.rows if source is other else 0)
                looks[name] = own._replace(coded=look.coded or other.looks[name].coded)
                encodings |= {name: source.encodings[name]} if looks[name].numeric else {}
            else:
                looks[name] = look.merge(other.looks[name].after(self.rows), name)
                if looks[name].numeric:
                    encodings[name] = common_encoding(name, self.encodings[name], other.encodings[name])
        share_origins(encodings, named_roles(looks, self.settings))
        (raw, outline), (other_raw, other_outline) = (survey._rebased(encodings) for survey in (self, other))
        varied = {name for survey in (self, other) for name in survey.encodings if name not in survey.two_valued}
        return Survey(
            self.settings,
            self.rows + other.rows,
            self.named,
            looks,
            Counter(self.group_sizes) + Counter(other.group_sizes),
            encodings,
            encodings.keys() - varied,
            raw.merge(other_raw),
            Held.ready(outline.merge(other_outline).digest),
            [mine.merge(theirs) for mine, theirs in zip_longest(self.later or (), other.later or ())],
        )

    def _require_alike(self, other: "Survey") -> None:
        if self.settings != other.settings:
            raise EvenscaleError("Only scalers with the same settings can be merged, or go on learning.")
        if different := sorted(self.looks.keys() ^ other.looks.keys()):
            raise EvenscaleError(f"The batches must have the same columns, but only one has {listing(different)}.")
        if self.group_sizes:
            require_like_groups(self.by, list(other.group_sizes), list(self.group_sizes))

    def _rebased(self, encodings: Mapping[str, Encoding]) -> tuple[Stage, Stage]:
        """The raw stage and the outline, measured from other origins."""
        names = self.raw.overall.names
        old, new = (origins_of([known[name] for name in names], len(names)) for known in (self.encodings, encodings))
        shifts = np.asarray(old - new)
        return self.raw.shifted(shifts), Stage(self.outline.value).shifted(shifts)


def share_origins(encodings: dict[str, Encoding], roles: Mapping[str, Role]) -> None:
    """Columns that share a scale are measured from one origin."""
    for names in {role.shared for role in roles.values() if role.shared}:
        first = encodings.get(names[0], Encoding())
        for name in names & encodings.keys():
            own = encodings[name]
            if own.unit != first.unit and {own.unit, first.unit} != {"float", "integer"}:
                raise EvenscaleError(
                    f"Columns {listing(names)} cannot share a scale: they hold {first.unit} and {own.unit}. "
                    "Convert them to one type."
                )
            encodings[name] = structs.replace(own, origin=first.origin)
