"""The inputs of the drop-in classes, checked as scikit-learn checks them."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from evenscale.engines import Source, as_source
from evenscale.errors import EvenscaleError, SettingsError, listing
from evenscale.exports.arrays import namespace_of
from evenscale.kernels.jit import Floats
from evenscale.tables.arrays import ArrayTable
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_frame, is_sparse


def as_numeric(X: Any) -> Any:
    """A table of numbers, or a CSR or CSC matrix of floats with no repeated entry."""
    if (
        isinstance(X, np.ndarray)
        and X.ndim >= 2
        and X.size
        and X.dtype.kind in "fiubMm"
        and not isinstance(X, np.matrix)
    ):
        return ArrayTable(X)
    table = as_frame(X) if len(getattr(X, "shape", ())) == 2 and not is_sparse(X) else None
    if is_sparse(X) or (table and table.all_sparse):
        ready = getattr(X, "format", "") in ("csr", "csc") and X.dtype in (np.float64, np.float32) and X.ndim == 2
        matrix = X
        if not (ready and min(X.shape)):
            matrix = check_array(
                X, accept_sparse=("csr", "csc"), dtype=(np.float64, np.float32), ensure_all_finite=False
            )
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix
    if table and table.rows and table.names:
        return table
    # Whatever is left is either unusual or wrong, and scikit-learn converts it or says why not.
    array = check_array(X, ensure_all_finite=False, allow_nd=True)
    return ArrayTable(array.astype(np.float64) if array.dtype.kind == "O" else array)


def check_columns(estimator: Any, X: Any, data: Any, *, reset: bool) -> None:
    """Record or compare the number of features and their names."""
    names = data.names if isinstance(data, Table) and data.has_text_names else None
    count, known = shape_of(data)[1], vars(estimator).get("feature_names_in_")
    unnamed = known is None and (isinstance(data, ArrayTable) or (data is X and not isinstance(data, Table)))
    if reset and (names or unnamed):
        note_columns(estimator, names, count)
    elif reset or not (
        getattr(estimator, "n_features_in_", 0) == count if unnamed else known is not None and list(known) == names
    ):
        # scikit-learn's own check is slow, so it gets only the cases that it may have something to say about.
        validate_data(estimator, data.matrix if isinstance(data, ArrayTable) else X, reset=reset, skip_check_array=True)


def note_columns(estimator: Any, names: Sequence[str] | None, count: int, *, reset: bool = True) -> None:
    """Record or compare columns that are known only by their names or number."""
    if reset:
        estimator.n_features_in_ = count
        vars(estimator).pop("feature_names_in_", None)
        if names is not None:
            estimator.feature_names_in_ = np.array(names, object)
    elif names is not None and list(getattr(estimator, "feature_names_in_", names)) != list(names):
        raise EvenscaleError(f"The columns are {listing(names)}, but were {listing(estimator.feature_names_in_)}.")


def shape_of(data: Any) -> tuple[int, int]:
    return (data.rows, len(data.names)) if isinstance(data, Table) else data.shape


def as_weights(sample_weight: Any, data: Any) -> Floats | None:
    """One weight for each row. In an array of more dimensions, the first one counts the samples."""
    if sample_weight is None:
        return None
    rows = shape_of(data)[0]
    samples = data.shape[0] if isinstance(data, ArrayTable) else rows
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (samples,)):
        raise EvenscaleError(f"sample_weight has shape {weights.shape}, but there are {samples} samples.")
    weights = np.repeat(np.broadcast_to(weights, samples), rows // samples)
    for row in np.flatnonzero(~(weights >= 0) | np.isinf(weights))[:1]:
        raise EvenscaleError(f"sample_weight is {weights[row]} in row {row}. A weight must be finite and 0 or more.")
    if not weights.any():
        raise EvenscaleError("Sample weights must contain at least one non-zero number.")
    return weights


def require_option(estimator: Any, name: str, *allowed: Any) -> None:
    if not isinstance(value := getattr(estimator, name), str | bool | np.bool_ | type | None) or value not in allowed:
        raise SettingsError(
            f"The {name!r} parameter of {type(estimator).__name__} must be one of {allowed}, not {value!r}."
        )


def has_no_rows(X: Any) -> bool:
    return not (X.shape[0] if getattr(X, "shape", ()) else len(X) if isinstance(X, Sized) else 1)


def require_same_kind(estimator: Any, other: Any) -> None:
    """Two estimators merge only if they would have learned alike from the same rows."""
    if type(other) is not type(estimator):
        raise SettingsError(f"A {type(estimator).__name__} merges with another one, not with {type(other).__name__}.")
    mine, theirs = estimator.get_params(deep=False), other.get_params(deep=False)
    if different := [name for name in mine if repr(mine[name]) != repr(theirs[name])]:
        raise SettingsError(
            f"Only scalers with the same settings can be merged, but these differ in {listing(different)}."
        )


def require_rereadable(source: Source) -> None:
    if not source.rereadable:
        raise EvenscaleError("A reader can be read only once. Call `fit` on one reader, and `transform` on a new one.")


def stays_where_it_is(X: Any) -> bool:
    """Whether the rows are lazy, or in another library's array."""
    return as_source(X) is not None or namespace_of(X) is not None
