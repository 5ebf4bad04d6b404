"""What scaling needs from a container of columns."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from heapq import nsmallest
from itertools import filterfalse
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.plan import Encoding, Label, numeric_codes
from evenscale.errors import CellError, EvenscaleError, listing
from evenscale.kernels.jit import Array, Integers
from evenscale.tables.encoding import FLOAT, FLOATS, Times, as_floats, encoding_of, is_plain

# A "category" is declared as one by its type, while "text" may be anything.
ColumnType = Literal["float", "integer", "boolean", "time", "text", "category", "other"]
FLOAT_TYPES = tuple({dtype} for dtype in FLOATS)


class Labelled(NamedTuple):
    """For each row, a position in `labels`, or -1 if the value is missing."""

    codes: Integers
    labels: Sequence[Label]

    def recoded(self, positions: Mapping[Label, int], unknown: int) -> Integers:
        return np.array([*(positions.get(label, unknown) for label in self.labels), -1])[self.codes]

    def without(self, missing: Sequence[Label]) -> "Labelled":
        kept = [label for label in self.labels if label not in missing]
        if len(kept) == len(self.labels):
            return self
        return Labelled(self.recoded({label: code for code, label in enumerate(kept)}, -1), kept)


NewColumn = Array | Labelled | Times
# For some of a table's columns, the named columns (perhaps none) that take their place.
Changes = Mapping[str, Mapping[str, NewColumn]]


def as_label(value: Any) -> Label:
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return str(value).removesuffix(" 00:00:00")  # A day is the same label as a date and as a time.


class Table(ABC):
    """`named` is false if the container has no column names of its own."""

    def __init__(self, names: Sequence[str], rows: int, *, named: bool) -> None:
        self.rows = rows
        self.named = named
        self._labelled: dict[tuple[int, int | None], Labelled] = {}
        self.rename(names)
        if named and len(self.positions) < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            raise EvenscaleError(f"More than one column is called {listing(repeated)}. Give each its own name.")

    def rename(self, names: Sequence[str]) -> None:
        """Know the columns by other names. What comes out keeps the container's own."""
        self.names = list(names)
        vars(self).pop("positions", None)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @abstractmethod
    def type_of(self, name: str) -> ColumnType: ...

    @abstractmethod
    def values(self, name: str) -> Array:
        """A column that is not text: floats with NaN, whole numbers (masked where missing), or NumPy times."""

    @abstractmethod
    def _find_labels(self, name: str, rows: int | None) -> Labelled: ...

    @abstractmethod
    def rebuild(self, numbers: Columns, changes: Changes) -> Any:
        """A container like this one, with `numbers` in place of the columns of their names, and then `changes`."""

    @abstractmethod
    def _take(self, rows: Integers) -> Self: ...

    def take(self, rows: Integers) -> Self:
        """Some rows, taken in the container, so that no work is done on the others."""
        part = self._take(rows)
        part.named = self.named
        part.rename(self.names)
        return part

    def labelled(self, name: str, rows: int | None = None) -> Labelled:
        """Any column, or its first rows, as codes for its distinct values. One look serves learning and applying."""
        key = (self.positions[name], rows)
        if key not in self._labelled:
            self._labelled[key] = self._find_labels(name, rows)
        return self._labelled[key]

    @property
    def all_floats(self) -> bool:
        """True only if every column is a float of one width. Wide tables then skip the work for each column."""
        return False

    @property
    def all_sparse(self) -> bool:
        return False

    @property
    def has_text_names(self) -> bool:
        return self.named

    def least_if_distinct(self, name: str, most: int) -> tuple[str, ...] | None:
        """The first values of a text column in sorted order, or None if any value repeats."""
        codes, labels = self.labelled(name)
        return tuple(nsmallest(most, map(str, labels))) if len(labels) == np.count_nonzero(codes >= 0) else None

    def time_zone(self, name: str) -> str | None:
        return None

    def block(self, names: Sequence[str]) -> Array | None:
        """The columns as one matrix, if the container can give that cheaply."""
        return None

    def encodings(self, names: Sequence[str], *, shiftable: bool) -> list[Encoding]:
        """How these columns will become floats. `shiftable` allows an origin, as in `encoding_of`."""
        if self.all_floats:
            return [FLOAT] * len(names)
        return [
            encoding_of(self.values(name), shiftable=shiftable, time_zone=self.time_zone(name))
            if self.type_of(name) in ("integer", "time")
            else FLOAT
            for name in names
        ]

    def numbers(
        self, names: Sequence[str], encodings: Sequence[Encoding] = (), missing: Sequence[Label] = ()
    ) -> Columns:
        """The columns as floats, with NaN in place of the `missing` codes."""
        codes = numeric_codes(missing) if missing else []
        if names and all(map(is_plain, set(encodings))) and (block := self.block(names)) is not None:
            return Columns([as_floats(names[0], _masked(block, codes))], names)
        blocks = []
        for position, name in enumerate(names):
            values = _masked(self._numeric_values(name, missing), codes)
            blocks.append(as_floats(name, values, *encodings[position : position + 1])[:, None])
        return Columns(blocks, names)

    def outputs(self, numbers: Columns, changes: Changes) -> Iterator[tuple[int, str | None, NewColumn | None]]:
        """For each output: its source's position, its name if that is new, and its values if they are."""
        replaced = {name: position for position, name in enumerate(numbers.names)}
        for position, name in enumerate(self.names):
            if name in changes:
                for new_name, values in changes[name].items():
                    yield position, None if new_name == name else new_name, values
            else:
                yield position, None, numbers[replaced[name]] if name in replaced else None

    def _numeric_values(self, name: str, missing: Sequence[Label]) -> Array:
        if self.type_of(name) not in ("text", "category", "other"):
            return self.values(name)
        codes, labels = self.labelled(name).without(missing)
        for word in filterfalse(is_number, labels):
            problem = f"{word!r} is not a number. Correct it, or declare it in `missing`."
            raise CellError(name, int((codes == labels.index(word)).argmax()), problem)
        return np.array([*map(float, labels), np.nan])[codes]


def labelled_by_counting(values: Array) -> Labelled | None:
    """Codes for whole numbers that lie close together, found several times as fast as by hashing."""
    if (
        isinstance(values, np.ma.MaskedArray)
        or values.dtype.kind == "f"
        or int(values.max()) - (least := int(values.min())) > len(values)
        or least > 1 << 62
    ):
        return None
    places = values.astype(np.int64, copy=False)
    places = places - least if least else places
    seen = np.bincount(places) > 0
    return Labelled(places if seen.all() else (np.cumsum(seen) - 1)[places], (np.flatnonzero(seen) + least).tolist())


def objects_as_numbers(cells: Array, present: Array) -> Array:
    """Python numbers as whole ones, masked where missing, if they all are and fit in 64 bits. Else as floats."""
    filled = np.where(present, cells, 0)
    if present.any() and all(isinstance(cell, Integral) for cell in filled):
        with suppress(OverflowError):
            return np.ma.array(filled.astype(np.int64), mask=~present)
    return np.where(present, filled.astype(np.float64), np.nan)


def is_number(label: Label) -> bool:
    try:
        float(label)
    except ValueError:
        return False
    return True


def _masked(values: Array, codes: Sequence[float]) -> Array:
    if not codes or values.dtype.kind not in "fiu":
        return values
    hidden = np.ma.getmaskarray(values).copy(order="K")
    with np.errstate(over="ignore"):
        for code in codes:  # One by one, so that a code is rounded to the column's own width.
            hidden |= np.ma.getdata(values) == code
    return np.ma.array(np.ma.getdata(values), mask=hidden)
