"""What a fitted scaler holds on to, in case it is merged or checked later."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Generic, NoReturn, Self, TypeVar

from evenscale.errors import EvenscaleError

Value = TypeVar("Value")

# Sketching takes longer than most fits. So `fit` keeps a copy of a small table, and sketches it only if asked.
MOST_COPIED_VALUES = 1 << 22


class Held(Generic[Value]):
    """A value that is made on first use. If making it `needs_rows`, a pickle leaves it out."""

    def __init__(self, make: Callable[[], Value], *, needs_rows: bool = False) -> None:
        self._make = make
        self._needs_rows = needs_rows

    @classmethod
    def ready(cls, value: Value) -> "Held[Value]":
        return cls(partial(_same, value))

    @classmethod
    def lost(cls) -> Self:
        return cls(_refuse, needs_rows=True)

    @cached_property
    def value(self) -> Value:
        return self._make()

    def __reduce__(self) -> tuple[Any, ...]:
        return (Held.lost, ()) if self._needs_rows else (Held.ready, (self.value,))

    def __deepcopy__(self, _: object) -> Self:
        return self


def _same(value: Value) -> Value:
    return value


def _refuse() -> NoReturn:
    raise EvenscaleError(
        "This scaler no longer has the summary that further learning needs: it was loaded from a file, or learned by "
        f"`fit` from over {MOST_COPIED_VALUES:,} values or before pickling. Learn each part with `partial_fit`."
    )
