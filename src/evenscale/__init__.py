"""Feature scaling that learns from training rows only, explains itself and inverts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evenscale.errors import (
    CellError,
    EvenscaleError,
    MissingExtraError,
    SavedScalerError,
    SettingsError,
    UnseenCategoryWarning,
)

if TYPE_CHECKING:
    from evenscale import methods, plot
    from evenscale.advice.comparing.compare import compare
    from evenscale.advice.distances import distance_shares
    from evenscale.advice.leakage.check import check_leakage
    from evenscale.estimators.bins import KBinsDiscretizer
    from evenscale.estimators.feature_map import FeatureMap
    from evenscale.estimators.linear import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
    from evenscale.estimators.normalizer import Normalizer
    from evenscale.estimators.power import PowerTransformer
    from evenscale.estimators.quantile import QuantileTransformer
    from evenscale.estimators.report import report
    from evenscale.estimators.rolling import RollingScaler
    from evenscale.estimators.scaler import Scaler, load

__version__ = "0.1.0"

# Imported on first use, so that the command line does not wait for scikit-learn.
_HOMES = {
    "FeatureMap": "estimators.feature_map",
    "KBinsDiscretizer": "estimators.bins",
    "MaxAbsScaler": "estimators.linear",
    "MinMaxScaler": "estimators.linear",
    "Normalizer": "estimators.normalizer",
    "PowerTransformer": "estimators.power",
    "QuantileTransformer": "estimators.quantile",
    "RobustScaler": "estimators.linear",
    "RollingScaler": "estimators.rolling",
    "Scaler": "estimators.scaler",
    "StandardScaler": "estimators.linear",
    "check_leakage": "advice.leakage.check",
    "compare": "advice.comparing.compare",
    "distance_shares": "advice.distances",
    "load": "estimators.scaler",
    "report": "estimators.report",
}

__all__ = [
    "CellError", "EvenscaleError", "FeatureMap", "KBinsDiscretizer", "MaxAbsScaler", "MinMaxScaler",
    "MissingExtraError", "Normalizer", "PowerTransformer", "QuantileTransformer", "RobustScaler", "RollingScaler",
    "SavedScalerError", "Scaler", "SettingsError", "StandardScaler", "UnseenCategoryWarning", "check_leakage",
    "compare", "distance_shares", "load", "methods", "plot", "report",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'evenscale' has no attribute {name!r}")
    home = import_module(f"evenscale.{_HOMES.get(name, name)}")
    globals()[name] = getattr(home, name) if name in _HOMES else home
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
