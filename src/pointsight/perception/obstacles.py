"""What the robot could run into, from geometry alone, so that a network's mistake cannot hide it."""

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.bumps import bumps
from pointsight.ops.voxels import voxelise

KERB = 0.2  # m: whatever stands higher above the ground is an obstacle; what is lower must stand out as a bump
DOUBT = 0.003  # added to that for each metre of range, as the ground map coarsens
THINNING = np.array([0.1, 0.1, 0.25], np.float32)  # m: one point is kept in each box of this size


def obstacles(level_xyz: Floats, height: Floats, robot_height: float) -> Ints:
    """Rows of the points (N, 3) that rise from the ground but not above `robot_height`, thinned."""
    rows = np.flatnonzero((height > KERB) & (height <= robot_height))
    xyz = level_xyz.take(rows, axis=0)
    rows = rows[height[rows] > _least_height(xyz)]
    voxels = voxelise(level_xyz.take(rows, axis=0) / THINNING, 1.0)
    kept = np.empty(len(voxels), np.intp)
    kept[voxels.of_point] = rows
    return np.concatenate([kept, bumps(level_xyz, height, min(KERB, robot_height))])


def _least_height(xyz: Floats) -> Floats:
    return KERB + DOUBT * np.maximum(np.sqrt(xyz[:, 0] ** 2 + xyz[:, 1] ** 2) - 15, 0)
