"""Counts of new rows against a training profile. Tallies of different rows merge exactly."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenscale.advice.drift.units import CONVERSIONS
from evenscale.core.plan import Label, Plan
from evenscale.core.profile import CategoryProfile, NumberProfile, Profile
from evenscale.kernels.jit import Floats, Integers
from evenscale.scaling.matching import match_columns, require_columns
from evenscale.tables.base import Table

# A value is far out if it misses the training range by this many times the range's width.
FAR = 10
MOST_EXAMPLES = 5
_NARROW = float(np.finfo(np.float32).eps)
_FACTORS, _OFFSETS = np.array([conversion[:2] for conversion in CONVERSIONS]).T[:, :, None]


class NumberTally(NamedTuple):
    """`bins` counts the values between the profile's cuts. `converted` has a row of such counts for each conversion."""

    bins: Integers
    below: int
    above: int
    far: int
    minimum: float
    maximum: float
    converted: Integers
    converted_outside: Integers

    @classmethod
    def of(cls, profile: NumberProfile, column: Floats) -> "NumberTally":
        values = np.sort(column[column == column].astype(np.float64))
        edges = np.array([profile.minimum, *profile.cuts, profile.maximum])
        outward = np.r_[-1, np.ones(len(edges) - 1)]

        def counts(edges: Floats) -> Integers:
            """The values below the first edge, between the cuts, and above the last edge."""
            ends = np.c_[
                np.searchsorted(values, edges[:, 0]), len(values) - np.searchsorted(values, edges[:, -1], "right")
            ]
            bins = np.diff(np.searchsorted(values, edges[:, 1:-1], "right"), prepend=0, append=len(values))
            return np.hstack([ends, bins])

        with np.errstate(over="ignore", invalid="ignore"):
            gap = np.diff(np.unique(edges)).min(initial=np.inf)
            # A value on an edge stays there though it has been a float32, or has been converted and rounded.
            own = counts((edges + outward * np.minimum(_NARROW * np.abs(edges), 1e-3 * gap))[None])[0]
            slack = np.r_[-0.01, np.zeros(len(profile.cuts)), 0.01] * (edges[-1] - edges[0])
            converted = counts((edges + slack) * _FACTORS + _OFFSETS)
            reach = FAR * (edges[-1] - edges[0]) or np.inf
            far = np.count_nonzero((values < edges[0] - reach) | (values > edges[-1] + reach))
        extremes = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
        return cls(
            own[2:], int(own[0]), int(own[1]), int(far), *extremes, converted[:, 2:], converted[:, :2].sum(axis=1)
        )

    def merge(self, other: "NumberTally") -> "NumberTally":
        return NumberTally(
            self.bins + other.bins,
            self.below + other.below,
            self.above + other.above,
            self.far + other.far,
            min(self.minimum, other.minimum),
            max(self.maximum, other.maximum),
            self.converted + other.converted,
            self.converted_outside + other.converted_outside,
        )


class CategoryTally(NamedTuple):
    """`bins` counts each known label and, last, all others. `examples` are the first few others, as sorted text."""

    bins: Integers
    examples: tuple[Label, ...]

    @classmethod
    def of(cls, profile: CategoryProfile, table: Table, name: str, missing: tuple[Label, ...]) -> "CategoryTally":
        labelled = table.labelled(name).without(missing)
        known = {label: code for code, label in enumerate(profile.labels)}
        codes = labelled.recoded(known, len(known))
        unseen = [label for label in labelled.labels if label not in known]
        return cls(np.bincount(codes[codes >= 0], minlength=len(known) + 1), _first_few(unseen))

    def merge(self, other: "CategoryTally") -> "CategoryTally":
        return CategoryTally(self.bins + other.bins, _first_few([*self.examples, *other.examples]))


@dataclass(frozen=True)
class Tally:
    """Its size depends on the profile alone."""

    rows: int
    columns: dict[str, NumberTally | CategoryTally]

    @classmethod
    def of(cls, profile: Profile, table: Table) -> "Tally":
        """A table without names must have the profile's columns alone, unless it has been given its names."""
        if not set(profile.columns) <= set(table.names):
            match_columns(table, dict.fromkeys(profile.columns, True), named=profile.named)
        require_columns(table, list(profile.columns))
        return cls(
            table.rows,
            {
                name: NumberTally.of(column, _numbers(column, table, name, profile.missing))
                if isinstance(column, NumberProfile)
                else CategoryTally.of(column, table, name, profile.missing)
                for name, column in profile.columns.items()
            },
        )

    @classmethod
    def for_plan(cls, plan: Plan, profile: Profile, table: Table) -> "Tally":
        """For a table that may have to be matched by position to all the plan's columns."""
        if not (table.named and plan.named):
            match_columns(table, {column.name: column.needed for column in plan.columns}, named=plan.named)
        return cls.of(profile, table)

    def merge(self, other: "Tally") -> "Tally":
        """The tally of both sets of rows, which were counted against one profile."""
        columns = {name: tally.merge(other.columns[name]) for name, tally in self.columns.items()}  # type: ignore[arg-type]
        return Tally(self.rows + other.rows, columns)


def _numbers(profile: NumberProfile, table: Table, name: str, missing: tuple[Label, ...]) -> Floats:
    if table.type_of(name) in ("text", "category", "other"):
        codes, labels = table.labelled(name).without(missing)
        words = [str(label).lower() for label in labels]
        if set(words) <= {"true", "false"}:  # A flag as a file spells it, or a column that is empty in this batch.
            return np.array([*(word == "true" for word in words), np.nan])[codes]
    numbers = table.numbers([name], [profile.encoding], missing)
    numbers.refuse_infinity()
    return numbers[0]


def _first_few(labels: list[Label]) -> tuple[Label, ...]:
    return tuple(sorted(set(labels), key=repr)[:MOST_EXAMPLES])
