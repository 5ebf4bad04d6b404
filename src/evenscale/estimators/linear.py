"""Drop-in classes for the linear methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evenscale.core.lines import Lines
from evenscale.core.moments import Moments
from evenscale.core.plan import Encoding
from evenscale.core.steps import Affine, Clip, Steps
from evenscale.core.summary import Summary
from evenscale.estimators.base import DropIn
from evenscale.kernels.jit import Floats
from evenscale.kernels.lines import CENTER, SCALE
from evenscale.methods import MaxAbs, Method, MinMax, Robust, Standard


def _line_parameters(steps: Sequence[Steps]) -> Floats:
    """Centres and scales. A column that held no value has NaN for both."""
    if isinstance(steps, Lines):
        return steps.table[:, [CENTER, SCALE]].T.copy()
    lines = [column[0] if column else None for column in steps]
    centers = [line.center if isinstance(line, Affine) else np.nan for line in lines]
    return np.array([centers, [line.scale if isinstance(line, Affine) else np.nan for line in lines]])


def _lines_from(estimator: DropIn, *parameters: Any, after: Steps = ()) -> Sequence[Steps]:
    """Steps from attributes in the order of `Affine`'s fields."""
    count = getattr(estimator, "n_features_in_", np.broadcast(*parameters).size)
    columns = np.array([np.broadcast_to(parameter, count) for parameter in parameters], np.float64).T
    return [() if np.isnan(line).any() else (Affine(*line.tolist()), *after) for line in columns]


def _seen(values: Floats, moments: Moments) -> Floats:
    return values.copy() if moments.count.all() else np.where(moments.count > 0, values, np.nan)


class StandardScaler(DropIn):
    """`(x - mean) / standard deviation`, with the parameters and attributes of scikit-learn's class."""

    _editable = ("mean_", "scale_", "with_mean", "with_std")
    _switches = ("copy", "with_mean", "with_std")

    def __init__(self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        return self._apply(X, self.copy if copy is None else copy, inverse=False)

    def inverse_transform(self, X: Any, copy: bool | None = None) -> Any:
        return self._apply(X, self.copy if copy is None else copy, inverse=True)

    def _method(self) -> Standard:
        return Standard(center=self.with_mean, scale=self.with_std)

    def _takes_sparse(self) -> bool:
        return not self.with_mean

    def _publish(self, summary: Summary, steps: Sequence[Steps], origins: Floats) -> None:
        moments = summary.moments
        seen = moments.count.astype(np.int64) if np.array_equal(moments.count, moments.weight) else moments.weight
        self.n_samples_seen_ = seen[0] if seen.min() == seen.max() else seen.copy()
        self.mean_ = _seen(moments.mean + origins, moments) if self.with_mean or self.with_std else None
        self.var_ = _seen(moments.deviation**2, moments) if self.with_std else None
        self.scale_ = _line_parameters(steps)[1] if self.with_std else None

    def _steps_from_attributes(self) -> Sequence[Steps]:
        return _lines_from(self, self.mean_ if self.with_mean else 0.0, self.scale_ if self.with_std else 1.0)


class _ByExtremes(DropIn):
    _switches = ("copy", "clip")

    def _learn(self, method: Method, summary: Summary, encodings: Sequence[Encoding], samples: int) -> None:
        super()._learn(method, summary, encodings, samples)
        self.n_samples_seen_ = samples


class MinMaxScaler(_ByExtremes):
    """Takes the extremes to the ends of a range, with the parameters and attributes of scikit-learn's class."""

    _editable = ("scale_", "min_", "clip")

    def __init__(self, feature_range: tuple[float, float] = (0, 1), *, copy: bool = True, clip: bool = False) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip

    def _method(self) -> MinMax:
        return MinMax(self.feature_range, self.clip)

    def _takes_sparse(self) -> bool:
        return self.feature_range[0] == 0

    def _publish(self, summary: Summary, steps: Sequence[Steps], origins: Floats) -> None:
        moments, (low, high) = summary.moments, self.feature_range
        self.data_min_ = _seen(moments.minimum + origins, moments)
        self.data_max_ = _seen(moments.maximum + origins, moments)
        self.data_range_ = _seen(moments.span, moments)
        self.scale_ = (high - low) / _line_parameters(steps)[1]
        self.min_ = low - self.data_min_ * self.scale_

    def _steps_from_attributes(self) -> Sequence[Steps]:
        after = (Clip(*map(float, self.feature_range)),) if self.clip else ()
        return _lines_from(self, 0.0, 1.0, self.scale_, self.min_, after=after)


class MaxAbsScaler(_ByExtremes):
    """`x / max(|x|)`, with the parameters and attributes of scikit-learn's class."""

    _editable = ("scale_", "clip")

    def __init__(self, *, copy: bool = True, clip: bool = False) -> None:
        self.copy = copy
        self.clip = clip

    def _method(self) -> MaxAbs:
        return MaxAbs(self.clip)

    def _publish(self, summary: Summary, steps: Sequence[Steps], origins: Floats) -> None:
        self.max_abs_ = _seen(summary.moments.magnitude, summary.moments)
        self.scale_ = _line_parameters(steps)[1]

    def _steps_from_attributes(self) -> Sequence[Steps]:
        return _lines_from(self, 0.0, self.scale_, after=(Clip(-1.0, 1.0),) if self.clip else ())


class RobustScaler(DropIn):
    """`(x - median) / interquartile range`, with the parameters and attributes of scikit-learn's class.

    Where the range is zero but the column varies, its standard deviation serves.
    """

    _editable = ("center_", "scale_", "with_centering", "with_scaling")
    _switches = ("copy", "with_centering", "with_scaling", "unit_variance")

    def __init__(
        self,
        *,
        with_centering: bool = True,
        with_scaling: bool = True,
        quantile_range: tuple[float, float] = (25.0, 75.0),
        copy: bool = True,
        unit_variance: bool = False,
    ) -> None:
        self.with_centering = with_centering
        self.with_scaling = with_scaling
        self.quantile_range = quantile_range
        self.copy = copy
        self.unit_variance = unit_variance

    def _method(self) -> Robust:
        return Robust(self.quantile_range, self.unit_variance, self.with_centering, self.with_scaling)

    def _takes_sparse(self) -> bool:
        return not self.with_centering

    def _publish(self, summary: Summary, steps: Sequence[Steps], origins: Floats) -> None:
        centers, scales = _line_parameters(steps)
        self.center_ = centers + origins if self.with_centering else None
        self.scale_ = scales if self.with_scaling else None

    def _steps_from_attributes(self) -> Sequence[Steps]:
        return _lines_from(
            self, self.center_ if self.with_centering else 0.0, self.scale_ if self.with_scaling else 1.0
        )
