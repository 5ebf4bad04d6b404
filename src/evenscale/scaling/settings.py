"""A user's choices, checked and in one standard form."""

from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from math import isfinite
from numbers import Integral, Real
from operator import or_
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from evenscale.core.plan import Label
from evenscale.errors import SettingsError, suggestion
from evenscale.methods.base import Chain, Method
from evenscale.methods.families import Family, family_of
from evenscale.methods.registry import TYPES, MethodSpec, resolve, short_form
from evenscale.tables.base import as_label

if TYPE_CHECKING:
    KnownMethod = Method
else:
    KnownMethod = reduce(or_, TYPES)  # Tells the decoder of a saved scaler which methods there are.

# A column's name or, in an array, its position.
Key = str | int
Keys = Key | Iterable[Key] | None
Impute = Literal["mean", "median", "most_frequent"] | float | None


class Assignment(Struct, frozen=True, forbid_unknown_fields=True):
    """A chain of methods for one column, or for several that share a scale."""

    keys: tuple[Key, ...]
    chain: tuple[KnownMethod, ...]

    def __post_init__(self) -> None:
        resolve(self.chain)
        if not self.keys:
            raise SettingsError("An entry of `columns` names no column.")


class Settings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    chain: tuple[KnownMethod, ...]
    columns: tuple[Assignment, ...] = ()
    keep: tuple[Key, ...] = ()
    by: tuple[Key, ...] = ()
    impute: Impute = None
    categorical: Literal["onehot", "keep"] = "onehot"
    missing: tuple[Label, ...] = ()
    min_group_size: int = 5
    model: Family | None = None

    def __post_init__(self) -> None:
        if any(method.name == "onehot" for method in resolve(self.chain)):
            raise SettingsError("'onehot' is for the columns that you name, as in columns={'class': 'onehot'}.")
        number = isinstance(self.impute, float) and isfinite(self.impute)
        if not number and self.impute not in (None, "mean", "median", "most_frequent"):
            raise SettingsError(f"impute is {self.impute!r}. Use None, 'mean', 'median', 'most_frequent' or a number.")
        if self.categorical not in ("onehot", "keep"):
            raise SettingsError(f"categorical is {self.categorical!r}. Use 'onehot' or 'keep'.")
        if not isinstance(self.min_group_size, Integral) or self.min_group_size < 1:
            raise SettingsError(f"min_group_size is {self.min_group_size!r}. Use a whole number, 1 or more.")

    @property
    def chains(self) -> tuple[Chain, ...]:
        return (self.chain, *(assignment.chain for assignment in self.columns))

    @classmethod
    def of(
        cls,
        method: MethodSpec = "auto",
        columns: Mapping[Any, MethodSpec] | None = None,
        keep: Keys = None,
        by: Keys = None,
        impute: Impute = None,
        missing: Label | Iterable[Label] | None = None,
        model: Any = None,
        **plain: Any,
    ) -> "Settings":
        if not isinstance(columns, Mapping | None):
            raise SettingsError(f"columns is {columns!r}. Give a dict such as {{'price': 'log'}}.")
        return cls(
            resolve(method),
            tuple(Assignment(as_keys(keys), resolve(spec)) for keys, spec in (columns or {}).items()),
            as_keys(keep),
            as_keys(by),
            float(impute) if isinstance(impute, Real) else impute,
            missing=tuple(map(as_label, _several(missing))),
            model=family_of(model),
            **plain,
        )

    def as_parameters(self) -> dict[str, Any]:
        """The arguments of `of` that give these settings."""

        def spec(chain: tuple[Method, ...]) -> Any:
            return short_form(chain[0]) if len(chain) == 1 else list(map(short_form, chain))

        columns = {item.keys if item.keys[1:] else item.keys[0]: spec(item.chain) for item in self.columns}
        return {
            "method": spec(self.chain),
            "columns": columns or None,
            "keep": list(self.keep) or None,
            "by": self.by[0] if len(self.by) == 1 else list(self.by) or None,
            "impute": self.impute,
            "categorical": self.categorical,
            "missing": list(self.missing) or None,
            "min_group_size": self.min_group_size,
            "model": self.model,
        }


def _several(items: Any) -> list[Any]:
    if items is None:
        return []
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def as_keys(keys: Keys) -> tuple[Key, ...]:
    return tuple(int(key) if isinstance(key, Integral) else str(key) for key in _several(keys))


def find_column(names: Collection[str], key: Key) -> str:
    if str(key) in names:
        return str(key)
    if isinstance(key, int) and -len(names) <= key < len(names):
        return list(names)[key]
    raise SettingsError(f"There is no column {key!r}. {suggestion(str(key), names)}")
