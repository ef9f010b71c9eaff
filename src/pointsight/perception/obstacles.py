"""What the robot could run into, from geometry alone, so that a network's mistake cannot hide it."""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.bumps import bumps

KERB = 0.2  # m: whatever stands higher above the ground is an obstacle; what is lower must stand out as a bump
SURE, DOUBT = 15.0, 0.008  # past this range the ground map is coarse, and KERB grows by this much a metre
CELL, LAYERS = 0.1, 4  # one point is kept in each cell, in metres, for each layer of the robot's height
SIDE = 1024  # cells; returns beyond them are too far apart to need thinning


def obstacles(level_xyz: Floats, height: Floats, robot_height: float) -> Ints:
    """Rows of the points (N, 3) that rise from the ground but not above `robot_height`, thinned."""
    xyz, height = np.ascontiguousarray(level_xyz, np.float32), np.ascontiguousarray(height, np.float32)
    return np.concatenate([_tall(xyz, height, float(robot_height)), bumps(xyz, height, min(KERB, float(robot_height)))])


@njit(cache=True, nogil=True, error_model="numpy")
def _tall(xyz: Floats, height: Floats, robot_height: float) -> Ints:
    filled = np.zeros(SIDE * SIDE, np.uint8)  # a bit for each layer
    rows, count = np.empty(len(xyz), np.int64), 0
    for i in range(len(xyz)):
        if not KERB < height[i] <= robot_height:
            continue
        x, y = xyz[i, 0], xyz[i, 1]
        keep = height[i] > KERB + DOUBT * (np.sqrt(x * x + y * y) - SURE)
        if keep and max(abs(x), abs(y)) < (SIDE / 2 - 1) * CELL:
            cell = np.uint32(int(x * (1 / CELL) + SIDE / 2) * SIDE + int(y * (1 / CELL) + SIDE / 2))
            layer = 1 << int(height[i] * (LAYERS / robot_height))
            keep = not filled[cell] & layer
            filled[cell] |= layer
        rows[count] = i
        count += keep
    return rows[:count]
