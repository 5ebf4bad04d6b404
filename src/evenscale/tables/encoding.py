"""Whole numbers and times as floats, and back, without losing their differences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evenscale.core.columns import TILE_VALUES
from evenscale.core.plan import Encoding
from evenscale.core.runner import overflow_problem
from evenscale.errors import CellError, EvenscaleError
from evenscale.kernels.jit import Array, Floats
from evenscale.kernels.threads import spread

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
FLOAT, INTEGER = Encoding(), Encoding("integer")
# Floats hold whole numbers up to 2**53, but near that a step of 1 would pass for rounding.
LARGE_INTEGER = 1 << 48


class Times(NamedTuple):
    """NumPy times, in UTC if there is a zone."""

    values: Array
    time_zone: str | None


def encoding_of(values: Array, *, shiftable: bool, time_zone: str | None = None) -> Encoding:
    """An origin is allowed only if the column's method is `shiftable`, that is, blind to a shift."""
    if values.dtype.kind == "f":
        return FLOAT
    timed = values.dtype.kind in "mM"
    present = values[~np.isnat(values)].astype(np.int64) if timed else np.ma.compressed(values)
    low, high = (int(present.min()), int(present.max())) if len(present) and shiftable else (0, 0)
    # The origin is itself a float, so that a column that later comes as floats is shifted alike.
    origin = int(np.nextafter(float(low), 0)) if max(-low, high) > LARGE_INTEGER and high - low < 1 << 53 else 0
    return Encoding(values.dtype.name if timed else "integer", origin, time_zone)


def common_encoding(name: str, first: Encoding, second: Encoding) -> Encoding:
    """The encoding of two batches of one column together."""
    if first.unit != second.unit:
        if {first.unit, second.unit} != {"float", "integer"}:
            raise EvenscaleError(
                f"Column {name!r} holds {first.unit} in some rows and {second.unit} in others. Give it one type."
            )
        return FLOAT
    near = first.origin and second.origin and abs(first.origin - second.origin) < 1 << 53
    return Encoding(first.unit, min(first.origin, second.origin) if near else 0, first.time_zone)


def origins_of(encodings: Sequence[Encoding], count: int) -> Floats:
    return np.array([encoding.origin for encoding in encodings], np.float64) if encodings else np.zeros(count)


def as_floats(name: str, values: Array, encoding: Encoding = FLOAT) -> Array:
    """Float32 if the values were that or narrower, else float64. Missing values become NaN."""
    if type(values) is np.ndarray and values.dtype in FLOATS and encoding == FLOAT and values.flags.aligned:
        return values if values.flags.forc else np.ascontiguousarray(values)
    timed = encoding.unit not in ("float", "integer")
    if timed or values.dtype.kind in "mM":
        if not timed or values.dtype.kind != np.dtype(encoding.unit).kind:
            raise EvenscaleError(f"Column {name!r} holds {values.dtype} now, but held {encoding.unit} in training.")
        origin, tick = (np.array([encoding.origin, 1]).astype(encoding.unit), np.datetime_data(encoding.unit)[0])
        return np.asarray((values - origin[0]) / np.timedelta64(1, tick))  # type: ignore[call-overload]
    data = np.ma.getdata(values)
    if encoding.origin and data.dtype.kind in "iu":
        # In halves, because the difference itself may not fit in 64 bits.
        wide = data.astype(np.uint64 if data.dtype.kind == "u" else np.int64)
        upper, lower = divmod(encoding.origin, 1 << 32)
        data = ((wide >> 32).astype(np.float64) - upper) * 2.0**32 + ((wide & 0xFFFFFFFF).astype(np.float64) - lower)
    elif encoding.origin:
        data = data - np.float64(encoding.origin)
    floats = _converted(data, np.float32 if data.dtype.kind == "f" and data.itemsize <= 4 else np.float64)
    if np.ma.is_masked(values):
        floats = np.where(np.ma.getmask(values), np.nan, floats)
    return floats if floats.flags.forc else np.ascontiguousarray(floats)


def _converted(data: Array, dtype: type[np.floating[Any]]) -> Array:
    if data.dtype == dtype or data.size < 4 * TILE_VALUES:
        return np.require(data, dtype, ["A", "E"])
    floats = np.empty_like(data, dtype, subok=False)
    source, target = (data.T, floats.T) if data.flags.f_contiguous else (data, floats)
    height = max(TILE_VALUES * len(source) // source.size, 1)
    bands = [slice(start, start + height) for start in range(0, len(source), height)]
    spread(lambda band: np.copyto(target[band], source[band], "unsafe"), bands, data.size)
    return floats


def is_plain(encoding: Encoding) -> bool:
    """Whether a float is the value itself."""
    return not encoding.origin and encoding.unit in ("float", "integer")


def from_floats(name: str, floats: Floats, encoding: Encoding) -> Array | Times:
    """The exact whole numbers (masked where missing) or times of an encoding that is not plain."""
    missing = np.isnan(floats)
    dtype = np.uint64 if encoding.origin >= 1 << 63 else np.int64
    steps, limits = np.rint(np.where(missing, 0, floats).astype(np.float64)), np.iinfo(dtype)
    beyond = (abs(steps) >= 2.0**63) | (steps <= limits.min - encoding.origin) | (steps > limits.max - encoding.origin)
    for row in np.flatnonzero(beyond)[:1]:
        raise CellError(name, int(row), overflow_problem(np.dtype(dtype)))
    whole = steps.astype(np.int64).astype(dtype) + dtype(encoding.origin)
    if encoding.unit == "integer":
        return np.ma.array(whole, mask=missing) if missing.any() else whole
    return Times(np.where(missing, limits.min, whole).astype(encoding.unit), encoding.time_zone)


def in_width(names: Sequence[str], floats: Array, source: np.dtype[Any]) -> Array:
    """Float16 is computed as float32, and goes back to its own width at the end."""
    if source != np.float16:
        return floats
    with np.errstate(over="ignore"):
        narrow = floats.astype(np.float16)
    for row, column in np.argwhere(np.isinf(narrow).reshape(len(narrow), len(names)))[:1]:
        raise CellError(names[column], int(row), overflow_problem(source))
    return narrow
