"""Dropping what stands around a table in a grid."""

import re
from collections.abc import Sequence

import polars as pl

from evenscale.errors import EvenscaleError
from evenscale.files.names import nameless, pick

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)


def without_margins(frame: pl.DataFrame, footer_rows: int | None, settled: Sequence[str]) -> pl.DataFrame:
    """Drop empty rows, columns with neither name nor content, and the footer. `settled` columns stay."""
    frame = _without_empty_rows(frame)
    names = [
        name
        for at, name in enumerate(frame.columns, 1)
        if name != f"unnamed_{at}" or name in settled or not _blank(frame[name]).all()
    ]
    while (
        frame.height
        and len(names) > len(settled)
        and names[-1] == f"column_{len(names)}"
        and _blank(frame[names[-1]]).all()
    ):
        names.pop()
    frame = pick(frame, names)
    if footer_rows is not None:
        return frame.head(max(frame.height - footer_rows, 0))
    for series in frame if frame.height > 2 else ():
        if isinstance(last := series[-1], str) and _TOTAL.fullmatch(last.strip()) and (series == last).sum() == 1:
            raise EvenscaleError(
                f"its last row is marked {last!r}. Set --footer-rows 1 if it holds totals, or 0 if it is data."
            )
    return frame


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty = None
    # Numbers first: one full column of those settles it at no cost.
    for series in sorted(frame, key=lambda series: series.dtype == pl.String):
        empty = _blank(series) if empty is None else empty & _blank(series)
        if not empty.any():
            return frame
    return frame if empty is None else frame.filter(~empty)


def _blank(series: pl.Series) -> pl.Series:
    cells = nameless(series)
    return cells.str.strip_chars().fill_null("") == "" if cells.dtype == pl.String else cells.is_null()
