"""What every method has in common."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from evenscale.core.numpy_operations import NumpyOperations, Refusal
from evenscale.core.steps import Steps
from evenscale.core.summary import Summary
from evenscale.errors import EvenscaleError, SettingsError
from evenscale.kernels.jit import Floats

# Sums and differences of larger values overflow.
LARGEST_VALUE = 1e304
MOST_CUTS = 10_000_000


class Method(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="method"):
    """A rule from a summary of columns to their steps. Its fields are its options."""

    # Completes the reason that `explain` gives.
    effect: ClassVar[str]

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def ignores_shift(self) -> bool:
        """Whether adding one number to a whole column leaves the result as it was."""
        return False

    @property
    def needs_constant_centred(self) -> bool:
        """Whether the formula would leave a constant column away from 0 for no reason of the user's."""
        return False

    @property
    def reads_values(self) -> bool:
        """False if the moments are all that it reads, which spares batches the sketch of their values."""
        return True

    @property
    def knows_range(self) -> bool:
        """Whether the user has said what range the values can take."""
        return False

    def options(self) -> dict[str, Any]:
        """Those that are not at their default, as plain Python values."""
        defaults = dict(zip(self.__struct_fields__[::-1], self.__struct_defaults__[::-1], strict=False))
        # msgspec's own omission goes by identity, and so changes its answer after pickling.
        changed = {name: value for name, value in asdict(self).items() if repr(value) != repr(defaults.get(name, ...))}
        return dict(to_builtins(changed, enc_hook=lambda value: value.tolist()))

    def describe(self) -> str:
        """What it does to a column or, since options may change that, the options."""
        return ", ".join(f"{name}={value}" for name, value in self.options().items()) or self.effect

    def learn(self, summary: Summary) -> Sequence[Steps]:
        """Each column's steps. One that holds no value gets none."""
        return learn_present(summary, self.steps, ())

    def steps(self, summary: Summary) -> Sequence[Steps]:
        """The steps of columns that each hold at least one value."""
        raise NotImplementedError

    def _require(self, condition: bool, problem: str) -> None:
        if not condition:
            raise SettingsError(f"{self!r}: {problem}.")


Chain = tuple[Method, ...]


class MomentsMethod(Method, frozen=True):
    """Learns from count, mean, deviation and extremes alone."""

    @property
    def reads_values(self) -> bool:
        return False


class FixedMethod(MomentsMethod, frozen=True):
    """The same steps for every column. It learns nothing, and only checks that the data suits them."""

    def fixed_steps(self) -> Steps:
        raise NotImplementedError

    def learn(self, summary: Summary) -> Sequence[Steps]:
        steps = self.fixed_steps()
        learn_present(summary, lambda present: [check_domain(present, steps)] * len(present.names), ())
        return [steps] * len(summary.names)


def learn_present(summary: Summary, rule: Callable[[Summary], Sequence[Any]], absent: Any) -> Sequence[Any]:
    """Apply a rule to the columns that hold a value; the others get `absent`."""
    moments = summary.moments
    if len(moments.count) and max(moments.maximum.max(), -moments.minimum.min()) > LARGEST_VALUE:
        worst = int(np.where(moments.count > 0, moments.magnitude, 0).argmax())
        raise EvenscaleError(
            f"Column {summary.names[worst]!r} holds a value of size {moments.magnitude[worst]}, and the limit "
            f"is {LARGEST_VALUE}. If that stands for a missing value, make it missing."
        )
    if moments.count.all():
        return rule(summary)
    present = np.flatnonzero(moments.count)
    results = [absent] * len(summary.names)
    if len(present):
        for position, result in zip(present, rule(summary.select(present.tolist())), strict=True):
            results[position] = result
    return results


def check_domain(summary: Summary, steps: Steps) -> Steps:
    """Refuse a column whose least value the steps cannot take."""
    least: Floats = summary.moments.minimum
    try:
        with np.errstate(all="ignore"):
            for step in steps:
                least = step.forward(least, NumpyOperations())
    except Refusal as refusal:
        name, value = summary.names[refusal.index], summary.moments.minimum[refusal.index]
        raise EvenscaleError(f"Column {name!r} holds {value}, but {refusal.problem}") from None
    return steps
