"""Choosing the rows to hold out."""

from contextlib import suppress
from dataclasses import dataclass
from math import ceil

import numpy as np
import polars as pl

from evenscale.errors import CellError, EvenscaleError, SettingsError
from evenscale.files.names import nameless
from evenscale.kernels.jit import Array
from evenscale.scaling.looks import MOST_CATEGORIES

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


@dataclass(frozen=True)
class Split:
    share: float
    test_file: str | None
    order_by: str | None
    seed: int

    @classmethod
    def of(cls, share: float | None, test_file: str | None, order_by: str | None, seed: int) -> "Split":
        if test_file is not None and (share is not None or order_by is not None):
            raise SettingsError("--test is a split already. Leave out --test-size and --order-by.")
        if share is not None and not 0 <= share < 1:
            raise SettingsError(f"--test-size is {share}. Give a share from 0 up to 1, such as 0.2.")
        return cls(0.0 if test_file else 0.2 if share is None else share, test_file, order_by, seed)

    def held_out(self, rows: int, target: pl.Series | None, order: pl.Series | None) -> tuple[Array, str]:
        """Which rows are test rows, and how they were chosen."""
        if rows < 2:
            raise EvenscaleError("One row cannot be split. Use --test-size 0.")
        wanted = min(max(ceil(round(rows * self.share, 6)), 1), rows - 1)
        if order is not None:
            return _latest(order.name, nameless(order), wanted), f"the latest by {order.name!r}"
        if target is None or not _holds_classes(nameless(target)):
            return self._at_random(np.zeros(rows, np.int64), wanted), f"at random, seed {self.seed}"
        classes = nameless(target).rank("dense").fill_null(0).to_numpy().astype(np.int64)
        return self._at_random(classes, wanted), f"at random, seed {self.seed}, in proportion to {target.name!r}"

    def _at_random(self, classes: Array, wanted: int) -> Array:
        """Each class gives its share, rounded by largest remainder, and keeps at least one training row."""
        sizes = np.bincount(classes)
        owed = sizes * (wanted / len(classes))
        quotas = owed.astype(np.int64)
        spare = np.flatnonzero(quotas < sizes - 1)
        quotas[spare[np.argsort(quotas[spare] - owed[spare], kind="stable")][: wanted - quotas.sum()]] += 1
        # Raw bits, because NumPy promises those, and not its shuffles, to stay the same between versions.
        shuffled = np.argsort(np.random.PCG64(self.seed).random_raw(len(classes)))
        order = shuffled[np.argsort(classes[shuffled], kind="stable")]
        held = np.empty(len(classes), bool)
        held[order] = np.arange(len(classes)) < np.repeat(np.cumsum(sizes) - sizes + quotas, sizes)
        return held


def _holds_classes(target: pl.Series) -> bool:
    if target.dtype.is_nested() or target.dtype.is_temporal() or 2 * (count := target.n_unique()) > len(target):
        return False
    if not target.dtype.is_numeric():
        return True
    return count <= MOST_CATEGORIES and (target.cast(pl.Float64).drop_nans() % 1 == 0).all()


def _latest(name: str, order: pl.Series, wanted: int) -> Array:
    order = order.fill_nan(None) if order.dtype.is_float() else order
    for row in order.is_null().arg_true().head(1):
        raise CellError(name, row, "the cell is empty, so --order-by cannot place its row. Fill it in.")
    order = order.str.strip_chars() if order.dtype == pl.String else order
    readings = (
        [order] if order.dtype.is_numeric() or order.dtype.is_temporal() else _readings(name, order.cast(pl.String))
    )
    held: list[Array] = [_from_cut(name, times, wanted) for times in readings]
    if any(not np.array_equal(held[0], other) for other in held):
        raise EvenscaleError(
            f"Column {name!r} has dates such as {order[0]!r}, which could be read in more than one order. "
            "Write them as 2024-01-31, or split the rows yourself and use --test."
        )
    return held[0]


def _from_cut(name: str, times: pl.Series, wanted: int) -> Array:
    """Rows of one moment stay on one side."""
    cut = times.sort()[-wanted]
    held = times >= cut if cut > times.min() else times > cut
    if not held.any():
        raise EvenscaleError(f"Column {name!r} has one value only, so no rows are later than others.")
    return np.asarray(held)


def _readings(name: str, text: pl.Series) -> list[pl.Series]:
    """Every reading, as numbers or as dates, that fits all the cells."""
    if text.str.contains(r"^(0[1-9]|1[0-2])[./](19|20)\d\d$").all():
        return [(text.str.slice(3) + text.str.slice(0, 2)).cast(pl.Int64)]
    for dtype in (pl.Int64, pl.Float64):
        if not (numbers := text.cast(dtype, strict=False)).has_nulls():
            return [numbers]
    readings = _as_times(name, text, _DAYS)
    # Nearly any 31/12/23 could also be 2031, so that is considered only if it makes for a shorter period.
    with suppress(CellError):
        (year_first, *_) = _as_times(name, text, ("%y/%m/%d", "%y-%m-%d", "%y.%m.%d"))
        readings += [year_first] * all(np.ptp(year_first.to_numpy()) < np.ptp(other.to_numpy()) for other in readings)
    return readings


def _as_times(name: str, text: pl.Series, days: tuple[str, ...]) -> list[pl.Series]:
    readings, worst_rows = [], []
    for pattern in (day + clock for day in days for clock in _CLOCKS):
        with suppress(pl.exceptions.PolarsError):
            # %Y would also take the 04 of 10/03/04, as the year 4.
            if text.head(1).str.to_datetime(pattern)[0].year >= 1000:
                times = text.str.to_datetime(pattern, strict=False)
                if times.has_nulls():
                    worst_rows.append(times.is_null().arg_true()[0])
                else:
                    readings.append(times)
    if not readings:
        row = max(worst_rows, default=0)
        raise CellError(
            name, row, f"{text[row]!r} is not a number or a date like the others, so --order-by cannot place it."
        )
    return readings
