"""What the target says of each column: which shape relates to it most simply, and how much it matters."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from evenscale.advice.models import Task
from evenscale.kernels.jit import Array, Floats, Integers

# In twice the log-likelihood. By chance, one more free parameter gains this much once in twenty times.
_COST_OF_A_CHANGE = 4.0
_TREES, _MOST_COLUMNS_AT_A_SPLIT = 40, 50
# No column is silenced, so each still inverts.
_LEAST_WEIGHT = 0.05
_MOST_MOVE = 4.0


def best_shapes(views: Sequence[Floats], free: Integers, task: Task, target: Array) -> Integers:
    """For each free column, the view of it under which a straight line through all the columns fits best.

    The views are one table scaled in several ways. A column leaves the first only for a clearly better fit.
    """
    rows, width = views[0].shape
    stacked = np.hstack([views[0], *(view[:, free] for view in views[1:])])
    stacked = z_scores(stacked)
    outputs = z_scores(target[:, None]) if task == "regression" else 1.0 * (target[:, None] == np.unique(target))
    outputs -= outputs.mean(axis=0)
    # A ridge of one row keeps columns that repeat each other solvable.
    gram, cross, total = stacked.T @ stacked + np.eye(stacked.shape[1]), stacked.T @ outputs, (outputs**2).sum()
    options = np.vstack([free, np.arange(width, stacked.shape[1]).reshape(-1, len(free))]).T
    used, shapes = np.arange(width), np.zeros(len(free), np.int64)
    for _ in range(2):
        for index, position in enumerate(free):
            # One solve for the other columns serves all of this one's options.
            others, own = np.delete(used, position), options[index]
            links = gram[np.ix_(others, own)]
            solved = np.linalg.solve(gram[np.ix_(others, others)], np.hstack([links, cross[others]]))
            through, fitted = solved[:, : len(own)], solved[:, len(own) :]
            gained = ((cross[own] - links.T @ fitted) ** 2).sum(axis=1) / (gram[own, own] - (links * through).sum(0))
            costs = rows * np.log(total - (cross[others] * fitted).sum() - gained)
            costs[1:] += _COST_OF_A_CHANGE
            shapes[index] = costs.argmin()
            used[position] = own[shapes[index]]
    return shapes


def relevance_weights(view: Floats, free: Integers, task: Task, target: Array) -> Floats:
    """Give each free column a share of the squared distance that equals its share of a forest's importance."""
    tried = min(-(-view.shape[1] // 2), _MOST_COLUMNS_AT_A_SPLIT)
    options = {"n_estimators": _TREES, "max_features": tried, "min_samples_leaf": 3, "random_state": 0}
    if task == "regression":
        forest = ExtraTreesRegressor(**options).fit(z_scores(view), z_scores(target))
    else:
        forest = ExtraTreesClassifier(**options, class_weight="balanced").fit(z_scores(view), target)
    importance: Floats = forest.feature_importances_[free]
    if not importance.any():
        return np.ones(len(free))
    weights = np.sqrt(importance / importance.mean())
    if (others := np.delete(forest.feature_importances_, free).sum()) > 0:
        # Flags and categories stay as they are, so the free columns move together to leave them their share.
        spread = np.delete(view, free, axis=1).var(axis=0).sum()
        weights *= np.clip(np.sqrt(spread / others * importance.mean()), 1 / _MOST_MOVE, _MOST_MOVE)
    # Rounded, so that the weight that `explain` prints is the one in use.
    return np.asarray(np.maximum(weights, _LEAST_WEIGHT).round(2))


def z_scores(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    # By way of the range, since squares of the values themselves could overflow or vanish.
    centred /= np.where(np.ptp(values, axis=0) > 0, np.ptp(values, axis=0), np.inf)
    scores: Floats = centred / np.where(centred.any(axis=0), centred.std(axis=0), 1.0)
    return scores
