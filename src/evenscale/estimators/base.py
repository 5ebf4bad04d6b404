"""What the drop-in classes share: a method goes in, and scikit-learn's attributes come out."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from evenscale.core.columns import Columns
from evenscale.core.plan import Encoding
from evenscale.core.runner import Runner
from evenscale.core.sparse import SparseColumns
from evenscale.core.steps import Steps
from evenscale.core.summary import Summary
from evenscale.errors import EvenscaleError, listing
from evenscale.estimators.inputs import as_numeric, as_weights, check_columns, require_option, shape_of
from evenscale.kernels.jit import Array, Floats
from evenscale.methods import Method
from evenscale.tables.arrays import ArrayTable, position_names
from evenscale.tables.base import Table
from evenscale.tables.encoding import is_plain


class Learned:
    """Each column's steps, and the public attributes as they stood when those were made."""

    def __init__(self, steps: Sequence[Steps], encodings: Sequence[Encoding], attributes: object, strict: bool) -> None:
        self.forward, self.backward = Runner(steps), Runner(steps, inverse=True, strict=strict)
        self.encodings = encodings
        self.attributes = attributes


class DropIn(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A subclass names its method, publishes its attributes, and can rebuild its steps from them."""

    # What `transform` depends on. As in scikit-learn, setting one by hand takes effect.
    _editable: ClassVar[tuple[str, ...]]
    _switches: ClassVar[tuple[str, ...]] = ("copy",)
    _strict_inverse: ClassVar[bool] = True

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from all the rows. Missing values are ignored, and a whole weight counts as that many rows."""
        summary, encodings = self._summarise(X, sample_weight, None)
        return self._learn(summary, encodings)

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

    def _steps(self, summary: Summary) -> Sequence[Steps]:
        return self._method().learn(summary)

    def _summarise(
        self, X: Any, sample_weight: Any, encodings: Sequence[Encoding] | None
    ) -> tuple[Summary, Sequence[Encoding]]:
        """`encodings` are those of earlier batches, if there were any."""
        for name in self._switches:
            require_option(self, name, True, False)
        method, data = self._method(), as_numeric(X)
        check_columns(self, X, data, reset=encodings is None)
        weights = as_weights(sample_weight, data)
        if not isinstance(data, Table):
            return self._sparse_summary(self._sparse(data), weights), ()
        if encodings is None:
            encodings = data.encodings(data.names, shiftable=method.ignores_shift)
            encodings = () if all(map(is_plain, set(encodings))) else encodings
        return Summary.of(data.numbers(data.names, encodings), weights), encodings

    def _sparse(self, matrix: Any) -> SparseColumns:
        if not self._takes_sparse():
            raise EvenscaleError(
                f"With these parameters {type(self).__name__} would move the zeros of a sparse matrix, and so make it "
                "dense. Turn off its centring, use MaxAbsScaler, or pass a dense array."
            )
        return SparseColumns(matrix, position_names(matrix.shape[1]))

    def _sparse_summary(self, matrix: SparseColumns, weights: Floats | None) -> Summary:
        return matrix.summary(weights)

    def _learn(self, summary: Summary, encodings: Sequence[Encoding]) -> Self:
        steps = self._steps(summary)
        with np.errstate(all="ignore"):
            self._publish(summary, steps, origins_of(encodings, len(steps)))
        self._learned = Learned(steps, encodings, self._attributes(), self._strict_inverse)
        return self

    def _attributes(self) -> object:
        return [_snapshot(getattr(self, name, None)) for name in self._editable]

    def _current(self) -> Learned:
        learned: Learned | None = vars(self).get("_learned")
        if learned is not None and learned.attributes == self._attributes():
            return learned
        check_is_fitted(self)
        return Learned(self._steps_from_attributes(), (), None, self._strict_inverse)

    def _apply(self, X: Any, copy: bool, *, inverse: bool) -> Any:
        learned, data = self._current(), as_numeric(X)
        runner, encodings = learned.backward if inverse else learned.forward, learned.encodings
        if not inverse:
            check_columns(self, X, data, reset=False)
        elif isinstance(data, Table) and data.named and (positions := self._positions(data.names)):
            runner = Runner([runner.steps[position] for position in positions], inverse=True, strict=runner.strict)
            encodings = [encodings[position] for position in positions] if encodings else ()
        if shape_of(data)[1] != len(runner.steps):
            raise EvenscaleError(
                f"X has {shape_of(data)[1]} features, but {type(self).__name__} is expecting "
                f"{len(runner.steps)} features as input."
            )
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
        matrix = _run_into_matrix(runner, numbers)
        if inverse and encodings:
            matrix = matrix + origins_of(encodings, len(encodings))
        return data.rebuild(Columns([matrix], data.names), {}) if isinstance(data, ArrayTable) else matrix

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
            return type(matrix)((values, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)
        matrix.data = values
        return matrix

    def _check_zeros_stay(self, matrix: SparseColumns, runner: Runner) -> None:
        has_gaps = matrix.keys.sizes < matrix.matrix.shape[0]
        zeros = np.where(has_gaps, 0.0, np.nan)[None]
        moved = runner.run(Columns([zeros], matrix.names)).blocks[0][0]
        for position in np.flatnonzero(has_gaps & (moved != 0))[:1]:
            raise EvenscaleError(
                f"Column {matrix.names[position]!r} would have its zeros become {moved[position]}, which makes "
                "a sparse matrix dense. Use MaxAbsScaler, or pass a dense array."
            )


def origins_of(encodings: Sequence[Encoding], count: int) -> Floats:
    return np.array([encoding.origin for encoding in encodings], np.float64) if encodings else np.zeros(count)


def _run_into_matrix(runner: Runner, numbers: Columns) -> Array:
    if len(numbers.blocks) == 1:
        return runner.run(numbers).blocks[0]
    matrix = np.empty(
        (numbers.rows, len(numbers.names)), np.result_type(*{block.dtype for block in numbers.blocks}), "F"
    )
    runner.run(numbers, numbers.over(matrix))
    return matrix


def _snapshot(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return list(map(_snapshot, value)) if value.dtype.kind == "O" else value.tobytes()
    return repr(value)
