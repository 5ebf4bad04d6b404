"""One sheet of a spreadsheet."""

import warnings
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Literal

import fastexcel
import polars as pl

from evenscale.errors import EvenscaleError, SettingsError, listing, suggestion
from evenscale.files.layout import SAMPLE_ROWS, find_layout
from evenscale.files.numbers import CODE, Column
from evenscale.files.options import Cells, Expected, ReadOptions

_STAMP = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$"


def read_workbook(
    path: Path, options: ReadOptions, known: Collection[str], expected: Callable[[str], Expected]
) -> Cells:
    try:
        book = fastexcel.read_excel(path.read_bytes())

        @cache
        def grid(sheet: str, kind: Literal["string", "float"]) -> pl.DataFrame:
            return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()

        def is_table(sheet: str) -> bool:
            return any(series.count() > 1 for series in grid(sheet, "float"))

        sheet = _choose_sheet(book.sheet_names, options.sheet, is_table)
        text, floats = grid(sheet, "string"), grid(sheet, "float")
    except fastexcel.FastExcelError as error:
        raise EvenscaleError(
            f"it is not a workbook that can be read ({error}). Unpack it if it is a zip file."
        ) from None
    layout = find_layout(text.head(SAMPLE_ROWS + (options.skip_rows or 0)).fill_null("").rows(), options, known)
    text, floats = text[layout.first_row :], floats[layout.first_row :]
    columns = [
        _column(words, numbers, expected(name)).alias(name)
        for name, words, numbers in zip(layout.names, text, floats, strict=True)
    ]

    def locate(row: int) -> str:
        filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series().arg_true()
        return f"row {row + 1} (row {layout.first_row + filled[row] + 1} of sheet {sheet!r})"

    return Cells(pl.DataFrame(columns), layout.has_header, locate=locate)


def _choose_sheet(names: list[str], wanted: str | None, is_table: Callable[[str], bool]) -> str:
    if wanted is None:
        first = next(filter(is_table, names), names[0])  # A cover sheet has no column of numbers.
        if len(names) > 1:
            warnings.warn(f"Read the sheet {first!r}. --sheet chooses among {listing(names)}.", stacklevel=1)
        return first
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise SettingsError(f"it has no sheet {wanted!r}. {suggestion(wanted, names)}")


def _column(text: pl.Series, floats: pl.Series, expected: Expected) -> pl.Series:
    """The library's text has only nine decimals, and its floats lose words and leading zeros. Use both."""
    present = text.drop_nulls()
    if len(present) and present.str.contains(_STAMP).all():
        stamps = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        if stamps.null_count() == text.null_count():
            if (stamps.dt.year() < 1900).all():  # A time of day is stored as a time on day zero.
                return stamps.dt.time()
            return stamps.dt.date() if (stamps.dt.truncate("1d") == stamps).all() else stamps
    long_numbers = present.filter(present.str.contains(r"^-?[1-9]\d{18,}$"))
    if len(long_numbers) and all(int(cell) == float(cell) for cell in long_numbers) and floats.count() == len(present):
        return floats  # Only a stored number comes out as the exact digits of a float; a typed identifier does not.
    plain = text.cast(pl.Float64, strict=False)
    cells = floats.cast(pl.String).zip_with((plain != floats).fill_null(False), text)
    # A sheet's numbers have no notation, so whatever is typed elsewhere in it must not cast doubt on them.
    if expected != "text" and len(present) and plain.count() == len(present) and not present.str.contains(CODE).any():
        return Column(cells, ()).read(".").values
    return cells
