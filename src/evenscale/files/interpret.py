"""Deciding which columns of text are numbers, and refusing to guess where that could go wrong."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from evenscale.errors import CellError
from evenscale.files.numbers import Column, could_be_numeric, doubtful_pattern
from evenscale.files.options import Cells, Expected, ReadOptions
from evenscale.kernels.threads import spread


class Interpreted(NamedTuple):
    """One column three ways: to scale, to pass through into text, and to pass through into a typed format."""

    values: pl.Series
    as_text: pl.Series
    as_typed: pl.Series


class Notation(NamedTuple):
    """What columns of numbers have shown: a decimal mark, and a currency or percent sign ("" if they have none)."""

    marks: Mapping[str, str] = {}
    units: Mapping[str, str] = {}

    def before(self, later: "Notation") -> "Notation":
        return Notation({**later.marks, **self.marks}, {**later.units, **self.units})


def interpret(
    cells: Cells, expected: Callable[[str], Expected], options: ReadOptions, earlier: Notation
) -> tuple[dict[str, Interpreted], Notation]:
    def numeric_column(series: pl.Series) -> Column | None:
        wanted = expected(series.name)
        if wanted in ("number", "likely number"):
            return Column(series, options.missing)
        if wanted == "text" or cells.typed or not could_be_numeric(series, options.missing):
            return None
        column = Column(series, options.missing)
        return column if column.is_numeric and not column.is_code else None

    texts = [series for series in cells.frame if series.dtype == pl.String]
    looked_through = spread(numeric_column, texts, cells.frame.height * len(texts))
    numeric = {column.name: column for column in looked_through if column}
    own_marks = {
        name: options.decimal or earlier.marks.get(name) or column.decimal() for name, column in numeric.items()
    }
    parsed = {series.name: "." for series in cells.frame if cells.decimals and series.dtype.is_float()}
    marks = {**earlier.marks, **parsed, **{name: mark for name, mark in own_marks.items() if mark}}
    file_marks = set(marks.values()) | cells.decimals
    comma_columns = list(marks.values()).count(",")
    result, units = {}, dict(earlier.units)
    for series in cells.frame.iter_columns():
        name, wanted = series.name, expected(series.name)
        result[name] = Interpreted(series, series, series)
        try:
            if column := numeric.get(name):
                decimal = own_marks[name] or _shared_decimal(column, file_marks, cells.separator)
                surely = comma_columns > (own_marks[name] == ",") or _shows_notation(column, decimal, cells)
                read = _as_numbers(column, decimal, surely, settled=wanted in ("number", "likely number"))
                units |= _unit_of(column, units.get(name))
                if (read.values.dtype.is_float() and column.present) or column.irregular.str.contains("[.,]").any():
                    marks[name] = decimal
                result[name] = read
            elif series.dtype.is_numeric() and series.count() and units.setdefault(name, "") == "%":
                raise CellError(name, series.is_not_null().arg_true()[0], f"the number {_other_unit('%')}")
        except CellError:
            if wanted not in ("any", "likely number"):
                raise
    return result, Notation(marks, units)


def _shared_decimal(column: Column, file_marks: set[str], separator: str) -> str:
    """The decimal mark of a column that does not show its own."""
    # Where commas separate the cells, one column with decimal commas is no proof for the rest.
    if file_marks == {"."} or (file_marks == {","} and separator != ","):
        return next(iter(file_marks))
    for mark in ",." if "," in file_marks or separator == ";" else ",":
        _refuse_any(
            column,
            column.cells.str.contains(doubtful_pattern(mark)),
            "could have a decimal mark or a thousands separator. Set --decimal to '.' or ','.",
        )
    return "."


def _shows_notation(column: Column, decimal: str, cells: Cells) -> bool:
    """False of `555 123 456`, `192.168.100.101` and, where commas separate the cells, a list such as `1,2`."""
    return decimal != cells.separator and bool(column.irregular.str.contains(f"[,{decimal}]").any())


def _as_numbers(column: Column, decimal: str, surely: bool, *, settled: bool) -> Interpreted:
    """Cells that are passed through get plain notation only if they are `surely` numbers."""
    values, digits = column.read(decimal)
    name, present = column.name, column.cells.is_not_null()
    _refuse_any(
        column,
        values.is_null() & present,
        f"is not a number, but the column is numeric. Correct it, declare it with --missing, or use --text {name!r}.",
    )
    if (
        not column.present
    ):  # Unless other rows are numbers, nothing shows that its marks mean missing: NA may be Namibia.
        text = column.cells if settled else column.text
        return Interpreted(values, text, text if text.count() else values.cast(pl.Int64))
    if not column.has_symbols:
        plain = surely or digits is column.cells or digits.equals(column.cells)
        text = digits if plain else column.cells
        return Interpreted(values, text, values if plain and column.codes.is_empty() else text)
    return Interpreted(values, column.cells, column.cells)


def _unit_of(column: Column, earlier: str | None) -> dict[str, str]:
    """Refuses a second unit. A bare amount among prices is one more, but among percentages it may be a fraction."""
    if not column.has_symbols and earlier != "%":
        return {column.name: earlier or ""} if column.present else {}
    symbols = column.symbols
    usual = earlier or symbols.drop_nulls()[0]
    if usual == "%" and earlier == "":
        _refuse_any(column, symbols.is_not_null(), _other_unit(""))
    odd = symbols.ne_missing(usual) & column.cells.is_not_null() if usual == "%" else symbols != usual
    _refuse_any(column, odd, _other_unit(usual))
    return {column.name: usual}


def _other_unit(usual: str) -> str:
    others = f"the cells with {usual!r}" if usual else "the plain numbers before it"
    return f"differs in its unit from {others}. Use one currency or percent sign throughout."


def _refuse_any(column: Column, rows: pl.Series, problem: str) -> None:
    for row in rows.arg_true().head(1):
        raise CellError(column.name, row, f"{column.text[row][:80]!r} {problem}")
