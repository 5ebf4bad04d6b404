"""What a drop-in class has learned, and running it over dense columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.plan import ColumnPlan, Encoding, Plan
from evenscale.core.runner import Runner
from evenscale.core.steps import Steps
from evenscale.errors import EvenscaleError, listing
from evenscale.exports.shortcuts import Shortcuts
from evenscale.kernels.jit import Array
from evenscale.tables.arrays import position_names
from evenscale.tables.base import Table
from evenscale.tables.encoding import FLOAT, origins_of


@dataclass(eq=False)
class Learned:
    """Each column's steps, and the public `attributes` as they stood when those were made."""

    steps: Sequence[Steps]
    encodings: Sequence[Encoding]
    attributes: object
    strict_inverse: bool
    owner: str

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # The rest may hold compiled code.

    @cached_property
    def runners(self) -> tuple[Runner, Runner]:
        return Runner(self.steps), Runner(self.steps, inverse=True, strict=self.strict_inverse)

    @cached_property
    def shortcuts(self) -> Shortcuts:
        count = len(self.steps)
        columns = zip(position_names(count), self.encodings or [FLOAT] * count, self.steps, strict=True)
        plans = tuple(ColumnPlan(name, "number", "", "", encoding, (), steps) for name, encoding, steps in columns)
        return Shortcuts(Plan(0, False, plans))

    def require_width(self, width: int) -> None:
        if width != len(self.steps):
            raise EvenscaleError(
                f"X has {width} features, but {self.owner} is expecting {len(self.steps)} features as input."
            )

    def by_name(self, table: Table, known: Sequence[str] | None) -> "Learned":
        """For the table's own columns, if both it and the training frame have names."""
        if known is None or not table.named or table.names in (list(known), list(map(str, range(len(table.names))))):
            return self
        places = {name: position for position, name in enumerate(known)}
        if unknown := [name for name in table.names if name not in places]:
            raise EvenscaleError(f"{listing(unknown)} was not seen in training. The columns were {listing(known)}.")
        steps, encodings = ([own[places[name]] for name in table.names if own] for own in (self.steps, self.encodings))
        return Learned(steps, encodings, None, self.strict_inverse, self.owner)  # type: ignore[arg-type]

    def numbers(self, table: Table, *, inverse: bool) -> Columns:
        self.require_width(len(table.names))
        return table.numbers(table.names, () if inverse else self.encodings)

    def matrix(self, numbers: Columns, *, inverse: bool) -> Array:
        if len(numbers.blocks) == 1:
            matrix = self.runners[inverse].run(numbers).blocks[0]
        else:
            matrix = np.empty((numbers.rows, len(numbers.names)), numbers.dtype, "F")
            self.runners[inverse].run(numbers, numbers.over(matrix))
        return matrix + origins_of(self.encodings, len(self.steps)) if inverse and self.encodings else matrix

    def on_batch(self, known: Sequence[str] | None, table: Table, *, inverse: bool) -> Any:
        """Unlike a frame in memory, a lazy one stays a frame, so its columns can go by name in both directions."""
        own = self.by_name(table, known)
        if not inverse:
            self.require_width(len(table.names))
        matrix = own.matrix(own.numbers(table, inverse=inverse), inverse=inverse)
        return table.rebuild(Columns([matrix], table.names), {})
