"""Formats that store their own column names and types."""

import io
import json
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import polars as pl

from evenscale.errors import EvenscaleError
from evenscale.files.decoding import with_utf8
from evenscale.files.options import Cells, Format, Part, ReadOptions, check_width, part_bytes, part_rows
from evenscale.files.sources import opening
from evenscale.files.spans import Span, cut


def open_stored(path: Path, kind: Format, options: ReadOptions, scratch: Path) -> list[Part]:
    if kind == "jsonl":
        return with_utf8(_open_json, path, options.encoding, scratch)
    if kind == "arrow" and not opening(path).startswith(b"ARROW1"):
        return [Part(partial(_read_stream, path), 1.0)]  # A stream has no index to its batches.
    table = _scan(path, kind)
    width, rows = len(table.collect_schema()), table.select(pl.len()).collect().item()
    check_width(width)
    size = part_rows(width, path.stat().st_size / max(rows, 1))
    count = max(round(rows / size), 1)
    ends = [rows * position // count for position in range(count + 1)]
    return [Part(partial(_read_rows, path, kind, start, stop), (stop - start) / size) for start, stop in pairwise(ends)]


def _scan(path: Path, kind: Format) -> pl.LazyFrame:
    return (pl.scan_parquet if kind == "parquet" else pl.scan_ipc)(path, glob=False, hive_partitioning=False)


def _read_rows(path: Path, kind: Format, start: int, stop: int, _: Callable[..., object]) -> Cells:
    frame = _checked(_scan(path, kind).slice(start, stop - start).collect())
    return Cells(frame, typed=True, locate=lambda row: f"row {start + row + 1}")


def _read_stream(path: Path, _: Callable[..., object]) -> Cells:
    with path.open("rb") as file:
        return Cells(_checked(pl.read_ipc_stream(file)), typed=True)


def _checked(frame: pl.DataFrame) -> pl.DataFrame:
    if not frame.width:
        raise EvenscaleError("it is empty.")
    check_width(frame.width)
    return frame


def _open_json(path: Path) -> list[Part]:
    start = opening(path, 1 << 16)
    size = part_bytes(1, len(start) / max(start.count(b":"), 1))
    spans = cut(path, path.stat().st_size if start.lstrip().startswith(b"[") else size)  # An array has no lines.
    return [Part(partial(_read_json, span), (span.stop - span.start) / size) for span in spans]


def _read_json(span: Span, _: Callable[..., object]) -> Cells:
    """Numbers often come quoted, so its text is looked through as a CSV's is."""
    text = span.read()
    try:
        read = pl.read_json if text[:16].lstrip().startswith(b"[") else pl.read_ndjson
        frame = read(io.BytesIO(text), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        frame = _parse_slowly(text, span)
    if not span.start:
        return Cells(_checked(frame))

    def locate(row: int) -> str:
        filled = [number for number, line in enumerate(span.read().splitlines(), 1) if line.strip()]
        return f"line {span.lines_before() + filled[row]}"

    return Cells(_checked(frame), locate=locate)


def _parse_slowly(text: bytes, span: Span) -> pl.DataFrame:
    """Python's parser takes the NaN that Python writes, and can name a bad line."""
    records = []
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text), "utf-8-sig"), 1):
        try:
            records += [dict(json.loads(line).items())] if line.strip() else []
        except (json.JSONDecodeError, AttributeError, RecursionError):
            place = span.lines_before() + number
            raise EvenscaleError(f"line {place} is not one JSON object: {line.strip()[:60]!r}.") from None
    return pl.from_dicts(records, infer_schema_length=None, strict=False) if records else pl.DataFrame()
