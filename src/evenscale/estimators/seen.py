"""What a drop-in class has seen so far, in a form that merges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.digest import Digest
from evenscale.core.plan import Encoding
from evenscale.core.summary import Summary
from evenscale.errors import EvenscaleError, listing
from evenscale.methods import Method
from evenscale.tables.arrays import ArrayTable
from evenscale.tables.base import Table
from evenscale.tables.encoding import FLOAT, common_encoding, is_plain, origins_of


class Seen(NamedTuple):
    """No `encodings` means that every column's floats are its values."""

    digest: Digest
    encodings: Sequence[Encoding]
    samples: int

    @classmethod
    def of(cls, summary: Summary, encodings: Sequence[Encoding], samples: int, *, with_values: bool) -> "Seen":
        return cls(Digest.condensing(summary, range(len(summary.names) * with_values)), encodings, samples)

    @classmethod
    def in_table(cls, table: Table, method: Method) -> "Seen":
        numbers, encodings = numbers_of(table, method)
        return cls.of(Summary.of(numbers), encodings, samples_of(table), with_values=method.reads_values)

    def merge(self, other: "Seen") -> "Seen":
        names = self.digest.names
        if len(names) != len(other.digest.names):
            raise EvenscaleError(f"One part has the columns {listing(names)}, another {listing(other.digest.names)}.")
        special = self.encodings or other.encodings
        encodings = [self._common_encoding(other, position) for position in range(len(names) if special else 0)]
        mine, theirs = (
            part.digest.shifted(np.asarray(origins_of(part.encodings, len(names)) - origins_of(encodings, len(names))))
            for part in (self, other)
        )
        return Seen(mine.joined(theirs), encodings, self.samples + other.samples)

    def _common_encoding(self, other: "Seen", position: int) -> Encoding:
        filled = [part for part in (self, other) if part.digest.moments.count[position]] or [self]
        own = [part.encodings[position] if part.encodings else FLOAT for part in filled]
        return common_encoding(self.digest.names[position], own[0], own[-1])


def numbers_of(table: Table, method: Method) -> tuple[Columns, Sequence[Encoding]]:
    encodings = [] if table.all_floats else table.encodings(table.names, shiftable=method.ignores_shift)
    encodings = [] if all(map(is_plain, set(encodings))) else encodings
    return table.numbers(table.names, encodings), encodings


def samples_of(table: Table) -> int:
    """In an array of more dimensions, the first one counts the samples."""
    return int(table.shape[0]) if isinstance(table, ArrayTable) else table.rows
