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
    import narwhals as nw

    from evenscale.tables.frames import BatchTable, FrameTable

    if (arrow := sys.modules.get("pyarrow")) and isinstance(data, arrow.RecordBatch):
        return BatchTable(data)
    frame = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        raise EvenscaleError("This takes rows that are in memory. Collect the lazy frame first, or a sample of it.")
    if isinstance(frame, nw.Series):
        table = FrameTable(frame.to_frame(), series=True)
        table.named = bool(frame.name)
        return table
    return FrameTable(frame) if isinstance(frame, nw.DataFrame) else None


def as_table(data: Any) -> Table:
    if is_sparse(data):
        raise EvenscaleError("This class takes no sparse matrix. Use MaxAbsScaler or another drop-in class.")
    if table := as_frame(data):
        return table
    array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    # NumPy turns a list that mixes numbers with text into all text.
    return ArrayTable(np.array(data, object) if array.dtype.kind == "U" and array is not data else array)
