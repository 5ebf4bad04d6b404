"""Reading columns of text as numbers, in whichever notation the file uses."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from evenscale.files.names import nameless
from evenscale.scaling.text import MISSING_MARKS, nearly_all_numbers

_SAMPLE = 1000
_CURRENCY_WORDS = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL|kr[.]?|zł|Kč|Rs[.]?"
_SYMBOL = f"(?:[A-Z]{{0,2}}[$]|[%¢-¥฿\u20a0-\u20bf\uffe0\uffe1\uffe5\uffe6]|{_CURRENCY_WORDS})"
_MINUS = "\u2212"
# Generous: whatever a person would take for a number, readable or not.
NUMBER_LIKE = rf"([-+({_MINUS}\s]|{_SYMBOL})*[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?{_SYMBOL}?\)?"
# Postal codes and phone numbers: digits that a number would not keep.
CODE = r"^(0[0-9]+|\+[0-9]{7,})$"
_SPREADSHEET_ERROR = r"^#[A-Z/0]+[!?]$"


def _notation(decimal: str) -> str:
    other, point = ("," if decimal == "." else "."), f"[{decimal}]"
    grouped = rf"[1-9][0-9]{{0,2}}([{other}'\u2019\s][0-9]{{3}})+|[1-9][0-9]?([{other}][0-9]{{2}})+[{other}][0-9]{{3}}"
    return rf"^[-+]?((([0-9]+|{grouped})({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


class Numbers(NamedTuple):
    values: pl.Series
    digits: pl.Series  # The same in plain notation, each digit as typed.


class Column:
    """Cells of text, and which of them are numbers with a decimal point, a decimal comma, or either."""

    def __init__(self, text: pl.Series, missing: Sequence[str]) -> None:
        self.name, text = text.name, nameless(text)
        self.text = text
        self.plain = _as_plain_numbers(text)
        self.cells, self.irregular = text, text.clear()
        if self.plain.null_count() > text.null_count() or self.plain.is_nan().any():
            # Only the cells that are not plain numbers need a closer look, and they tend to be few.
            rows = ((self.plain.is_null() | self.plain.is_nan()) & text.is_not_null()).arg_true()
            suspects = text.gather(rows).str.strip_chars()
            is_mark = suspects.str.to_lowercase().is_in(MISSING_MARKS) | suspects.is_in(list(missing))
            self.cells = text.clone().scatter(rows, suspects.set(is_mark, None))
            self.irregular = suspects.filter(~is_mark)
        self.present = self.cells.count()

    @property
    def is_numeric(self) -> bool:
        """Whether nearly all cells look like numbers. Errors from a spreadsheet count neither way."""
        errors = int(self.irregular.str.contains(_SPREADSHEET_ERROR).sum())
        like = self.irregular.str.contains(f"^{NUMBER_LIKE}$")
        # Dates, times and version numbers are made of the same characters.
        readable = _bare(self.irregular.filter(like))
        others = (
            len(self.irregular)
            - errors
            - int((readable.str.contains(_notation(".")) | readable.str.contains(_notation(","))).sum())
        )
        numbers = self.present - errors - others
        return nearly_all_numbers(numbers, others)

    @cached_property
    def codes(self) -> pl.Series:
        """The cells with digits that a number would not keep."""
        sizes = self.cells.str.len_bytes()
        suspects = self.cells.filter((sizes >= 19) | ((sizes > 1) & (self.cells < "1")))
        too_long = suspects.str.contains("^-?[0-9]+$") & suspects.cast(pl.Int64, strict=False).is_null()
        return suspects.filter(suspects.str.contains(CODE) | too_long)

    @property
    def is_code(self) -> bool:
        """Codes are many or padded to full width, so a single 05 among longer numbers makes none."""
        if self.codes.is_empty() or self.cells.str.contains("[.,]").any():
            return False
        return (
            10 * len(self.codes) >= self.present or self.codes.str.len_bytes().max() == self.cells.str.len_bytes().max()
        )

    @property
    def symbols(self) -> pl.Series:
        return self.cells.str.extract(f"({_SYMBOL})")

    @property
    def has_symbols(self) -> bool:
        return bool(self.irregular.str.contains(_SYMBOL).any())

    def decimal(self) -> str | None:
        """The decimal mark that more cells vouch for, or None if none vouches for either."""
        if self.irregular.is_empty():
            parts = () if self.plain.dtype.is_integer() else (self.cells.head(100), self.cells)
            points = (
                part.str.contains(".", literal=True) & ~part.str.contains(doubtful_pattern(".")) for part in parts
            )
            return "." if any(shown.any() for shown in points) else None
        bare = _bare(self.cells)
        point, comma = (bare.str.contains(_notation(mark)) for mark in ".,")
        votes = int((point & ~comma).sum()), int((comma & ~point).sum())
        if votes == (0, 0) and self.irregular.str.contains("[$£¥₹].*,").any():
            return "."  # No one writes these currencies with a decimal comma and three decimals.
        return None if votes == (0, 0) else "." if votes[0] >= votes[1] else ","

    def read(self, decimal: str) -> Numbers:
        """A cell that cannot be read becomes null."""
        if self.irregular.is_empty() and (decimal == "." or self.plain.dtype.is_integer()):
            return Numbers(self.plain if self.cells is self.text else _as_plain_numbers(self.cells), self.cells)
        bare = _bare(self.cells)
        grouping = r"[.'\u2019\s]" if decimal == "," else r"[,'\u2019\s]"
        plain = bare.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
        digits = pl.select(pl.when(bare.str.contains(_notation(decimal))).then(plain)).to_series()
        return Numbers(_as_plain_numbers(digits), digits)


def could_be_numeric(text: pl.Series, missing: Sequence[str]) -> bool:
    """False if a random sample of a long column is mostly words, which spares a look at every cell."""
    if text.count() <= 4 * _SAMPLE:
        return True
    sample = Column(nameless(text).drop_nulls().sample(_SAMPLE, with_replacement=True, seed=0), missing)
    return 2 * (~sample.irregular.str.contains(f"^{NUMBER_LIKE}$|{_SPREADSHEET_ERROR}")).sum() < _SAMPLE


def _as_plain_numbers(text: pl.Series) -> pl.Series:
    """Whole numbers if all the cells are, so that long ones stay exact. A cell that is no plain number is null."""
    if text.head(100).cast(pl.Int64, strict=False).count() == text.head(100).count():
        whole = text.cast(pl.Int64, strict=False)
        if 0 < whole.count() == text.count():
            return whole
    return text.cast(pl.Float64, strict=False)


def doubtful_pattern(mark: str) -> str:
    """Cells such as `1,234`, whose one mark may be either a decimal or a thousands separator."""
    return rf"^[^0-9.,]*[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}[^0-9.,]*$"


def _bare(cells: pl.Series) -> pl.Series:
    """Without a currency or percent sign, and with a plain minus for an accountant's brackets."""
    unsigned = cells.str.replace(_MINUS, "-", literal=True).str.replace(rf"^([-+(]?)\s*{_SYMBOL}\s*", "${1}")
    return unsigned.str.replace(rf"\s*{_SYMBOL}(\)?)$", "${1}").str.replace(r"^\((.*)\)$", "-${1}")
