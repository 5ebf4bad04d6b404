"""The feature map beside feature-engine's DropCorrelatedFeatures."""

from functools import partial

import numpy as np
import pandas as pd
from timing import print_header, print_row, race

import evenscale as es


def clustered(rows: int, columns: int, gaps: float) -> pd.DataFrame:
    """Families of about ten columns, each a noisy copy of its family's factor."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(columns // 10, rows))[rng.integers(columns // 10, size=columns)]
    values += rng.normal(size=values.shape) * rng.uniform(0.2, 1.2, (columns, 1))
    values[rng.random(values.shape) < gaps] = np.nan
    return pd.DataFrame(values.T).add_prefix("x")


def support(selector: es.FeatureMap, frame: pd.DataFrame) -> np.ndarray:
    """The choice is made on first use, so `fit` alone would leave it out of the time."""
    return selector.fit(frame).get_support()


def redundant(data: np.ndarray, rounds: int, only: str) -> None:
    """`data` has no correlations, so it gives only the number of rows, up to 20,000."""
    from feature_engine.selection import DropCorrelatedFeatures

    rows = min(len(data), 20_000)
    print_header("Feature map", ["fit", "evenscale ms", "kept", "feature-engine ms", "kept", "ratio"])
    for columns, gaps, method in [
        (500, 0, "pearson"), (500, 0.05, "pearson"), (500, 0, "spearman"), (5000, 0, "pearson"), (5000, 0.05, "pearson")
    ]:  # fmt: skip
        if only not in (label := f"{rows:,} x {columns:,}, {method}" + f", {gaps:.0%} missing" * bool(gaps)):
            continue
        frame = clustered(rows, columns, gaps)
        ours, theirs = es.FeatureMap(method=method), DropCorrelatedFeatures(method=method, threshold=0.67)
        jobs = {"ours": partial(support, ours, frame)}
        # The peer is too slow for 5,000 columns.
        ms = race(jobs | ({"theirs": partial(theirs.fit, frame)} if columns <= 500 else {}), rounds)
        np.testing.assert_allclose(ours.map_.correlations.matrix[:50, :50], frame.iloc[:, :50].corr(method), atol=1e-9)
        peer = [None] * 3
        if "theirs" in ms:
            peer = [ms["theirs"], columns - len(theirs.features_to_drop_), ms["theirs"] / ms["ours"]]
        print_row([label, ms["ours"], len(ours.map_.kept), *peer])
