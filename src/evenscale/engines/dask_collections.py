"""Dask arrays and data frames."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from dask import delayed

from evenscale.engines.dask_tasks import merge_in_tree
from evenscale.engines.source import Source, Work, in_partition, summarise_in_turn
from evenscale.scaling.passes import Merged
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table


class DaskFrameSource(Source):
    def __init__(self, collection: Any) -> None:
        self.collection = collection

    def reduce(self, summarise: Callable[[Table], Merged]) -> Merged | None:
        task = delayed(partial(_summarise, summarise), name="summarise")
        result: Merged | None = merge_in_tree([task(part) for part in self._parts()]).compute()
        return result

    def map(self, work: Work) -> Any:
        return self.collection.map_partitions(partial(_apply, work), meta=work(as_table(self.collection._meta)))

    def _parts(self) -> list[Any]:
        return list(self.collection.to_delayed())


class DaskArraySource(DaskFrameSource):
    """Features are last, and each block is made to hold all of them."""

    def __init__(self, array: Any) -> None:
        super().__init__(array.rechunk({-1: -1}) if array.ndim > 1 and array.numblocks[-1] > 1 else array)

    def map(self, work: Work) -> Any:
        array = self.collection
        empty = work(as_table(np.empty((0, *array.shape[1:]), array.dtype)))
        rows = array.chunks[: max(array.ndim - 1, 1)]
        chunks = rows + tuple((size,) for size in empty.shape[len(rows) :])
        new_axis = 1 if empty.ndim > array.ndim else None
        return array.map_blocks(partial(_apply, work), chunks=chunks, new_axis=new_axis, meta=empty, dtype=empty.dtype)

    def _parts(self) -> list[Any]:
        return list(self.collection.to_delayed().ravel())


def _summarise(summarise: Callable[[Table], Merged], partition: Any) -> Merged | None:
    with in_partition():
        return summarise_in_turn(summarise, [partition])


def _apply(work: Work, partition: Any) -> Any:
    with in_partition():
        return work(as_table(partition))
