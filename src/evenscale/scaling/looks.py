"""What deciding a column's role takes: its type, its first labels, and whether its values repeat. Looks merge."""

from typing import NamedTuple, get_args

import numpy as np

from evenscale.core.plan import Label
from evenscale.errors import EvenscaleError
from evenscale.scaling.groups import label_order
from evenscale.scaling.text import names_an_identifier
from evenscale.tables.base import ColumnType, Labelled, Table, is_number

MOST_CATEGORIES = 32
MOST_NAMED_CATEGORIES = 1000
# Enough rows to recognise most free text without going through all of it.
_FIRST_ROWS = 1000
# A value that repeats only across batches is noticed if it is among so many of the least.
_LEAST_KEPT = 4096
_NUMBERS, _WORDS = {"boolean", "integer", "float"}, {"text", "category"}


class Look(NamedTuple):
    type: ColumnType
    numeric: bool = False  # Its values are summarised as numbers.
    counts: dict[Label, int] | None = None  # Of its labels; once there are too many, only of the first rows.
    most_labels: int = MOST_CATEGORIES
    first_rows: dict[Label, int] | None = None  # Of the labels of plain text, to point at a stray one.
    coded: bool = False  # It holds a declared missing code.
    least: tuple[Label, ...] | None = None  # Its least values, if it is named as an identifier and none repeats.

    def after(self, rows: int) -> "Look":
        """Of the same values, had so many rows come before them."""
        if not self.first_rows:
            return self
        return self._replace(first_rows={label: rows + row for label, row in self.first_rows.items()})

    def merge(self, other: "Look", name: str) -> "Look":
        """Both must hold values."""
        types = {self.type, other.type}
        if self.numeric and other.numeric and types & _NUMBERS and not types <= _NUMBERS:
            return Look("float", numeric=True)  # A missing code made one batch text.
        if len(types) > 1 and not (types <= _NUMBERS or types <= _WORDS):
            raise EvenscaleError(
                f"Column {name!r} is {self.type} in some rows and {other.type} in others. Give it one type."
            )
        counts, first_rows = self.counts, self.first_rows
        if counts is not None and other.counts and len(counts) <= self.most_labels:
            counts = counts | {label: counts.get(label, 0) + count for label, count in other.counts.items()}
            first_rows = other.first_rows | first_rows if other.first_rows and first_rows else None
        least = None
        if self.least is not None and other.least is not None and set(self.least).isdisjoint(other.least):
            least = tuple(sorted(self.least + other.least, key=label_order)[:_LEAST_KEPT])
        wider = min(types, key=get_args(ColumnType).index)
        numeric, coded = self.numeric and other.numeric, self.coded or other.coded
        return Look(wider, numeric, counts, self.most_labels, first_rows, coded, least)


PLAIN_LOOKS = {kind: Look(kind) for kind in get_args(ColumnType)}
NUMERIC_LOOKS = {kind: Look(kind, numeric=True) for kind in get_args(ColumnType)}


def look_at_categories(table: Table, name: str, missing: tuple[Label, ...]) -> Look:
    """For a column that the user has called categorical."""
    counts = _counts(table.labelled(name).without(missing), MOST_NAMED_CATEGORIES)
    return Look(table.type_of(name), counts=counts, most_labels=MOST_NAMED_CATEGORIES)


def look_at(table: Table, name: str, missing: tuple[Label, ...]) -> Look:
    """For a column that the user has not named."""
    column_type = table.type_of(name)
    if column_type in ("time", "other"):
        return PLAIN_LOOKS[column_type]
    identifying = table.named and column_type != "boolean" and names_an_identifier(name)
    least = _least_if_distinct(table, name) if identifying else None
    if column_type in _NUMBERS:
        return NUMERIC_LOOKS[column_type] if least is None else Look(column_type, numeric=True, least=least)

    labelled = table.labelled(name, _FIRST_ROWS).without(missing)
    if len(labelled.labels) <= MOST_CATEGORIES and table.rows > _FIRST_ROWS:
        labelled = table.labelled(name).without(missing)
    counts = _counts(labelled, _FIRST_ROWS)
    numeric = coded = False
    if missing and column_type == "text" and all(map(is_number, counts)):
        every = table.labelled(name).labels
        coded = not set(missing).isdisjoint(every)
        numeric = coded or all(map(is_number, every))
    first_rows = _first_rows(labelled) if column_type == "text" else None
    return Look(column_type, numeric, counts, MOST_CATEGORIES, first_rows, coded, least)


def _counts(labelled: Labelled, most: int) -> dict[Label, int]:
    counts = np.bincount(labelled.codes + 1, minlength=len(labelled.labels) + 1)[1 : most + 2]
    return dict(zip(labelled.labels, counts.tolist(), strict=False))


def _first_rows(labelled: Labelled) -> dict[Label, int]:
    firsts = np.full(len(labelled.labels) + 1, -1)
    for end in (_FIRST_ROWS, len(labelled.codes)):  # The opening rows mostly hold every label.
        if (firsts[:-1] < 0).any():
            codes = labelled.codes[:end]
            firsts[codes[::-1]] = np.arange(len(codes))[::-1]  # The last write stands.
    return dict(zip(labelled.labels[: _FIRST_ROWS + 1], firsts.tolist(), strict=False))


def _least_if_distinct(table: Table, name: str) -> tuple[Label, ...] | None:
    if table.type_of(name) in _WORDS:
        return table.least_if_distinct(name, _LEAST_KEPT)
    values = np.ma.compressed(table.values(name))
    values = np.sort(values[values == values])
    distinct = (values[1:] > values[:-1]).all() and (np.rint(values) == values).all()
    return tuple(values[:_LEAST_KEPT].tolist()) if distinct else None
