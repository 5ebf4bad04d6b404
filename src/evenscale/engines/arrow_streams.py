"""Streams of Arrow record batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from evenscale.engines.source import Source, Work, rows_from, summarise_in_turn
from evenscale.scaling.passes import Merged, batch_rows
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table


class ReaderSource(Source):
    rereadable = False

    def __init__(self, reader: Any) -> None:
        self.reader = reader

    def reduce(self, summarise: Callable[[Table], Merged]) -> Merged | None:
        return summarise_in_turn(summarise, gathered(self.reader))

    def map(self, work: Work) -> Any:
        schema = result_schema(work, self.reader.schema)
        return pa.RecordBatchReader.from_batches(schema, worked(work, self.reader, schema))


def gathered(batches: Iterable[Any]) -> Iterator[Any]:
    """Tables of one size, however the stream was cut, so that the same rows give the same result."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += batch.num_rows
        while rows >= (size := batch_rows(batch.num_columns)):
            table = pa.Table.from_batches(waiting)
            yield table.slice(0, size)
            waiting, rows = table.slice(size).to_batches(), rows - size
    if rows:
        yield pa.Table.from_batches(waiting)


def result_schema(work: Work, schema: Any) -> Any:
    return work(as_table(schema.empty_table())).schema


def worked(work: Work, batches: Iterable[Any], schema: Any) -> Iterator[Any]:
    first_row = 0
    for batch in batches:
        with rows_from(first_row):
            result = work(as_table(pa.Table.from_batches([batch])))
        # Only where needed: pyarrow's cast loses the offset of a run-end encoded slice.
        columns = [
            own if own.type == to else own.cast(to) for own, to in zip(result.columns, schema.types, strict=True)
        ]
        yield from pa.table(columns, schema=schema).to_batches()
        first_row += batch.num_rows
