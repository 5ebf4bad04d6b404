"""A table that has been read, with the way back to its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import polars as pl

from evenscale.errors import CellError, EvenscaleError
from evenscale.files.names import pick
from evenscale.files.options import Format
from evenscale.tables.base import ColumnType, Labelled
from evenscale.tables.polars_frames import PolarsTable


@dataclass(frozen=True)
class Sheet:
    """The rows of one or more files. Columns that are not scaled are written from `as_text` or `as_typed`."""

    values: pl.DataFrame
    as_text: pl.DataFrame
    as_typed: pl.DataFrame
    format: Format
    typed: bool
    locate: Callable[[int], str]

    def table(self, rows: pl.Series | None = None) -> PolarsTable:
        frame = self.values if rows is None else self.values.filter(rows)
        return PolarsTable(frame) if self.typed else _SettledTable(frame)

    def explained(self, error: CellError) -> EvenscaleError:
        return located(error, self.locate)


def stacked(frames: Sequence[pl.DataFrame], names: list[str]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0] if frames[0].columns == names else pick(frames[0], names)
    try:
        return pl.concat([pick(frame, names) for frame in frames], how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise EvenscaleError(f"The files' columns have types that do not go together: {error}") from None


def located(error: CellError, locate: Callable[[int], str]) -> EvenscaleError:
    """The error with its row's place in the files."""
    return EvenscaleError(f"{locate(error.row)}, column {error.column!r}: {error.problem}")


class _SettledTable(PolarsTable):
    """The reader has already looked through the text for numbers."""

    def type_of(self, name: str) -> ColumnType:
        column_type = super().type_of(name)
        return "category" if column_type == "text" else column_type

    def _find_labels(self, name: str, rows: int | None) -> Labelled:
        """Spellings that look the same are the same, and a blank is missing."""
        typed = super()._find_labels(name, rows)
        tidy = [
            normalize("NFC", label.replace("\u00a0", " ").strip()) if isinstance(label, str) else label
            for label in typed.labels
        ]
        codes = {label: code for code, label in enumerate(dict.fromkeys(tidy))}
        return Labelled(Labelled(typed.codes, tidy).recoded(codes, -1), list(codes)).without([""])
