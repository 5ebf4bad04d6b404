"""The largest or the smallest set of vertices in which no two are neighbours, and to which none can be added.

What a largest one leaves out is a minimum vertex cover. Both problems are NP-hard, so effort is counted and bounded:
in steps and never in seconds, so that every run gives the same set.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from evenscale.kernels.jit import Array

# Vertices that the search may visit, in one component and in all. The depth stays within Python's own limit.
_VISITS, _ALL_VISITS, _DEPTH = 400_000, 8_000_000, 400
# What the integer programme may take on: vertices and edges in one component, cliques in all, branches in each.
_VERTICES, _EDGES, _ALL_CLIQUES, _BRANCHES = 1500, 40_000, 2000, 100


class _Spent(Exception):
    pass


def choose(adjacent: Array, worth: Sequence[int], *, largest: bool, thorough: bool = True) -> tuple[Array, bool]:
    """A mask of the set, and whether its size is proven best. Of sets of one size, the one of most worth wins.

    No two vertices have the same worth, and none has less than 0. Unless `thorough`, the slow stage is left out.
    """
    # In order of worth, so that the order of the columns has no say.
    order = np.array(sorted(range(len(worth)), key=worth.__getitem__, reverse=True), np.intp)
    adjacent = adjacent[np.ix_(order, order)]
    size_first = (sum(worth) + 1) * (1 if largest else -1)
    search = _Search(adjacent, [size_first + worth[vertex] for vertex in order])
    chosen, proven, cliques_left = np.zeros(len(order), bool), True, _ALL_CLIQUES * thorough
    for component in sorted(search.components((1 << len(order)) - 1), key=int.bit_count):
        with suppress(_Spent):
            chosen[order[list(_members(search.solve(component)))]] = True
            continue
        vertices = list(_members(component))
        among = adjacent[np.ix_(vertices, vertices)]
        best, exact = _greedy(among, largest, np.zeros(len(among), bool)), False
        if len(among) <= _VERTICES and among.sum() <= 2 * _EDGES:
            cliques = list(islice(_cliques(among), cliques_left + 1))
            if len(cliques) <= cliques_left:
                cliques_left -= len(cliques)
                best, exact = _programme(among, np.array(cliques), best, largest)
        chosen[order[vertices]], proven = _with_worthier(among, best), proven and exact
    return chosen, proven


def components(adjacent: Array) -> list[list[int]]:
    """The vertices of each connected component."""
    return [list(_members(part)) for part in _Search(adjacent, ()).components((1 << len(adjacent)) - 1)]


def _members(vertices: int) -> Iterator[int]:
    while vertices:
        yield (vertices & -vertices).bit_length() - 1
        vertices &= vertices - 1


class _Search:
    """Exact, ties included, and quick on the clusters and chains that correlations form. Sets are bits of an int."""

    def __init__(self, adjacent: Array, weights: Sequence[int]) -> None:
        rows = np.packbits(adjacent, axis=1, bitorder="little")
        self.around = [int.from_bytes(row.tobytes(), "little") | 1 << vertex for vertex, row in enumerate(rows)]
        self.weights = weights
        self.visits = self.limit = 0
        self.solved: dict[int, tuple[int, int]] = {}

    def components(self, vertices: int) -> Iterator[int]:
        while vertices:
            reached, fresh = 0, vertices & -vertices
            while fresh:
                reached |= fresh
                for vertex in _members(fresh):
                    fresh |= self.around[vertex]
                fresh &= vertices & ~reached
            yield reached
            vertices &= ~reached

    def solve(self, component: int) -> int:
        self.solved.clear()
        self.limit = min(self.visits + _VISITS, max(_ALL_VISITS, self.visits + 10 * component.bit_count()))
        return self._best(component, 0)[1]

    def _best(self, component: int, depth: int) -> tuple[int, int]:
        """The set holds a given vertex or one of its neighbours. Try each, for the vertex with the fewest."""
        if component not in self.solved:
            self.visits += component.bit_count()
            options = []
            for vertex in _members(
                min((self.around[own] & component for own in _members(component)), key=int.bit_count)
            ):
                rest = component & ~self.around[vertex]
                self.visits += 1 if rest in self.solved else rest.bit_count() + 1
                if self.visits > self.limit or depth > _DEPTH:
                    raise _Spent
                weight, chosen = self.weights[vertex], 1 << vertex
                for part in [rest] if rest in self.solved else self.components(rest):
                    more, others = self._best(part, depth + 1)
                    weight, chosen = weight + more, chosen | others
                options.append((weight, chosen))
            self.solved[component] = max(options)
        return self.solved[component]


def _greedy(adjacent: Array, largest: bool, chosen: Array) -> Array:
    """Add the vertex that rules out the fewest others, or the most, until none is left."""
    free = ~(chosen | adjacent[chosen].any(axis=0))
    degrees = adjacent[free].sum(axis=0)
    while free.any():
        vertex = np.flatnonzero(free)[(np.argmin if largest else np.argmax)(degrees[free])]
        gone = free & adjacent[vertex]
        chosen[vertex] = gone[vertex] = True
        free &= ~gone
        degrees -= adjacent[gone].sum(axis=0)
    return chosen


def _cliques(adjacent: Array) -> Iterator[Array]:
    """Masks of cliques that between them hold every edge. One rule for a clique is tighter than one for each edge."""
    uncovered = adjacent.copy()
    for first in range(len(adjacent)):
        while uncovered[first].any():
            members, candidates = [first], adjacent[first].copy()
            gain = uncovered[first].astype(np.int64)
            while candidates.any():
                members.append(vertex := int(np.where(candidates, gain, -1).argmax()))
                candidates &= adjacent[vertex]
                gain += uncovered[vertex]
            uncovered[np.ix_(members, members)] = False
            yield np.bincount(members, minlength=len(adjacent)) > 0


def _programme(adjacent: Array, cliques: Array, known: Array, largest: bool) -> tuple[Array, bool]:
    """Improve on a known set by integer programming, and say whether the result is proven best."""
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array, eye_array

    rules = [LinearConstraint(csr_array(cliques, dtype=float), ub=1)]
    if not largest:  # A largest set reaches every vertex anyway.
        rules.append(LinearConstraint(csr_array(adjacent) + eye_array(len(adjacent)), lb=1))
    cost = np.full(len(adjacent), -1 if largest else 1)
    options = {"node_limit": _BRANCHES, "mip_rel_gap": 0}
    found = milp(cost, constraints=rules, integrality=1, bounds=Bounds(0, 1), options=options)
    better = found.x is not None and cost @ (found.x > 0.5) < cost @ known
    return _greedy(adjacent, largest, found.x > 0.5) if better else known, bool(found.success)


def _with_worthier(adjacent: Array, chosen: Array) -> Array:
    """Swap vertices for earlier, and so worthier, neighbours, wherever the set stays what it must be."""
    around = adjacent | np.eye(len(adjacent), dtype=bool)
    reach, swapped = around[chosen].sum(axis=0), True
    while swapped:
        swapped = False
        for new in np.flatnonzero(~chosen & (reach == 1)):
            old = (around[new] & chosen).argmax()
            if reach[new] == 1 and new < old and (after := reach + around[new] - around[old]).all():
                chosen[new], chosen[old], reach, swapped = True, False, after, True
    return chosen
