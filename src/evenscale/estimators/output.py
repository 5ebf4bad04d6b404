"""`set_output` for estimators that return tables with names of their own."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from evenscale.errors import SettingsError
from evenscale.estimators.inputs import note_columns
from evenscale.kernels.jit import Array
from evenscale.tables.arrays import position_names

_CONTAINERS = ("default", "pandas", "polars")


class TableTransformer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """scikit-learn's own wrapping renames by position, which would mislabel columns that come in another order."""

    _container: str | None = None

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return a "pandas" or "polars" frame, or by "default" the kind that came in."""
        if transform not in (None, *_CONTAINERS):
            raise SettingsError(f"transform is {transform!r}. Use one of {_CONTAINERS}.")
        self._container = transform or self._container
        return self

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        return twin.set_output(transform=self._container) if self._container else twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _require_fitted(self) -> None:
        if "n_features_in_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} has learned nothing yet. Call `fit` first.")

    def _remember_names(self, names: Sequence[str], *, named: bool) -> None:
        note_columns(self, names if named else None, len(names))

    def _input_names(self, input_features: Any) -> Array:
        self._require_fitted()
        own = getattr(self, "feature_names_in_", None)
        if input_features is None:
            return np.array(position_names(self.n_features_in_), object) if own is None else own
        if own is not None and not np.array_equal(own, input_features):
            raise SettingsError("input_features is not equal to feature_names_in_.")
        if len(input_features) != self.n_features_in_:
            raise SettingsError(
                f"input_features should have length equal to number of features ({self.n_features_in_})."
            )
        return np.array(input_features, object)

    def _in_container(self, result: Any, names: Callable[[], Sequence[str]]) -> Any:
        wanted: Any = self._container or get_config()["transform_output"]
        if wanted == "default":
            return result
        if isinstance(result, np.ndarray):
            matrix = result[:, None] if result.ndim == 1 else result
            return nw.from_numpy(matrix, list(names()), backend=wanted).to_native()
        frame = nw.from_native(result, allow_series=True)
        frame = frame.to_frame() if isinstance(frame, nw.Series) else frame
        return frame.to_pandas() if wanted == "pandas" else frame.to_polars()
