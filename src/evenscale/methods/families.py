"""The kinds of model that differ in what they need of their input."""

import re
from collections.abc import Iterator
from typing import Any, Literal, cast, get_args

from evenscale.errors import SettingsError, suggestion

Family = Literal["knn", "svm", "linear", "neural", "pca", "kmeans", "tree"]

# An estimator is known by the "module.Class" of itself or an ancestor, so its library need not be imported.
# Trees get no scaling, which would harm any other model, so only the libraries' own classes count as trees.
_PATTERNS: dict[Family, str] = {
    "tree": r"^(sklearn\.tree|xgboost|lightgbm|catboost)\.|^sklearn\.ensemble\..*(Forest|Trees|Boost|Bagging)",
    "linear": r"\.linear_model\.|\.LinearSV[CR]$|\.LinearDiscriminantAnalysis$",
    "svm": r"\.(svm|kernel_ridge|kernel_approximation|gaussian_process)\.|\.KernelPCA$",
    "kmeans": r"\.(cluster|mixture)\.",
    "knn": r"\.(neighbors|manifold|semi_supervised)\.",
    "pca": r"\.(cross_)?decomposition\.",
    "neural": r"\.neural_network\.|^(torch|skorch|keras|scikeras|tensorflow)\.",
}
# Pipeline stages that leave the choice to those after them: they treat a column alike in any unit, or are the scaler.
_INDIFFERENT = r"^sklearn\..*\.(SimpleImputer|SelectKBest|SelectPercentile)$|^evenscale\..*\.Scaler$"
_WRAPPED = ("estimator", "regressor", "estimators")


def family_of(model: Any) -> Family | None:
    """The family that a name or an estimator stands for. None, the general choice, if it is unknown or mixed."""
    if isinstance(model, str):
        if model not in get_args(Family):
            raise SettingsError(f"There is no model family {model!r}. {suggestion(model, get_args(Family))}")
        return cast("Family", model)
    if model is None:
        return None
    if isinstance(model, type) or not (hasattr(model, "fit") or _family_by_class(model)):
        raise SettingsError(f"model is {model!r}. Give a family such as 'knn', or an estimator such as SVC().")
    families = set(_families_in(model))
    needy = families - {"tree"} or families
    return needy.pop() if len(needy) == 1 else None


def _families_in(model: Any) -> Iterator[Family | None]:
    """Of each part that is handed the scaled columns."""
    if isinstance(stages := getattr(model, "steps", None), list):
        for _, stage in stages:
            if hasattr(stage, "fit") and not re.search(_INDIFFERENT, _names(stage)[0]):
                yield from _families_in(stage)
                return
    if (grids := getattr(model, "param_grid", None) or getattr(model, "param_distributions", None)) is not None:
        for grid in grids if isinstance(grids, list) else [grids]:  # A search may swap whole models in.
            options = [option for values in grid.values() if isinstance(values, list | tuple) for option in values]
            yield from (family for option in options if hasattr(option, "fit") for family in _families_in(option))
    if getattr(model, "passthrough", False) is True:  # A stack's last model then sees the columns too.
        yield from _families_in(getattr(model, "final_estimator", None))
    wrapped = [part for name in _WRAPPED if (part := getattr(model, name, None)) is not None]
    for part in wrapped:
        for member in [pair[1] for pair in part if pair[1] != "drop"] if isinstance(part, list) else [part]:
            yield from _families_in(member)
    if not wrapped:
        yield _family_by_class(model)


def _names(model: Any) -> list[str]:
    return [f"{ancestor.__module__}.{ancestor.__name__}" for ancestor in type(model).__mro__]


def _family_by_class(model: Any) -> Family | None:
    found = (family for name in _names(model) for family, pattern in _PATTERNS.items() if re.search(pattern, name))
    family = next(found, None)
    if family == "tree":
        options = model.get_params() if hasattr(model, "get_params") else {}
        if options.get("booster") == "gblinear" or options.get("linear_tree") or options.get("init") is not None:
            return None  # These trees come with a model that may not be one.
    return family
