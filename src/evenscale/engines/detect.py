"""Recognising an engine's container by its module, so that no engine is imported here."""

from collections.abc import Callable
from typing import Any

from evenscale.engines.source import Source, summarise_in_turn
from evenscale.errors import needing_extra
from evenscale.scaling.passes import Merged
from evenscale.tables.base import Table


def as_source(data: Any) -> Source | None:
    """None for rows that are in memory."""
    library, kind = type(data).__module__.partition(".")[0], type(data).__name__
    if library == "polars" and kind == "LazyFrame":
        from evenscale.engines.lazy_frames import LazyFrameSource

        return LazyFrameSource(data)
    if library == "pyarrow" and hasattr(data, "read_next_batch"):
        from evenscale.engines.arrow_streams import ReaderSource

        return ReaderSource(data)
    if library == "dask" and kind in ("Array", "DataFrame", "Series"):
        from evenscale.engines.dask_collections import DaskArraySource, DaskFrameSource

        return DaskArraySource(data) if kind == "Array" else DaskFrameSource(data)
    if library == "pyspark" and hasattr(data, "mapInArrow"):
        with needing_extra("spark"):
            from evenscale.engines.spark_frames import SparkSource

        return SparkSource(data)
    return None


def summarise_any(summarise: Callable[[Table], Merged], data: Any) -> Merged | None:
    """Of rows in memory or in an engine. None if there are no rows."""
    source = as_source(data)
    return summarise_in_turn(summarise, [data]) if source is None else source.reduce(summarise)
