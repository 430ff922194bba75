"""Get a process ready before it takes any work."""

import gc

from threadpoolctl import threadpool_limits

import cldssm


def warm_process(training: bool) -> None:
    cldssm.warm_up(training)
    # The matrices are small, so BLAS threads would only spin; and those made at import escape the worker's nice.
    threadpool_limits(1, "blas")
    # A full collection over Numba's and pandas' objects would stall a request for a tenth of a second.
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)  # nor may they be frequent, since each visits every cached stream
