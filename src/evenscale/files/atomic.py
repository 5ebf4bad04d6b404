"""Outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evenscale.errors import EvenscaleError


@contextmanager
def replacing(targets: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a path to write for each target. They replace the targets only once all are written.

    A killed process can leave a hidden `.evenscale-*` folder behind, but never half a file under a target's name.
    """
    with ExitStack() as stack:
        drafts, moves = [], []
        for target in targets:
            if target.is_dir():
                raise EvenscaleError(f"{target} is a folder. Give the name of a file.")
            if target.exists() and not target.is_file():  # A pipe or device is written to, never replaced.
                drafts.append(target)
                continue
            real = target.resolve()
            real.parent.mkdir(parents=True, exist_ok=True)
            folder = stack.enter_context(TemporaryDirectory(prefix=".evenscale-", dir=real.parent))
            drafts.append(Path(folder, target.name))
            moves.append((drafts[-1], real))
        yield drafts
        for draft, real in moves:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            if real.exists():
                shutil.copymode(real, draft)
        for draft, real in moves:
            draft.replace(real)
