"""The one reader: files of any supported format, as one table that comes in batches.

The first batch that has a value in a column settles what it is. After that, any batch can be read alone, anywhere.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import polars as pl

from evenscale.errors import CellError, EvenscaleError, listing
from evenscale.files.expectations import Expectations
from evenscale.files.interpret import Notation, interpret
from evenscale.files.margins import without_margins
from evenscale.files.options import Cells, Expected, Format, Part, ReadOptions
from evenscale.files.parts import naming_file, open_file
from evenscale.files.sheet import Sheet, located, stacked

Dialect = tuple[Format, str]
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


class Batch(Protocol):
    def load(self) -> Sheet: ...


@dataclass(frozen=True)
class _Agreement:
    """What the parts of one table have in common."""

    options: ReadOptions
    source: str  # The file that gave the names.
    expectations: Expectations  # Has every column, in order.
    settled: Expectations
    notations: Mapping[Dialect, Notation] = field(default_factory=dict)

    @property
    def unsettled(self) -> list[str]:
        """The columns that have had no value, or nothing but marks such as NA, which may yet prove to be words."""
        return [name for name, expected in self.settled.columns.items() if expected in ("infer", "any")]

    def before(self, later: "_Agreement") -> "_Agreement":
        settled = {**self.settled.columns, **{name: later.settled.of(name) for name in self.unsettled}}
        both = {key: own.before(later.notations.get(key, Notation())) for key, own in self.notations.items()}
        return replace(self, settled=Expectations(settled, "any"), notations={**later.notations, **both})


class FileBatch(NamedTuple):
    parts: Sequence[Part]
    agreement: _Agreement

    def load(self) -> Sheet:
        return self.joined([_read_later(part, self.agreement) for part in self.parts])[0]

    def joined(self, cells: Sequence[Cells]) -> tuple[Sheet, _Agreement]:
        """Files of one dialect share a notation, so they are interpreted as one. Others may have their own."""
        agreement, names, views = self.agreement, list(self.agreement.expectations.columns), []
        pairs = zip(self.parts, cells, strict=True)
        for dialect, alike in groupby(pairs, key=lambda pair: (pair[0].format, pair[1].separator)):
            run = [own for _, own in alike]
            decimals = frozenset().union(*(own.decimals for own in run))
            whole = run[0]._replace(frame=stacked([own.frame for own in run], names), decimals=decimals)
            try:
                columns, notation = interpret(
                    whole, agreement.settled.of, agreement.options, agreement.notations.get(dialect, Notation())
                )
            except CellError as error:
                raise located(error, _locator(run)) from None
            views.append(
                [pl.DataFrame(dict(zip(columns, view, strict=True))) for view in zip(*columns.values(), strict=True)]
            )
            settled = {series.name: _settled(series, agreement.settled) for series in views[-1][0]}
            agreement = replace(
                agreement, settled=Expectations(settled, "any"), notations={**agreement.notations, dialect: notation}
            )
        values, as_text, as_typed = (stacked(frames, names) for frames in zip(*views, strict=True))
        return Sheet(values, as_text, as_typed, self.parts[0].format, cells[0].typed, _locator(cells)), agreement


class Dataset(NamedTuple):
    first: Sheet  # The first batch, loaded.
    batches: list[FileBatch]


def open_table(
    paths: Sequence[Path], options: ReadOptions, expectations: Expectations, scratch: Path, each: Mapper = map
) -> Dataset:
    """`scratch` must outlast the batches. `each` maps a function over files, perhaps on other machines."""
    named = [(str(path), path.absolute() if path.is_file() else path) for path in paths]
    parts = open_file(named[0], options, expectations.columns, scratch)
    opening = _read(parts[0], options, expectations, ())
    known = Expectations({name: expectations.of(name) for name in opening.frame.columns}, "any", in_order=True)
    open_later = partial(open_file, options=options, known=known.columns, scratch=scratch)
    on_disk = all(path.is_absolute() and path.is_file() for _, path in named[1:])
    parts += [part for more in (each if on_disk else map)(open_later, named[1:]) for part in more]

    first, *others = _in_batches(parts)
    agreement = _Agreement(options, parts[0].label, known, known)
    batch = FileBatch(first, agreement)
    cells = [opening, *(_read_later(part, agreement) for part in first[1:])]
    sheet, agreement = batch.joined(cells)
    if others and not sheet.typed and agreement.unsettled:
        for later in each(_agreement_after, [FileBatch(own, agreement) for own in others]):
            if not (agreement := agreement.before(later)).unsettled:
                break
        sheet = (batch := FileBatch(first, agreement)).joined(cells)[0]
    return Dataset(sheet, [batch, *(FileBatch(own, agreement) for own in others)])


def _agreement_after(batch: FileBatch) -> _Agreement:
    return batch.joined([_read_later(part, batch.agreement) for part in batch.parts])[1]


def _in_batches(parts: Sequence[Part]) -> list[list[Part]]:
    """Small files are read together."""
    batches, room = list[list[Part]](), 0.0
    for part in parts:
        if not batches or part.size > room:
            batches.append([])
            room = 1.5
        batches[-1].append(part)
        room -= part.size
    return batches


def _read(part: Part, options: ReadOptions, expectations: Expectations, names: Sequence[str]) -> Cells:
    with naming_file(part.label, part.format):
        cells = part.read(expectations.of)
        frame = cells.frame
        if part.format in ("csv", "xlsx"):
            frame = without_margins(frame, options.footer_rows if part.last else 0, names)
    frame.columns = expectations.matched(frame.columns, has_header=cells.has_header)
    within = cells.locate
    return cells._replace(frame=frame, locate=lambda row: f"{part.label}, {within(row)}")


def _read_later(part: Part, agreement: _Agreement) -> Cells:
    names = list(agreement.expectations.columns)
    cells = _read(part, agreement.options, agreement.expectations, names)
    if part.format == "jsonl" and not (part.first and part.last):  # A key may be absent for a stretch.
        absent = [
            pl.repeat(None, cells.frame.height, eager=True).alias(name) for name in names if name not in cells.frame
        ]
        cells = cells._replace(frame=cells.frame.hstack(absent))
    if different := sorted(set(names) ^ set(cells.frame.columns)):
        if part.first:
            raise EvenscaleError(
                f"{part.label} and {agreement.source} have different columns: only one has {listing(different)}."
            )
        raise EvenscaleError(
            f"{part.label} has values for {listing(different)} only far down, after its columns were settled. "
            "Name that column in the header, or in the first record."
        )
    return cells


def _locator(parts: Sequence[Cells]) -> Callable[[int], str]:
    places = [(cells.frame.height, cells.locate) for cells in parts]

    def locate(row: int) -> str:
        for height, within in places:
            if row < height:
                return within(row)
            row -= height
        raise IndexError(row)

    return locate


def _settled(series: pl.Series, expectations: Expectations) -> Expected:
    """Earlier rows settle what a column is, unless they have nothing in it."""
    expected = expectations.of(series.name)
    if expected not in ("infer", "any") or not series.count():
        return expected
    return "text" if not series.dtype.is_numeric() else "number" if expected == "infer" else "likely number"
