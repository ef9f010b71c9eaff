"""What the robot could run into, from geometry alone, so that a network's mistake cannot hide it."""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.bumps import bumps

KERB = 0.2  # m: whatever stands higher above the ground is an obstacle; what is lower must stand out as a bump
SURE, DOUBT = 15.0, 0.008  # past this range the ground map is coarse, and KERB grows by this much a metre
CELL, LAYERS = 0.1, 4  # one point is kept in each cell, in metres, for each layer of the robot's height
SILL, MOST_DOUBT = 0.02, 0.03  # KERB indoors, and the most that it grows for each metre
SIDE = 1024  # cells; returns beyond them are too far apart to need thinning


def obstacles(level_xyz: Floats, height: Floats, robot_height: float) -> Ints:
    """Rows of the points (N, 3) that rise from the ground but not above `robot_height`, thinned."""
    xyz, height = np.ascontiguousarray(level_xyz, np.float32), np.ascontiguousarray(height, np.float32)
    tall = _tall(xyz, height, float(robot_height), KERB, SURE, DOUBT, CELL)
    return np.concatenate([tall, bumps(xyz, height, min(KERB, float(robot_height)))])


def room_obstacles(level_xyz: Floats, robot_height: float, floor_known: bool = True) -> Ints:
    """The same for a depth camera over a flat floor, whose noise decides how low a thing can be told from it.

    Until the floor has been seen its height is a guess, so nothing is left out for being too high.
    """
    xyz = np.ascontiguousarray(level_xyz, np.float32)
    x, y, z = xyz[:: len(xyz) // 8000 + 1].T
    dip = (-z / (np.sqrt(x * x + y * y) + 1))[z < 0]  # whatever is under the floor is noise
    doubt = min(2.2 * float(np.percentile(dip, 90)), MOST_DOUBT) if len(dip) else 0.0
    top = robot_height if floor_known else max(robot_height, float(z.max(initial=0)) + 0.1)
    return _tall(xyz, xyz[:, 2].copy(), float(top), SILL, -1.0, doubt, CELL / 2)


@njit(cache=True, nogil=True, error_model="numpy")
def _tall(
    xyz: Floats, height: Floats, robot_height: float, lowest: float, sure: float, doubt: float, side: float
) -> Ints:
    filled = np.zeros(SIDE * SIDE, np.uint8)  # a bit for each layer
    rows, count = np.empty(len(xyz), np.int64), 0
    for i in range(len(xyz)):
        if not lowest < height[i] <= robot_height:
            continue
        x, y = xyz[i, 0], xyz[i, 1]
        keep = height[i] > lowest + doubt * (np.sqrt(x * x + y * y) - sure)
        if keep and max(abs(x), abs(y)) < (SIDE / 2 - 1) * side:
            cell = np.uint32(int(x * (1 / side) + SIDE / 2) * SIDE + int(y * (1 / side) + SIDE / 2))
            layer = 1 << int(height[i] * (LAYERS / robot_height))
            keep = not filled[cell] & layer
            filled[cell] |= layer
        rows[count] = i
        count += keep
    return rows[:count]
