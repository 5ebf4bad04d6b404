"""What a command has while it runs: a pool, a scratch folder, and a way to open files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from evenscale.cli.batches.pool import Pool, open_pool
from evenscale.cli.batches.rows import Portion, Rows
from evenscale.cli.choices import Reading
from evenscale.cli.parsing import read_options
from evenscale.core.plan import Label
from evenscale.files.expectations import Expectations
from evenscale.files.read import Batch, open_table
from evenscale.files.sources import STANDARD_STREAM
from evenscale.files.spool import InMemory


class Workspace(NamedTuple):
    pool: Pool
    scratch: Path
    reading: Reading

    def open(self, paths: Sequence[Path], expectations: Expectations, missing: Sequence[Label]) -> Rows:
        options = read_options(self.reading, missing)
        first, later = open_table(paths, options, expectations, self.scratch, self.pool.map)
        # A table of one batch is at hand already, and is not worth sending anywhere.
        pool = self.pool if later[1:] else Pool()
        batches: list[Batch] = list(later) if pool.remote else [InMemory(first), *later[1:]]
        return Rows(first, list(map(Portion, batches)), pool)


@contextmanager
def workspace(reading: Reading, output: Path | None = None) -> Iterator[Workspace]:
    """Scratch files go beside the output: the temporary folder may live in memory, and a cluster cannot see it."""
    place = None if reading.scheduler is None else Path.cwd()
    if (
        output is not None
        and str(output) != STANDARD_STREAM
        and (output.is_file() or output.is_dir() or not output.exists())
    ):
        place = next(folder for folder in (output.resolve(), *output.resolve().parents) if folder.is_dir())
    with TemporaryDirectory(prefix=".evenscale-", dir=place) as scratch, open_pool(reading.scheduler) as pool:
        yield Workspace(pool, Path(scratch), reading)
