"""Methods with their options, such as `Bins(10, "kmeans")`. With default options, a name will do."""

from evenscale.methods.auto import Auto, Tuned
from evenscale.methods.base import Method
from evenscale.methods.bins import Bins
from evenscale.methods.bounded import Sigmoid, Squash, Tanh, Winsorize
from evenscale.methods.fixed import Arcsinh, Log, Power
from evenscale.methods.linear import L1, L2, Decimal, Identity, MaxAbs, Mean, MinMax, Robust, Standard
from evenscale.methods.onehot import OneHot
from evenscale.methods.power import BoxCox, YeoJohnson
from evenscale.methods.quantile import Quantile
from evenscale.methods.taper import Taper

__all__ = [
    "L1", "L2", "Arcsinh", "Auto", "Bins", "BoxCox", "Decimal", "Identity", "Log", "MaxAbs", "Mean", "Method",
    "MinMax", "OneHot", "Power", "Quantile", "Robust", "Sigmoid", "Squash", "Standard", "Tanh", "Taper",
    "Tuned", "Winsorize", "YeoJohnson",
]  # fmt: skip
