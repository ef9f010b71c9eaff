"""Labels fused over time, in a voxel map whose size never grows."""

import math

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints, Mask

CELL = 0.06  # metres: a little more than a voxel, so that a surface falls in the same cells from frame to frame
BITS = 17  # the map has 2¹⁷ slots, in pairs; a new cell takes the slot of the staler one
NEVER = -1


class LabelMap:
    """Each cell holds the sum of the chances seen there, every frame's fading with its age."""

    def __init__(self, classes: int) -> None:
        self._keys, self._times = np.full(1 << BITS, NEVER), np.full(1 << BITS, -np.inf)
        self._sums, self._now = np.zeros((1 << BITS, classes), np.float32), 0.0

    def reset(self) -> None:
        self._keys.fill(NEVER)
        self._times.fill(-np.inf)

    def fuse(self, xyz: Floats, chances: Floats, moving: Mask, seconds: float, memory: float) -> Floats:
        """The mean of `chances` (V, classes) and what earlier frames saw at `xyz` (V, 3), which is in a fixed frame.

        It is `seconds` since the last frame, and a frame's weight falls by e in `memory` seconds. What is `moving`
        neither reads the map nor leaves a trail in it.
        """
        self._now += seconds
        cells = np.floor(xyz / CELL).astype(np.int64) & (1 << 21) - 1
        keys = cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]
        return _fuse(self._keys, self._times, self._sums, keys, chances, moving, self._now, float(memory))


@njit(cache=True, nogil=True, error_model="numpy")
def _fuse(
    keys: Ints, times: Floats, sums: Floats, cells: Ints, chances: Floats, moving: Mask, now: float, memory: float
) -> Floats:
    fused, slots = chances.copy(), np.empty(len(cells), np.int64)
    for v in range(len(cells)):
        if moving[v]:
            continue
        slot = np.int64(np.uint64(cells[v]) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - BITS))
        if keys[slot] != cells[v] and (keys[slot ^ 1] == cells[v] or times[slot ^ 1] < times[slot]):
            slot ^= 1
        left = math.exp((times[slot] - now) / memory) if keys[slot] == cells[v] else 0.0
        keys[slot], times[slot], slots[v], total = cells[v], now, slot, 0.0
        for c in range(chances.shape[1]):
            sums[slot, c] *= left
            fused[v, c] += sums[slot, c]
            total += fused[v, c]
        for c in range(chances.shape[1]):
            fused[v, c] /= total
    for v in range(len(cells)):  # only now, so that this frame's voxels do not blur each other
        if not moving[v] and keys[slots[v]] == cells[v]:
            for c in range(chances.shape[1]):
                sums[slots[v], c] += chances[v, c]
    return fused
