"""Cutting a text file into spans of whole records, which can then be read apart."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evenscale.errors import EvenscaleError
from evenscale.files.options import MOST_LINE_BYTES, line_too_long

_BLOCK = 1 << 22


class Span(NamedTuple):
    path: Path
    start: int
    stop: int
    last: bool

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return file.read(self.stop - self.start)

    def lines_before(self) -> int:
        """Slow: for an error message."""
        blocks = (Span(self.path, at, min(at + _BLOCK, self.start), False) for at in range(0, self.start, _BLOCK))
        return sum(block.count(b"\n") or block.count(b"\r") for block in map(Span.read, blocks))


def cut(path: Path, size: int, quoted: re.Pattern[bytes] | None = None) -> list[Span]:
    """Spans of about `size` bytes. `quoted` matches up to a quote that opens a cell and does not close.

    Raises UnicodeDecodeError unless the whole file is UTF-8.
    """
    total, spans, start = path.stat().st_size, list[Span](), 0
    while True:
        last = total - start <= size * 3 // 2
        text = Span(path, start, total if last else start + size, last).read()
        stop = total if last else start + _record_end(text, quoted)
        if not text.isascii():
            codecs.utf_8_decode(text, "strict", last)
        if stop == start and not last:
            if size > MOST_LINE_BYTES:
                unclosed = EvenscaleError("it has a quote that is never closed. Check its quotes.")
                raise unclosed if b"\n" in text or b"\r" in text else line_too_long()
            size *= 2
            continue
        spans.append(Span(path, start, stop, last))
        if last:
            return spans
        start = stop


def _record_end(text: bytes, quoted: re.Pattern[bytes] | None) -> int:
    """Just past the last line end that is not inside a cell, or 0."""
    end = len(text)
    while end := text.rfind(b"\n", 0, end) + 1 or text.rfind(b"\r", 0, end - 1) + 1:
        if quoted is None or b'"' not in text or _quotes_pair_up(text, end):
            break
        if (closed := quoted.match(text, 0, end)) is None or closed.end() == end:
            break
        end = closed.end()
    return end


def _quotes_pair_up(text: bytes, end: int) -> bool:
    """Whether no line has an odd number, as one with an inch mark or an open cell does."""
    characters = np.frombuffer(text, np.uint8, end)
    line_ends = np.flatnonzero(characters == text[end - 1])
    return not (np.searchsorted(np.flatnonzero(characters == ord('"')), line_ends) & 1).any()
