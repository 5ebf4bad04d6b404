"""Recognising a container. No library is imported that the caller has not imported already."""

import sys
from typing import Any

import numpy as np

from evenscale.errors import EvenscaleError
from evenscale.tables.arrays import ArrayTable
from evenscale.tables.base import Table


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def as_frame(data: Any) -> Table | None:
    """The table of a data frame or series, or else None."""
    if isinstance(data, np.ndarray | list | tuple):
        return None
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame | pandas.Series):
        from evenscale.tables.pandas_frames import PandasTable

        return PandasTable(data)
    if (polars := sys.modules.get("polars")) and isinstance(data, polars.DataFrame | polars.Series):
        from evenscale.tables.polars_frames import PolarsTable

        series = isinstance(data, polars.Series)
        table: Table = PolarsTable(data.to_frame() if series else data, series=series)
        table.named = not series or bool(data.name)
        return table
    if (arrow := sys.modules.get("pyarrow")) and isinstance(data, arrow.Table | arrow.RecordBatch | arrow.ChunkedArray):
        from evenscale.tables.arrow_tables import ArrowTable

        series = isinstance(data, arrow.ChunkedArray)
        table = ArrowTable(arrow.table({"": data}) if series else data, series=series)
        table.named = not series
        return table
    import narwhals as nw

    if isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame | nw.DataFrame):
        raise EvenscaleError(
            f"This takes pandas, Polars or Arrow rows in memory, not {type(data).__module__}'s {type(data).__name__}. "
            "Collect or convert it first, or a sample of it."
        )
    return None


def as_table(data: Any) -> Table:
    if is_sparse(data):
        raise EvenscaleError("This class takes no sparse matrix. Use MaxAbsScaler or another drop-in class.")
    if table := as_frame(data):
        return table
    array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    # NumPy turns a list that mixes numbers with text into all text.
    return ArrayTable(np.array(data, object) if array.dtype.kind == "U" and array is not data else array)
