"""Where the work on batches is done: here, one after another, or on a Dask cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from evenscale.errors import needing_extra
from evenscale.scaling.passes import Merged, merged

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    remote = False

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], doing: str = "Opening") -> Iterator[Result]:
        """The results in order. `doing` labels the progress bar."""
        return map(work, with_progress(items, len(items), doing))

    def reduce(self, work: Callable[[Item], Merged | None], items: Sequence[Item], doing: str) -> Merged | None:
        return merged(self.map(work, items, doing))


@contextmanager
def open_pool(scheduler: str | None) -> Iterator[Pool]:
    if scheduler is None:
        yield Pool()
        return
    with needing_extra("dask"):
        from evenscale.cli.cluster import connect
    with connect(scheduler) as pool:
        yield pool


def with_progress(items: Iterable[Any], count: int, doing: str) -> Iterable[Any]:
    if count < 2 or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import Progress

    def tracked() -> Iterator[Any]:
        # Standard output may carry data, so it is left as it is.
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
            yield from progress.track(items, count, description=doing)

    return tracked()
