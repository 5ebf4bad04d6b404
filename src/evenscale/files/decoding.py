"""Turning a text file that is not UTF-8 into one that is."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

from charset_normalizer import from_bytes

from evenscale.errors import EvenscaleError, SettingsError
from evenscale.files.sources import opening

Result = TypeVar("Result")

_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_WINDOWS = ["cp1252", "cp1250", "cp1251", "cp1253", "cp932", "cp949", "gb18030"]


def with_utf8(read: Callable[[Path], Result], path: Path, encoding: str | None, scratch: Path) -> Result:
    """Read the file as it is or, if it proves not to be UTF-8, a copy that is."""
    if not (encoding or _is_wide(opening(path))):
        with suppress(UnicodeDecodeError):
            return read(path)
    return read(_utf8_copy(path, encoding, scratch))


def _is_wide(start: bytes) -> bool:
    return b"\0" in start[:4] or start.startswith((b"\xff\xfe", b"\xfe\xff"))


def _utf8_copy(path: Path, encoding: str | None, scratch: Path) -> Path:
    encoding = encoding or _guess(path)
    try:
        with (
            path.open(encoding=encoding, newline="") as source,
            (scratch / "utf8").open("w", encoding="utf-8", newline="") as copy,
        ):
            copy.writelines(iter(lambda: source.read(1 << 20), ""))
    except LookupError:
        raise SettingsError(f"there is no encoding {encoding!r}. Try --encoding cp1252.") from None
    except UnicodeError as error:
        raise EvenscaleError(f"it is not {encoding} text ({error}). Name its encoding with --encoding.") from None
    return scratch / "utf8"


def _guess(path: Path) -> str:
    if _is_wide(start := opening(path, 1 << 16)):
        if best := from_bytes(start, cp_isolation=_WIDE).best():
            return best.encoding
        raise EvenscaleError("it is not text, nor a table in a known format.")
    with path.open("rb") as file:
        telling = b"".join(islice((line for line in file if not line.isascii()), 1000))
    guesses = from_bytes(telling, cp_isolation=_WINDOWS, threshold=1)
    # A few accents fit many code pages equally well, and then the Western one is by far the likeliest.
    best = min(guesses, key=lambda guess: guess.chaos - 0.1 * ("cp1252" in guess.could_be_from_charset), default=None)
    encoding = "cp1252" if best is None or "cp1252" in best.could_be_from_charset else best.encoding
    warnings.warn(
        f"The text is not UTF-8, and was read as {encoding}. If it looks wrong, set --encoding.", stacklevel=1
    )
    return encoding
