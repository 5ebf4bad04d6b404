"""Reading the column of `--order-by` as moments in time."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from evenscale.core.distribution import Distribution
from evenscale.errors import CellError
from evenscale.files.names import nameless
from evenscale.files.sheet import Sheet
from evenscale.kernels.jit import Floats

_DAYS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y", "%d-%b-%y",
    "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y",
    "%Y-%m", "%b %Y",
)  # fmt: skip
_CLOCKS = (
    "",
    " %H:%M",
    " %H:%M:%S%.f",
    "T%H:%M",
    "T%H:%M:%S%.f",
    "T%H:%M:%S%.f%#z",
    " %H:%M:%S%.f%#z",
    " %I:%M %p",
    " %I:%M:%S %p",
)
_YEAR_FIRST = ("%y/%m/%d", "%y-%m-%d", "%y.%m.%d")


class Order(NamedTuple):
    """Numbers are counted from `origin`, so that huge whole ones keep their differences as floats."""

    name: str
    origin: int

    @classmethod
    def of(cls, first: Sheet, name: str) -> "Order":
        values = nameless(first.values[name])
        return cls(name, int(next(iter(values.drop_nulls()), 0)) if values.dtype.is_integer() else 0)


def readings_of(sheet: Sheet, by: Order) -> dict[str, Floats]:
    """Every reading that fits all the cells, by its pattern."""
    name = by.name
    # As typed, unless that is plain: the number 1.2024 may have been the month 01.2024.
    order = nameless((sheet.values if sheet.values[name].dtype.is_integer() else sheet.as_text)[name])
    order = order.fill_nan(None) if order.dtype.is_float() else order
    for row in order.is_null().arg_true().head(1):
        raise CellError(name, row, "the cell is empty, so --order-by cannot place its row. Fill it in.")
    if order.dtype.is_numeric() or order.dtype.is_temporal():
        readings = {"number" if order.dtype.is_numeric() else _DAYS[0]: order}
    else:
        readings = _readings(name, order.cast(pl.String).str.strip_chars())
    return {pattern: _as_floats(times, by.origin) for pattern, times in readings.items()}


def _as_floats(times: pl.Series, origin: int) -> Floats:
    """Files may count time in different units."""
    if times.dtype in (pl.Date, pl.Datetime, pl.Duration):
        times = times.dt.total_microseconds() if times.dtype == pl.Duration else times.dt.epoch("us")
    elif origin:
        wide = pl.Int128 if times.dtype.is_integer() else pl.Float64
        times = times.cast(wide) - pl.Series([origin], dtype=pl.Int128).cast(wide)
    return times.cast(pl.Float64).to_numpy()


def plausible(readings: Mapping[str, Distribution]) -> list[str]:
    """Of the readings that fit every batch, those that a person might have meant."""
    for pattern in ("month", "number"):
        if pattern in readings:
            return [pattern]
    usual = [pattern for pattern in readings if not pattern.startswith(_YEAR_FIRST)]
    # Nearly any 31/12/23 could also be 2031, so that is considered only if it makes for a shorter period.
    shortest = min((np.ptp(readings[pattern].values) for pattern in usual), default=0)
    return [pattern for pattern in readings if pattern in usual or np.ptp(readings[pattern].values) < shortest]


def _readings(name: str, text: pl.Series) -> dict[str, pl.Series]:
    readings = {}
    if text.str.contains(r"^(0[1-9]|1[0-2])[./](19|20)\d\d$").all():
        readings["month"] = (text.str.slice(3) + text.str.slice(0, 2)).cast(pl.Int64)
    if not (numbers := text.cast(pl.Float64, strict=False).fill_nan(None)).has_nulls():
        readings["number"] = numbers
    if not readings:
        readings = _as_times(name, text, _DAYS)
        with suppress(CellError):
            readings |= _as_times(name, text, _YEAR_FIRST)
    return readings


def _as_times(name: str, text: pl.Series, days: tuple[str, ...]) -> dict[str, pl.Series]:
    readings, worst_rows = {}, []
    for pattern in (day + clock for day in days for clock in _CLOCKS):
        with suppress(pl.exceptions.PolarsError):
            # %Y would also take the 04 of 10/03/04, as the year 4.
            if text.head(1).str.to_datetime(pattern)[0].year >= 1000:
                times = text.str.to_datetime(pattern, strict=False)
                if times.has_nulls():
                    worst_rows.append(times.is_null().arg_true()[0])
                else:
                    readings[pattern] = times
    if not readings:
        row = max(worst_rows, default=0)
        raise CellError(
            name, row, f"{text[row]!r} is not a number or a date like the others, so --order-by cannot place it."
        )
    return readings
