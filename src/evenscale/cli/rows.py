"""The rows of a command's files: in batches, and perhaps split into training and test rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from evenscale.cli.pool import Pool
from evenscale.cli.split import Census, Chooser, Split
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
        counted = self.pool.reduce(partial(_count, split, target, scratch), self.portions, "Reading")
        assert counted is not None
        choosers, how = split.choosers(counted.census, target)
        return replace(self, portions=list(map(Portion, counted.batches, choosers))), how

    def whole(self, purpose: str) -> Portion:
        if len(self.portions) > 1:
            raise EvenscaleError(f"{purpose} needs all the rows at once, and this table is read in batches.")
        return self.portions[0]


class _Counted(NamedTuple):
    census: Census
    batches: list[Batch]

    def merge(self, other: "_Counted") -> "_Counted":
        return _Counted(self.census.merge(other.census), self.batches + other.batches)


def _summarise(summarise: Callable[[Table], Merged], portion: Portion) -> Merged | None:
    with portion.training() as table:
        return summarise(table) if table.rows else None


def _count(split: Split, target: str | None, scratch: Path, portion: Portion) -> _Counted:
    batch, sheet = portion.batch, portion.batch.load()
    try:
        census = split.census(sheet, target)
    except CellError as error:
        raise sheet.explained(error) from None
    parsed = isinstance(batch, FileBatch) and not sheet.typed
    return _Counted(census, [Spooled.of(sheet, batch, scratch) if parsed else batch])
