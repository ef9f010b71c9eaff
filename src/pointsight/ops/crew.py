"""A loop that other threads may help with, and that never waits for one to turn up.

`prange` ends each loop with a barrier. If anything else has the second core, that costs a time slice for every layer of
a network, and two threads take longer than one. Here a helper that comes late just takes fewer tasks, or none.
"""

import math
import os
import time
from collections.abc import Callable
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

import numba
import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from pointsight.geometry.arrays import Ints

WORTH_ASKING = 4_000_000  # multiply-adds that take about as long as it does to ask a helper
SPINS, NAP = 50_000, 1e-4  # looks at the tally, which last about as long as a task; then seconds between looks
_TAKEN, _DONE = 0, 16  # a tally's counters, in cache lines of their own


def with_help(kernel: Callable[..., None], tasks: int, work: int, *arguments: Any) -> None:
    """Returns once `kernel(tally, *arguments)` has done all its tasks, which come to `work` multiply-adds.

    The kernel does `first_task(tally)` and each `next_task(tally)` that is under `tasks`, and may not fail among them.
    """
    tally = np.zeros(2 * _DONE, np.int64)
    call = partial(kernel, tally, *arguments)
    for number in range(1, min(numba.get_num_threads(), tasks, math.isqrt(work // WORTH_ASKING))):
        _helper(os.getpid(), number).put(call)
    call()
    while not _finishes(tally, tasks):
        time.sleep(NAP)


@cache
def _helper(process: int, number: int) -> "SimpleQueue[Callable[[], None]]":
    """A forked process has none of its parent's threads."""

    def serve() -> None:
        while True:
            calls.get()()

    calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
    Thread(target=serve, name=f"pointsight helper {number}", daemon=True).start()
    return calls


def _emit_fetch_add(_: Any, tally: Any, counter: Any, amount: Any) -> Any:
    def lower(context: Any, b: Any, _: Any, arguments: Any) -> Any:
        counters = context.make_array(tally)(context, b, arguments[0]).data
        return b.atomic_rmw("add", b.gep(counters, [arguments[1]]), arguments[2], "seq_cst")

    return types.int64(tally, types.int64, types.int64), lower


_fetch_add: Any = intrinsic(_emit_fetch_add)


@njit(cache=True, nogil=True)
def first_task(tally: Ints) -> int:
    return _fetch_add(tally, _TAKEN, 1)


@njit(cache=True, nogil=True)
def next_task(tally: Ints) -> int:
    _fetch_add(tally, _DONE, 1)
    return first_task(tally)


@njit(cache=True, nogil=True)
def _finishes(tally: Ints, tasks: int) -> bool:
    for _ in range(SPINS):  # noqa: SIM110
        if _fetch_add(tally, _DONE, 0) == tasks:
            return True
    return False
