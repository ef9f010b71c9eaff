"""Keeps the allocator and the garbage collector from costing a frame time."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
LARGEST_KEPT = 32 * 2**20  # bytes in one buffer, the most that glibc allows
MOST_KEPT = 256 * 2**20
SELDOM = 200_000  # new objects between collections


def keep_freed_memory() -> None:
    """glibc hands large buffers back to the kernel, and faulting their pages in again costs more than filling them."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT)
        libc.mallopt(M_TRIM_THRESHOLD, MOST_KEPT)
        libc.mallopt(M_ARENA_MAX, 1)  # or each thread keeps a heap as large as its largest frame


@contextmanager
def loading() -> Iterator[None]:
    """torch and Numba load so many objects that a full collection stalls a frame, a start or an exit.

    So collections are rare within this, and later ones pass over what it leaves.
    """
    usual = gc.get_threshold()
    gc.set_threshold(SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
    gc.unfreeze()
    gc.collect()
    gc.freeze()
