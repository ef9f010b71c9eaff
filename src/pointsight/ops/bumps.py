"""Low things near the robot, told from kerbs and rough ground.

Height alone cannot find them: a beam may hit a brick 3 cm up, while a kerb stands 15 cm above the smooth ground map.
A bump is higher than the nearest ground in every direction, which the top of a kerb or a slope never is.
"""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints, Mask

CELL, REACH = 0.1, 10.0  # m: the grid's cells, and how far it extends each way from the robot
INNER, OUTER = 2.2, 7  # cells: the ring in which the ground around a bump is sought
SECTORS = 8
RAISED = 0.07  # m: a cell this far above the ground map is not ground, but may be more of the same bump
MIN_RISE = 0.015  # m above perfectly smooth ground
ROUGHNESS = 2.0  # how much more a bump must rise for each unit of spread in the ground around it
SIDE = round(2 * REACH / CELL) + 2 * OUTER


def _ring() -> Ints:
    """Rows of offset in the grid and sector, nearest first."""
    u, v = np.mgrid[-OUTER : OUTER + 1, -OUTER : OUTER + 1].reshape(2, -1)
    distance, sector = np.hypot(u, v), np.round(np.arctan2(v, u) / (2 * np.pi) * SECTORS).astype(int) % SECTORS
    order = distance.argsort(kind="stable")
    return np.column_stack([u * SIDE + v, sector])[order[(distance[order] >= INNER) & (distance[order] <= OUTER)]]


_RING = _ring()


def bumps(level_xyz: Floats, height: Floats, limit: float) -> Ints:
    """The top point of each cell that holds a bump. Points higher than `limit` above the ground are left out."""
    xyz, height = np.ascontiguousarray(level_xyz, np.float32), np.ascontiguousarray(height, np.float32)
    top, top_height = _tops(xyz, height, limit)
    return top[_standing_out(xyz, top, top_height, _RING)]


@njit(cache=True, nogil=True)
def _tops(xyz: Floats, height: Floats, limit: float) -> tuple[Ints, Floats]:
    """Each cell's highest point and its height, which is -inf for an empty cell."""
    top, top_height = np.zeros(SIDE * SIDE, np.uint32), np.full(SIDE * SIDE, -np.inf, np.float32)
    for i in range(len(xyz)):
        x, y = xyz[i, 0], xyz[i, 1]
        if max(abs(x), abs(y)) < REACH and abs(height[i]) <= limit:
            c = np.uint32(int(x * (1 / CELL) + SIDE / 2) * SIDE + int(y * (1 / CELL) + SIDE / 2))
            top[c] = np.uint32(i) if height[i] > top_height[c] else top[c]
            top_height[c] = max(height[i], top_height[c])
    return top, top_height


@njit(cache=True, nogil=True)
def _standing_out(xyz: Floats, top: Ints, top_height: Floats, ring: Ints) -> Mask:
    out = np.zeros(len(top), np.bool_)
    for c in range(len(top)):
        if top_height[c] < MIN_RISE:
            continue
        seen, rise = 0, top_height[c]  # a bit for each sector, and the least rise over any ground found
        lowest, highest = np.inf, -np.inf
        for offset, sector in ring:
            n = c + offset
            if seen >> sector & 1 or not -np.inf < top_height[n] < RAISED:
                continue
            seen |= 1 << sector
            rise = min(rise, xyz[top[c], 2] - xyz[top[n], 2])
            lowest, highest = min(lowest, top_height[n]), max(highest, top_height[n])
            if rise < MIN_RISE or seen == (1 << SECTORS) - 1:
                break
        out[c] = rise >= min(MIN_RISE + ROUGHNESS * max(highest - lowest, 0.0), RAISED)
    return out
