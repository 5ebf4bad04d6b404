"""From what the user typed to plain files on disk."""

import glob
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from xopen import xopen

from evenscale.errors import EvenscaleError
from evenscale.files.options import MOST_LINE_BYTES, Format, line_too_long

STANDARD_STREAM = "-"

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_COMPRESSED_OPENINGS = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_OPENINGS: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_JSON = re.compile(rb'(\xef\xbb\xbf)?[\s[]*\{\s*"')
_SUFFIXES: dict[str, Format] = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet"}


def expand(patterns: Sequence[str]) -> list[Path]:
    """A name is a pattern only if no file has it."""
    paths = []
    for pattern in patterns:
        if pattern == STANDARD_STREAM or Path(pattern).exists():
            paths.append(Path(pattern))
        elif matches := sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207 (it may be absolute)
            paths += map(Path, matches)
        else:
            raise EvenscaleError(f"There is no file {pattern}.")
    for path in paths:
        if path.is_dir():
            raise EvenscaleError(f"{path} is a folder. Name its files, as in '{path}/*.csv'.")
    return paths


def plain_file(path: Path, scratch: Path) -> Path:
    """The file itself, or a copy in `scratch` that is uncompressed and can be read twice."""
    if str(path) == STANDARD_STREAM or not path.is_file():
        with (
            (scratch / "piped").open("wb") as copy,
            sys.stdin.buffer if str(path) == STANDARD_STREAM else path.open("rb") as pipe,
        ):
            shutil.copyfileobj(pipe, copy)
        path = scratch / "piped"
    if not opening(path).startswith(_COMPRESSED_OPENINGS) and path.suffix.lower() != ".bz2":
        return path
    with (scratch / "unpacked").open("wb") as copy:
        try:
            with xopen(path, "rb", threads=0) as packed:
                while chunk := packed.read(MOST_LINE_BYTES):
                    text = not copy.tell() and not chunk.startswith(tuple(_OPENINGS))
                    if text and len(chunk) == MOST_LINE_BYTES and b"\n" not in chunk and b"\r" not in chunk:
                        raise line_too_long()  # Before unpacking all of it.
                    copy.write(chunk)
        except EvenscaleError:
            raise
        except Exception as error:  # Each codec has error classes of its own.
            raise EvenscaleError(f"it cannot be unpacked: {error}") from None
    return scratch / "unpacked"


def opening(path: Path, size: int = 16) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def format_of(path: Path, name: Path) -> Format:
    """By the first bytes, since files are often misnamed, and then by the name."""
    start = opening(path, 256)
    if _JSON.match(start):
        return "jsonl"
    by_name = _SUFFIXES.get(extension_of(name).removesuffix(compression_of(name)), "csv")
    return next((kind for mark, kind in _OPENINGS.items() if start.startswith(mark)), by_name)


def compression_of(path: Path) -> str:
    return path.suffix.lower() if path.suffix.lower() in COMPRESSED_SUFFIXES else ""


def extension_of(path: Path) -> str:
    """Such as ".csv" or ".csv.gz"."""
    return "".join(path.suffixes[-2 if compression_of(path) else -1 :]).lower()
