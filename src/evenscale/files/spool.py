"""Keeping a batch that has been read, so that later passes need not parse its text again."""

from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import polars as pl

from evenscale.files.options import Format
from evenscale.files.read import Batch
from evenscale.files.sheet import Sheet


class InMemory(NamedTuple):
    sheet: Sheet

    def load(self) -> Sheet:
        return self.sheet


class Spooled(NamedTuple):
    """The views of a sheet share most columns, and those are stored once."""

    path: Path
    views: list[dict[str, int]]  # Where each column of each view is stored.
    format: Format
    typed: bool
    origin: Batch

    @classmethod
    def of(cls, sheet: Sheet, origin: Batch, scratch: Path) -> "Spooled":
        stored = sheet.values.get_columns()
        views = [{name: position for position, name in enumerate(sheet.values.columns)} for _ in range(3)]
        for view, frame in zip(views[1:], (sheet.as_text, sheet.as_typed), strict=True):
            for series in frame:
                if not series.equals(stored[view[series.name]], check_dtypes=True):
                    view[series.name] = len(stored)
                    stored.append(series)
        path = Path(mkdtemp(dir=scratch), "batch")
        with path.open("wb") as file:
            pl.DataFrame({str(position): series for position, series in enumerate(stored)}).write_ipc(file)
        return cls(path, views, sheet.format, sheet.typed, origin)

    def load(self) -> Sheet:
        with self.path.open("rb") as file:
            stored = pl.read_ipc(file).get_columns()
        values, as_text, as_typed = (
            pl.DataFrame({name: stored[at] for name, at in view.items()}) for view in self.views
        )
        return Sheet(values, as_text, as_typed, self.format, self.typed, lambda row: self.origin.load().locate(row))
