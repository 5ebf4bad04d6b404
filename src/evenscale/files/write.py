"""Writing a table in the format that its file name asks for."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO

import polars as pl
from xopen import xopen

from evenscale.errors import EvenscaleError, SettingsError, listing
from evenscale.files.names import nameless
from evenscale.files.sources import STANDARD_STREAM, compression_of, extension_of
from evenscale.files.workbook_writer import write_workbook

Writer = Callable[[pl.DataFrame, IO[bytes]], object]


def _delimited(separator: str) -> Writer:
    def write(frame: pl.DataFrame, file: IO[bytes]) -> None:
        _with_empty_rows_marked(frame).write_csv(file, separator=separator)

    return write


def _with_empty_rows_marked(frame: pl.DataFrame) -> pl.DataFrame:
    """A row with nothing in it would be dropped when read, so one of its numbers is written as NA."""
    if not all(series.has_nulls() for series in frame):
        return frame
    empty = frame.select(pl.all_horizontal(pl.all().is_null()).alias("empty")).to_series()
    for position, series in enumerate(frame if empty.any() else ()):
        if series.dtype.is_numeric() or (
            series.dtype == pl.String and series.cast(pl.Float64, strict=False).count() == series.count()
        ):
            return frame.clone().replace_column(position, series.cast(pl.String).set(empty, "NA"))
    return frame


def _write_json_lines(frame: pl.DataFrame, file: IO[bytes]) -> None:
    if raw := [name for name, dtype in frame.schema.items() if "Binary" in str(dtype)]:
        raise EvenscaleError(f"Column {listing(raw)} holds bytes, which JSON cannot. Write Parquet or Arrow.")
    frame.write_ndjson(file)


_TEXT: dict[str, Writer] = {
    **dict.fromkeys((".csv", ".txt", ".data", ".dat"), _delimited(",")),
    **dict.fromkeys((".tsv", ".tab"), _delimited("\t")),
}
_WRITERS: dict[str, Writer] = {
    **_TEXT,
    **dict.fromkeys((".parquet", ".pq"), pl.DataFrame.write_parquet),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), pl.DataFrame.write_ipc),
    **dict.fromkeys((".jsonl", ".ndjson"), _write_json_lines),
    ".xlsx": write_workbook,
}


def _kind(path: Path) -> str:
    if str(path) == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.suffix):
        return ".csv"
    return extension_of(path).removesuffix(compression_of(path))


def can_write(path: Path) -> bool:
    return _kind(path) in _WRITERS


def require_writable(path: Path) -> None:
    if not can_write(path):
        raise SettingsError(
            f"The name {path} does not say which format to write. End it with one of {', '.join(_WRITERS)}."
        )


def is_text(path: Path) -> bool:
    return _kind(path) in _TEXT


def write_table(frame: pl.DataFrame, path: Path) -> None:
    frame = (
        pl.DataFrame({series.name: _with_nulls(series) for series in frame})
        if _kind(path) in (*_TEXT, ".xlsx")
        else frame
    )
    try:
        if str(path) == STANDARD_STREAM:
            _WRITERS[".csv"](frame, sys.stdout.buffer)
            sys.stdout.flush()
            return
        if compression := compression_of(path):
            # Given the compressing file, Polars would write past it, straight to its descriptor.
            _WRITERS[_kind(path)](frame, plain := io.BytesIO())
            with xopen(path, "wb", threads=0, format=compression[1:]) as packed:
                packed.write(plain.getbuffer())
        else:
            with path.open("wb") as file:
                _WRITERS[_kind(path)](frame, file)
    except pl.exceptions.PolarsError as error:
        raise EvenscaleError(f"{path.name} cannot be written: {error}") from None


def _with_nulls(series: pl.Series) -> pl.Series:
    return nameless(series).fill_nan(None) if series.dtype.is_float() else series
