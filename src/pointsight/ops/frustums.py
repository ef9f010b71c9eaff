"""The points within frustums."""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints

GOLDEN = (5**0.5 - 1) / 2
BLOCK = 2048  # points, which stay in the nearest cache while every frustum tests them


@njit(cache=True, nogil=True, fastmath=True)
def points_in_frustums(xyz: Floats, origin: Floats, axes: Floats, limit: int) -> tuple[Ints, Ints]:
    """(B, limit) evenly chosen rows of the finite xyz (N, 3), and (B,) how many of them differ: the rest repeat.

    With (depth, u, v) = axes[b] @ (point - origin), a point is in frustum b if |u| and |v| are under its depth.
    """
    flags, columns = np.zeros((len(axes), (len(xyz) + 7) // 8 * 8), np.uint8), np.empty((3, BLOCK), np.float32)
    for first in range(0, len(xyz), BLOCK):
        size, x, y, z = min(BLOCK, len(xyz) - first), columns[0], columns[1], columns[2]
        for i in range(size):
            for axis in range(3):
                columns[axis, i] = xyz[first + i, axis] - origin[axis]
        for b in range(len(axes)):
            (dx, dy, dz), (ux, uy, uz), (vx, vy, vz), out = axes[b, 0], axes[b, 1], axes[b, 2], flags[b, first:]
            for i in range(size):
                u, v = ux * x[i] + uy * y[i] + uz * z[i], vx * x[i] + vy * y[i] + vz * z[i]
                out[i] = max(abs(u), abs(v)) < dx * x[i] + dy * y[i] + dz * z[i]

    index, counts = np.zeros((len(axes), limit), np.int64), np.zeros(len(axes), np.int64)
    inside = np.empty(flags.shape[1] + 1, np.int32)
    for b in range(len(axes)):
        found, words = 0, flags[b].view(np.uint64)
        for word in range(len(words)):
            for i in range(8 * word, 8 * word + 8 * (words[word] != 0)):
                inside[found] = i
                found += flags[b, i]
        counts[b] = taken = min(found, limit)
        for n in range(limit if taken else 0):
            # One from each equal run, at a place that cannot fall in step with an image's rows as a stride can.
            first, end = n % taken * found // taken, (n % taken + 1) * found // taken
            index[b, n] = inside[first + int(n % taken * GOLDEN % 1 * (end - first))]
    return index, counts
