"""A task's start on a Dask worker. The task comes as bytes, so that Polars is not imported before it is set up."""

import os
import pickle
from typing import Any

from distributed import get_worker

from evenscale.kernels.threads import on_one_thread


def run_task(work: bytes, item: bytes) -> Any:
    # Polars would start a thread for each core of the machine, in every worker on it.
    os.environ.setdefault("POLARS_MAX_THREADS", str(get_worker().state.nthreads))
    with on_one_thread():
        return pickle.loads(work)(pickle.loads(item))
