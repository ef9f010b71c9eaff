"""How many cores the kernels use."""

from functools import cache

import numba
import torch
from threadpoolctl import threadpool_limits

# torch's threads are OpenMP's, so with that first the two share one pool and do not fight for the cores.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # type: ignore[attr-defined]


def use_threads(count: int) -> None:
    """Set Numba's and torch's thread counts. Numba keeps its count per calling thread, so call this from the worker."""
    _keep_blas_serial()
    count = min(count, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(count)
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


def can_overlap(count: int) -> bool:
    """Whether two frames' kernels may run at once on `count` threads. Numba's own pool would abort the process."""
    use_threads(count)
    return count > 1 and numba.threading_layer() != "workqueue"


@cache
def _keep_blas_serial() -> None:
    """numpy only multiplies by 3×3 matrices here, and after each its idle threads would spin on the kernels' cores."""
    threadpool_limits(1, user_api="blas")
