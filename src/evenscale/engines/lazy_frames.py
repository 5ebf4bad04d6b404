"""Polars LazyFrames."""

from collections.abc import Callable

import polars as pl

from evenscale.engines.source import Source, Work, in_partition, summarise_in_turn
from evenscale.scaling.passes import Merged, batch_rows
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table


class LazyFrameSource(Source):
    def __init__(self, frame: pl.LazyFrame) -> None:
        self.frame, self.schema = frame, frame.collect_schema()

    def reduce(self, summarise: Callable[[Table], Merged]) -> Merged | None:
        return summarise_in_turn(summarise, self.frame.collect_batches(chunk_size=batch_rows(len(self.schema))))

    def map(self, work: Work) -> pl.LazyFrame:
        schema = work(as_table(pl.DataFrame(schema=self.schema))).schema

        def apply(batch: pl.DataFrame) -> pl.DataFrame:
            with in_partition(alone=False):
                result: pl.DataFrame = work(as_table(batch))
            return result if result.schema == schema else result.cast(schema)

        # A later filter or choice of columns is about the results, so it must not move ahead of them.
        return self.frame.map_batches(
            apply, predicate_pushdown=False, projection_pushdown=False, schema=schema, streamable=True
        )
