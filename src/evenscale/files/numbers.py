"""Reading columns of text as numbers, in whichever notation the file uses."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from evenscale.scaling.text import MISSING_MARKS, nearly_all_numbers

_SYMBOL = "[$€£¥₹₩₽%]"
_MINUS = "\u2212"
# Generous: whatever a person would take for a number, readable or not.
NUMBER_LIKE = rf"[-+({_MINUS}]?\s?{_SYMBOL}?\s?[-+{_MINUS}]?[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?{_SYMBOL}?\)?"
# Postal codes, phone numbers and very long identifiers: digits that a number would not keep.
CODE = r"^(0[0-9]+|\+[0-9]{7,}|[0-9]{20,})$"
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
        self.text = text
        trimmed = text.str.strip_chars()
        plain = trimmed.cast(pl.Float64, strict=False)
        # Only the cells that are not plain numbers need a closer look, and they tend to be few.
        doubtful = ((plain.is_null() | plain.is_nan()) & trimmed.is_not_null()).arg_true()
        suspects = trimmed.gather(doubtful)
        is_mark = suspects.str.to_lowercase().is_in(MISSING_MARKS) | suspects.is_in(list(missing))
        self.cells = trimmed.scatter(doubtful.filter(is_mark), None) if is_mark.any() else trimmed
        self.irregular = suspects.filter(~is_mark)
        self.present = len(text) - self.cells.null_count()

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

    @property
    def is_code(self) -> bool:
        digits = self.cells.drop_nulls()
        return bool(digits.str.contains(CODE).any()) and not digits.str.contains("[.,]").any()

    @property
    def symbols(self) -> pl.Series:
        return self.cells.str.extract(f"({_SYMBOL})")

    @property
    def has_symbols(self) -> bool:
        return bool(self.irregular.str.contains(_SYMBOL).any())

    def decimal(self) -> str | None:
        """The decimal mark that more cells vouch for, or None if none vouches for either."""
        if self.irregular.is_empty():
            return "." if (self.cells.str.contains(r"\.") & ~self.doubtful(".")).any() else None
        bare = _bare(self.cells)
        point, comma = (bare.str.contains(_notation(mark)) for mark in ".,")
        votes = int((point & ~comma).sum()), int((comma & ~point).sum())
        return None if votes == (0, 0) else "." if votes[0] >= votes[1] else ","

    def doubtful(self, mark: str) -> pl.Series:
        """Cells such as `1,234`, whose one mark may be either a decimal or a thousands separator."""
        return self.cells.str.contains(rf"^[^0-9.,]*[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}[^0-9.,]*$")

    def read(self, decimal: str) -> Numbers:
        """A cell that cannot be read becomes null."""
        digits = self.cells
        if decimal == "," or not self.irregular.is_empty():
            bare = _bare(digits)
            grouping = r"[.'\u2019\s]" if decimal == "," else r"[,'\u2019\s]"
            plain = bare.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
            digits = pl.select(pl.when(bare.str.contains(_notation(decimal))).then(plain)).to_series()
        whole = (
            digits.cast(pl.Int64, strict=False)
            if digits.head(100).drop_nulls().str.contains(r"^[-+]?[0-9]+$").all()
            else None
        )
        exact = whole is not None and whole.null_count() == digits.null_count() < len(digits)
        return Numbers(whole if whole is not None and exact else digits.cast(pl.Float64, strict=False), digits)


def _bare(cells: pl.Series) -> pl.Series:
    """Without a currency or percent sign, and with a plain minus for an accountant's brackets."""
    signed = cells.str.replace(r"^\((.*)\)$", "-${1}").str.replace(_MINUS, "-", literal=True)
    return signed.str.replace(rf"^([-+]?)\s?{_SYMBOL}\s?", "${1}").str.replace(rf"\s?{_SYMBOL}$", "")
