"""What was learned: for each column, plain numbers and the reason for them."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from evenscale.core.steps import Steps

Label = str | int | float | bool
Kind = Literal["number", "category", "flag", "identifier", "date", "text", "other", "kept", "group", "dropped"]
Count = Annotated[int, Meta(ge=0)]
# What a column's numbers stand for: "float", "integer", or a NumPy time type with its unit.
Unit = Annotated[str, Meta(pattern=r"^(float|integer|(datetime|timedelta)64\[(Y|M|W|D|h|m|s|ms|us|ns)\])\Z")]
# The code of a category that the training rows did not hold.
UNSEEN = -2


def numeric_codes(codes: Iterable[Label]) -> list[float]:
    """The missing codes that are numbers. One such as -999.9 also counts as float32 has it, in case of widening."""
    numbers = [code for code in codes if not isinstance(code, str)]
    # Not a plain whole number, whose rounding could be a real value.
    narrow = [float(np.float32(code)) for code in numbers if code % 1 or 2**53 < abs(code) < 1e38]
    return list(dict.fromkeys(numbers + narrow))


class Encoding(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a column's values become floats: as their distance from `origin`, counted in `unit`.

    The origin is not 0 only for whole numbers and times that a float could not hold exactly.
    """

    unit: Unit = "float"
    origin: Annotated[int, Meta(gt=-(1 << 63))] = 0
    time_zone: str | None = None

    def __post_init__(self) -> None:
        if self.origin >= 1 << (64 if self.unit == "integer" else 63):
            raise ValueError("the origin does not fit in 64 bits")


class ColumnPlan(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A category first becomes its position in `categories`. Then come the steps.

    Last, if there are `indicators`, result `i` sets the column `indicators[i]` to 1 and the others to 0.
    """

    name: str
    kind: Kind
    method: str
    reason: str
    encoding: Encoding = Encoding()
    categories: tuple[Label, ...] = ()
    steps: Steps = ()
    # The positions of the plan's groups that have steps of their own, and those steps.
    groups: tuple[Count, ...] = ()
    group_steps: Sequence[Steps] = ()
    indicators: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.categories and len(set(self.categories)) < len(self.categories):
            raise ValueError(f"column {self.name!r} repeats a category")
        if self.categories and len(self.indicators or "01") < len(self.categories):
            raise ValueError(f"column {self.name!r} has more categories than outputs")

    @property
    def outputs(self) -> tuple[str, ...]:
        return () if self.kind == "dropped" else self.indicators or (self.name,)

    @property
    def needed(self) -> bool:
        """Whether a later table must have this column."""
        return self.kind not in ("kept", "dropped")

    @property
    def changes(self) -> bool:
        return bool(self.steps or self.categories or self.group_steps)


class Plan(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`named` is false for a plan learned from an array, whose columns are matched by position."""

    rows: Count
    named: bool
    columns: tuple[ColumnPlan, ...]
    by: tuple[str, ...] = ()
    groups: tuple[tuple[Label, ...], ...] = ()
    missing: tuple[Label, ...] = ()  # Codes that stand for a missing value.

    def __post_init__(self) -> None:
        names = [column.name for column in self.columns]
        names += [name for column in self.columns for name in column.indicators]
        if not names or len(set(names)) < len(names):
            raise ValueError("the columns must be present and have distinct names")
        if not set(self.by) <= set(names[: len(self.columns)]):
            raise ValueError("`by` names an unknown column")
        if len(set(self.groups)) < len(self.groups) or any(len(group) != len(self.by) for group in self.groups):
            raise ValueError("the groups do not match `by`")
        if any(
            len(column.group_steps) != len(column.groups) or max(column.groups, default=-1) >= len(self.groups)
            for column in self.columns
        ):
            raise ValueError("a column's steps do not match the groups")
