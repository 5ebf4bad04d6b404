"""Writing a table, batch by batch, in the format that its file name asks for."""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, NamedTuple

import polars as pl
from xopen import xopen

from evenscale.errors import EvenscaleError, SettingsError, listing
from evenscale.files.sources import STANDARD_STREAM, compression_of, extension_of
from evenscale.files.workbook_writer import check_sheet_size, write_workbook

_SEPARATORS = {**dict.fromkeys((".csv", ".txt", ".data", ".dat"), ","), **dict.fromkeys((".tsv", ".tab"), "\t")}
_JSON_LINES, _PARQUET, _ARROW = (".jsonl", ".ndjson"), (".parquet", ".pq"), (".arrow", ".feather", ".ipc")
_KINDS = (*_SEPARATORS, *_PARQUET, *_ARROW, *_JSON_LINES, ".xlsx")


def _kind(path: Path) -> str:
    if str(path) == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.suffix):
        return ".csv"
    return extension_of(path).removesuffix(compression_of(path))


def can_write(path: Path) -> bool:
    return _kind(path) in _KINDS


def require_writable(path: Path) -> None:
    if not can_write(path):
        raise SettingsError(
            f"The name {path} does not say which format to write. End it with one of {', '.join(_KINDS)}."
        )


class Piece(NamedTuple):
    """A batch that waits on disk: as the output's own lines, or else as Arrow."""

    path: Path
    rows: int


class Encoder(NamedTuple):
    """The part of writing that another machine can do."""

    name: str
    kind: str
    scratch: Path

    @property
    def textual(self) -> bool:
        return self.kind in _SEPARATORS

    @property
    def appends(self) -> bool:
        """A format with types must wait for all batches, since a later one may need a wider type."""
        return self.kind in (*_SEPARATORS, *_JSON_LINES)

    def piece(self, frame: pl.DataFrame, *, first: bool) -> Piece:
        path = Path(mkdtemp(dir=self.scratch), "piece")
        with self.explaining(), path.open("wb") as file:
            if self.appends:
                self.write_lines(frame, file, first=first)
            else:
                frame.write_ipc(file)
        return Piece(path, frame.height)

    def write_lines(self, frame: pl.DataFrame, file: IO[bytes], *, first: bool) -> None:
        if self.textual:
            lines = _with_empty_rows_marked(_with_nulls(frame))
            lines.write_csv(file, separator=_SEPARATORS[self.kind], include_header=first)
        elif raw := [name for name, dtype in frame.schema.items() if "Binary" in str(dtype)]:
            raise EvenscaleError(f"Column {listing(raw)} holds bytes, which JSON cannot. Write Parquet or Arrow.")
        else:
            frame.write_ndjson(file)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except pl.exceptions.PolarsError as error:
            raise EvenscaleError(f"{self.name} cannot be written: {error}") from None


class TableWriter:
    def __init__(self, encoder: Encoder, file: IO[bytes], *, packed: bool) -> None:
        self.encoder, self.file, self.packed = encoder, file, packed
        self.rows, self.batches = 0, 0
        self._waiting: list[pl.LazyFrame] = []

    def add(self, batch: pl.DataFrame | Piece) -> None:
        first, self.batches = not self.batches, self.batches + 1
        self.rows += batch.rows if isinstance(batch, Piece) else batch.height
        if self.encoder.kind == ".xlsx":
            check_sheet_size(self.rows, 0)
        if not self.encoder.appends:
            if isinstance(batch, pl.DataFrame) and not first:
                batch = self.encoder.piece(batch, first=first)
            self._waiting.append(pl.scan_ipc(batch.path, glob=False) if isinstance(batch, Piece) else batch.lazy())
        elif isinstance(batch, Piece):
            self._copy(batch.path)
        elif self.packed:  # Given the compressing file, Polars would write past it, straight to its descriptor.
            self.encoder.write_lines(batch, plain := io.BytesIO(), first=first)
            self.file.write(plain.getvalue())
        else:
            self.encoder.write_lines(batch, self.file, first=first)

    def finish(self) -> None:
        if self.encoder.appends:
            return
        table = pl.concat(self._waiting, how="vertical_relaxed", parallel=False)
        if self.encoder.kind == ".xlsx":
            write_workbook(_with_nulls(table.collect()), self.file)
            return
        plain = Path(mkdtemp(dir=self.encoder.scratch), "plain")
        with plain.open("wb") if self.packed else nullcontext(self.file) as file:
            (table.sink_parquet if self.encoder.kind in _PARQUET else table.sink_ipc)(file)
        if self.packed:
            self._copy(plain)

    def _copy(self, path: Path) -> None:
        with path.open("rb") as file:
            shutil.copyfileobj(file, self.file, 1 << 20)
        path.unlink()


@contextmanager
def writing_table(path: Path, scratch: Path) -> Iterator[TableWriter]:
    encoder = Encoder(path.name, _kind(path), scratch)
    with encoder.explaining(), _opened(path) as file:
        yield (writer := TableWriter(encoder, file, packed=bool(compression_of(path))))
        writer.finish()
        file.flush()


def _opened(path: Path) -> AbstractContextManager[IO[bytes]]:
    if str(path) == STANDARD_STREAM:
        return nullcontext(sys.stdout.buffer)
    compression = compression_of(path)
    return xopen(path, "wb", threads=0, format=compression[1:]) if compression else path.open("wb")


def _with_nulls(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.nth(at).fill_nan(None) for at, dtype in enumerate(frame.dtypes) if dtype.is_float())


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
