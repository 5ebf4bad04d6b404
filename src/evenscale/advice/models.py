"""The built-in models, and the target, score and folds that they are judged on."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestCentroid
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from evenscale.errors import EvenscaleError, SettingsError, suggestion
from evenscale.kernels.jit import Array, Integers
from evenscale.tables.base import Table
from evenscale.tables.picking import sample_rows, single_column

Task = Literal["classification", "regression"]
Split = tuple[Integers, Integers]

SUPERVISED = ("knn", "centroid", "svm", "linear", "neural", "tree")
UNSUPERVISED = ("pca", "kmeans")
SCORING: dict[Task, str] = {"classification": "balanced_accuracy", "regression": "r2"}
_MOST_NUMBERED_CLASSES = 20
_LEAST_SAMPLED_OF_A_CLASS = 10


class Target(NamedTuple):
    """`values` are the labels or numbers in `rows`, which are the positions of the rows that have one."""

    task: Task
    values: Array
    rows: Integers

    @classmethod
    def of(cls, y: Any, rows: int, task: Task | None = None) -> "Target":
        table = single_column(y, rows, "y")
        return cls.in_table(table, table.names[0], task)

    @classmethod
    def in_table(cls, table: Table, name: str, task: Task | None = None, missing: tuple[Any, ...] = ()) -> "Target":
        """Without a `task`, words, two values and a few whole numbers that repeat are classes."""
        if task not in (None, *SCORING):
            raise SettingsError(f"task is {task!r}. Use 'classification' or 'regression'.")
        if task == "regression" or (task is None and table.type_of(name) in ("float", "integer")):
            numbers = table.numbers([name], missing=missing)
            numbers.refuse_infinity()
            present = np.flatnonzero(~np.isnan(numbers[0]))
            distinct = np.unique(values := numbers[0][present].astype(np.float64))
            few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(values) // 3) and not (distinct % 1).any()
            if len(distinct) > 1 and (task or not (few or len(distinct) == 2)):
                return cls("regression", values, present)
        codes, labels = table.labelled(name).without(missing)
        if len(labels) < 2:
            raise EvenscaleError("The target has fewer than two different values, so there is nothing to predict.")
        # scikit-learn takes fractions for a regression target, so they become words.
        whole = all(isinstance(label, int) for label in labels)
        present = np.flatnonzero(codes >= 0)
        return cls("classification", np.array(labels if whole else list(map(str, labels)))[codes[present]], present)

    def sample(self, most: int | None) -> "Target":
        """About `most` rows, in their order. Classes keep their shares, but a rare one keeps a few rows."""
        if most is None or len(self.rows) <= most:
            return self
        chosen = sample_rows(len(self.rows), most)
        if self.task == "classification":
            classes = np.unique(self.values, return_inverse=True)[1]
            sizes, shuffled = np.bincount(classes), np.random.default_rng(0).permutation(len(classes))
            order = shuffled[np.argsort(classes[shuffled], kind="stable")]
            least = min(_LEAST_SAMPLED_OF_A_CLASS, max(most // len(sizes), 1))
            quota = np.maximum(np.rint(sizes * most / len(classes)), least)
            place = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            chosen = np.sort(order[place < np.repeat(quota, sizes)])
        return Target(self.task, self.values[chosen], self.rows[chosen])


def task_of(model: Any) -> Task | None:
    """The task that a model is made for, if it is made for one."""
    if isinstance(model, type) or not hasattr(model, "__sklearn_tags__"):
        return None
    return "classification" if is_classifier(model) else "regression" if is_regressor(model) else None


def build_model(name: str, task: Task | None, rows: int, columns: int = 3) -> Any:
    """An unfitted, seeded model that can learn from as few as `rows` rows of `columns` columns."""
    if name not in SUPERVISED + UNSUPERVISED:
        raise SettingsError(f"There is no model {name!r}. {suggestion(name, SUPERVISED + UNSUPERVISED)}")
    if name == "pca":
        return PCA(max(min(2, columns - 1, rows - 1), 1), random_state=0)
    if name == "kmeans":
        return KMeans(max(min(5, rows // 2), 1), n_init=3, random_state=0)
    if task is None:
        raise SettingsError(f"The model {name!r} needs a target. Give one, or use 'pca' or 'kmeans'.")
    classify = task == "classification"
    if name == "knn":
        return (KNeighborsClassifier if classify else KNeighborsRegressor)(max(min(5, rows // 2), 1))
    if name == "linear":
        return LogisticRegression(max_iter=1000) if classify else Ridge()
    if name == "tree":
        return (RandomForestClassifier if classify else RandomForestRegressor)(50, max_features="sqrt", random_state=0)
    if name == "centroid":
        if not classify:
            raise SettingsError("The model 'centroid' needs classes, and the target is a quantity. Use 'knn'.")
        return NearestCentroid()
    network = {"hidden_layer_sizes": (32,), "learning_rate_init": 0.01, "tol": 1e-3, "random_state": 0}
    if classify:
        return SVC() if name == "svm" else MLPClassifier(**network)
    # The margin of one and the step of the other are fixed numbers, which would depend on the target's unit.
    return TransformedTargetRegressor(SVR() if name == "svm" else MLPRegressor(**network), transformer=StandardScaler())


def seeded(model: Any) -> Any:
    """A copy that meets the same randomness under every scaling, and on every run."""
    unset = [name for name, value in model.get_params().items() if name.endswith("random_state") and value is None]
    return clone(model).set_params(**dict.fromkeys(unset, 0))


def default_splits(
    rows: int, target: Target | None, groups: Array | None = None, folds: int = 5, repeats: int = 1
) -> list[Split]:
    """Shuffled, seeded folds that keep the shares of classes, and keep each group on one side."""
    classes = target.values if target and target.task == "classification" else None
    folds = min(folds, rows // 2, rows if groups is None else len(np.unique(groups)))
    if classes is not None:
        folds = min(folds, int(np.unique(classes, return_counts=True)[1].max()))
    if folds < 2:
        raise EvenscaleError(
            f"These {rows} rows cannot be cross-validated. That takes four rows, two groups if there are groups, "
            "and a class that repeats if there are classes."
        )
    plain, grouped = (KFold, GroupKFold) if classes is None else (StratifiedKFold, StratifiedGroupKFold)
    splitters = [(plain if groups is None else grouped)(folds, shuffle=True, random_state=n) for n in range(repeats)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        return [split for splitter in splitters for split in splitter.split(np.empty(rows), classes, groups)]
