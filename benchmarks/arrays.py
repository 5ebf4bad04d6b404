"""Methods in memory, beside scikit-learn, hand-written Polars expressions and a plain copy."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn import preprocessing
from timing import peak_megabytes, print_header, print_row, race

import evenscale as es


class Case(NamedTuple):
    name: str
    estimator: str
    options: dict[str, Any]
    expression: Callable[[pl.Expr], pl.Expr] | None = None
    subsamples: bool = False  # scikit-learn's default is timed, and its result on all rows is compared.


def _robust(x: pl.Expr) -> pl.Expr:
    return (x - x.median()) / (x.quantile(0.75, "linear") - x.quantile(0.25, "linear"))


def _standard(x: pl.Expr) -> pl.Expr:
    return (x - x.mean()) / x.std(ddof=0)


LINEAR = [
    Case("standard", "StandardScaler", {}, _standard),
    Case("minmax", "MinMaxScaler", {}, lambda x: (x - x.min()) / (x.max() - x.min())),
    Case("maxabs", "MaxAbsScaler", {}, lambda x: x / pl.max_horizontal(x.max(), -x.min())),
    Case("robust", "RobustScaler", {}, _robust),
]
CASES = [
    *LINEAR,
    Case("quantile", "QuantileTransformer", {}, subsamples=True),
    Case("quantile-normal", "QuantileTransformer", {"output_distribution": "normal"}, subsamples=True),
    Case("10 bins, one-hot", "KBinsDiscretizer", {"n_bins": 10}, subsamples=True),
    Case("10 bins, ordinal", "KBinsDiscretizer", {"n_bins": 10, "encode": "ordinal"}, subsamples=True),
    Case("yeo-johnson", "PowerTransformer", {}),
    Case("box-cox", "PowerTransformer", {"method": "box-cox"}),
    Case("rows to length 1", "Normalizer", {}),
]


def fit_transform(library: Any, case: Case, data: Any, **more: Any) -> Any:
    return getattr(library, case.estimator)(**case.options, **more).fit_transform(data)


def select(frame: pl.DataFrame, expression: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    return frame.lazy().select(expression(pl.col(name)) for name in frame.columns if name != "group").collect()


def check_agreement(case: Case, data: np.ndarray) -> float | None:
    """Raise unless the results agree. For a power transform, return the largest gap between the lambdas."""
    ours = getattr(es, case.estimator)(**case.options)
    theirs = getattr(preprocessing, case.estimator)(**case.options, **({"subsample": None} if case.subsamples else {}))
    gaps = abs(ours.fit_transform(data) - theirs.fit_transform(data))
    if case.estimator == "KBinsDiscretizer":  # scikit-learn's rounding can move an edge by one row.
        assert gaps.sum() <= 20 * data.shape[1], case.name
    else:
        assert gaps.max() < 1e-5, (case.name, gaps.max())
    return float(abs(ours.lambdas_ - theirs.lambdas_).max()) if hasattr(ours, "lambdas_") else None


def methods(data: np.ndarray, rounds: int, only: str) -> None:
    frame = pl.from_numpy(data)
    headings = [
        "method",
        "evenscale ms",
        "scikit-learn ms",
        "ratio",
        "Polars ms",
        "transform / copy",
        "MB",
        "scikit-learn MB",
    ]
    print_header(f"fit_transform of a row-major array, {data.shape}, {data.nbytes / 1e6:.0f} MB", headings)
    lambda_gaps = {}
    for case in CASES:
        if only not in case.name:
            continue
        lambda_gaps[case.name] = check_agreement(case, data)
        fitted = getattr(es, case.estimator)(**case.options).fit(data)
        jobs = {
            "ours": partial(fit_transform, es, case, data),
            "theirs": partial(fit_transform, preprocessing, case, data),
            "transform": partial(fitted.transform, data),
            "copy": data.copy,
        }
        if case.expression:
            jobs["polars"] = partial(select, frame, case.expression)
            np.testing.assert_allclose(jobs["polars"]().to_numpy(), jobs["ours"](), rtol=1e-9, atol=1e-9)
        ms = race(jobs, rounds)
        memory = [peak_megabytes(jobs[name]) if ms[name] < 5000 else None for name in ("ours", "theirs")]
        ratios = [ms["theirs"] / ms["ours"], ms.get("polars"), ms["transform"] / ms["copy"]]
        print_row([case.name, ms["ours"], ms["theirs"], *ratios, *memory])
    for name, gap in lambda_gaps.items():
        if gap is not None:
            print(f"\n{name}: lambda is within {gap:.0e} of SciPy's maximum-likelihood value")


def containers(data: np.ndarray, rounds: int, only: str) -> None:
    names = [f"c{position}" for position in range(data.shape[1])]
    frame = pl.from_numpy(data, names)
    inputs = {
        "row-major": data,
        "column-major": np.asfortranarray(data),
        "float32": data.astype(np.float32),
        "pandas": pd.DataFrame(data, columns=names),
        "Polars": frame,
        "Arrow": frame.to_arrow(),
        "150 x 5": data[:150, :5].copy(),
        "1,000 x 5,000": np.resize(data, (1000, 5000)),
    }
    cases = [case for case in LINEAR[::3] if only in case.name]
    print_header(
        "Scaler(method).fit_transform: ms, and ratio to scikit-learn",
        ["input", *(f"{case.name} {unit}" for case in cases for unit in ("ms", "ratio"))],
    )
    for label, table in inputs.items():
        cells: list[Any] = [label]
        for case in cases:
            ours, theirs = (
                partial(es.Scaler(case.name).fit_transform, table),
                partial(fit_transform, preprocessing, case, table),
            )
            np.testing.assert_allclose(np.asarray(ours()), theirs(), rtol=1e-4, atol=1e-4)
            ms = race({"ours": ours, "theirs": theirs}, rounds)
            cells += [ms["ours"], ms["theirs"] / ms["ours"]]
        print_row(cells)


def expressions(data: np.ndarray, rounds: int, only: str) -> None:
    frame = pl.from_numpy(data)
    contests = {case.name: (case.name, case.expression) for case in LINEAR}
    contests["10 bins"] = (es.methods.Bins(10), lambda x: x.qcut(10, labels=list("0123456789"), left_closed=True))
    print_header("Scaler on a Polars frame, against expressions", ["method", "evenscale ms", "Polars ms", "ratio"])
    for label, (method, expression) in contests.items():
        if only in label:
            ours, theirs = partial(es.Scaler(method).fit_transform, frame), partial(select, frame, expression)
            assert (
                np.isclose(ours().to_numpy(), theirs().cast(pl.String).cast(float).to_numpy(), atol=1e-9).mean()
                > 0.9999
            )
            ms = race({"ours": ours, "theirs": theirs}, rounds)
            print_row([label, ms["ours"], ms["theirs"], ms["theirs"] / ms["ours"]])


def choosing(data: np.ndarray, rounds: int, only: str) -> None:
    print_header("auto, against scikit-learn's StandardScaler", ["data", "evenscale ms", "scikit-learn ms", "ratio"])
    bell = np.random.default_rng(0).normal(size=data.shape)
    for label, table in {"as given": data, "normal": bell, "1,000 x 5,000": np.resize(data, (1000, 5000))}.items():
        ours, theirs = (partial(make().fit_transform, table) for make in (es.Scaler, preprocessing.StandardScaler))
        ms = race({"ours": ours, "theirs": theirs}, rounds)
        print_row([label, ms["ours"], ms["theirs"], ms["theirs"] / ms["ours"]])


def windows(data: np.ndarray, rounds: int, only: str) -> None:
    frame = pl.from_numpy(data)
    keys = np.random.default_rng(1).integers(0, 1 << 30, len(data))

    def rolling(x: pl.Expr) -> pl.Expr:
        return (x - x.rolling_mean(100)) / x.rolling_std(100, ddof=0)

    def over_group(x: pl.Expr) -> pl.Expr:
        return (x - x.mean().over("group")) / x.std(ddof=0).over("group")

    contests = {
        f"{count:,} groups": (es.Scaler("standard", by="group"), frame.with_columns(group=keys % count), over_group)
        for count in (10, 1000)
    }
    named = frame.with_columns(group="store " + pl.Series(keys % 100).cast(pl.String))
    contests["100 groups named by text"] = (es.Scaler("standard", by="group"), named, over_group)
    contests["window of 100"] = (es.RollingScaler(window=100, min_periods=100), frame, rolling)
    print_header("Standardising a Polars frame by group and by window", ["job", "evenscale ms", "Polars ms", "ratio"])
    for label, (scaler, table, expression) in contests.items():
        if only not in label:
            continue
        ours, theirs = partial(scaler.fit_transform, table), partial(select, table, expression)
        np.testing.assert_allclose(ours().select(frame.columns).to_numpy(), theirs().to_numpy(), atol=1e-6)
        ms = race({"ours": ours, "theirs": theirs}, rounds)
        print_row([label, ms["ours"], ms["theirs"], ms["theirs"] / ms["ours"]])
