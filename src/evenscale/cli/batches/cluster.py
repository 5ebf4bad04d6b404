"""A Dask cluster as the pool. Its workers must see the files under the same paths."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import cloudpickle
from dask import delayed
from distributed import Client, KilledWorker, as_completed

from evenscale.cli.batches.pool import Item, Pool, Result, with_progress
from evenscale.cli.batches.worker import run_task
from evenscale.engines.dask_tasks import merge_in_tree
from evenscale.errors import EvenscaleError
from evenscale.scaling.passes import Merged

_PATIENCE = 15


class ClusterPool(Pool):
    remote = True

    def __init__(self, client: Any) -> None:
        self.client = client

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], doing: str = "Opening") -> Iterator[Result]:
        futures = self._start(work, items)
        return (future.result() for future in with_progress(futures, len(futures), doing))

    def reduce(self, work: Callable[[Item], Merged | None], items: Sequence[Item], doing: str) -> Merged | None:
        futures = self._start(work, items)
        total = self.client.compute(merge_in_tree([delayed(future) for future in futures]))
        finishing, count = as_completed(futures, loop=self.client.loop), len(futures)
        del futures  # A summary is freed as soon as it has been merged.
        for future in with_progress(finishing, count, doing):
            if future.status == "error":
                future.result()
        result: Merged | None = total.result()
        return result

    def _start(self, work: Callable[[Item], Any], items: Sequence[Item]) -> list[Any]:
        return list(
            self.client.map(partial(run_task, cloudpickle.dumps(work)), list(map(cloudpickle.dumps, items)), pure=False)
        )


@contextmanager
def connect(address: str) -> Iterator[ClusterPool]:
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EvenscaleError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            yield ClusterPool(client)
        except KilledWorker:
            raise EvenscaleError("The cluster's workers kept dying on one batch. Give each at least 1 GB.") from None
