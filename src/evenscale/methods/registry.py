"""Every method, under the names that users call it by."""

import msgspec

from evenscale.errors import SettingsError, suggestion
from evenscale.methods.auto import Auto, Tuned
from evenscale.methods.base import Chain, Method
from evenscale.methods.bins import Bins
from evenscale.methods.bounded import Sigmoid, Squash, Tanh, Winsorize
from evenscale.methods.fixed import Arcsinh, Log, Power
from evenscale.methods.linear import L1, L2, Decimal, Identity, MaxAbs, Mean, MinMax, Robust, Standard
from evenscale.methods.onehot import OneHot
from evenscale.methods.power import BoxCox, YeoJohnson
from evenscale.methods.quantile import Quantile
from evenscale.methods.taper import Taper

BY_NAME: dict[str, Method] = {
    "auto": Auto(),
    "tuned": Tuned(),
    "none": Identity(),
    "standard": Standard(),
    "minmax": MinMax(),
    "maxabs": MaxAbs(),
    "robust": Robust(),
    "mean": Mean(),
    "decimal": Decimal(),
    "l1": L1(),
    "l2": L2(),
    "tanh": Tanh(),
    "sigmoid": Sigmoid(),
    "squash": Squash(),
    "winsorize": Winsorize(),
    "log": Log(),
    "log1p": Log(offset=1.0),
    "sqrt": Power(0.5),
    "square": Power(2.0),
    "arcsinh": Arcsinh(),
    "taper": Taper(),
    "box-cox": BoxCox(),
    "yeo-johnson": YeoJohnson(),
    "quantile": Quantile(),
    "quantile-normal": Quantile("normal"),
    "bins": Bins(),
    "onehot": OneHot(),
}
TYPES = tuple(dict.fromkeys(type(method) for method in BY_NAME.values()))

MethodSpec = str | Method | list[str | Method] | tuple[str | Method, ...]


def resolve(spec: MethodSpec) -> Chain:
    """A name, a method or a list of either, as a chain."""
    chain = tuple(map(_resolve_one, spec if isinstance(spec, list | tuple) else [spec]))
    if not chain:
        raise SettingsError("A chain needs at least one method. Use 'none' to leave a column as it is.")
    if len(chain) > 1 and any(isinstance(method, Auto | OneHot) for method in chain):
        raise SettingsError("'auto', 'tuned' and 'onehot' cannot be part of a chain. Name the methods instead.")
    if any(map(makes_indicators, chain[:-1])):
        raise SettingsError("One-hot bins must come last in a chain.")
    return chain


def makes_indicators(method: Method) -> bool:
    return isinstance(method, Bins) and method.encode == "onehot"


def short_form(method: Method) -> str | Method:
    """The name that gives this very method, if there is one."""
    return next((name for name, known in BY_NAME.items() if known == method), method)


def _resolve_one(spec: object) -> Method:
    if isinstance(spec, str):
        if spec not in BY_NAME:
            raise SettingsError(f"There is no method {spec!r}. {suggestion(spec, BY_NAME)}")
        return BY_NAME[spec]
    if not isinstance(spec, TYPES):
        raise SettingsError(f"{spec!r} is not a method. Give a name such as 'standard', or e.g. methods.Bins(5).")
    # Through the saved form, so that whatever is accepted now will also open later.
    try:
        return msgspec.convert(spec.options(), type(spec))
    except msgspec.ValidationError as error:
        raise SettingsError(f"{spec!r} has an option of the wrong type: {error}.") from None
