"""Applying a plan to a table, and undoing it."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from evenscale.core.columns import Columns
from evenscale.core.keyed_runner import KeyedRunner, KeyedSteps
from evenscale.core.numpy_operations import NumpyOperations
from evenscale.core.plan import UNSEEN, ColumnPlan, Plan
from evenscale.core.runner import Runner
from evenscale.errors import EvenscaleError, UnseenCategoryWarning, listing, suggestion
from evenscale.kernels.jit import Array, Floats
from evenscale.scaling.groups import find_groups, keys_among, require_like_groups
from evenscale.scaling.matching import match_columns, require_columns
from evenscale.scaling.tidy import tidied
from evenscale.tables.base import Labelled, NewColumn, Table
from evenscale.tables.encoding import from_floats, is_plain

_WARN = partial(warnings.warn, stacklevel=5)


class Applier:
    """Runs one plan. It keeps the runners of its last call in each direction, as tables tend to come alike."""

    def __init__(self, plan: Plan, on_unseen: Callable[[UnseenCategoryWarning], None] = _WARN) -> None:
        self.plan, self.on_unseen = plan, on_unseen
        self.by_name = {column.name: column for column in plan.columns}
        self.by_output = {output: column for column in plan.columns for output in column.outputs}
        self._inputs, self._outputs = (
            {name: column.needed for name, column in known.items()} for known in (self.by_name, self.by_output)
        )
        self._runners: dict[bool, tuple[Sequence[str], Runner | KeyedRunner]] = {}

    def transform(self, table: Table) -> Any:
        match_columns(table, self._inputs, named=self.plan.named)
        require_columns(table, [name for name, needed in self._inputs.items() if needed])
        extra = [name for name in table.names if name not in self.by_name]
        if clashes := [name for name in extra if name in self.by_output]:
            raise EvenscaleError(f"The table already has {listing(clashes)}, which scaling would make. Rename it.")

        columns = [self.by_name[name] for name in table.names if name in self.by_name]
        numeric = [column for column in columns if self._is_computed(column, table)]
        encodings = [column.encoding for column in numeric]
        numbers = self.run(table.numbers([column.name for column in numeric], encodings, self.plan.missing), table)
        changes = {
            column.name: _encoded(column, numbers[position])
            for position, column in enumerate(numeric)
            if column.indicators
        }
        for column in columns:
            if column.categories:
                changes[column.name] = _encoded(column, self._codes(column, table))
            elif column.kind == "dropped":
                changes[column.name] = {}
        return table.rebuild(numbers, changes)

    def inverse(self, table: Table, *, tidy: bool = False) -> Any:
        """`tidy` takes a little longer, and gives 485100 where rounding would give 485099.99999999994."""
        match_columns(table, self._outputs, named=self.plan.named)
        columns = {self.by_output[name].name: self.by_output[name] for name in table.names if name in self.by_output}
        if not columns:
            raise EvenscaleError(
                f"None of these columns was scaled. {suggestion(''.join(table.names[:1]), self.by_output)}"
            )
        plain = [
            column.name for column in columns.values() if not column.indicators and self._is_computed(column, table)
        ]
        undo = partial(self.run, table=table, inverse=True)
        numbers = tidied(table.numbers(plain), undo) if tidy else undo(table.numbers(plain))

        changes: dict[str, dict[str, NewColumn]] = {}
        for position, name in enumerate(plain):
            if not is_plain(columns[name].encoding):
                changes[name] = {name: from_floats(name, numbers[position], columns[name].encoding)}
        for column in columns.values():
            if column.indicators or column.categories:
                require_columns(table, column.outputs)
                if column.indicators and column.name in table.positions:
                    raise EvenscaleError(
                        f"The table has both {column.name!r} and its 0/1 columns. Drop one or the other."
                    )
                changes |= {output: {} for output in column.outputs}
                changes[min(column.outputs, key=table.positions.__getitem__)] = {
                    column.name: self._decoded(column, table)
                }
        return table.rebuild(numbers, changes)

    def run(self, numbers: Columns, table: Table, *, inverse: bool = False) -> Columns:
        """Put numeric columns through their steps. The table supplies the groups."""
        if not numbers.names:
            return numbers
        names, runner = self._runners.get(inverse, ((), None))
        if runner is None or names != numbers.names:
            runner = self._runner([self.by_name[name] for name in numbers.names], inverse)
            self._runners[inverse] = (numbers.names, runner)
        if isinstance(runner, Runner):
            return runner.run(numbers)
        require_columns(table, self.plan.by)
        found = find_groups(table, self.plan.by)
        require_like_groups(self.plan.by, found[1], self.plan.groups)
        return runner.run(numbers, keys_among(found, self.plan.groups))

    def _runner(self, columns: list[ColumnPlan], inverse: bool) -> Runner | KeyedRunner:
        if not any(column.groups for column in columns):
            return Runner([column.steps for column in columns], inverse=inverse)
        keyed = [KeyedSteps(column.steps, column.groups, column.group_steps) for column in columns]
        return KeyedRunner(keyed, len(self.plan.groups) + 1, inverse=inverse)

    def _is_computed(self, column: ColumnPlan, table: Table) -> bool:
        if column.kind not in ("number", "flag"):
            return False
        column_type = table.type_of(column.name)
        if column_type in ("text", "category") and not column.changes:
            # Reading it as numbers will name the word, unless it is only true and false as a file spells them.
            return not {str(label).lower() for label in table.labelled(column.name).labels} <= {"true", "false"}
        # Floats without steps go along too: that checks them for infinity, and keeps a matrix in one piece.
        return column.changes or column_type == "float" or (bool(self.plan.missing) and column_type == "integer")

    def _codes(self, column: ColumnPlan, table: Table) -> Floats:
        labelled = table.labelled(column.name).without(self.plan.missing)
        known = {category: code for code, category in enumerate(column.categories)}
        codes = labelled.recoded(known, UNSEEN)
        if unseen := [label for label in labelled.labels if label not in known]:
            self.on_unseen(UnseenCategoryWarning(column.name, unseen, int(np.count_nonzero(codes == UNSEEN))))
        floats = np.where(codes == -1, np.nan, codes)
        for step in column.steps:
            floats = step.forward(floats, NumpyOperations())
        return floats

    def _decoded(self, column: ColumnPlan, table: Table) -> NewColumn:
        outputs = table.numbers(column.outputs)
        outputs.refuse_infinity()
        scores = np.array([outputs[position] for position in range(len(column.outputs))])
        if column.indicators:  # The highest score wins, so that a model's probabilities can be decoded too.
            codes = np.where(scores.max(axis=0) > 0, scores.argmax(axis=0), -1)
        else:
            codes = np.where(np.isnan(scores[0]), -1, (scores[0] >= 0.5) * (len(column.categories) - 1))
        if column.categories:
            return Labelled(np.where(codes < len(column.categories), codes, -1), column.categories)
        bins = Columns([np.where(codes < 0, np.nan, codes)[:, None]], [column.name])
        values = self.run(bins, table, inverse=True)[0]
        return values if is_plain(column.encoding) else from_floats(column.name, values, column.encoding)


def _encoded(column: ColumnPlan, codes: Array) -> dict[str, NewColumn]:
    if not column.indicators:
        return {column.name: np.maximum(codes, 0)}
    gaps = codes * 0
    return {name: (codes == code) + gaps for code, name in enumerate(column.indicators)}
