"""One pool of threads, safe after a fork, from several callers at once, and when tasks nest."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from numba import config

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below this many values, waking a thread costs more than it saves.
THREADED_VALUES = 1 << 18

_pool: ThreadPoolExecutor
_alone = ContextVar("alone", default=False)


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max(1, config.NUMBA_NUM_THREADS - 1), "evenscale")


_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # Threads do not survive a fork.


@contextmanager
def on_one_thread() -> Iterator[None]:
    """For a task on a cluster, whose scheduler has given the other cores to other tasks."""
    before = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(before)


def spread(work: Callable[[Task], Result], tasks: Sequence[Task], values: int) -> list[Result]:
    """Do tasks that touch `values` values in all. The results, and the first error, follow task order."""
    helpers = min(config.NUMBA_NUM_THREADS, len(tasks)) - 1
    if helpers < 1 or values < THREADED_VALUES or _alone.get():
        return [work(task) for task in tasks]

    waiting = list(enumerate(tasks))[::-1]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def drain() -> None:
        while not errors:
            try:
                position, task = waiting.pop()
            except IndexError:
                return
            try:
                results[position] = work(task)
            except BaseException as error:
                errors[position] = error

    # The caller works too and waits only for helpers that started, so a busy pool cannot deadlock it.
    futures = [_pool.submit(drain) for _ in range(helpers)]
    drain()
    for future in futures:
        if not future.cancel():
            future.result()
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(tasks))]
