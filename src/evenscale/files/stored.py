"""Formats that store their own column names and types."""

import json
from pathlib import Path

import polars as pl

from evenscale.errors import EvenscaleError
from evenscale.files.decoding import with_utf8
from evenscale.files.options import Cells, ReadOptions, check_width
from evenscale.files.sources import Format, opening


def read_stored(path: Path, kind: Format, options: ReadOptions, scratch: Path) -> Cells:
    if kind == "jsonl":
        frame = with_utf8(_read_json, path, options.encoding, scratch)
    else:
        with path.open("rb") as file:
            if kind == "parquet":
                frame = pl.read_parquet(file)
            elif opening(path).startswith(b"ARROW1"):
                frame = pl.read_ipc(file)
            else:
                frame = pl.read_ipc_stream(file)
    if not frame.width:
        raise EvenscaleError("it is empty.")
    check_width(frame.width)
    # In JSON, numbers often come quoted, so its text is looked through as a CSV's is.
    return Cells(frame, typed=kind != "jsonl")


def _read_json(path: Path) -> pl.DataFrame:
    try:
        with path.open("rb") as file:
            read = pl.read_json if opening(path).lstrip().startswith(b"[") else pl.read_ndjson
            return read(file, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        pass
    # Python's parser is slower, but it takes the NaN that Python writes, and can name a bad line.
    records = []
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                records += [dict(json.loads(line).items())] if line.strip() else []
            except (json.JSONDecodeError, AttributeError, RecursionError):
                raise EvenscaleError(f"line {number} is not one JSON object: {line.strip()[:60]!r}.") from None
    return pl.from_dicts(records, infer_schema_length=None, strict=False) if records else pl.DataFrame()
