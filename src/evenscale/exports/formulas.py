"""The walk over a plan that all targets share: for each output, its formula in the table's columns."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce
from itertools import zip_longest
from math import nan
from operator import or_
from typing import NamedTuple

import numpy as np

from evenscale.core.operations import Value
from evenscale.core.plan import UNSEEN, ColumnPlan, Label, Plan, numeric_codes
from evenscale.core.steps import Bucket, Fill, Steps
from evenscale.errors import EvenscaleError, listing, suggestion
from evenscale.exports.graph import Node
from evenscale.exports.jumps import pinned
from evenscale.exports.merging import by_key
from evenscale.exports.tracing import Tracer
from evenscale.tables.encoding import is_plain

LARGEST = sys.float_info.max
_INFINITE = "infinity cannot be scaled. Replace it with a number, or make it missing."
_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d\S*)?")


class Output(NamedTuple):
    name: str
    formula: Node
    source: str  # The input whose place it takes.


def is_numeric(column: ColumnPlan) -> bool:
    """Whether its outputs are numbers, whatever the table holds."""
    return column.kind in ("number", "flag") or bool(column.categories and column.outputs)


def is_elementwise(column: ColumnPlan) -> bool:
    """Whether each result follows from its own cell, read as a float."""
    tied = any(isinstance(step, Bucket) and step.ties for step in column.steps)
    plain = column.kind in ("number", "flag") and is_plain(column.encoding)
    return plain and not (tied or column.indicators or column.groups)


def label_type(label: Label) -> type:
    return str if isinstance(label, str) else bool if isinstance(label, bool) else float


def are_times(labels: Iterable[Label]) -> bool:
    """Groups that are days or times are learned as their text, and a later table may hold them in any type."""
    return all(isinstance(label, str) and _TIME.fullmatch(label) for label in labels)


def run_steps(x: Node, steps: Steps, ops: Tracer, *, inverse: bool) -> Node:
    if inverse:
        return reduce(lambda y, step: step.inverse(y, ops), reversed(steps), x)
    y, start = x, 0
    for position, step in enumerate(steps):
        y = step.forward(y if "numpy" in ops.native else pinned(x, y, steps[start:position], step, ops), ops)
        if isinstance(step, Fill):
            x, start = y, position + 1
    return y


def checked(x: Node, ops: Tracer) -> Value:
    """Infinity is refused. Where that makes it missing, NaN goes too, which SQL and Polars rank above all numbers."""
    if "refuse" in ops.native:
        return ops.refuse(x, ops.abs(x) > LARGEST, _INFINITE)
    return ops.where(ops.abs(x) <= LARGEST, x, nan)


class Formulas:
    """Beyond the tracer's, the operations are `column`, `number`, and those that a target may list as native:

    `recode` and `label` between labels and numbers, `distance` and `restore` for encodings that are not plain,
    and `unseen`, which reports a new category.
    """

    def __init__(self, plan: Plan, ops: Tracer, *, inverse: bool = False) -> None:
        self.plan, self.ops, self.inverse = plan, ops, inverse
        self.codes = () if inverse else plan.missing
        self.by_input = {
            name: column for column in plan.columns for name in (column.outputs if inverse else [column.name])
        }
        self.cells: dict[str, Node] = {}

    def outputs(self, names: Sequence[str] | None = None) -> list[Output]:
        """What `transform` or its inverse makes of a table that has these columns."""
        names = list(self.by_input) if names is None else self._accepted(names)
        outputs, done = [], set()
        for name in names:
            column = self.by_input.get(name)
            if column is None or (column.outputs and not self._is_computed(column)):
                outputs.append(Output(name, self._cell(name), name))
            elif column.outputs and column.name not in done:
                done.add(column.name)
                formulas = {column.name: self._undone(column)} if self.inverse else self._scaled(column)
                outputs += [Output(output, formula, name) for output, formula in formulas.items()]
        made = {output.name for output in outputs if output.source in self.by_input}
        if clashes := [name for name in names if name in made and name not in self.by_input]:
            raise EvenscaleError(f"The table already has {listing(clashes)}, which scaling would make. Rename it.")
        return outputs

    def matrix(self, names: Sequence[str]) -> Node | None:
        """One formula for a whole `matrix` of these columns, told apart by `position`, if the plan allows that."""
        columns = [self.by_input[name] for name in names if name in self.by_input]
        if len(columns) < len(names) or not all(map(is_elementwise, columns)):
            return None
        self.ops.column = ""
        return self._run(Node("number", Node("matrix"), (), False), [c.steps for c in columns], Node("position"))

    def _accepted(self, names: Sequence[str]) -> Sequence[str]:
        if isinstance(names, str) or len(set(names)) < len(names):
            raise EvenscaleError(f"columns is {names!r}. Give a list that names each column once.")
        columns = (
            [self.by_input[name] for name in names if name in self.by_input] if self.inverse else self.plan.columns
        )
        if not columns:
            raise EvenscaleError(f"None of these columns was scaled. {suggestion(''.join(names[:1]), self.by_input)}")
        changing = [column for column in columns if column.changes and column.outputs]
        needed = [name for column in changing for name in (column.outputs if self.inverse else [column.name])]
        needed += self.plan.by if any(column.groups for column in changing) else ()
        given = set(names)
        if absent := [name for name in dict.fromkeys(needed) if name not in given]:
            raise EvenscaleError(f"columns lacks {listing(absent)}, which the scaler needs. It has {listing(names)}.")
        return names

    def _is_computed(self, column: ColumnPlan) -> bool:
        return is_numeric(column) and bool(column.changes or self.codes or "refuse" in self.ops.native)

    def _cell(self, name: str) -> Node:
        return self.cells.setdefault(name, Node("column", name))

    def _number(self, name: str, *, flag: bool = False) -> Node:
        return Node("number", self._cell(name), tuple(code for code in self.codes if isinstance(code, str)), flag)

    def _scaled(self, column: ColumnPlan) -> dict[str, Node]:
        ops = self.ops
        if column.categories:
            results: dict[Label, float] = {label: float(code) for code, label in enumerate(column.categories)}
            kinds = set(map(label_type, column.categories))
            results |= {code: nan for code in self.codes if label_type(code) in kinds}
            y = self._recoded(column.name, results, float(UNSEEN), nan)
            y = Node("unseen", y, column.name) if "unseen" in ops.native else y
            y = run_steps(y, column.steps, ops, inverse=False)
            y = y if column.indicators else ops.clip(y, 0.0, None)
        elif is_plain(column.encoding):
            y = self._run_column(column, self._number(column.name, flag=column.kind == "flag"))
        else:
            y = self._run_column(column, self._encoded("distance", self._cell(column.name), column))
        gaps = y * 0
        indicators = {name: ops.where(y == code, 1, 0) + gaps for code, name in enumerate(column.indicators)}
        return indicators or {column.name: y}

    def _undone(self, column: ColumnPlan) -> Value:
        ops = self.ops
        if column.indicators:
            y = self._highest(column.indicators)
        else:
            y = self._number(column.name, flag=column.kind == "flag")
        ops.column = column.name
        if not column.categories:
            x = self._run_column(column, y)
            return x if is_plain(column.encoding) else self._encoded("restore", ops.rint(x), column)
        if not column.indicators:
            y = checked(y, ops)
            y = ops.where(y >= 0.5, len(column.categories) - 1, 0) + y * 0
        if self._is_native_label(column.categories):
            return Node("label", y, column.categories)
        return ops.match(y, dict(enumerate(map(float, column.categories))), nan)

    def _highest(self, names: Sequence[str]) -> Value:
        """The position of the first highest score, if that is positive. Pairing them keeps the formula shallow."""
        ops = self.ops
        rivals: list[tuple[Value, Value]] = []
        for position, name in enumerate(names):
            ops.column = name
            rivals.append((checked(self._number(name), ops), position))
        while len(rivals) > 1:
            pairs, rivals = zip_longest(rivals[::2], rivals[1::2]), []
            for first, second in pairs:
                if second:
                    wins = second[0] > first[0]
                    first = ops.where(wins, second[0], first[0]) + second[0] * 0, ops.where(wins, second[1], first[1])
                rivals.append(first)
        return ops.where(rivals[0][0] > 0, rivals[0][1], nan)

    def _encoded(self, op: str, value: Node, column: ColumnPlan) -> Node:
        self.ops.column = column.name
        timed = column.encoding.unit != "integer"
        if ("times" if timed else op) not in self.ops.native:
            what = "times" if timed else "whole numbers beyond 2^48"
            self.ops.give_up(f"holds {what}", "Convert it to floats before fitting, or name it in `keep`.")
        return Node(op, value, column.encoding)

    def _run_column(self, column: ColumnPlan, x: Node) -> Value:
        key, steps = None, [column.steps]
        if column.groups:
            own = dict(zip(column.groups, column.group_steps, strict=True))
            key, steps = self._group, [own.get(group, column.steps) for group in range(len(self.plan.groups) + 1)]
        self.ops.column = column.name
        return self._run(x, steps, key, column.encoding.origin)

    def _run(self, cell: Node, steps: Sequence[Steps], key: Node | None, origin: int = 0) -> Node:
        ops = self.ops

        def run(x: Node, own: Steps) -> Node:
            return run_steps(x, own, ops, inverse=self.inverse)

        x = checked(cell, ops)
        if codes := numeric_codes(self.codes):
            x = ops.where(reduce(or_, [cell == code - origin for code in codes]), nan, x)
        y = run(x, steps[0]) if key is None else by_key(x, key, steps, run, ops)
        fills = not self.inverse and any(isinstance(step, Fill) for own in steps for step in own)
        # Infinity was made missing, and must not pass for a gap that was filled.
        return Node("where", ops.abs(cell) == np.inf, nan, y) if fills and "refuse" not in ops.native else y

    @cached_property
    def _group(self) -> Value:
        """The row's position among the plan's groups. One more, the last, takes all other rows."""
        key: Value = None
        known: list[float] = []
        for name, labels in zip(self.plan.by, zip(*self.plan.groups, strict=True), strict=True):
            codes = {label: float(code) for code, label in enumerate(dict.fromkeys(labels))}
            code, own = self._recoded(name, codes, len(codes), len(codes)), [codes[label] for label in labels]
            if key is None:
                key, known = code, own
            else:
                pairs = [earlier * (len(codes) + 1) + last for earlier, last in zip(known, own, strict=True)]
                places = {pair: float(place) for place, pair in enumerate(dict.fromkeys(pairs))}
                key = self.ops.match(key * (len(codes) + 1) + code, places, len(places))
                known = [places[pair] for pair in pairs]
        return key

    def _recoded(self, name: str, results: Mapping[Label, float], otherwise: float, missing: float) -> Value:
        self.ops.column = name
        if self._is_native_label(list(results)):
            return Node("recode", self._cell(name), results, float(otherwise), float(missing))
        x = Node("number", self._cell(name), (), False)
        return self.ops.where(x == x, self.ops.match(x, results, otherwise), missing)

    def _is_native_label(self, labels: Sequence[Label]) -> bool:
        """Otherwise the labels must serve as floats."""
        ops, kinds = self.ops, set(map(label_type, labels))
        if len(kinds) > 1 and "mixed labels" not in ops.native:
            ops.give_up(f"mixes types in its values {listing(labels)}", "Convert it to one type before fitting.")
        if "labels" in ops.native or (str in kinds and "text" in ops.native):
            return True
        if odd := [label for label in labels if isinstance(label, str) or float(label) != label]:
            ops.give_up(f"holds {listing(odd)}", "Number its values from 0 before fitting.")
        return False
