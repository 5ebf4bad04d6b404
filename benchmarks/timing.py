"""Timing rivals side by side, and printing the result."""

import gc
import os
import platform
import time
import tracemalloc
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

Job = Callable[[], Any]


def race(jobs: dict[str, Job], rounds: int, budget: float = 4.0) -> dict[str, float]:
    """Each job's best milliseconds over rounds of five runs, or as many as its budget of seconds allows.

    The jobs take turns, so that a busy spell hits all. Runs follow each other because a virtual machine
    hands idle memory back to its host, and the next large array pays for fetching it.
    """
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            gc.collect()
            for _ in range(5):
                if sum(times[name]) < budget:
                    start = time.perf_counter()
                    result = job()
                    times[name].append(time.perf_counter() - start)
                    del result
    return {name: 1000 * min(seconds) for name, seconds in times.items()}


def peak_megabytes(job: Job) -> float:
    """The most that Python, NumPy and Numba held at once. Polars' own allocations are not visible."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def print_machine() -> None:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn", "polars"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}")


def print_header(title: str, headings: Sequence[str]) -> None:
    print(f"\n{title}\n")
    print_row(headings)
    print_row(["---"] * len(headings))


def print_row(cells: Sequence[Any]) -> None:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
        return "-" if cell is None else str(cell)

    print(f"| {' | '.join(map(text, cells))} |", flush=True)
