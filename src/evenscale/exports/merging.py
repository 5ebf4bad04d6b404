"""One formula for many groups or columns: those of the same shape share it, and look their numbers up."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from math import nan
from typing import Any

import numpy as np

from evenscale.core.operations import Value
from evenscale.core.steps import Steps
from evenscale.exports.graph import Node, ordered
from evenscale.exports.tracing import Tracer


def by_key(x: Node, key: Node, steps: Sequence[Steps], run: Callable[[Node, Steps], Node], ops: Tracer) -> Value:
    """`run(x, steps[key])`. It grows with the number of shapes, of which a method makes only a few."""
    blank = Node("blank")
    traced = {own: ordered([run(blank, own)], {blank}) for own in dict.fromkeys(steps)}
    alike: dict[Hashable, dict[int, list[Node]]] = defaultdict(dict)
    for position, own in enumerate(steps):
        alike[_shape(traced[own])][position] = traced[own]
    shapes = list(alike.values())
    if len(shapes) == 1:
        return _merged(x, key, shapes[0], len(steps), ops)

    numbers = {position: number for number, members in enumerate(shapes) for position in members}
    shape = ops.take(key, [numbers[position] for position in range(len(steps))])
    result: Value = nan
    for number, members in enumerate(shapes):
        chosen = shape == number  # The other rows are hidden, as they may lie outside this formula's domain.
        result = ops.where(chosen, _merged(ops.where(chosen, x, nan), key, members, len(steps), ops), result)
    return result


def _shape(order: list[Node]) -> Hashable:
    places = {node: place for place, node in enumerate(order)}

    def outline(arg: Any) -> Hashable:
        if isinstance(arg, Node):
            return places.get(arg, -1)
        return arg if isinstance(arg, str) else None if isinstance(arg, np.ndarray) else arg == arg and "number"

    return tuple((node.op, *map(outline, node.args)) for node in order)


def _merged(x: Node, key: Node, members: dict[int, list[Node]], key_count: int, ops: Tracer) -> Node:
    def keyed(values: Sequence[Any]) -> Value:
        table = np.full(key_count, values[0], np.float64)
        table[list(members)] = values
        return ops.take(key, table) if (np.diff(table) > 0).any() or (np.diff(table) < 0).any() else float(table[0])

    merged: dict[Node, Node] = {}
    result = x
    for nodes in zip(*members.values(), strict=True):
        args: list[Any] = []
        for values in zip(*(node.args for node in nodes), strict=True):
            first = values[0]
            if isinstance(first, np.ndarray) and not all(np.array_equal(first, table) for table in values):
                args[0] += keyed(np.cumsum([0, *map(len, values[:-1])]).tolist())  # The tables stand end to end.
                first = np.concatenate(values)
            args.append(
                merged.get(first, x)
                if isinstance(first, Node)
                else keyed(values)
                if isinstance(first, float)
                else first
            )
        result = merged[nodes[0]] = Node(nodes[0].op, *args)
    return result
