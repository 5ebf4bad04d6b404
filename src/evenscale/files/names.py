"""Keeping Polars from reading a user's column name, such as `^a.*$`, as a pattern."""

from collections.abc import Iterable

import polars as pl


def nameless(series: pl.Series) -> pl.Series:
    """Most methods of a series look it up by its own name, so they are called on this."""
    return series.alias("")


def pick(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    return pl.DataFrame({name: frame[name] for name in names})
