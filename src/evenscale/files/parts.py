"""Opening a file of any supported format, as parts that are each small enough to read."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from evenscale.errors import EvenscaleError
from evenscale.files.delimited import open_delimited
from evenscale.files.options import Part, ReadOptions
from evenscale.files.sources import STANDARD_STREAM, format_of, plain_file
from evenscale.files.stored import open_stored
from evenscale.files.workbook import read_workbook


def open_file(named: tuple[str, Path], options: ReadOptions, known: Collection[str], scratch: Path) -> list[Part]:
    """`named` is the file as typed and as found. `known` are the names that its header is expected to have."""
    typed, path = named
    label = "standard input" if typed == STANDARD_STREAM else typed
    scratch = Path(mkdtemp(dir=scratch))
    with naming_file(label, "a table"):
        plain = plain_file(path, scratch)
        kind = format_of(plain, path)
    with naming_file(label, kind):
        if kind == "csv":
            parts = open_delimited(plain, options, known, scratch)
        elif kind == "xlsx":
            parts = [Part(partial(read_workbook, plain, options, known), 1.0)]
        else:
            parts = open_stored(plain, kind, options, scratch)
    return [
        part._replace(label=label, format=kind, first=position == 0, last=position == len(parts) - 1)
        for position, part in enumerate(parts)
    ]


@contextmanager
def naming_file(label: str, kind: str) -> Iterator[None]:
    try:
        yield
    except EvenscaleError as error:
        raise type(error)(f"{label}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise EvenscaleError(f"{label}: it is damaged, or is not {kind}: {error}") from None
