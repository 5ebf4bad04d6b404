"""Where the work on batches is done: here, two at a time, or on a Dask cluster."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from evenscale.errors import needing_extra
from evenscale.scaling.passes import Merged, merged

Item = TypeVar("Item")
Result = TypeVar("Result")

_AT_ONCE = 2


class Pool:
    remote = False

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], doing: str = "Opening") -> Iterator[Result]:
        """The results in order. `doing` labels the progress bar."""
        return iter(with_progress(_ahead(work, items) if items[1:] else map(work, items), len(items), doing))

    def reduce(self, work: Callable[[Item], Merged | None], items: Sequence[Item], doing: str) -> Merged | None:
        return merged(self.map(work, items, doing))


def _ahead(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Polars parses the next batch on the core that Python's share of this one leaves idle."""
    with ThreadPoolExecutor(_AT_ONCE, "batches") as threads:
        started = deque(threads.submit(work, item) for item in items[: _AT_ONCE - 1])
        for item in items[_AT_ONCE - 1 :]:
            started.append(threads.submit(work, item))
            yield started.popleft().result()
        while started:
            yield started.popleft().result()


@contextmanager
def open_pool(scheduler: str | None) -> Iterator[Pool]:
    if scheduler is None:
        yield Pool()
        return
    with needing_extra("dask"):
        from evenscale.cli.batches.cluster import connect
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
