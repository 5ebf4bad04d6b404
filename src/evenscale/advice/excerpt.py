"""The rows and columns of a table that a model can be given."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from evenscale.core.columns import Columns
from evenscale.errors import EvenscaleError, listing
from evenscale.kernels.jit import Array, Floats, Integers
from evenscale.scaling.roles import assign_roles
from evenscale.scaling.settings import Assignment, Settings, find_column
from evenscale.tables.base import Changes, ColumnType, Labelled, Table


class Excerpt(Table):
    """Numbers and categories, whose kinds are settled so that every fold agrees. It scales to a plain matrix."""

    def __init__(self, numeric: Sequence[str], matrix: Floats, categories: dict[str, Labelled]) -> None:
        self.numeric, self.matrix, self.categories = numeric, matrix, categories
        # Without names, nothing passes for an identifier just because one fold repeats none of its values.
        super().__init__([*numeric, *categories], len(matrix), named=False)

    def _take(self, rows: Integers) -> "Excerpt":
        categories = {name: _take_labels(labelled, rows) for name, labelled in self.categories.items()}
        return Excerpt(self.numeric, self.matrix[rows], categories)

    def type_of(self, name: str) -> ColumnType:
        return "category" if name in self.categories else "float"

    def values(self, name: str) -> Array:
        return self.matrix[:, self.positions[name]]

    def block(self, names: Sequence[str]) -> Array:
        return self.matrix.take([self.positions[name] for name in names], 1)

    def _find_labels(self, name: str, rows: int | None) -> Labelled:
        return _take_labels(self.categories[name], np.arange(self.rows)[:rows])

    def rebuild(self, numbers: Columns, changes: Changes) -> Floats:
        return np.array([new for _, _, new in self.outputs(numbers, changes) if new is not None], np.float64).T


def excerpt_of(table: Table, rows: Integers, settings: Settings) -> tuple[Excerpt, Settings]:
    """The excerpt, and settings for it: they know columns by name, fill gaps and encode categories."""
    roles = assign_roles(table, replace(settings, categorical="onehot"))
    numeric = [name for name, role in roles.items() if role.kind == "number"]
    if not numeric:
        raise EvenscaleError(f"There is no numeric column to scale among {listing(table.names)}.")
    numbers = table.numbers(numeric, table.encodings(numeric, shiftable=False), settings.missing)
    numbers.refuse_infinity()
    matrix = np.hstack(list(numbers.take_rows(rows).blocks), dtype=np.float64)
    by = tuple(find_column(table.positions, key) for key in settings.by)
    labelled = {name: table.labelled(name).without(settings.missing) for name, role in roles.items() if role.encoded}
    labelled |= {name: table.labelled(name) for name in by}
    categories = {name: _take_labels(found, rows) for name, found in labelled.items()}

    used = {*numeric, *categories}
    named = [(tuple(find_column(table.positions, key) for key in item.keys), item.chain) for item in settings.columns]
    columns = tuple(Assignment(kept, chain) for names, chain in named if (kept := tuple(n for n in names if n in used)))
    impute = "median" if settings.impute is None else settings.impute
    own = replace(settings, columns=columns, keep=(), by=by, impute=impute, categorical="onehot", missing=())
    return Excerpt(numeric, matrix, categories), own


def _take_labels(labelled: Labelled, rows: Integers) -> Labelled:
    """Only the labels of these rows remain, so a fold knows nothing of the others."""
    codes = labelled.codes[rows]
    seen = np.unique(codes[codes >= 0])
    return Labelled(np.where(codes < 0, -1, np.searchsorted(seen, codes)), [labelled.labels[code] for code in seen])
