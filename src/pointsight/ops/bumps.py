"""Low things near the robot, told from kerbs and rough ground.

Height alone cannot find them: a beam may hit a brick 3 cm up, while a kerb stands 15 cm above the smooth ground map.
A bump is higher than the nearest ground in every direction, which the top of a kerb or a slope never is.
"""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints, Mask

CELL, REACH = 0.1, 10.7  # m: the grid's cells, and how far it extends each way from the robot
INNER, OUTER = 2, 7  # cells: the ring in which the ground around a bump is sought
FLANK = 37  # cm: the part of that ring which touches the bump
DROP = 0.05  # m, from a bump to its flanks
EDGE = 0.35  # the least slope at the edge of something wide and low, such as a pallet
SECTORS = 8
RAISED = 0.06  # m: a cell this far above the ground map is not ground, but may be more of the same bump
MIN_RISE = 0.015  # m above perfectly smooth ground
ROUGHNESS = 1.2  # how much more a bump must rise for each unit of spread in the ground around it
SIDE = round(2 * REACH / CELL)


def _ring() -> Ints:
    """Rows of offset in the grid, sector and distance in centimetres, nearest first."""
    u, v = np.mgrid[-OUTER : OUTER + 1, -OUTER : OUTER + 1].reshape(2, -1)
    distance, sector = np.hypot(u, v), np.round(np.arctan2(v, u) / (2 * np.pi) * SECTORS) % SECTORS
    table = np.column_stack([u * SIDE + v, sector, distance * CELL * 100]).round().astype(np.int64)
    table = table[(distance >= INNER) & (distance <= OUTER)]
    return table[table[:, 2].argsort(kind="stable")]


_RING = _ring()


def bumps(level_xyz: Floats, height: Floats, limit: float) -> Ints:
    """The top point of each cell that holds a bump. Points higher than `limit` above the ground are left out."""
    top, top_z, top_height = _tops(level_xyz, height, limit)
    return top[_standing_out(top_z, top_height, _RING)]


@njit(cache=True, nogil=True)
def _tops(xyz: Floats, height: Floats, limit: float) -> tuple[Ints, Floats, Floats]:
    """Each cell's highest point, with its z and its height, which are -inf for an empty cell."""
    top, top_height = np.zeros(SIDE * SIDE, np.uint32), np.full(SIDE * SIDE, -np.inf, np.float32)
    for i in range(len(xyz)):
        x, y = xyz[i, 0], xyz[i, 1]
        if max(abs(x), abs(y)) < REACH - CELL / 10 and abs(height[i]) <= limit:
            c = np.uint32(int(x * (1 / CELL) + SIDE / 2) * SIDE + int(y * (1 / CELL) + SIDE / 2))
            top[c] = np.uint32(i) if height[i] > top_height[c] else top[c]
            top_height[c] = max(height[i], top_height[c])
    top_z = top_height.copy()
    for cell in range(len(top)):
        if top_height[cell] > -np.inf:
            top_z[cell] = xyz[top[cell], 2]
    return top, top_z, top_height


@njit(cache=True, nogil=True)
def _standing_out(top_z: Floats, top_height: Floats, ring: Ints) -> Mask:
    out, flanks = np.zeros(len(top_z), np.bool_), np.empty(SECTORS)
    for c in range(OUTER * SIDE, (SIDE - OUTER) * SIDE):
        if top_height[c] >= MIN_RISE and OUTER <= c % SIDE < SIDE - OUTER:
            out[c] = _above_all_ground(c, top_z, top_height, ring) or (
                top_height[c] >= RAISED and _above_its_flanks(c, top_z, top_height, ring, flanks)
            )
    return out


@njit(cache=True, nogil=True, inline="always")
def _above_all_ground(c: int, top_z: Floats, top_height: Floats, ring: Ints) -> bool:
    """Whether the cell is higher than the nearest ground in every sector, by more than that ground is rough."""
    seen, rise = 0, top_height[c]  # a bit for each sector, and the least rise so far
    lowest, highest, steepest, wide = np.inf, -np.inf, 0.0, False
    for i in range(len(ring)):
        n, sector = np.uint32(c + ring[i, 0]), ring[i, 1]
        wide |= (top_height[n] >= RAISED) & (ring[i, 2] <= FLANK)
        if (seen >> sector & 1) | (top_height[n] == -np.inf) | (top_height[n] >= RAISED):
            continue
        seen |= 1 << sector
        rise = min(rise, top_z[c] - top_z[n])
        steepest = max(steepest, (top_z[c] - top_z[n]) * 100 / ring[i, 2])
        lowest, highest = min(lowest, top_height[n]), max(highest, top_height[n])
        if rise < MIN_RISE or seen == (1 << SECTORS) - 1:
            break
    if not seen:  # a lone low return; a higher one may be the middle of a raised pavement, so its flanks decide
        return RAISED / 2 <= rise < RAISED
    if wide and steepest < EDGE:  # a slope that the ground map lags behind
        return False
    return rise >= min(MIN_RISE + ROUGHNESS * (highest - lowest), RAISED)


@njit(cache=True, nogil=True, inline="always")
def _above_its_flanks(c: int, top_z: Floats, top_height: Floats, ring: Ints, flanks: Floats) -> bool:
    """Whether the cell stands alone, or above both sides of some line through it, as a bump beside a kerb is."""
    flanks[:] = np.inf  # the least drop in each sector
    for i in range(len(ring)):
        n, sector = np.uint32(c + ring[i, 0]), ring[i, 1]
        if ring[i, 2] > FLANK:
            break
        flanks[sector] = min(flanks[sector], top_z[c] - top_z[n])
    alone, ridge = True, False
    for sector in range(SECTORS):
        alone &= flanks[sector] >= DROP
        ridge |= DROP <= flanks[sector] < np.inf and DROP <= flanks[sector - SECTORS // 2] < np.inf
    return alone or ridge
