"""Arrow tables and record batches."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from evenscale.kernels.jit import Array
from evenscale.tables.frames import FrameTable

_PLAIN = {pa.from_numpy_dtype(dtype).id: dtype for dtype in map(np.dtype, ("f8", "f4", "i8", "i4"))}
_KIN: dict[int, Callable[[Any], Any]] = {
    **dict.fromkeys((pa.decimal32(1).id, pa.decimal64(1).id), lambda own: pa.decimal128(own.precision, own.scale)),
    pa.date64().id: lambda _: pa.date32(),
}


class ArrowTable(FrameTable):
    def __init__(self, data: Any, *, series: bool = False) -> None:
        self.is_batch = isinstance(data, pa.RecordBatch)
        table = pa.Table.from_batches([data]) if self.is_batch else data
        # A pandas index is stored as columns, which are no features. They wait here until the result is made.
        self._pandas = table.schema.pandas_metadata
        stored = (self._pandas or {}).get("index_columns", ())
        self._index = {name: table[name] for name in stored if isinstance(name, str) and name in table.schema.names}
        table = table.drop_columns(list(self._index)) if self._index else table
        self._columns = table.columns
        super().__init__(table, table.schema.names, table.num_rows, series=series)

    @cached_property
    def plain_types(self) -> Sequence[np.dtype[Any] | None]:
        return [_PLAIN.get(column.type.id) for column in self._columns]

    @cached_property
    def frame(self) -> nw.DataFrame[Any]:
        """With the types that narwhals does not know as their nearest kin."""
        columns = [own.cast(_KIN[own.type.id](own.type)) if own.type.id in _KIN else own for own in self._columns]
        return nw.from_native(pa.table(columns, self.own_names), eager_only=True)  # type: ignore[no-any-return]

    def _native_column(self, position: int) -> Any:
        return self._columns[position]

    def _has_nulls(self, position: int) -> bool:
        return bool(self._columns[position].null_count)

    def _new_floats(self, values: Array) -> Any:
        return pa.chunked_array([pa.array(values)])

    def _factorised(self, column: Any) -> tuple[Array, list[Any]]:
        encoded = column.dictionary_encode().combine_chunks()
        return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()

    def _assemble(self, columns: dict[str, Any]) -> Any:
        columns, metadata = columns | self._index, None
        if self._pandas:  # What it says of the other columns no longer holds.
            described = [own for own in self._pandas["columns"] if own["field_name"] in self._index]
            metadata = {"pandas": json.dumps(self._pandas | {"columns": described, "column_indexes": []})}
        if self.is_batch:
            return pa.record_batch({name: own.combine_chunks() for name, own in columns.items()}, metadata=metadata)
        return pa.table(columns, metadata=metadata)
