"""Writing xlsx so that no cell changes its meaning."""

import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from math import isfinite
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from evenscale.errors import EvenscaleError

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = (1 << 20) - 1, 1 << 14, (1 << 15) - 1
_MOST_DIGITS = 15
_DATE_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def check_sheet_size(rows: int, columns: int) -> None:
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise EvenscaleError(
            f"A sheet holds {_MOST_ROWS} rows of {_MOST_COLUMNS} columns, and this has more. Write CSV or Parquet."
        )


def write_workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    check_sheet_size(*frame.shape)
    packed = io.BytesIO()
    with TemporaryDirectory() as scratch:
        book = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        _fill_sheet(book, frame)
        try:
            book.close()
        except FileCreateError as error:
            raise OSError(str(error)) from None
    file.write(packed.getbuffer())


def _fill_sheet(book: Any, frame: pl.DataFrame) -> None:
    sheet = book.add_worksheet()
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _DATE_FORMATS.items()}
    numeric = [position for position, dtype in enumerate(frame.dtypes) if dtype.is_numeric()]
    for row, cells in enumerate(chain([frame.columns], frame.iter_rows())):
        if numeric and cells[0] is None and all(cell is None for cell in cells):
            sheet.write_string(row, numeric[0], "NA")  # A row with nothing in it would be dropped when read.
        for column, cell in enumerate(cells):
            if cell is None:
                continue
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif _fits_a_number(cell):
                sheet.write_number(row, column, cell)
            elif type(cell) in formats and not getattr(cell, "tzinfo", None) and getattr(cell, "year", 1901) > 1900:
                sheet.write_datetime(row, column, cell, formats[type(cell)])
            elif len(text := str(cell)) <= _MOST_CHARACTERS:
                sheet.write_string(row, column, text)  # Never a formula or a link.
            else:
                raise EvenscaleError(
                    f"Row {row}, column {frame.columns[column]!r} has more than the {_MOST_CHARACTERS} "
                    "characters that a cell holds. Write CSV or Parquet."
                )


def _fits_a_number(cell: Any) -> bool:
    """A spreadsheet keeps fifteen digits, so a longer whole number or decimal goes in as text."""
    if isinstance(cell, float):
        return isfinite(cell)
    return isinstance(cell, int | Decimal) and len(Decimal(cell).as_tuple().digits) <= _MOST_DIGITS
