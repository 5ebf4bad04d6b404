"""One sheet of a spreadsheet."""

import warnings
from collections.abc import Collection
from pathlib import Path

import fastexcel
import polars as pl

from evenscale.errors import EvenscaleError, SettingsError, listing, suggestion
from evenscale.files.layout import SAMPLE_ROWS, find_layout
from evenscale.files.options import Cells, ReadOptions

_STAMP = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$"


def read_workbook(path: Path, options: ReadOptions, known: Collection[str]) -> Cells:
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose_sheet(book.sheet_names, options.sheet)
        text, floats = (
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise EvenscaleError(
            f"it is not a workbook that can be read ({error}). Unpack it if it is a zip file."
        ) from None
    layout = find_layout(
        text.head(SAMPLE_ROWS + (options.skip_rows or 0)).fill_null("").rows(), options, known
    )
    text, floats = text[layout.first_row :], floats[layout.first_row :]
    columns = [_column(*pair).alias(name) for name, *pair in zip(layout.names, text, floats, strict=True)]

    def locate(row: int) -> str:
        filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series().arg_true()
        return f"row {row + 1} (row {layout.first_row + filled[row] + 1} of sheet {sheet!r})"

    return Cells(pl.DataFrame(columns), layout.has_header, locate=locate)


def _choose_sheet(names: list[str], wanted: str | None) -> str:
    if wanted is None:
        if len(names) > 1:
            warnings.warn(
                f"Read the sheet {names[0]!r}. --sheet chooses among {listing(names)}.", stacklevel=1
            )
        return names[0]
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise SettingsError(f"it has no sheet {wanted!r}. {suggestion(wanted, names)}")


def _column(text: pl.Series, floats: pl.Series) -> pl.Series:
    """The reader's text has only nine decimals, and its floats lose whatever was typed as text, so take the best of both."""
    present = text.drop_nulls()
    if len(present) and present.str.contains(_STAMP).all():
        stamps = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        if stamps.null_count() == text.null_count():
            if (stamps.dt.year() < 1900).all():  # A time of day is stored as a time on day zero.
                return stamps.dt.time()
            return stamps.dt.date() if (stamps.dt.truncate("1d") == stamps).all() else stamps
    rounded = (text.cast(pl.Float64, strict=False) != floats).fill_null(False)
    return floats.cast(pl.String).zip_with(rounded, text)
