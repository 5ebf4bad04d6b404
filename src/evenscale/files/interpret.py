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


# The decimal mark of each column that has shown one.
Notation = Mapping[str, str]


def interpret(
    cells: Cells, expected: Callable[[str], Expected], options: ReadOptions, earlier: Notation
) -> tuple[dict[str, Interpreted], Notation]:
    def numeric_column(series: pl.Series) -> Column | None:
        wanted = expected(series.name)
        if wanted == "number":
            return Column(series, options.missing)
        if wanted == "text" or cells.typed or not could_be_numeric(series, options.missing):
            return None
        column = Column(series, options.missing)
        return column if column.is_numeric and not column.is_code else None

    texts = [series for series in cells.frame if series.dtype == pl.String]
    looked_through = spread(numeric_column, texts, cells.frame.height * len(texts))
    numeric = {column.name: column for column in looked_through if column}
    own_marks = {name: options.decimal or earlier.get(name) or column.decimal() for name, column in numeric.items()}
    parsed = {series.name: "." for series in cells.frame if cells.decimals and series.dtype.is_float()}
    marks = {**earlier, **parsed, **{name: mark for name, mark in own_marks.items() if mark}}
    file_marks = set(marks.values()) | cells.decimals
    comma_columns = list(marks.values()).count(",")
    result = {}
    for series in cells.frame.iter_columns():
        name = series.name
        if name in numeric:
            try:
                decimal = own_marks[name] or _shared_decimal(numeric[name], file_marks, cells.separator)
                commas_elsewhere = comma_columns > (own_marks[name] == ",")
                result[name] = _as_numbers(
                    numeric[name], decimal, commas_elsewhere or _shows_notation(numeric[name], decimal, cells)
                )
                continue
            except CellError:
                if expected(name) != "any":
                    raise
        result[name] = Interpreted(series, series, series)
    return result, marks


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


def _as_numbers(column: Column, decimal: str, surely: bool) -> Interpreted:
    """Cells that are passed through get plain notation only if they are `surely` numbers."""
    values, digits = column.read(decimal)
    name, present = column.name, column.cells.is_not_null()
    _refuse_any(
        column,
        values.is_null() & present,
        f"is not a number, but the column is numeric. Correct it, declare it with --missing, or use --text {name!r}.",
    )
    if not column.present:  # Nothing shows that its marks mean "missing": NA may be Namibia.
        return Interpreted(values, column.text, column.text if column.text.count() else values)
    if not column.has_symbols:
        plain = surely or digits is column.cells or digits.equals(column.cells)
        text = digits if plain else column.cells
        return Interpreted(values, text, values if plain and column.codes.is_empty() else text)
    symbols = column.symbols
    usual = symbols.drop_nulls()[0]
    # A bare amount among prices is one more price, but a bare number among percentages may be a fraction.
    odd = symbols.ne_missing(usual) & present if usual == "%" else symbols != usual
    _refuse_any(
        column, odd, f"differs in its unit from the cells with {usual!r}. Use one currency or percent sign throughout."
    )
    return Interpreted(values, column.cells, column.cells)


def _refuse_any(column: Column, rows: pl.Series, problem: str) -> None:
    for row in rows.arg_true().head(1):
        raise CellError(column.name, row, f"{column.text[row][:80]!r} {problem}")
