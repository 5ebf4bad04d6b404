"""Where a command's output goes: a file that appears whole, or standard output."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from evenscale.cli.display import until_reader_leaves
from evenscale.errors import SettingsError
from evenscale.files.atomic import replacing
from evenscale.files.sources import STANDARD_STREAM


@contextmanager
def writing(output: Path) -> Iterator[Path]:
    if str(output) == STANDARD_STREAM:
        with until_reader_leaves():
            yield output
    else:
        with replacing([output]) as (draft,):
            yield draft


def write_bytes(output: Path, data: bytes) -> None:
    with writing(output) as draft:
        if str(draft) == STANDARD_STREAM:
            sys.stdout.buffer.write(data)
            sys.stdout.flush()
        else:
            draft.write_bytes(data)


def refuse_overwriting(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    for output in outputs:
        if output.is_file() and any(path.is_file() and path.samefile(output) for path in inputs):
            raise SettingsError(f"{output} is also an input, and would be overwritten. Choose another output.")
