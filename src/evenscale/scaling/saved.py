"""The saved scaler: versioned JSON that holds numbers and names, and no code."""

from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from evenscale.core.lines import Lines
from evenscale.core.plan import Plan
from evenscale.core.profile import Profile
from evenscale.errors import SavedScalerError
from evenscale.scaling.settings import Settings

FORMAT = "evenscale"
VERSION = 1
MOST_BYTES = 1 << 30


class _Header(Struct):
    format: str
    version: int


class Saved(Struct, frozen=True, forbid_unknown_fields=True):
    format: str
    version: int
    settings: Settings
    plan: Plan
    profile: Profile | None = None  # Only a check for drift needs it, so it may be cut from the file.


def encode(settings: Settings, plan: Plan, profile: Profile | None) -> bytes:
    compact = msgspec.json.encode(Saved(FORMAT, VERSION, settings, plan, profile), enc_hook=_plain)
    text = msgspec.json.format(compact, indent=1) + b"\n"
    if len(text) > MOST_BYTES:
        raise SavedScalerError(
            f"The scaler would take {len(text)} bytes, and the limit is {MOST_BYTES}. Use fewer groups."
        )
    return text


def _plain(value: Lines | np.generic) -> object:
    return list(value) if isinstance(value, Lines) else value.item()


def read(path: Path) -> Saved:
    # Where the size is not known beforehand, as with a pipe, the read stops at the limit.
    with path.open("rb") as file:
        too_large = path.stat().st_size > MOST_BYTES or len(text := file.read(MOST_BYTES + 1)) > MOST_BYTES
    if too_large:
        raise SavedScalerError(f"{path} is larger than the {MOST_BYTES} bytes that a saved scaler may take.")
    text = text.removeprefix(b"\xef\xbb\xbf")
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format == FORMAT and header.version == VERSION:
            return msgspec.json.decode(text, type=Saved)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise SavedScalerError(
            f"{path} is damaged, or is not a saved scaler: {error}. Fit and save it again."
        ) from None
    if header.format == FORMAT and header.version > VERSION:
        raise SavedScalerError(
            f"{path} has format version {header.version}, from a newer evenscale; this one reads up to {VERSION}. "
            "Upgrade evenscale."
        )
    raise SavedScalerError(f"{path} is not a saved scaler: it has format {header.format!r}, version {header.version}.")
