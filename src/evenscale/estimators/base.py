"""What the drop-in classes share: a method goes in, and scikit-learn's attributes come out."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from evenscale.core.columns import Columns
from evenscale.core.held import MOST_COPIED_VALUES, Held
from evenscale.core.plan import Encoding
from evenscale.core.runner import Runner
from evenscale.core.sparse import SparseColumns, with_own_layout
from evenscale.core.steps import Steps
from evenscale.core.summary import Summary
from evenscale.engines import Source, as_source
from evenscale.errors import EvenscaleError, SettingsError
from evenscale.estimators.inputs import (
    as_numeric,
    as_weights,
    check_columns,
    has_no_rows,
    note_columns,
    require_option,
    require_rereadable,
    require_same_kind,
)
from evenscale.estimators.learned import Learned
from evenscale.estimators.seen import Seen, numbers_of, samples_of
from evenscale.exports.arrays import namespace_of, on_host
from evenscale.kernels.jit import Floats
from evenscale.methods import Method
from evenscale.scaling.passes import merged
from evenscale.tables.arrays import ArrayTable, position_names
from evenscale.tables.base import Table
from evenscale.tables.encoding import origins_of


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
            note_columns(twin, getattr(part, "feature_names_in_", None), part.n_features_in_, reset=not position)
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
        note_columns(self, None if tuple(names) == position_names(len(names)) else names, len(names), reset=reset)
        return seen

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
        self._learned = Learned(steps, encodings, self._attributes(), self._strict_inverse, type(self).__name__)

    def _attributes(self) -> object:
        return [_snapshot(getattr(self, name, None)) for name in self._editable]

    def _current(self) -> Learned:
        learned: Learned | None = vars(self).get("_learned")
        if learned is not None and learned.attributes == self._attributes():
            return learned
        check_is_fitted(self)
        return Learned(self._steps_from_attributes(), (), None, self._strict_inverse, type(self).__name__)

    def _apply(self, X: Any, copy: bool, *, inverse: bool) -> Any:
        learned, known = self._current(), vars(self).get("feature_names_in_")
        one_row = type(X) is np.ndarray and X.shape[:1] == (1,) and copy and known is None
        if one_row and (row := learned.shortcuts.row(X, inverse)) is not None:
            return row
        if (xp := namespace_of(X)) is not None:
            return learned.shortcuts.array(X, xp, inverse)
        if (source := as_source(X)) is not None:
            chosen = vars(self).get("_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
            if chosen != "default" and not inverse:
                raise SettingsError(f"The output {chosen!r} would gather the lazy rows. Use set_output to undo that.")
            return source.map(partial(learned.on_batch, known, inverse=inverse))
        data = as_numeric(X)
        if not inverse:
            check_columns(self, X, data, reset=False)
        if not isinstance(data, Table):
            learned.require_width(data.shape[1])
            return self._apply_sparse(data, learned.runners[inverse], copy or data is not X)

        learned = learned.by_name(data, known) if inverse else learned
        numbers = learned.numbers(data, inverse=inverse)
        writable = not copy and type(X) is np.ndarray and X.flags.writeable and not learned.encodings
        if writable and np.may_share_memory(X, numbers.blocks[0]):
            learned.runners[inverse].run_in_place(numbers)
            return X
        matrix = learned.matrix(numbers, inverse=inverse)
        return data.rebuild(Columns([matrix], data.names), {}) if isinstance(data, ArrayTable) else matrix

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


def _snapshot(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return list(map(_snapshot, value)) if value.dtype.hasobject else value.tobytes()
    return value if type(value) is bool else repr(value)
