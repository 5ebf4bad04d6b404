"""CSV and its relatives. Polars reads a regular file; Python's own reader puts an irregular one right first."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice, tee, zip_longest
from pathlib import Path

import polars as pl

from evenscale.errors import EvenscaleError, listing
from evenscale.files.decoding import with_utf8
from evenscale.files.layout import SAMPLE_ROWS, Row, find_layout, is_blank
from evenscale.files.names import nameless
from evenscale.files.numbers import CODE, doubtful_pattern
from evenscale.files.options import MOST_LINE_BYTES, Cells, Expected, ReadOptions, line_too_long
from evenscale.files.separator import find_separator
from evenscale.scaling.text import names_an_identifier

_SAMPLE_CHARACTERS = 1 << 20
_CODE, _WHOLE = re.compile(CODE), re.compile(r"-?[0-9]+")
_PLAIN = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DOUBTFUL = re.compile(doubtful_pattern("."))


def read_delimited(
    path: Path, options: ReadOptions, known: Collection[str], expected: Callable[[str], Expected], scratch: Path
) -> Cells:
    return with_utf8(
        lambda text: _Reader(text, options, known, scratch).read(expected), path, options.encoding, scratch
    )


class _Reader:
    def __init__(self, path: Path, options: ReadOptions, known: Collection[str], scratch: Path) -> None:
        self.path, self.scratch = path, scratch
        csv.field_size_limit(MOST_LINE_BYTES)
        lines: list[str] = []
        size = 0
        for line in islice(self._lines(), SAMPLE_ROWS + (options.skip_rows or 0)):
            lines.append(line)
            if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(lines) > 5 + (options.skip_rows or 0):
                break
        self.separator = options.separator or find_separator(lines[options.skip_rows :], options.decimal, scratch)
        # Skipping spaces is what lets a quote follow `, `, but it would also take them from unquoted text.
        spaced = re.compile(rf'^([^"]|"[^"]*")*?{re.escape(self.separator)} +"')
        self.spaced_quotes = any(' "' in line and spaced.match(line) for line in lines)
        self.sample, self.line_numbers = [], [0]
        for row, line_number in islice(self._records(), len(lines)):
            self.sample.append(row)
            self.line_numbers.append(line_number)
        self.layout = find_layout(self.sample, options, known)
        self.decimal, self.footer_rows = options.decimal, options.footer_rows or 0
        self.lone_returns = any(line.endswith("\r") for line in lines)

    def read(self, expected: Callable[[str], Expected]) -> Cells:
        as_text: dict[str, pl.DataType] = dict.fromkeys(self.layout.names, pl.String())
        typed = self._plain_number_types(expected)
        frame = self._read_regular(as_text | typed) if typed else None
        if frame is None:
            frame, typed = self._read_regular(as_text), {}
        if frame is None:
            frame = pl.read_csv(
                self._regular_copy(), has_header=False, schema=as_text, glob=False, raise_if_empty=False
            )
        if any((nameless(text).str.len_bytes() > MOST_LINE_BYTES).any() for text in frame.select(pl.col(pl.String))):
            raise line_too_long()
        if self.layout.padded:
            frame = frame.with_columns(pl.col(pl.String).str.strip_chars())
        points = frozenset("." * (pl.Float64() in typed.values()))
        return Cells(frame, self.layout.has_header, False, points, self.separator, self._locate)

    def _lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            while line := file.readline(MOST_LINE_BYTES):
                if len(line) == MOST_LINE_BYTES:
                    raise line_too_long()
                yield line

    def _records(self) -> Iterator[tuple[Row, int]]:
        """Each row, and the number of its last line."""
        reader = csv.reader(
            self._lines(), delimiter=self.separator, skipinitialspace=self.spaced_quotes, strict=not self.spaced_quotes
        )
        try:
            for row in reader:
                yield row, reader.line_num
        except csv.Error as error:
            raise EvenscaleError(f"line {reader.line_num} cannot be read: {error}. Check its quotes.") from None

    def _data(self) -> Iterator[tuple[Row, int]]:
        return (record for record in islice(self._records(), self.layout.first_row, None) if not is_blank(record[0]))

    def _locate(self, row: int) -> str:
        return f"row {row + 1} (line {next(islice(self._data(), row, None))[1]})"

    def _plain_number_types(self, expected: Callable[[str], Expected]) -> dict[str, pl.DataType]:
        """Columns that Polars may parse as it reads: those that open as plain numbers and will be scaled."""
        types: dict[str, pl.DataType] = {}
        if self.decimal == "," or self.path.stat().st_size < _SAMPLE_CHARACTERS:
            return types
        body = [row for row in self.sample[self.layout.first_row :] if len(row) == len(self.layout.names)]
        for name, column in zip(self.layout.names, zip(*body, strict=True), strict=False):
            cells = set(column) - {""}
            scaled = expected(name) == "number" or (
                expected(name) == "infer" and not names_an_identifier(name) and len(cells) > 2
            )
            if not scaled or not all(map(_PLAIN.fullmatch, cells)) or any(map(_CODE.match, cells)):
                continue
            if all(map(_WHOLE.fullmatch, cells)):
                types[name] = pl.Int64()
            elif any("." in cell and not _DOUBTFUL.fullmatch(cell) for cell in cells):
                types[name] = pl.Float64()
        return types

    def _read_regular(self, schema: dict[str, pl.DataType]) -> pl.DataFrame | None:
        """None if the file is irregular in any way that Polars refuses, or would let pass in silence."""
        if self.lone_returns or self.spaced_quotes:
            return None
        skipped = self.line_numbers[self.layout.first_row]
        try:
            frame = pl.read_csv(
                self.path, has_header=False, separator=self.separator, skip_lines=skipped, schema=schema, glob=False
            )
        except pl.exceptions.PolarsError:
            return None
        # Polars pads a short row with nulls, though the gap may have been anywhere in it.
        if frame.width > 1 and frame[:, -1].has_nulls() and not self._rows_are_whole(frame, skipped):
            return None
        return frame

    def _rows_are_whole(self, frame: pl.DataFrame, skipped: int) -> bool:
        """Whether the file has as many separators as rows of full length would."""
        mark = self.separator.encode()
        with self.path.open("rb") as file:
            list(islice(file, skipped))
            found = sum(chunk.count(mark) for chunk in iter(lambda: file.read(1 << 22), b""))
        inside = frame.select(pl.col(pl.String).str.count_matches(self.separator, literal=True).sum())
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        return found - (sum(inside.row(0)) if inside.width else 0) in (
            filled * (frame.width - 1),
            frame.height * (frame.width - 1),
        )

    def _regular_copy(self) -> Path:
        width = len(self.layout.names)
        # Columns at the end that have no name may be left out of a row.
        named = max(
            (position for position, name in enumerate(self.layout.names, 1) if name != f"unnamed_{position}"), default=0
        )
        with (self.scratch / "regular").open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy)
            # Each row comes with the one `footer_rows` later, so the footer is known, and may have any length.
            rows, ahead = tee(self._data())
            for (row, line), later in zip_longest(rows, islice(ahead, self.footer_rows, None)):
                if len(row) != width:
                    if later and (len(row) < named or not is_blank(row[width:])):
                        raise EvenscaleError(
                            f"line {line} has {len(row)} cells ({listing(row, 3)}), but the table has {width} columns. "
                            "Correct it, quote any text that holds the separator, or set --skip-rows or --footer-rows."
                        )
                    row = [*row, *[""] * width][:width]
                writer.writerow(row)
        return self.scratch / "regular"
