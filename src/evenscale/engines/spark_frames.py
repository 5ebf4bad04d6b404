"""Spark DataFrames. Rows reach Python as Arrow batches, and only summaries reach the driver."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from evenscale.engines.arrow_streams import gathered, result_schema, worked
from evenscale.engines.source import Source, Work, in_partition, summarise_in_turn
from evenscale.errors import EvenscaleError, listing
from evenscale.scaling.passes import FAN_IN, Merged, merged
from evenscale.tables.base import Table

_PART = "position long, part binary"


class SparkSource(Source):
    def __init__(self, frame: Any) -> None:
        self.schema = frame.schema
        # mapInArrow reads each name as an expression, so one with a dot would fail.
        self.frame = frame.toDF(*(f"c{position}" for position in range(len(self.schema))))

    def option(self, name: str) -> str:
        return str(self.frame.sparkSession.conf.get(f"spark.sql.{name}"))

    def reduce(self, summarise: Callable[[Table], Merged]) -> Merged | None:
        names = self.schema.names

        def summarise_partition(batches: Iterable[Any]) -> Iterator[Any]:
            def summary() -> Merged | None:
                with in_partition():
                    return summarise_in_turn(summarise, gathered(batch.rename_columns(names) for batch in batches))

            yield _packed(TaskContext.get().partitionId(), summary)

        parts, count = self.frame.mapInArrow(summarise_partition, _PART), self.frame.rdd.getNumPartitions()
        while count > FAN_IN:
            parts = parts.groupBy(functions.floor(parts["position"] / FAN_IN)).applyInArrow(_merge_group, _PART)
            count = -(-count // FAN_IN)
        result: Merged | None = _merge_in_order(parts.collect())
        return result

    def map(self, work: Work) -> Any:
        before = to_arrow_schema(self.schema, timezone=self.option("session.timeZone"))
        after = result_schema(work, before)

        def field(new: Any) -> Any:
            # A column that passes through keeps its Spark type, which Arrow may not tell from another.
            same = new.name in before.names and before.field(new.name).type == new.type
            own = self.schema[new.name] if same else StructField(new.name, from_arrow_type(new.type))
            return StructField(own.name, own.dataType, metadata=own.metadata)

        spellings = Counter(name.lower() for name in after.names)
        if self.option("caseSensitive") != "true" and (alike := [n for n in after.names if spellings[n.lower()] > 1]):
            raise EvenscaleError(f"Spark ignores case, so it cannot have {listing(alike)}. Spell the categories alike.")

        schema = StructType([field(new) for new in after])
        wanted = to_arrow_schema(schema, timezone=self.option("session.timeZone"))

        def apply(batches: Iterable[Any]) -> Iterator[Any]:
            with in_partition():
                yield from worked(work, (batch.rename_columns(before.names) for batch in batches), wanted)

        return self.frame.mapInArrow(apply, schema)


def _packed(position: int, make: Callable[[], Any]) -> Any:
    """One of our errors travels as a result, or the user would get it inside a Java trace."""
    try:
        part = make()
    except EvenscaleError as error:
        part = error
    return pa.record_batch({"position": [position], "part": [pickle.dumps(part)]})


def _merge_group(table: Any) -> Any:
    rows = table.to_pylist()
    return pa.Table.from_batches([_packed(rows[0]["position"] // FAN_IN, lambda: _merge_in_order(rows))])


def _merge_in_order(rows: Iterable[Any]) -> Any:
    def unpacked(row: Any) -> Any:
        if isinstance(part := pickle.loads(row["part"]), EvenscaleError):
            raise part
        return part

    return merged(map(unpacked, sorted(rows, key=lambda row: row["position"])))
