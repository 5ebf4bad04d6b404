"""Noticing a number such as -999 that stands for a missing value."""

import re
from typing import NamedTuple

import numpy as np

from evenscale.core.distribution import Distribution

# Nines (99, -9, -999.9, 9998), runs of 7 or 8, round negatives (-200), and the ends of the integer types.
_CODE = re.compile(r"-9|-?9{2,}(\.9+)?|9{2,}[78]|-?(7{3,}|8{3,})|-[1-9]0{2,}|-?3276[78]|65535|-?214748364[78]")
# Fill values near the end of float32, such as NetCDF's 9.97e36.
_HUGE = 1e30


class Code(NamedTuple):
    text: str
    evidence: str  # How many rows hold it.
    others: str  # The range of the other values.

    def remark(self) -> str:
        return (
            f" ({self.evidence} lies apart from the rest, {self.others}; "
            f"if it stands for a missing value, set missing={self.text})"
        )


def _as_typed(value: float) -> str:
    """Without the digits that widening a float32 adds."""
    short = f"{value:.7g}"
    return (short if value % 1 and float(np.float32(short)) == value else repr(value)).removesuffix(".0")


def likely_codes(column: Distribution, minimum: float, maximum: float) -> list[Code]:
    """Each extreme that looks like a code and stands well apart from the other values."""
    codes = [value for value in (minimum, maximum) if abs(value) >= _HUGE or _CODE.fullmatch(_as_typed(value))]
    if not codes:
        return []
    rest = column.values[~np.isin(column.values, codes)]
    if not len(rest) or (low := float(rest.min())) == (high := float(rest.max())):
        return []
    likely = []
    for code in codes:
        found = column.values == code
        rows = float(found.sum() if column.weights is None else column.weights[found].sum())
        gap = max(low - code, code - high) / (high - low)
        if abs(code) >= _HUGE:  # Any value of a column in tiny units is huge.
            apart = gap > 1e15
        else:
            # A value that repeats is no chance outlier. Nor is the only negative one, unless it is just a step below.
            apart = gap > 5 or (rows >= 2 and (gap > 0.5 or (code < 0 <= low and gap > 0.01)))
        if apart:
            text = _as_typed(code)
            likely.append(Code(text, f"{text} in {rows:,.0f} of {column.weight:,.0f} rows", f"{low:.6g} to {high:.6g}"))
    return likely
