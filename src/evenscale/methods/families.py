"""The kinds of model that differ in what they need of their input."""

from typing import Any, Literal, cast, get_args

from evenscale.errors import SettingsError, suggestion

Family = Literal["knn", "svm", "linear", "neural", "pca", "kmeans", "tree"]


def family_of(model: Any) -> Family | None:
    if model is not None and model not in get_args(Family):
        raise SettingsError(f"There is no model family {model!r}. {suggestion(str(model), get_args(Family))}")
    return cast("Family | None", model)
