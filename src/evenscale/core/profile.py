"""What the training rows looked like, in the few numbers that a check for drift needs."""

from msgspec import Struct

from evenscale.core.plan import Count, Encoding, Label


class NumberProfile(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag="number"):
    """Numbers as `encoding` gives them. Count, extremes, mean and deviation are exact.

    `shares[i]` is the share of the values at or below `cuts[i]`, as seen in `sampled` of them.
    The cuts rise strictly, and stand near every twentieth of the values.
    """

    count: Count
    minimum: float
    maximum: float
    mean: float
    deviation: float
    cuts: tuple[float, ...]
    shares: tuple[float, ...]
    sampled: Count
    encoding: Encoding = Encoding()


class CategoryProfile(Struct, frozen=True, forbid_unknown_fields=True, tag="category"):
    labels: tuple[Label, ...]
    counts: tuple[Count, ...]


class Profile(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The columns that the scaler scales or encodes, its flags and its groups, if they held a value."""

    rows: Count
    named: bool
    columns: dict[str, NumberProfile | CategoryProfile]
    missing: tuple[Label, ...] = ()
