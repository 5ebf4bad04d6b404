"""What scaling needs from an engine, and the parts that all engines share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from evenscale.errors import CellError, EvenscaleError
from evenscale.kernels.threads import on_one_thread
from evenscale.scaling.passes import Merged, merged
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table

Work = Callable[[Table], Any]


class Source(ABC):
    rereadable = True

    @abstractmethod
    def reduce(self, summarise: Callable[[Table], Merged]) -> Merged | None:
        """Summarise each batch that has rows, and merge the results in order. None if there were no rows."""

    @abstractmethod
    def map(self, work: Work) -> Any:
        """A lazy container of the same kind. `work` returns a batch's result in the batch's own container."""


def summarise_in_turn(summarise: Callable[[Table], Merged], batches: Iterable[Any]) -> Merged | None:
    """Only one batch is open at a time."""

    def parts() -> Iterator[Merged]:
        first_row = 0
        for table in map(as_table, batches):
            if table.rows:
                with rows_from(first_row):
                    part = summarise(table)
                yield part
            first_row += table.rows

    return merged(parts())


@contextmanager
def rows_from(first_row: int) -> Iterator[None]:
    """An error counts its row from the start of the stream."""
    try:
        yield
    except CellError as error:
        raise CellError(error.column, first_row + error.row, error.problem) from None


@contextmanager
def in_partition(*, alone: bool = True) -> Iterator[None]:
    """Around work on rows whose place in the whole is unknown. If `alone`, other tasks have the other cores."""
    try:
        with on_one_thread() if alone else nullcontext():
            yield
    except CellError as error:
        raise EvenscaleError(f"Column {error.column!r}, row {error.row} of a partition: {error.problem}") from None
