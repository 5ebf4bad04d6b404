"""What the drop-in classes share: a method goes in, and scikit-learn's attributes come out."""

from collections.abc import Sequence
from copy import copy as copy_of
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from evenscale.core.columns import Columns
from evenscale.core.held import MOST_COPIED_VALUES, Held
from evenscale.core.plan import ColumnPlan, Encoding, Plan
from evenscale.core.runner import Runner
from evenscale.core.sparse import SparseColumns, with_own_layout
from evenscale.core.steps import Steps
from evenscale.core.summary import Summary
from evenscale.engines import Source, as_source
from evenscale.errors import EvenscaleError, SettingsError, listing
from evenscale.estimators.inputs import (
    as_numeric,
    as_weights,
    check_columns,
    has_no_rows,
    require_option,
    require_rereadable,
    require_same_kind,
    shape_of,
)
from evenscale.estimators.seen import Seen, numbers_of, samples_of
from evenscale.exports.arrays import namespace_of, on_host
from evenscale.exports.shortcuts import Shortcuts
from evenscale.kernels.jit import Array, Floats
from evenscale.methods import Method
from evenscale.scaling.passes import merged
from evenscale.tables.arrays import ArrayTable, position_names
from evenscale.tables.base import Table
from evenscale.tables.encoding import FLOAT, origins_of


class Learned:
    """Each column's steps, and the public attributes as they stood when those were made."""

    def __init__(self, steps: Sequence[Steps], encodings: Sequence[Encoding], attributes: object, strict: bool) -> None:
        self.forward, self.backward = Runner(steps), Runner(steps, inverse=True, strict=strict)
        self.encodings = encodings
        self.attributes = attributes

    @cached_property
    def shortcuts(self) -> Shortcuts:
        steps = self.forward.steps
        columns = zip(position_names(len(steps)), self.encodings or [FLOAT] * len(steps), steps, strict=True)
        return Shortcuts(
            Plan(0, False, tuple(ColumnPlan(name, "number", "", "", own, (), s) for name, own, s in columns))
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "shortcuts"}  # They hold compiled code.


