"""Keeps a frame's buffers in the process for the next frame."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
LARGEST_KEPT = 32 * 2**20  # bytes in one buffer, the most that glibc allows
MOST_KEPT = 256 * 2**20


def keep_freed_memory() -> None:
    """glibc hands large buffers back to the kernel, and faulting their pages in again costs more than filling them."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT)
        libc.mallopt(M_TRIM_THRESHOLD, MOST_KEPT)
        libc.mallopt(M_ARENA_MAX, 1)  # or each thread keeps a heap as large as its largest frame
