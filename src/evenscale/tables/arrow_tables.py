"""Arrow tables and record batches."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from evenscale.kernels.jit import Array
from evenscale.tables.frames import FrameTable

_PLAIN = {pa.from_numpy_dtype(dtype).id: dtype for dtype in map(np.dtype, ("f8", "f4", "i8", "i4"))}


class ArrowTable(FrameTable):
    def __init__(self, data: Any, *, series: bool = False) -> None:
        self.is_batch = isinstance(data, pa.RecordBatch)
        table = pa.Table.from_batches([data]) if self.is_batch else data
        self._columns = table.columns
        super().__init__(table, table.schema.names, table.num_rows, series=series)

    @cached_property
    def plain_types(self) -> Sequence[np.dtype[Any] | None]:
        return [_PLAIN.get(column.type.id) for column in self._columns]

    def _native_column(self, position: int) -> Any:
        return self._columns[position]

    def _has_nulls(self, position: int) -> bool:
        return bool(self._columns[position].null_count)

    def _new_floats(self, values: Array) -> Any:
        return pa.chunked_array([pa.array(values)])

    def _assemble(self, columns: dict[str, Any]) -> Any:
        if self.is_batch:
            return pa.record_batch({name: column.combine_chunks() for name, column in columns.items()})
        return pa.table(columns)
