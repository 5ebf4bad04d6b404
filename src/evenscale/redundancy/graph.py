"""The graph of redundant features, and which of them to keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from evenscale.errors import SettingsError
from evenscale.kernels.jit import Array
from evenscale.redundancy.correlations import Correlations
from evenscale.redundancy.independent import choose
from evenscale.scaling.tabulate import tabulate

Keep = Literal["independent", "cover", "fewest"]
THRESHOLD = 0.67


class Edge(NamedTuple):
    first: str
    second: str
    correlation: float


class StandIn(NamedTuple):
    """The kept feature that a dropped one is most correlated with."""

    name: str
    correlation: float


def check_choices(threshold: float, keep: Keep) -> None:
    if not isinstance(threshold, Real) or isinstance(threshold, bool) or not 0 <= float(threshold) <= 1:
        raise SettingsError(f"threshold is {threshold!r}. Use a number from 0 to 1, such as {THRESHOLD}.")
    if keep not in get_args(Keep):
        raise SettingsError(f"keep is {keep!r}. Use 'independent', 'cover' or 'fewest'.")


@dataclass(frozen=True, eq=False, repr=False)
class Redundancy:
    """An edge joins two features whose absolute correlation exceeds the threshold. Answers are found on first use."""

    correlations: Correlations
    threshold: float = THRESHOLD
    keep: Keep = "independent"
    thorough: bool = True  # Whether a proof is worth seconds.

    def __post_init__(self) -> None:
        check_choices(self.threshold, self.keep)

    @cached_property
    def adjacent(self) -> Array:
        adjacent: Array = abs(self.correlations.matrix) > self.threshold
        np.fill_diagonal(adjacent, False)
        return adjacent

    @cached_property
    def _solution(self) -> tuple[Array, bool]:
        worth = _worth(self.correlations)
        if self.keep != "cover":
            return choose(self.adjacent, worth, largest=self.keep == "independent", thorough=self.thorough)
        top = max(worth, default=0)
        outside, proven = choose(self.adjacent, [top - own for own in worth], largest=True, thorough=self.thorough)
        return ~outside | ~self.adjacent.any(axis=1), proven

    @property
    def kept(self) -> list[str]:
        return [self.correlations.names[at] for at in np.flatnonzero(self._solution[0])]

    @property
    def dropped(self) -> list[str]:
        return list(self.stand_ins)

    @property
    def proven(self) -> bool:
        """Whether no smaller cover exists, or for "fewest", no smaller set to keep."""
        return self._solution[1]

    @cached_property
    def stand_ins(self) -> dict[str, StandIn]:
        """For each dropped feature."""
        names, matrix, kept = self.correlations.names, self.correlations.matrix, self._solution[0]
        found = {}
        for own in np.flatnonzero(~kept):
            other = np.where(kept & self.adjacent[own], abs(matrix[own]), 0).argmax()
            found[names[own]] = StandIn(names[other], float(matrix[own, other]))
        return found

    @property
    def edge_count(self) -> int:
        return int(np.count_nonzero(self.adjacent)) // 2

    @property
    def edges(self) -> list[Edge]:
        """The strongest first."""
        names, (first, second) = np.array(self.correlations.names, object), np.nonzero(np.triu(self.adjacent))
        weights = self.correlations.matrix[first, second]
        order = np.argsort(-abs(weights), kind="stable")
        return list(map(Edge, names[first[order]], names[second[order]], weights[order].tolist()))

    def graph(self) -> Any:
        """A NetworkX graph. Vertices have `kept` and `stand_in`; an edge's `weight` is the signed correlation."""
        import networkx as nx

        graph = nx.Graph(threshold=self.threshold, keep=self.keep, proven=self.proven)
        graph.add_nodes_from(self.correlations.names, kept=True)
        graph.add_nodes_from((name, {"kept": False, "stand_in": by.name}) for name, by in self.stand_ins.items())
        graph.add_weighted_edges_from(self.edges)
        return graph

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        return {
            "method": self.correlations.measure,
            "threshold": float(self.threshold),
            "keep": self.keep,
            "rows": self.correlations.rows,
            "proven": self.proven,
            "kept": self.kept,
            "dropped": {name: {"stand_in": by, "correlation": r} for name, (by, r) in self.stand_ins.items()},
            "edges": [edge._asdict() for edge in self.edges],
        }

    def summary(self) -> str:
        pairs = f"{self.edge_count:,} {'pair has' if self.edge_count == 1 else 'pairs have'}"
        sought = "set to keep" if self.keep == "fewest" else "cover"
        return (
            f"{pairs} an absolute {self.correlations.measure.title()} correlation above {self.threshold:g}. "
            f"The rule {self.keep!r} keeps {len(self.kept):,} of {len(self.correlations.names):,} features."
        ) + ("" if self.proven else f" The search hit its limit: the {sought} is minimal, but not proven minimum.")

    def __repr__(self) -> str:
        rows = [(name, "kept", "", "") for name in self.kept]
        rows += [(name, "dropped", by, f"{r:+.3f}") for name, (by, r) in self.stand_ins.items()]
        return tabulate([("feature", "verdict", "stand-in", "correlation"), *rows], self.summary())


def _worth(found: Correlations) -> Sequence[int]:
    """One whole number for each feature, such that sums of them compare as the tie-breakers do, one after another."""
    count = len(found.names)
    likeness = np.nansum(abs(found.matrix), axis=1)
    relevance = np.zeros(count) if found.relevance is None else found.relevance
    worth = [0] * count
    for key in (relevance * 1e9, -found.missing, likeness * -1e9, -np.arange(count)):
        digits = np.rint(key - key.min(initial=0)).astype(np.int64).tolist()
        base = sum(digits) + 1
        worth = [own * base + digit for own, digit in zip(worth, digits, strict=True)]
    return worth
