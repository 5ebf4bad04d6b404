"""The one reader: files of any supported format, as one table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from evenscale.errors import CellError, EvenscaleError, listing
from evenscale.files.delimited import read_delimited
from evenscale.files.interpret import interpret
from evenscale.files.layout import folded
from evenscale.files.margins import without_margins
from evenscale.files.names import pick
from evenscale.files.options import Cells, Expected, ReadOptions
from evenscale.files.sheet import Sheet, located
from evenscale.files.sources import STANDARD_STREAM, Format, format_of, plain_file
from evenscale.files.stored import read_stored
from evenscale.files.workbook import read_workbook


@dataclass(frozen=True)
class Expectations:
    """What is known of the columns beforehand. With `in_order`, a file without a header has them all, in order."""

    columns: Mapping[str, Expected]
    others: Expected
    in_order: bool = False

    def of(self, name: str) -> Expected:
        return self.columns.get(name) or self._by_folded.get(folded(name), self.others)

    @cached_property
    def _by_folded(self) -> dict[str, Expected]:
        return {folded(name): expected for name, expected in self.columns.items()}


def read_files(paths: Sequence[Path], options: ReadOptions, expectations: Expectations, scratch: Path) -> Sheet:
    """`scratch` must outlast the sheet, whose error messages go back to the files."""
    files = [_read_file(paths[0], options, expectations, scratch)]
    names = files[0][1].frame.columns
    expectations = Expectations({name: expectations.of(name) for name in names}, "any", in_order=True)
    for path in paths[1:]:
        files.append(_read_file(path, options, expectations, scratch))
        if different := sorted(set(names) ^ set(files[-1][1].frame.columns)):
            raise EvenscaleError(f"{path} and {paths[0]} have different columns: only one has {listing(different)}.")

    # Files of one dialect share a notation, so they are interpreted as one. Those of another may have their own.
    locate = _locator([cells for _, cells in files])
    parts = []
    for _, alike in groupby(files, key=lambda file: (file[0], file[1].separator)):
        run = [cells for _, cells in alike]
        decimals = frozenset().union(*(cells.decimals for cells in run))
        joined = run[0]._replace(frame=_stacked([cells.frame for cells in run], names), decimals=decimals)
        try:
            columns = interpret(joined, expectations.of, options)
        except CellError as error:
            raise located(error, _locator(run)) from None
        parts.append(
            [pl.DataFrame(dict(zip(columns, view, strict=True))) for view in zip(*columns.values(), strict=True)]
        )
        expectations = Expectations({series.name: _settled(series, expectations) for series in parts[-1][0]}, "any")
    values, as_text, as_typed = (_stacked(frames, names) for frames in zip(*parts, strict=True))
    return Sheet(values, as_text, as_typed, files[0][0], files[0][1].typed, locate)


def _stacked(frames: Sequence[pl.DataFrame], names: list[str]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    try:
        return pl.concat([pick(frame, names) for frame in frames], how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise EvenscaleError(f"The files' columns have types that do not go together: {error}") from None


def _locator(files: Sequence[Cells]) -> Callable[[int], str]:
    places = [(cells.frame.height, cells.locate) for cells in files]

    def locate(row: int) -> str:
        for height, within in places:
            if row < height:
                return within(row)
            row -= height
        raise IndexError(row)

    return locate


def _settled(series: pl.Series, expectations: Expectations) -> Expected:
    """Earlier files settle what a column is, unless they have nothing in it."""
    if (expected := expectations.of(series.name)) != "infer" or not series.count():
        return expected
    return "number" if series.dtype.is_numeric() else "text"


def _read_file(path: Path, options: ReadOptions, expectations: Expectations, scratch: Path) -> tuple[Format, Cells]:
    label = "standard input" if str(path) == STANDARD_STREAM else str(path)
    scratch = Path(mkdtemp(dir=scratch))
    try:
        plain = plain_file(path, scratch)
        kind = format_of(plain, path)
        if kind == "csv":
            cells = read_delimited(plain, options, expectations.columns, expectations.of, scratch)
        elif kind == "xlsx":
            cells = read_workbook(plain, options, expectations.columns, expectations.of)
        else:
            cells = read_stored(plain, kind, options, scratch)
        frame = without_margins(cells.frame, options.footer_rows) if kind in ("csv", "xlsx") else cells.frame
    except EvenscaleError as error:
        raise type(error)(f"{label}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise EvenscaleError(f"{label}: it is damaged, or is not {kind}: {error}") from None
    frame.columns = _matched_names(frame.columns, cells.has_header, expectations)
    within = cells.locate
    return kind, cells._replace(frame=frame, locate=lambda row: f"{label}, {within(row)}")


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
