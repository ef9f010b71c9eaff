"""How many cores the kernels use."""

import numba
import torch


def use_threads(count: int) -> None:
    """Set Numba's and torch's thread counts. Numba keeps its count per calling thread, so call this from the worker."""
    count = min(count, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(count)
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)
