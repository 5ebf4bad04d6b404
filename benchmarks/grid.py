"""Every drop-in class on every shape, container and kind of data, against scikit-learn. The worst cells come first."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from arrays import CASES, Case
from scipy import sparse
from sklearn import preprocessing
from timing import print_header, print_row

import evenscale as es

SHAPES = [(150, 5), (10_000, 50), (1_000_000, 20), (1_000, 5_000), (10_000_000, 3)]
WORST = 25


def _with_gaps(x: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(1).random(x.shape) < 0.05, np.nan, x)


def _names(x: np.ndarray) -> list[str]:
    return [f"c{position}" for position in range(x.shape[1])]


# Each kind of data is tried row-major, and each container with smooth data.
INPUTS: dict[str, Callable[[np.ndarray], Any]] = {
    "row-major": lambda x: x,
    "sorted": lambda x: np.sort(x, axis=0),
    "tied": lambda x: np.ceil(x),
    "column-major": np.asfortranarray,
    "float32": lambda x: x.astype(np.float32),
    "integers": lambda x: np.ceil(x * 1000).astype(np.int64),
    "with NaN": _with_gaps,
    "pandas": lambda x: pd.DataFrame(x, columns=_names(x)),
    "Polars": lambda x: pl.from_numpy(x, _names(x)),
    "Arrow": lambda x: pl.from_numpy(x, _names(x)).to_arrow(),
    "sparse": lambda x: sparse.csr_matrix(np.nan_to_num(x - _with_gaps(x), nan=1) * x),
}
KEEPING_ZEROS = {"StandardScaler": {"with_mean": False}, "RobustScaler": {"with_centering": False}}
TAKING_SPARSE = {*KEEPING_ZEROS, "MaxAbsScaler", "QuantileTransformer", "Normalizer"}


class Cell(NamedTuple):
    ratio: float
    method: str
    call: str
    shape: tuple[int, int]
    input: str
    ours: float
    theirs: float


def _best(job: Callable[[], Any], budget: float) -> tuple[float, Any]:
    """The best milliseconds of as many runs as fit in the budget. A first run may pay for fresh memory."""
    times: list[float] = []
    while (sum(times) < budget and len(times) < 200) or (len(times) < 4 and sum(times) < 10 * budget):
        result, start = None, time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return 1000 * min(times), result


def _times(library: Any, case: Case, table: Any, budget: float) -> dict[str, float]:
    options = case.options | (KEEPING_ZEROS.get(case.estimator, {}) if sparse.issparse(table) else {})
    estimator, times = getattr(library, case.estimator)(**options), {}
    times["fit"], _ = _best(partial(estimator.fit, table), budget)
    times["transform"], scaled = _best(partial(estimator.transform, table), budget)
    if hasattr(estimator, "inverse_transform"):
        times["inverse"], _ = _best(partial(estimator.inverse_transform, scaled), budget)
    apart = times["fit"] + times["transform"]
    slow = apart > 5000 * budget  # Then the sum is as good a measure, and halves the wait.
    times["fit_transform"] = apart if slow else _best(partial(estimator.fit_transform, table), budget)[0]
    return times


def _cells(only: str, budget: float) -> Iterator[Cell]:
    for shape in SHAPES:
        smooth = np.random.default_rng(0).lognormal(size=shape)
        for label, make in INPUTS.items():
            cases = [case for case in CASES if _wanted(case, shape, label, only)]
            table = make(smooth) if cases else None
            for case in cases:
                _times(es, case, table[:150] if shape[0] > 1000 else table, 1e-9)  # Compiles the kernels.
                ours, theirs = (_times(library, case, table, budget) for library in (es, preprocessing))
                for call, own in ours.items():
                    yield Cell(theirs[call] / own, case.name, call, shape, label, own, theirs[call])


def _wanted(case: Case, shape: tuple[int, int], label: str, only: str) -> bool:
    if label == "sparse" and case.estimator not in TAKING_SPARSE:
        return False
    if label == "with NaN" and case.estimator in ("KBinsDiscretizer", "Normalizer"):
        return False  # scikit-learn refuses it.
    if (
        case.estimator == "PowerTransformer"
        and shape[0] * shape[1] > 1e6
        and (label, case.name) != ("Polars", "yeo-johnson")
    ):
        return False  # scikit-learn takes a minute for each such cell.
    if shape[0] > 1e6 and case.subsamples and label != "row-major":
        return False  # Likewise.
    return all(word in f"{case.name} {shape[0]}x{shape[1]}, {label}" for word in only.split())


def grid(data: np.ndarray, rounds: int, only: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        cells = sorted(_cells(only, rounds / 100))
    print_header(
        f"Ratio to scikit-learn in {len(cells):,} cells", ["shape", "call", "cells", "least", "median", "below goal"]
    )
    for shape in SHAPES:
        for call in ("fit", "transform", "inverse", "fit_transform"):
            if own := [cell for cell in cells if (cell.shape, cell.call) == (shape, call)]:
                short = sum(cell.ratio < _goal(cell) for cell in own)
                print_row(
                    [f"{shape[0]:,} x {shape[1]:,}", call, len(own), own[0].ratio, own[len(own) // 2].ratio, short]
                )
    print_header(
        "The cells furthest from their goal", ["method", "call", "shape", "input", "ms", "scikit-learn ms", "ratio"]
    )
    for cell in sorted(cells, key=lambda cell: cell.ratio / _goal(cell))[:WORST]:
        shape_text = f"{cell.shape[0]:,} x {cell.shape[1]:,}"
        print_row([cell.method, cell.call, shape_text, cell.input, cell.ours, cell.theirs, cell.ratio])


def _goal(cell: Cell) -> float:
    return 3 if cell.call == "fit_transform" and cell.input != "sparse" else 1
