"""The one set of compile options.

Kernels are serial and release the GIL; `threads` runs them side by side. Numba's own `parallel=True`
kills forked children or aborts under concurrent callers, and `fastmath` would break the NaN tests.
A kernel calls only kernels of its own file, because Numba's cache does not notice other files changing.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Array = NDArray[Any]
# Numba compiles a kernel anew for each literal and each integer type, so callers pin the type.
Index = int | np.int64 | np.uint64
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk where a folder is writable."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # A read-only install compiles in each process.
        compiled.enable_caching()
    return cast("Function", compiled)


def frozen(array: Array) -> Array:
    """A read-only view. Numba compiles writable and read-only input apart, so kernels get only the latter."""
    view = array.view()
    view.setflags(write=False)
    return view
