"""The drop-in class for bins."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_array, check_is_fitted

from evenscale.core.distribution import Rule
from evenscale.core.steps import Bucket, Steps
from evenscale.core.summary import Summary
from evenscale.errors import EvenscaleError, SettingsError, listing
from evenscale.estimators.base import DropIn
from evenscale.estimators.inputs import require_option, stays_where_it_is
from evenscale.estimators.subsample import subsampled
from evenscale.kernels.jit import Array, Floats
from evenscale.methods import Method
from evenscale.methods.bins import Bins, Strategy
from evenscale.scaling.matching import require_columns
from evenscale.tables.wrap import as_frame


class KBinsDiscretizer(DropIn):
    """Cuts columns into bins, with the parameters and attributes of scikit-learn 1.10's class.

    It learns from all rows unless `subsample` is given. Where equal values would cost a bin,
    the other bins rebalance around them. Missing stays missing.
    """

    _editable = ("bin_edges_",)
    _switches = ()

    def __init__(
        self,
        n_bins: Any = 5,
        *,
        encode: Literal["onehot", "onehot-dense", "ordinal"] = "onehot",
        strategy: Strategy = "quantile",
        quantile_method: Rule = "averaged_inverted_cdf",
        dtype: Any = None,
        subsample: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_bins = n_bins
        self.encode = encode
        self.strategy = strategy
        self.quantile_method = quantile_method
        self.dtype = dtype
        self.subsample = subsample
        self.random_state = random_state

    def transform(self, X: Any) -> Any:
        if stays_where_it_is(X):
            if self.encode != "ordinal":
                raise SettingsError("Lazy rows and tensors need encode='ordinal', or Scaler with methods.Bins.")
            return self._apply(X, True, inverse=False)
        bins = self._apply(X, True, inverse=False)
        bins = bins.astype(self.dtype or (np.float32 if bins.dtype == np.float32 else np.float64), copy=False)
        if self.encode == "ordinal":
            return bins
        if self.encode == "onehot" and bins.ndim > 2:
            raise EvenscaleError("A sparse result has two dimensions. Use encode='onehot-dense' or 'ordinal'.")
        indicators = self._indicators(np.ma.filled(bins, np.nan).reshape(-1, bins.shape[-1]))
        return indicators if self.encode == "onehot" else indicators.toarray().reshape(*bins.shape[:-1], -1)

    def inverse_transform(self, X: Any) -> Any:
        """The middle of each value's bin."""
        check_is_fitted(self)
        return self._apply(X if self.encode == "ordinal" else self._ordinal(X), True, inverse=True)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names: Array = super().get_feature_names_out(input_features)
        if self.encode == "ordinal":
            return names
        counts = zip(names, self.n_bins_, strict=True)
        return np.array([f"{name}_{float(number)}" for name, count in counts for number in range(count)], object)

    def _method(self, n_bins: int = 2) -> Bins:
        require_option(self, "encode", "onehot", "onehot-dense", "ordinal")
        require_option(self, "dtype", None, np.float32, np.float64)
        return Bins(n_bins, self.strategy, quantile_method=self.quantile_method)

    def _takes_sparse(self) -> bool:
        return self.encode == "ordinal"

    def _wanted(self, columns: int) -> list[int]:
        if type(self.n_bins) is int and self.n_bins >= 2:
            return [self.n_bins] * columns
        wanted = np.asarray(self.n_bins)
        if not isinstance(self.n_bins, Integral) and wanted.shape != (columns,):
            raise SettingsError(f"n_bins must be a whole number, or {columns} of them: one for each column.")
        if wanted.dtype.kind not in "iuf" or (wanted < 2).any() or (wanted % 1).any():
            raise SettingsError(f"n_bins is {self.n_bins!r}. Use whole numbers, 2 or more.")
        return list(np.broadcast_to(wanted.astype(int), columns).tolist())

    def _steps(self, method: Method, summary: Summary) -> Sequence[Steps]:
        summary = subsampled(summary, self.subsample, self.random_state)
        wanted = self._wanted(len(summary.names))
        steps: dict[int, Steps] = {}
        for count in set(wanted):
            positions = [position for position, own in enumerate(wanted) if own == count]
            chosen = summary if len(positions) == len(wanted) else summary.select(positions)
            steps.update(zip(positions, self._method(count).learn(chosen), strict=True))
        # A column that held no value has one bin, as a constant one has.
        return [steps[position] or (Bucket((0.0, 0.0)),) for position in range(len(wanted))]

    def _publish(self, summary: Summary, steps: Sequence[Steps], origins: Floats) -> None:
        self.bin_edges_ = np.empty(len(steps), object)
        for position, (bucket,) in enumerate(steps):
            assert isinstance(bucket, Bucket)
            self.bin_edges_[position] = np.add(bucket.edges, origins[position])
        self.n_bins_ = np.array([len(edges) - 1 for edges in self.bin_edges_])
        if fewer := [
            summary.names[int(position)] for position in np.flatnonzero(self.n_bins_ < self._wanted(len(steps)))
        ]:
            problem = f"Column {listing(fewer)} has too few distinct values for its bins, and gets fewer."
            warnings.warn(problem, UserWarning, stacklevel=4)

    def _steps_from_attributes(self) -> Sequence[Steps]:
        # scikit-learn allows infinite outer edges, which only the inverse reads.
        return [(Bucket(tuple(np.clip(np.array(edges, float), -1e307, 1e307).tolist())),) for edges in self.bin_edges_]

    def _starts(self) -> Array:
        return np.cumsum([0, *(len(edges) - 1 for edges in self.bin_edges_)])

    def _indicators(self, bins: Array) -> Any:
        """One stored entry for each cell: a 1 in its bin, or NaN in the first bin if it is missing."""
        starts, missing = self._starts(), np.isnan(bins)
        index: Any = np.int32 if max(bins.size, starts[-1]) < 1 << 31 else np.int64
        ones = np.ones(bins.size, bins.dtype)
        if missing.any():
            bins, ones[missing.ravel()] = np.where(missing, 0, bins), np.nan
        places = bins.astype(index, order="C")
        places += starts[:-1].astype(index)
        container = sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
        row_ends = np.arange(0, bins.size + 1, bins.shape[1], dtype=index)
        return container((ones, places.ravel(), row_ends), shape=(len(bins), starts[-1]))

    def _ordinal(self, X: Any) -> Array:
        if hasattr(self, "feature_names_in_") and (table := as_frame(X)) and not table.names[0].isdecimal():
            require_columns(table, names := list(self.get_feature_names_out()))
            X = np.hstack(table.numbers(names).blocks)
        indicators = check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan", allow_nd=True)
        starts, shape = self._starts(), indicators.shape
        if shape[-1] != starts[-1]:
            raise EvenscaleError(f"X has {shape[-1]} features, but KBinsDiscretizer made {starts[-1]} one-hot columns.")
        entries = sparse.coo_array(indicators.reshape(-1, shape[-1]))
        order = np.argsort(entries.data, kind="stable")  # The highest entry of a cell is written last, and wins.
        rows, places, values = entries.row[order], entries.col[order], entries.data[order]
        columns = np.searchsorted(starts, places, "right") - 1
        bins = np.full((entries.shape[0], len(starts) - 1), np.nan, np.result_type(values.dtype, np.float32))
        bins[rows, columns] = np.where(values > 0, places - starts[columns], np.nan)
        return bins.reshape(*shape[:-1], -1)
