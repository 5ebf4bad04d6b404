"""Formulas as a graph of primitive operations, and the two ways to go through one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, Protocol

# SQLite's parser has a stack of 100, and each level of CASE takes five places.
_DEEPEST = 10


def _operator(op: str, *, swapped: bool = False) -> Callable[["Node", Any], "Node"]:
    def build(node: "Node", other: Any) -> "Node":
        operand = other if isinstance(other, Node) else float(other)
        return Node(op, operand, node) if swapped else Node(op, node, operand)

    return build


class Node:
    """An operation on nodes, floats, tables of floats and plain settings. NaN stands for missing.

    A comparison with a missing value is false in IEEE and null in SQL. As there is no `not`, the two act alike.
    """

    __slots__ = ("args", "op")

    def __init__(self, op: str, *args: Any) -> None:
        self.op, self.args = op, args

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", swapped=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", swapped=True)
    __le__, __ge__ = _operator("le"), _operator("le", swapped=True)
    __and__, __or__ = _operator("and_"), _operator("or_")
    __eq__ = _operator("eq")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> "Node":
        return self * -1

    @property
    def inputs(self) -> list["Node"]:
        return [arg for arg in self.args if isinstance(arg, Node)]


class Target(Protocol):
    """Has a method for each operation, or else spells it in `apply`."""

    def constant(self, value: float) -> Any: ...
    def apply(self, op: str, *args: Any) -> Any: ...


def ordered(roots: Sequence[Node], known: Container[Node] = ()) -> list[Node]:
    """The nodes that the roots need, short of the known ones, each after its inputs."""
    order, seen = [], set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        node, ready = pending.pop()
        if ready:
            order.append(node)
        elif node not in seen and node not in known:
            seen.add(node)
            pending += [(node, True), *((arg, False) for arg in reversed(node.inputs))]
    return order


def _uses(order: Sequence[Node], roots: Sequence[Node]) -> Counter[Node]:
    return Counter([*roots, *(arg for node in order for arg in node.inputs)])


def evaluate(roots: Sequence[Node], target: Target, known: Mapping[Node, Any]) -> list[Any]:
    """The target's own value for each root. A value is let go after its last use, since it may be a large array."""
    order = ordered(roots, known)
    values: dict[Node, Any] = {}
    uses = _uses(order, roots)

    def value(arg: Any) -> Any:
        if not isinstance(arg, Node):
            return target.constant(float(arg)) if isinstance(arg, float) else arg
        uses[arg] -= 1
        return known[arg] if arg in known else values[arg] if uses[arg] else values.pop(arg)

    for node in order:
        args, own = map(value, node.args), getattr(target, node.op, None)
        values[node] = own(*args) if own else target.apply(node.op, *args)
    return list(map(value, roots))


def stages(roots: Sequence[Node], repeatable: int = 0) -> list[list[Node]]:
    """The nodes to which a language of nested expressions must give names, so that its text stays small and shallow.

    Each stage needs only the stages before it. A formula of up to `repeatable` operations is written out again.
    """
    order = ordered(roots)
    uses = _uses(order, roots)
    named: dict[int, list[Node]] = defaultdict(list)
    measures: dict[Node, tuple[int, int, int]] = {}
    for node in order:
        after, depths, sizes = zip((0, 0, 0), *map(measures.__getitem__, node.inputs), strict=True)
        bulk = repeatable if node.op in ("take", "recode") else 0
        stage, depth, size = max(after), max(depths) + 1, sum(sizes) + 1 + bulk
        if depth > _DEEPEST or (uses[node] > 1 and size > repeatable and node.inputs):
            named[stage].append(node)
            stage, depth, size = stage + 1, 0, 0
        measures[node] = stage, depth, size
    return [named[stage] for stage in range(len(named))]
