"""What is to be predicted, and how much of a column its classes explain."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.keys import Keys
from evenscale.core.moments import Moments
from evenscale.core.plan import Label
from evenscale.errors import EvenscaleError
from evenscale.kernels.jit import Floats
from evenscale.tables.base import Labelled, Table

MOST_CLASSES = 1000
# Whole numbers may be classes or amounts. They are taken for classes if they are few, and repeat.
_MOST_NUMBERED_CLASSES, _ROWS_PER_NUMBERED_CLASS = 20, 5


class Target(NamedTuple):
    """`values` is all NaN for text, and `classes` is None for what can only be amounts."""

    values: Floats
    classes: Labelled | None

    @classmethod
    def of(cls, table: Table, name: str, missing: tuple[Label, ...] = ()) -> Self:
        if table.type_of(name) in ("text", "category", "other"):
            return cls(np.full(table.rows, np.nan), table.labelled(name).without(missing))
        column = table.numbers([name], table.encodings([name], shiftable=False), missing)
        column.refuse_infinity()
        values = column[0].astype(np.float64)
        present = ~np.isnan(values)
        labels = np.unique(values[present])
        if len(labels) > _MOST_NUMBERED_CLASSES or (labels % 1).any():
            return cls(values, None)
        return cls(values, Labelled(np.where(present, labels.searchsorted(values), -1), list(map(int, labels))))


@dataclass(frozen=True)
class ByClass:
    """The moments of every column in each class."""

    moments: dict[Label, Moments]

    @classmethod
    def of(cls, columns: Columns, classes: Labelled) -> Self:
        _refuse_many(len(classes.labels))
        rows = Keys(classes.codes + 1, len(classes.labels) + 1).rows[1:]
        parts = zip(classes.labels, rows, strict=True)
        return cls({label: Moments.of(columns.take_rows(own)) for label, own in parts if len(own)})

    def merge(self, other: "ByClass", *, numbered: bool) -> "ByClass | None":
        """None once `numbered` classes have turned out to be amounts."""
        shared = {
            label: own.merge(other.moments[label]) for label, own in self.moments.items() if label in other.moments
        }
        merged = self.moments | other.moments | shared
        _refuse_many(len(merged))
        return None if numbered and len(merged) > _MOST_NUMBERED_CLASSES else ByClass(merged)

    def __getitem__(self, positions: list[int]) -> "ByClass":
        return ByClass({label: moments[positions] for label, moments in self.moments.items()})

    def repeat_in(self, rows: float) -> bool:
        return rows >= _ROWS_PER_NUMBERED_CLASS * len(self.moments)

    def correlation_ratio(self) -> Floats:
        """The deviation of the class means as a share of the column's. With two classes it is |Pearson's r|."""
        total = reduce(Moments.merge, self.moments.values())
        with np.errstate(all="ignore"):
            between = np.zeros_like(total.weight)
            for part in self.moments.values():
                gap = (part.anchor - total.anchor) + (part.offset - total.offset)
                between += np.where(part.weight > 0, part.weight * (gap / total.deviation) ** 2, 0)
            return np.where(total.constant, np.nan, np.sqrt(between / total.weight))


def _refuse_many(classes: int) -> None:
    if classes > MOST_CLASSES:
        raise EvenscaleError(
            f"The target has {classes} different labels, and the limit is {MOST_CLASSES}. "
            "Convert it to numbers if it is an amount, or give no target."
        )
