"""One sheet of a spreadsheet."""

import warnings
from collections.abc import Callable, Collection
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal

import fastexcel
import polars as pl

from evenscale.errors import EvenscaleError, SettingsError, listing, suggestion
from evenscale.files.layout import SAMPLE_ROWS, find_layout
from evenscale.files.numbers import Column
from evenscale.files.options import Cells, Expected, ReadOptions
from evenscale.scaling.text import MISSING_MARKS

_STAMP = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$"


def read_workbook(
    path: Path, options: ReadOptions, known: Collection[str], expected: Callable[[str], Expected]
) -> Cells:
    try:
        book = fastexcel.read_excel(path.read_bytes())

        @cache
        def grid(sheet: str, kind: Literal["string", "float", "boolean"]) -> pl.DataFrame:
            return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()

        def is_table(sheet: str) -> bool:
            return any(series.count() > 1 for series in grid(sheet, "float"))

        sheet = _choose_sheet(book.sheet_names, options.sheet, is_table)
        # Only a stored number or truth value can be read as a boolean, which tells those from typed text.
        text, floats, stored = grid(sheet, "string"), grid(sheet, "float"), grid(sheet, "boolean")
    except fastexcel.FastExcelError as error:
        raise EvenscaleError(
            f"it is not a workbook that can be read ({error}). Unpack it if it is a zip file."
        ) from None
    layout = find_layout(text.head(SAMPLE_ROWS + (options.skip_rows or 0)).fill_null("").rows(), options, known)
    text, floats, stored = (cells[layout.first_row :] for cells in (text, floats, stored))
    columns = {
        name: _column(words, numbers, truths.is_not_null(), expected(name), options.decimal or ".")
        for name, words, numbers, truths in zip(layout.names, text, floats, stored, strict=True)
    }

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


def _column(text: pl.Series, floats: pl.Series, stored: pl.Series, expected: Expected, decimal: str) -> pl.Series:
    """A column of one kind keeps its type. A mixed one becomes text, to be read as a CSV's is."""
    marks = text.str.strip_chars().str.to_lowercase().is_in(MISSING_MARKS).fill_null(True)
    if not marks.all() and text.filter(~marks).str.contains(_STAMP).all():
        return _times(text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False))
    numbers = stored & ~text.is_in(["true", "false"]).fill_null(False)
    if stored.any() and not numbers.any() and (stored | marks).all() and expected != "text":
        return text.set(~stored, None) == "true"
    if 0 < numbers.sum() == text.count() and expected != "text":
        return floats.cast(pl.Int64) if ((floats % 1 == 0) & (floats.abs() < 2**63)).all() else floats
    # The library's text has only nine decimals. A fourth one keeps 1.234 from passing for a thousand.
    digits = floats.cast(pl.String).str.strip_suffix(".0")
    if expected != "text" and Column(digits.zip_with(numbers, text), ()).is_numeric:
        digits = digits.str.replace(r"(\.\d{3})$", "${1}0").str.replace(".", decimal, literal=True)
    return digits.zip_with(numbers, text)


def _times(stamps: pl.Series) -> pl.Series:
    """A time of day or a duration is stored as a time soon after day zero."""
    if (stamps.dt.year() < 1900).all():
        return stamps.dt.time()
    if (stamps < datetime(1900, 2, 28)).all():
        return stamps - datetime(1899, 12, 31)
    return stamps.dt.date() if (stamps.dt.truncate("1d") == stamps).all() else stamps
