"""Scoring components or clusters, on a yardstick that is the same under every scaling.

Explained variance, inertia and the silhouette are measured in the scaled space, where one huge column
looks like perfect structure. Here every column counts the same, whatever the model was given.
"""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from evenscale.advice.comparing.convergence import standardised
from evenscale.errors import EvenscaleError, SettingsError
from evenscale.kernels.jit import Floats

NAME = "explained share"
MEANING = (
    "The score is the share of each numeric column's variation in held-out rows that the components or clusters "
    "explain, averaged over the columns, as values and as ranks."
)


def yardstick(numbers: Floats) -> Floats:
    """The columns as values and as ranks, since either alone would favour the scaling that resembles it."""
    present = ~np.isnan(numbers)
    if not present.any():
        raise EvenscaleError("Every numeric column is empty, so there is no structure to find.")
    columns = [
        np.where(seen, column, np.median(column[seen]))
        for column, seen in zip(numbers.T, present.T, strict=True)
        if seen.any()
    ]
    values = np.array(columns).T
    return standardised(np.hstack([values, rankdata(values, axis=0)]))


def explained_share(model: Any, train: Floats, test: Floats, known: Floats, wanted: Floats) -> float:
    """How well a fitted model's output gives the yardstick, by a regression on the training rows."""
    if hasattr(model, "predict"):
        clusters = np.unique(labels := model.predict(train))
        seen, unseen = labels[:, None] == clusters, model.predict(test)[:, None] == clusters
    elif hasattr(model, "transform"):
        seen, unseen = np.asarray(model.transform(train)), np.asarray(model.transform(test))
    else:
        raise SettingsError(f"{type(model).__name__} can neither predict nor transform new rows. Give `scoring`.")
    outputs = standardised(np.vstack([seen, unseen], dtype=np.float64))
    outputs -= outputs[: len(train)].mean(axis=0)
    known, wanted = known - known.mean(axis=0), wanted - known.mean(axis=0)
    residuals = wanted - outputs[len(train) :] @ np.linalg.lstsq(outputs[: len(train)], known)[0]
    left, total = (residuals**2).sum(axis=0), (wanted**2).sum(axis=0)
    varies = (np.ptp(known, axis=0) > 0) & (total > 0)
    return float(np.maximum(1 - left[varies] / total[varies], 0).mean()) if varies.any() else 0.0