class DropIn(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A subclass names its method, publishes its attributes, and can rebuild its steps from them."""

    # What `transform` depends on. As in scikit-learn, setting one by hand takes effect.
    _editable: ClassVar[tuple[str, ...]]
    _switches: ClassVar[tuple[str, ...]] = ("copy",)
    _strict_inverse: ClassVar[bool] = True

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from all the rows. Missing values are ignored, and a whole weight counts as that many rows."""
        if (source := as_source(X)) is not None:
            return self._learn_from(self._seen_in(source, sample_weight, reset=True))
        reads_values = (method := self._checked_method()).reads_values
        summary, encodings, samples, owned = self._summarise(X, sample_weight, method, reset=True, own=reads_values)
        self._learn(method, summary, encodings, samples)
        seen = partial(Seen.of, summary, encodings, samples, with_values=reads_values)
        self._seen = Held.ready(seen()) if not reads_values else Held(seen, needs_rows=True) if owned else Held.lost()
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch, as if all the batches had been one table."""
        first = "_seen" not in vars(self)
        if (source := as_source(X)) is not None:
            batch = self._seen_in(source, sample_weight, reset=first)
        elif has_no_rows(X) or (sample_weight is not None and not np.any(sample_weight)):
            return self
        else:
            summary, encodings, samples, _ = self._summarise(
                X, sample_weight, method := self._checked_method(), reset=first
            )
            batch = Seen.of(summary, encodings, samples, with_values=method.reads_values)
        return self._learn_from(batch if first else self._seen.value.merge(batch))

    def merge(self, other: Self) -> Self:
        """A new scaler that has learned from the rows of both. One that has seen no rows adds nothing."""
        require_same_kind(self, other)
        twin: Self = clone(self)
        parts = [part for part in (self, other) if "_seen" in vars(part)]
        for position, part in enumerate(parts):
            twin._note_columns(getattr(part, "feature_names_in_", None), part.n_features_in_, reset=not position)
        seen = merged(part._seen.value for part in parts)
        return twin if seen is None else twin._learn_from(seen)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        if (source := as_source(X)) is not None:
            require_rereadable(source)
        return self.fit(X, y, **fit_params).transform(X)

    def transform(self, X: Any) -> Any:
        return self._apply(X, getattr(self, "copy", True), inverse=False)

    def inverse_transform(self, X: Any) -> Any:
        """Undo `transform`. The columns of a data frame are matched by name."""
        return self._apply(X, getattr(self, "copy", True), inverse=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.input_tags.sparse = self._takes_sparse()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _method(self) -> Method:
        raise NotImplementedError

    def _publish(self, summary: Summary, steps: Sequence[Steps], origins: Floats) -> None:
        """Set the fitted attributes. Summary and steps are of the values less their `origins`."""
        raise NotImplementedError

    def _steps_from_attributes(self) -> Sequence[Steps]:
        raise NotImplementedError

    def _takes_sparse(self) -> bool:
        return True

    def _steps(self, method: Method, summary: Summary) -> Sequence[Steps]:
        return method.learn(summary)

    def _summarise(
        self, X: Any, sample_weight: Any, method: Method, *, reset: bool, own: bool = False
    ) -> tuple[Summary, Sequence[Encoding], int, bool]:
        """Also the number of samples, and whether the summary reads a copy of them, as `own` asks of a small table."""
        data = as_numeric(X := on_host(X))
        check_columns(self, X, data, reset=reset)
        weights = as_weights(sample_weight, data)
        if not isinstance(data, Table):
            own = own and data.nnz <= MOST_COPIED_VALUES
            return self._sparse_summary(self._sparse(data.copy() if own else data), weights), (), data.shape[0], own
        numbers, encodings = numbers_of(data, method)
        own = own and numbers.size <= MOST_COPIED_VALUES
        return Summary.of(numbers.copy() if own else numbers, weights), encodings, samples_of(data), own

    def _checked_method(self) -> Method:
        for name in self._switches:
            require_option(self, name, True, False)
        return self._method()

    def _seen_in(self, source: Source, sample_weight: Any, *, reset: bool) -> Seen:
        if sample_weight is not None:
            raise SettingsError("sample_weight needs rows in memory. Pass each batch and its weights to partial_fit.")
        if (seen := source.reduce(partial(Seen.in_table, method=self._checked_method()))) is None:
            raise EvenscaleError("There is nothing to learn from 0 rows.")
        names = seen.digest.names
        self._note_columns(None if tuple(names) == position_names(len(names)) else names, len(names), reset=reset)
        return seen

    def _note_columns(self, names: Sequence[str] | None, count: int, *, reset: bool) -> None:
        """Record or compare columns that are known only by their names or number."""
        if reset:
            self.n_features_in_ = count
            self.__dict__.pop("feature_names_in_", None)
            if names is not None:
                self.feature_names_in_ = np.array(names, object)
        elif names is not None and list(getattr(self, "feature_names_in_", names)) != list(names):
            raise EvenscaleError(f"The columns are {listing(names)}, but were {listing(self.feature_names_in_)}.")

    def _learn_from(self, seen: Seen) -> Self:
        self._learn(self._method(), *seen)
        self._seen = Held.ready(seen)
        return self

    def _sparse(self, matrix: Any) -> SparseColumns:
        if not self._takes_sparse():
            raise EvenscaleError(
                f"With these parameters {type(self).__name__} would move the zeros of a sparse matrix, and so make it "
                "dense. Turn off its centring, use MaxAbsScaler, or pass a dense array."
            )
        return SparseColumns(matrix, position_names(matrix.shape[1]))

    def _sparse_summary(self, matrix: SparseColumns, weights: Floats | None) -> Summary:
        return matrix.summary(weights)

    def _learn(self, method: Method, summary: Summary, encodings: Sequence[Encoding], samples: int) -> None:
        steps = self._steps(method, summary)
        with np.errstate(all="ignore"):
            self._publish(summary, steps, origins_of(encodings, len(steps)))
        self._learned = Learned(steps, encodings, self._attributes(), self._strict_inverse)

    def _attributes(self) -> object:
        return [_snapshot(getattr(self, name, None)) for name in self._editable]

    def _current(self) -> Learned:
        learned: Learned | None = vars(self).get("_learned")
        if learned is not None and learned.attributes == self._attributes():
            return learned
        check_is_fitted(self)
        return Learned(self._steps_from_attributes(), (), None, self._strict_inverse)

    def _apply(self, X: Any, copy: bool, *, inverse: bool) -> Any:
        learned = self._current()
        one_row = type(X) is np.ndarray and X.shape[:1] == (1,) and copy and "feature_names_in_" not in vars(self)
        if one_row and (row := learned.shortcuts.row(X, inverse)) is not None:
            return row
        if (xp := namespace_of(X)) is not None:
            return learned.shortcuts.array(X, xp, inverse)
        if (source := as_source(X)) is not None:
            chosen = vars(self).get("_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
            if chosen != "default" and not inverse:
                raise SettingsError(f"The output {chosen!r} would gather the lazy rows. Use set_output to undo that.")
            return source.map(partial(self._for_workers()._apply_to_batch, inverse=inverse))
        data = as_numeric(X)
        if not inverse:
            check_columns(self, X, data, reset=False)
        runner, encodings = self._runner_for(learned, data, inverse=inverse)
        if not isinstance(data, Table):
            return self._apply_sparse(data, runner, copy or data is not X)

        numbers = data.numbers(data.names, () if inverse else encodings)
        if (
            not copy
            and type(X) is np.ndarray
            and X.flags.writeable
            and not encodings
            and np.may_share_memory(X, numbers.blocks[0])
        ):
            runner.run_in_place(numbers)
            return X
        matrix = _run_into_matrix(runner, numbers, encodings)
        return data.rebuild(Columns([matrix], data.names), {}) if isinstance(data, ArrayTable) else matrix

    def _for_workers(self) -> Self:
        """Later fits do not reach it, and it travels without its summary."""
        twin = copy_of(self)
        twin._seen = Held.lost()
        return twin

    def _apply_to_batch(self, table: Table, *, inverse: bool) -> Any:
        """Unlike a frame in memory, a lazy one stays a frame."""
        if not inverse:
            self._note_columns(table.names if table.named else None, len(table.names), reset=False)
        runner, encodings = self._runner_for(self._current(), table, inverse=inverse)
        matrix = _run_into_matrix(runner, table.numbers(table.names, () if inverse else encodings), encodings)
        return table.rebuild(Columns([matrix], table.names), {})

    def _runner_for(self, learned: Learned, data: Any, *, inverse: bool) -> tuple[Runner, Sequence[Encoding]]:
        runner, encodings = learned.backward if inverse else learned.forward, learned.encodings
        if inverse and isinstance(data, Table) and data.named and (positions := self._positions(data.names)):
            runner = Runner([runner.steps[position] for position in positions], inverse=True, strict=runner.strict)
            encodings = [encodings[position] for position in positions] if encodings else ()
        if shape_of(data)[1] != len(runner.steps):
            raise EvenscaleError(
                f"X has {shape_of(data)[1]} features, but {type(self).__name__} is expecting "
                f"{len(runner.steps)} features as input."
            )
        return runner, encodings

    def _positions(self, names: list[str]) -> list[int] | None:
        """Where a frame's columns stood in training, if both frames have names."""
        if not hasattr(self, "feature_names_in_") or names == list(map(str, range(len(names)))) != list(
            self.feature_names_in_
        ):
            return None
        known = {name: position for position, name in enumerate(self.feature_names_in_)}
        if unknown := [name for name in names if name not in known]:
            raise EvenscaleError(f"{listing(unknown)} was not seen in training. The columns were {listing(known)}.")
        return [known[name] for name in names]

    def _apply_sparse(self, matrix: Any, runner: Runner, copy: bool) -> Any:
        columns = self._sparse(matrix)
        self._check_zeros_stay(columns, runner)
        values = columns.run(runner)
        if copy:
            matrix = with_own_layout(matrix)
        matrix.data = values
        return matrix

    def _check_zeros_stay(self, matrix: SparseColumns, runner: Runner) -> None:
        moved = runner.at_zero
        if not moved.any():
            return
        for position in np.flatnonzero((moved != 0) & (matrix.keys.sizes < matrix.matrix.shape[0]))[:1]:
            raise EvenscaleError(
                f"Column {matrix.names[position]!r} would have its zeros become {moved[position]}, which makes "
                "a sparse matrix dense. Use MaxAbsScaler, or pass a dense array."
            )


def _run_into_matrix(runner: Runner, numbers: Columns, encodings: Sequence[Encoding]) -> Array:
    if len(numbers.blocks) == 1:
        matrix = runner.run(numbers).blocks[0]
    else:
        dtype = np.result_type(*{block.dtype for block in numbers.blocks})
        matrix = np.empty((numbers.rows, len(numbers.names)), dtype, "F")
        runner.run(numbers, numbers.over(matrix))
    return matrix + origins_of(encodings, len(encodings)) if runner.inverse and encodings else matrix


def _snapshot(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return list(map(_snapshot, value)) if value.dtype.hasobject else value.tobytes()
    return value if type(value) is bool else repr(value)
