"""The rows of a command's files: in batches, and perhaps split into training and test rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from evenscale.cli.batches.pool import Pool
from evenscale.cli.batches.sampling import RowSample
from evenscale.cli.parsing import find_name
from evenscale.cli.splitting.ordering import Order
from evenscale.cli.splitting.split import Census, Chooser, Split
from evenscale.errors import CellError, EvenscaleError
from evenscale.files.read import Batch, FileBatch
from evenscale.files.sheet import Sheet
from evenscale.files.spool import Spooled
from evenscale.scaling.passes import Merged
from evenscale.tables.base import Table


class Portion(NamedTuple):
    batch: Batch
    chooser: Chooser | None = None

    def load(self) -> tuple[Sheet, pl.Series | None]:
        """The batch, and which of its rows are held out."""
        sheet = self.batch.load()
        return sheet, None if self.chooser is None else pl.Series(self.chooser(sheet))

    @contextmanager
    def training(self) -> Iterator[Table]:
        """An error in a cell of this table leaves with its place in the files."""
        sheet, held = self.load()
        try:
            yield sheet.table(None if held is None else ~held)
        except CellError as error:
            row = error.row if held is None else int(np.flatnonzero(~held.to_numpy())[error.row])
            raise sheet.explained(CellError(error.column, row, error.problem)) from None


@dataclass(frozen=True)
class Rows:
    first: Sheet
    portions: Sequence[Portion]
    pool: Pool

    @property
    def names(self) -> list[str]:
        return self.first.values.columns

    def reduce(self, summarise: Callable[[Table], Merged], doing: str = "Learning") -> Merged | None:
        """Of the training rows."""
        return self.pool.reduce(partial(_summarise, summarise), self.portions, doing)

    def split(self, split: Split, target: str | None, scratch: Path) -> tuple["Rows", str]:
        """Also says how. Text is parsed only here, and waits in `scratch` for the passes that follow."""
        order = None if split.order_by is None else Order.of(self.first, find_name(split.order_by, self.names))
        counted = self.pool.reduce(
            partial(_count, partial(split.census, target, order), scratch), self.portions, "Reading"
        )
        assert counted is not None
        choosers, how = split.choosers(counted.census, target, order)
        return replace(self, portions=list(map(Portion, counted.batches, choosers))), how

    @contextmanager
    def sampled(self) -> Iterator[Table]:
        """The training rows or, if they come in batches, a sample of them."""
        if len(self.portions) == 1:
            with self.portions[0].training() as table:
                yield table
            return
        sample = self.pool.reduce(_sample, list(enumerate(self.portions)), "Sampling")
        assert sample is not None
        with without_row():
            yield sample.table(self.first)


@contextmanager
def without_row() -> Iterator[None]:
    """Around work whose row numbers are not those of the files, and would mislead."""
    try:
        yield
    except CellError as error:
        raise EvenscaleError(f"Column {error.column!r}: {error.problem}") from None


class _Counted(NamedTuple):
    census: Census
    batches: list[Batch]

    def merge(self, other: "_Counted") -> "_Counted":
        return _Counted(self.census.merge(other.census), self.batches + other.batches)


def _summarise(summarise: Callable[[Table], Merged], portion: Portion) -> Merged | None:
    with portion.training() as table:
        return summarise(table) if table.rows else None


def _sample(numbered: tuple[int, Portion]) -> RowSample:
    sheet, held = numbered[1].load()
    return RowSample.of(sheet.values, None if held is None else ~held, numbered[0])


def _count(take_census: Callable[[Sheet], Census], scratch: Path, portion: Portion) -> _Counted:
    batch, sheet = portion.batch, portion.batch.load()
    try:
        census = take_census(sheet)
    except CellError as error:
        raise sheet.explained(error) from None
    parsed = isinstance(batch, FileBatch) and not sheet.typed
    return _Counted(census, [Spooled.of(sheet, batch, scratch) if parsed else batch])
