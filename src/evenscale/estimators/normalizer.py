"""The drop-in class that scales rows instead of columns."""

from copy import deepcopy
from typing import Any, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from evenscale.core.columns import Columns
from evenscale.core.rows import Norm, normalise_rows, row_major
from evenscale.core.sparse import SparseColumns
from evenscale.estimators.inputs import (
    as_numeric,
    as_weights,
    check_columns,
    has_no_rows,
    require_option,
    require_same_kind,
)
from evenscale.tables.arrays import ArrayTable, position_names
from evenscale.tables.base import Table


class Normalizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Scales each row to length 1, with the parameters of scikit-learn's class.

    A row of zeros stays as it is. A missing value stays missing, and adds nothing to the length.
    """

    def __init__(self, norm: Norm = "l2", *, copy: bool = True) -> None:
        self.norm = norm
        self.copy = copy

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Only notes the columns: there is nothing to learn, or to weigh."""
        require_option(self, "norm", *get_args(Norm))
        require_option(self, "copy", True, False)
        data = as_numeric(X)
        check_columns(self, X, data, reset=True)
        as_weights(sample_weight, data)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        if "n_features_in_" in vars(self) and not has_no_rows(X):
            check_columns(self, X, as_numeric(X), reset=False)
        return self if has_no_rows(X) else self.fit(X, y, sample_weight)

    def merge(self, other: Self) -> Self:
        require_same_kind(self, other)
        return deepcopy(self if "n_features_in_" in vars(self) else other)

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        require_option(self, "norm", *get_args(Norm))
        data, copy = as_numeric(X), self.copy if copy is None else copy
        check_columns(self, X, data, reset=False)
        if not isinstance(data, Table):
            matrix = data.tocsr(copy=copy)
            values, finite = normalise_rows(matrix.data, matrix.shape[0], self.norm, matrix.indptr.astype(np.int64))
            if not finite:
                SparseColumns(matrix, position_names(matrix.shape[1])).refuse_infinity()
            matrix.data = values
            return matrix

        numbers = data.numbers(data.names)
        rows = row_major(numbers)
        values, finite = normalise_rows(rows.ravel(), data.rows, self.norm)
        if not finite:
            numbers.refuse_infinity()
        result = np.reshape(values, rows.shape)
        if isinstance(data, ArrayTable):
            result = data.rebuild(Columns([result], data.names), {})
        if copy or type(X) is not np.ndarray or not X.flags.writeable or X.dtype != result.dtype:
            return result
        X[...] = result
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.requires_fit = False
        return tags
