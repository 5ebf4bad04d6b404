"""The one reader: files of any supported format, as one table."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from unicodedata import normalize

import narwhals as nw
import polars as pl

from evenscale.errors import CellError, EvenscaleError, listing
from evenscale.files.delimited import read_delimited
from evenscale.files.interpret import Interpreted, interpret
from evenscale.files.layout import folded
from evenscale.files.names import nameless, pick
from evenscale.files.options import Expected, ReadOptions
from evenscale.files.sources import STANDARD_STREAM, Format, format_of, plain_file
from evenscale.files.stored import read_stored
from evenscale.files.workbook import read_workbook
from evenscale.tables.base import ColumnType, Labelled
from evenscale.tables.frames import FrameTable

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)


@dataclass(frozen=True)
class Expectations:
    """What is known of the columns beforehand. With `in_order`, a file without a header has them all, in order."""

    columns: Mapping[str, Expected]
    others: Expected
    in_order: bool = False


@dataclass(frozen=True)
class Sheet:
    """The rows of one or more files. Columns that are not scaled are written from `as_text` or `as_typed`."""

    values: pl.DataFrame
    as_text: pl.DataFrame
    as_typed: pl.DataFrame
    format: Format
    has_header: bool
    typed: bool
    locate: Callable[[int], str]

    def table(self, rows: pl.Series | None = None) -> FrameTable:
        frame = nw.from_native(self.values if rows is None else self.values.filter(rows), eager_only=True)
        return FrameTable(frame) if self.typed else _SettledTable(frame)

    def explained(self, error: CellError) -> EvenscaleError:
        """The error with its row's place in the files."""
        return EvenscaleError(f"{self.locate(error.row)}, column {error.column!r}: {error.problem}")


class _SettledTable(FrameTable):
    """The reader has already looked through the text for numbers."""

    def type_of(self, name: str) -> ColumnType:
        column_type = super().type_of(name)
        return "category" if column_type == "text" else column_type

    def _find_labels(self, name: str, rows: int | None) -> Labelled:
        """Spellings that look the same are the same, and a blank is missing."""
        typed = super()._find_labels(name, rows)
        tidy = [
            normalize("NFC", label.replace("\u00a0", " ").strip()) if isinstance(label, str) else label
            for label in typed.labels
        ]
        codes = {label: code for code, label in enumerate(dict.fromkeys(tidy))}
        return Labelled(Labelled(typed.codes, tidy).recoded(codes, -1), list(codes)).without([""])


def read_files(paths: Sequence[Path], options: ReadOptions, expectations: Expectations, scratch: Path) -> Sheet:
    """`scratch` must outlast the sheet, whose error messages go back to the files."""
    first = _read_file(paths[0], options, expectations, scratch)
    if len(paths) == 1:
        return first
    # The first file settles what its columns are, unless it has nothing in one.
    later = Expectations({series.name: _settled(series, expectations) for series in first.values}, "any", in_order=True)
    sheets = [first, *(_read_file(path, options, later, scratch) for path in paths[1:])]
    names = first.values.columns
    for path, sheet in zip(paths, sheets, strict=True):
        if different := set(names) ^ set(sheet.values.columns):
            raise EvenscaleError(
                f"{path} and {paths[0]} do not have the same columns: only one has {listing(sorted(different))}."
            )

    def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
        try:
            return pl.concat([pick(frame, names) for frame in frames], how="vertical_relaxed")
        except pl.exceptions.PolarsError as error:
            raise EvenscaleError(f"The files' columns have types that do not go together: {error}") from None

    def locate(row: int) -> str:
        for sheet in sheets:
            if row < sheet.values.height:
                break
            row -= sheet.values.height
        return sheet.locate(row)

    frames = zip(*((sheet.values, sheet.as_text, sheet.as_typed) for sheet in sheets), strict=True)
    values, as_text, as_typed = (stacked(list(parts)) for parts in frames)
    return Sheet(values, as_text, as_typed, first.format, first.has_header, first.typed, locate)


def _settled(series: pl.Series, expectations: Expectations) -> Expected:
    expected = expectations.columns.get(series.name, expectations.others)
    if expected != "infer" or series.null_count() == len(series):
        return expected
    return "infer" if series.dtype.is_numeric() else "text"


def _read_file(path: Path, options: ReadOptions, expectations: Expectations, scratch: Path) -> Sheet:
    label = "standard input" if str(path) == STANDARD_STREAM else str(path)
    scratch = Path(mkdtemp(dir=scratch))
    by_folded = {folded(name): expected for name, expected in expectations.columns.items()}

    def expected(name: str) -> Expected:
        return expectations.columns.get(name) or by_folded.get(folded(name), expectations.others)

    try:
        plain = plain_file(path, scratch)
        kind = format_of(plain, path)
        if kind == "csv":
            cells = read_delimited(plain, options, expectations.columns, expected, scratch)
        elif kind == "xlsx":
            cells = read_workbook(plain, options, expectations.columns, expected)
        else:
            cells = read_stored(plain, kind, options, scratch)
        frame = cells.frame if kind not in ("csv", "xlsx") else _without_margins(cells.frame, options)
        frame.columns = _matched_names(frame.columns, cells.has_header, expectations)
        columns = interpret(cells._replace(frame=frame), expected, options)
    except CellError as error:
        raise EvenscaleError(f"{label}, {cells.locate(error.row)}, column {error.column!r}: {error.problem}") from None
    except EvenscaleError as error:
        raise type(error)(f"{label}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise EvenscaleError(f"{label}: it is damaged, or is not {kind}: {error}") from None
    values, as_text, as_typed = (
        pl.DataFrame({name: column[view] for name, column in columns.items()})
        for view in range(len(Interpreted._fields))
    )
    return Sheet(
        values, as_text, as_typed, kind, cells.has_header, cells.typed, lambda row: f"{label}, {cells.locate(row)}"
    )


def _without_margins(frame: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Drop empty rows, columns with neither name nor content, and the footer."""

    def blank(series: pl.Series) -> pl.Series:
        cells = nameless(series)
        return cells.str.strip_chars().fill_null("") == "" if cells.dtype == pl.String else cells.is_null()

    empty = None
    for series in sorted(frame, key=lambda series: series.dtype == pl.String):
        empty = blank(series) if empty is None else empty & blank(series)
        if not empty.any():
            break
    else:
        frame = frame if empty is None else frame.filter(~empty)
    names = [
        name for at, name in enumerate(frame.columns, 1) if name != f"unnamed_{at}" or not blank(frame[name]).all()
    ]
    while frame.height and names[-1] == f"column_{len(names)}" and blank(frame[names[-1]]).all():
        names.pop()
    frame = pick(frame, names)
    if options.footer_rows is not None:
        return frame.head(max(frame.height - options.footer_rows, 0))
    for series in frame if frame.height > 2 else ():
        if isinstance(last := series[-1], str) and _TOTAL.fullmatch(last.strip()) and (series == last).sum() == 1:
            raise EvenscaleError(
                f"its last row is marked {last!r}. Set --footer-rows 1 if it holds totals, or 0 if it is data."
            )
    return frame


def _matched_names(names: list[str], has_header: bool, expectations: Expectations) -> list[str]:
    """Spell names as they are expected, where only case or outer spaces differ."""
    known = expectations.columns
    if not expectations.in_order:
        return names
    if not has_header and len(names) == len(known):
        return list(known)
    present = set(names)
    absent = {folded(name): name for name in known if name not in present}
    return [name if name in known else absent.pop(folded(name), name) for name in names]
