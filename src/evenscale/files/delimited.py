"""CSV and its relatives. Polars reads a regular file; Python's own reader puts an irregular one right first."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import islice, tee, zip_longest
from pathlib import Path
from typing import IO

import polars as pl

from evenscale.errors import EvenscaleError, listing
from evenscale.files.decoding import with_utf8
from evenscale.files.layout import SAMPLE_ROWS, Row, find_layout, is_blank
from evenscale.files.names import nameless
from evenscale.files.numbers import CODE, doubtful_pattern
from evenscale.files.options import MOST_LINE_BYTES, Cells, Expected, Part, ReadOptions, line_too_long, part_bytes
from evenscale.files.separator import find_separator
from evenscale.files.spans import Span, cut
from evenscale.scaling.text import names_an_identifier

_SAMPLE_CHARACTERS = 1 << 20
_CODE, _WHOLE = re.compile(CODE), re.compile(r"-?[0-9]+")
_PLAIN = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DOUBTFUL = re.compile(doubtful_pattern("."))

Schema = dict[str, pl.DataType]


def open_delimited(path: Path, options: ReadOptions, known: Collection[str], scratch: Path) -> list[Part]:
    return with_utf8(lambda text: _Reader(text, options, known, scratch).parts(), path, options.encoding, scratch)


class _Reader:
    """Learns the dialect and layout from the top of the file, and can then read any span of it."""

    def __init__(self, path: Path, options: ReadOptions, known: Collection[str], scratch: Path) -> None:
        self.path = path
        lines: list[str] = []
        size = 0
        with path.open("rb") as file:
            for line in islice(_lines(file), SAMPLE_ROWS + (options.skip_rows or 0)):
                lines.append(line)
                if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(lines) > 5 + (options.skip_rows or 0):
                    break
        self.separator = options.separator or find_separator(lines[options.skip_rows :], options.decimal, scratch)
        # Skipping spaces is what lets a quote follow `, `, but it would also take them from unquoted text.
        spaced = re.compile(rf'^([^"]|"[^"]*")*?{re.escape(self.separator)} +"')
        self.spaced_quotes = any(' "' in line and spaced.match(line) for line in lines)
        with path.open("rb") as file:
            records = list(islice(self._records(_lines(file), Span(path, 0, 0, False)), len(lines)))
        sample = [row for row, _ in records]
        self.layout = find_layout(sample, options, known)
        self.top_lines = records[self.layout.first_row - 1][1] if self.layout.first_row else 0
        self.footer_rows = options.footer_rows or 0
        self.lone_returns = any(line.endswith("\r") for line in lines)
        self.span_bytes = max(part_bytes(len(self.layout.names), size / len(sample)), 2 * size)
        large = options.decimal != "," and path.stat().st_size >= _SAMPLE_CHARACTERS
        self.plain_numbers = _plain_numbers(self.layout.names, sample[self.layout.first_row :]) if large else {}

    def parts(self) -> list[Part]:
        # A quote opens a cell only at the cell's start.
        before = rb"[^%s\r\n%s]" % (re.escape(self.separator.encode()), b" " * self.spaced_quotes)
        quoted = re.compile(rb'(?:[^"]++|(?<=%s)"|"(?:[^"]++|"")*+")*+' % before)
        spans = cut(self.path, self.span_bytes, quoted)
        return [Part(partial(self.read, span), (span.stop - span.start) / self.span_bytes) for span in spans]

    def read(self, span: Span, expected: Callable[[str], Expected]) -> Cells:
        text, skipped = span.read(), 0 if span.start else self.top_lines
        as_text: Schema = dict.fromkeys(self.layout.names, pl.String())
        # Polars may parse as it reads only the columns that will be scaled: the others must stay as typed.
        typed = {
            name: dtype
            for name, (dtype, scaled_unless_named) in self.plain_numbers.items()
            if expected(name) == "number" or (expected(name) == "infer" and scaled_unless_named)
        }
        frame = self._read_regular(text, skipped, as_text | typed) if typed else None
        if frame is None:
            frame, typed = self._read_regular(text, skipped, as_text), {}
        if frame is None:
            frame = pl.read_csv(self._regular_copy(span), has_header=False, schema=as_text, raise_if_empty=False)
        if any((nameless(cells).str.len_bytes() > MOST_LINE_BYTES).any() for cells in frame.select(pl.col(pl.String))):
            raise line_too_long()
        if self.layout.padded:
            frame = frame.with_columns(pl.col(pl.String).str.strip_chars())
        points = frozenset("." * (pl.Float64() in typed.values()))
        return Cells(frame, self.layout.has_header, False, points, self.separator, partial(self._locate, span))

    def _records(self, lines: Iterable[str], span: Span) -> Iterator[tuple[Row, int]]:
        """Each row, and the number of its last line within the span."""
        csv.field_size_limit(MOST_LINE_BYTES)
        reader = csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.spaced_quotes, strict=not self.spaced_quotes
        )
        try:
            for row in reader:
                yield row, reader.line_num
        except csv.Error as error:
            line = span.lines_before() + reader.line_num
            raise EvenscaleError(f"line {line} cannot be read: {error}. Check its quotes.") from None

    def _data(self, span: Span) -> Iterator[tuple[Row, int]]:
        records = self._records(_lines(io.BytesIO(span.read())), span)
        top_rows = 0 if span.start else self.layout.first_row
        return (record for record in islice(records, top_rows, None) if not is_blank(record[0]))

    def _locate(self, span: Span, row: int) -> str:
        line = f"line {span.lines_before() + next(islice(self._data(span), row, None))[1]}"
        return line if span.start else f"row {row + 1} ({line})"

    def _read_regular(self, text: bytes, skipped: int, schema: Schema) -> pl.DataFrame | None:
        """None if the text is irregular in any way that Polars refuses, or would let pass in silence."""
        if self.lone_returns or self.spaced_quotes:
            return None
        try:
            frame = pl.read_csv(text, has_header=False, separator=self.separator, skip_lines=skipped, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        # Polars pads a short row with nulls, though the gap may have been anywhere in it.
        if frame.width > 1 and frame[:, -1].has_nulls() and not self._rows_are_whole(frame, text, skipped):
            return None
        return frame

    def _rows_are_whole(self, frame: pl.DataFrame, text: bytes, skipped: int) -> bool:
        """Whether the text has as many separators as rows of full length would."""
        found = text.count(self.separator.encode(), sum(map(len, islice(io.BytesIO(text), skipped))))
        inside = frame.select(pl.col(pl.String).str.count_matches(self.separator, literal=True).sum())
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        return found - (sum(inside.row(0)) if inside.width else 0) in (
            filled * (frame.width - 1),
            frame.height * (frame.width - 1),
        )

    def _regular_copy(self, span: Span) -> bytes:
        width = len(self.layout.names)
        # Columns at the end that have no name may be left out of a row.
        named = max(
            (position for position, name in enumerate(self.layout.names, 1) if name != f"unnamed_{position}"), default=0
        )
        writer = csv.writer(copy := io.StringIO(newline=""))
        # Each row comes with the one `footer_rows` later, so the footer is known, and may have any length.
        rows, ahead = tee(self._data(span))
        for (row, line), later in zip_longest(rows, islice(ahead, self.footer_rows * span.last, None)):
            if len(row) != width:
                if later and (len(row) < named or not is_blank(row[width:])):
                    raise EvenscaleError(
                        f"line {span.lines_before() + line} has {len(row)} cells ({listing(row, 3)}), but the table "
                        f"has {width} columns. Correct it, quote any text that holds the separator, or set "
                        "--skip-rows or --footer-rows."
                    )
                row = [*row, *[""] * width][:width]
            writer.writerow(row)
        return copy.getvalue().encode()


def _lines(file: IO[bytes]) -> Iterator[str]:
    with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        while line := text.readline(MOST_LINE_BYTES):
            if len(line) == MOST_LINE_BYTES:
                raise line_too_long()
            yield line


def _plain_numbers(names: list[str], rows: list[Row]) -> dict[str, tuple[pl.DataType, bool]]:
    """The columns that open as plain numbers: their type, and whether they are neither identifier nor flag."""
    found: dict[str, tuple[pl.DataType, bool]] = {}
    body = [row for row in rows if len(row) == len(names)]
    for name, column in zip(names, zip(*body, strict=True), strict=False):
        cells = set(column) - {""}
        if all(map(_PLAIN.fullmatch, cells)) and not any(map(_CODE.match, cells)):
            whole = all(map(_WHOLE.fullmatch, cells))
            if whole or any("." in cell and not _DOUBTFUL.fullmatch(cell) for cell in cells):
                found[name] = (pl.Int64() if whole else pl.Float64(), len(cells) > 2 and not names_an_identifier(name))
    return found
