"""One row at a time, as a web service scales it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import preprocessing
from timing import print_header, print_row, race

import evenscale as es

CALLS = 100
PEERS = {
    "standard": preprocessing.StandardScaler,
    "yeo-johnson": preprocessing.PowerTransformer,
    "quantile": preprocessing.QuantileTransformer,
}


def repeated(call: Callable[[Any], Any], row: Any) -> None:
    for _ in range(CALLS):
        call(row)


def one_row(data: np.ndarray, rounds: int, only: str) -> None:
    matrix = data[:5000]
    frame = pd.DataFrame(matrix).add_prefix("x")
    print_header(f"One row of {matrix.shape[1]} columns", ["job", "evenscale us", "scikit-learn us", "ratio"])
    for method, peer in PEERS.items():
        # scikit-learn takes no dict, so a dict is set against its array.
        for kind, train in (("array", matrix), ("dict", matrix), ("pandas", frame)):
            if only not in (label := f"{method}, {kind}"):
                continue
            ours, theirs, row = es.Scaler(method).fit(train), peer().fit(train), train[:1]
            call, own = (ours.transform_one, frame.iloc[0].to_dict()) if kind == "dict" else (ours.transform, row)
            result = list(call(own).values()) if kind == "dict" else call(own)
            np.testing.assert_allclose(np.ravel(result), theirs.transform(row)[0], atol=1e-5)
            ms = race(
                {"ours": partial(repeated, call, own), "theirs": partial(repeated, theirs.transform, row)}, rounds
            )
            print_row([label, ms["ours"] * 1000 / CALLS, ms["theirs"] * 1000 / CALLS, ms["theirs"] / ms["ours"]])
