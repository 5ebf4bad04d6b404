"""Finding the columns of the training table in a later one."""

from collections.abc import Mapping, Sequence

from evenscale.errors import EvenscaleError, listing
from evenscale.tables.base import Table


def match_columns(table: Table, known: Mapping[str, bool], *, named: bool) -> None:
    """Where either side has no names to go by, give the table the known ones, in order.

    `known` says for each name whether the column is needed, and `named` whether the names are real ones.
    """
    if table.named and (named or known.keys() >= set(table.names)):
        return
    names = list(known) if len(table.names) == len(known) else [name for name in known if known[name]]
    if len(table.names) != len(names):
        raise EvenscaleError(
            f"X has {len(table.names)} features, but Scaler is expecting {len(known)} features as input: "
            f"{listing(known)}. Columns without names are matched by position."
        )
    table.rename(names)


def require_columns(table: Table, names: Sequence[str]) -> None:
    if absent := [name for name in names if name not in table.positions]:
        raise EvenscaleError(
            f"The table lacks {listing(absent)}, which the scaler needs. It has {listing(table.names)}."
        )
