"""A tree of merges as a Dask graph. Tasks are pure, so one that is lost with its worker is simply run again."""

from collections.abc import Sequence
from typing import Any

from dask import delayed

from evenscale.scaling.passes import FAN_IN, merged


def merge_in_tree(parts: Sequence[Any]) -> Any:
    """The tree follows the order of the parts, so the result does not depend on which finishes first."""
    while len(parts) > 1:
        parts = [delayed(merged)(parts[first : first + FAN_IN]) for first in range(0, len(parts), FAN_IN)]
    return parts[0]
