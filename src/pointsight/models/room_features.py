"""What the indoor backbone is told of each voxel: its surface, its height, and its place in the room and in the view.

Only the voxels' centroids are read, so a camera's resolution hardly matters. Every feature is about ±1.
"""

import math

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats
from pointsight.geometry.pose import Pose, make_pose, transform, yaw_rotation
from pointsight.ops.normals import local_planes
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.voxels import voxelise

ROOM_FEATURES = 40
LIFT = 0.5  # voxels by which the grid is lowered, so that the floor lies within one layer
SECTORS = 120  # of the view, all round
COLUMN, COLUMNS = 0.1, 256  # metres, and cells along each side of a wrapping map


def square_to_walls(xyz: Floats, level_from_sensor: Pose) -> Pose:
    """`room_from_level`: a turn of 45° at most, which lays x and y along the walls. The network works in that frame."""
    voxels = voxelise(transform(level_from_sensor, xyz[:: len(xyz) // 12_000 | 1]), 0.12)
    a, b = local_planes(Grid(voxels.keys), voxels.centroids, level_from_sensor[:3, 3] + (0, 0, 0.01), 1)[0, :, :2].T
    bearings = (a + 1j * b) ** 4  # the same for all four walls, and near 0 for what is level
    mean = bearings.sum()
    for _ in range(2):  # then without what stands askew
        mean = bearings[np.cos(np.angle(bearings * np.conj(mean))) > 0.6].sum()
    return make_pose(yaw_rotation(-np.angle(mean) / 4))


def describe_room(grid: Grid, centroids: Floats, size: float, eye: float, floor_seen: bool) -> Floats:
    """(V, ROOM_FEATURES) for voxels of `size` metres in the room frame, seen from `eye` metres above its origin."""
    out = np.empty((len(centroids), ROOM_FEATURES), np.float32)
    planes = local_planes(grid, centroids, np.array([0, 0, eye], np.float32), 4)
    _describe_own(out[:, :26], centroids, planes, float(size), float(eye), bool(floor_seen))
    _describe_walls(out[:, 26:31], centroids, planes[1])
    _describe_columns(out[:, 31:34], centroids, planes[0])
    _describe_view(out[:, 34:], centroids, float(eye))
    return out


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _squash(value: float, scale: float) -> float:
    """Within ±2, and ±1 at `scale`."""
    return 2 * value / (abs(value) + scale)


@njit(cache=True, nogil=True, error_model="numpy")
def _describe_own(out: Floats, xyz: Floats, planes: Floats, size: float, eye: float, floor_seen: bool) -> None:
    """Place in the voxel, heights, range and bearing, and the planes through ever more of its surroundings."""
    top = -np.inf
    for v in range(len(xyz)):
        top = max(top, xyz[v, 2])
    for v in range(len(xyz)):
        x, y, z = xyz[v, 0], xyz[v, 1], xyz[v, 2]
        for axis in range(3):
            cells = xyz[v, axis] / size + (LIFT if axis == 2 else 0)
            out[v, axis] = 3 * (cells - np.floor(cells) - 0.5)
        flat = math.sqrt(x * x + y * y) + 0.01
        out[v, 3], out[v, 4] = min(max(1.2 * z - 1.2, -2), 3), floor_seen * _squash(z, 0.1)
        out[v, 5], out[v, 6], out[v, 7] = 2 * floor_seen - 1, _squash(z - eye, 1), _squash(top - z, 0.7) - 1
        out[v, 8], out[v, 9], out[v, 10] = 2 * _squash(flat, 3) - 2, x / flat, y / flat
        for axis in range(3):
            out[v, 11 + axis], out[v, 14 + axis] = 1.5 * planes[0, v, axis], 1.5 * planes[1, v, axis]
        out[v, 17] = 1.5 * planes[2, v, 2]
        for level in range(4):
            out[v, 18 + level] = _squash(planes[level, v, 3], 0.01 * (1 + level))
            out[v, 22 + level] = 2 * _squash(planes[level, v, 4], 0.01 * 2**level) - 2


@njit(cache=True, nogil=True, error_model="numpy")
def _describe_walls(out: Floats, xyz: Floats, planes: Floats) -> None:
    """Rooms are mostly boxes: how square the surface is to this one, and how far from the wall behind and the nearest.

    The wall on each of the four sides is the outermost plane with a fair share of the voxels that face away from it.
    """
    step, steps = 0.1, 160
    facing, outermost = np.zeros((4, steps + 1, 2)), np.zeros(4)  # by side and distance: voxels, and their distances
    for v in range(len(xyz)):
        x, y, a, b = xyz[v, 0], xyz[v, 1], planes[v, 0], planes[v, 1]
        side, distance = (int(a > 0), abs(x)) if abs(a) > abs(b) else (2 + int(b > 0), abs(y))
        if max(abs(a), abs(b)) > 0.9:
            slot = min(int(distance / step), steps - 1)
            facing[side, slot, 0] += 1
            facing[side, slot, 1] += distance
    for side in range(4):
        most, best, outermost[side] = 0.0, 0.0, step * steps
        for slot in range(steps):
            most = max(most, facing[side, slot, 0] + facing[side, slot + 1, 0])
        for slot in range(steps - 1, -1, -1):
            count = facing[side, slot, 0] + facing[side, slot + 1, 0]
            if count < best:
                break
            if count > max(0.3 * most, 60):
                best, outermost[side] = count, (facing[side, slot, 1] + facing[side, slot + 1, 1]) / count
    for v in range(len(xyz)):
        x, y, a, b = xyz[v, 0], xyz[v, 1], planes[v, 0], planes[v, 1]
        along, across = min(outermost[0] - x, outermost[1] + x), min(outermost[2] - y, outermost[3] + y)
        behind, nearest = along if abs(a) > abs(b) else across, min(along, across)
        out[v, 0] = 2 * (a * a - b * b) ** 2 - 1
        out[v, 1], out[v, 2] = _squash(behind, 0.05), _squash(behind, 0.6)
        out[v, 3], out[v, 4] = _squash(nearest, 0.6), _squash(max(along, across), 1) - 1


@njit(cache=True, nogil=True, error_model="numpy")
def _describe_columns(out: Floats, xyz: Floats, planes: Floats) -> None:
    """Seen from above: how far things reach over the voxel and under it, and its height over a surface to stand on."""
    slots, own = np.zeros(COLUMNS * COLUMNS, np.int32), np.empty(len(xyz), np.int32)
    extents, places, used = np.empty((len(xyz) + 1, 3), np.float32), np.empty(len(xyz) + 1, np.int32), 0
    extents[0] = -99  # the highest, minus the lowest, and the highest that faces up. Row 0 is for empty cells
    for v in range(len(xyz)):
        place = math.floor(xyz[v, 0] / COLUMN) % COLUMNS * COLUMNS + math.floor(xyz[v, 1] / COLUMN) % COLUMNS
        if slots[place] == 0:
            slots[place] = used = used + 1
            extents[used], places[used] = -99, place
        own[v] = slot = slots[place]
        z = xyz[v, 2]
        extents[slot, 0], extents[slot, 1] = max(extents[slot, 0], z), max(extents[slot, 1], -z)
        extents[slot, 2] = max(extents[slot, 2], z if planes[v, 2] > 0.9 else -99)
    around = np.full((used + 1, 3), -99, np.float32)
    for slot in range(1, used + 1):
        for k in range(9):
            other = slots[(places[slot] + (k // 3 - 1) * COLUMNS + k % 3 - 1) % len(slots)]
            for i in range(3):
                around[slot, i] = max(around[slot, i], extents[other, i])
    for v in range(len(xyz)):
        z, slot = xyz[v, 2], own[v]
        out[v, 0], out[v, 1] = _squash(around[slot, 0] - z, 0.4) - 1, _squash(around[slot, 1] + z, 0.4) - 1
        out[v, 2] = _squash(z - around[slot, 2], 0.3)


@njit(cache=True, nogil=True, error_model="numpy")
def _describe_view(out: Floats, xyz: Floats, eye: float) -> None:
    """What the camera sees beside the voxel, which tells an object's true edge from where something hides it."""
    rows = SECTORS // 3 + 3  # evenly spaced in the sine of the elevation, with an empty one at each end
    image = np.zeros((SECTORS, rows, 2), np.float32)  # the greatest range, and the greatest 1 / range; 0 where empty
    farthest, pixel, ranges = np.zeros(SECTORS, np.float32), np.empty((len(xyz), 2), np.int32), np.empty((len(xyz), 2))
    for v in range(len(xyz)):
        x, y, z = xyz[v, 0], xyz[v, 1], xyz[v, 2] - eye
        flat = math.sqrt(x * x + y * y)
        distance = math.sqrt(flat * flat + z * z) + 0.01
        i = int((math.atan2(y, x) / (2 * math.pi) + 1) * SECTORS) % SECTORS
        j = int((z / distance + 1) * SECTORS / 6) + 1
        image[i, j, 0], image[i, j, 1] = max(image[i, j, 0], distance), max(image[i, j, 1], 1 / distance)
        farthest[i], pixel[v, 0], pixel[v, 1], ranges[v, 0], ranges[v, 1] = max(farthest[i], flat), i, j, flat, distance
    around = np.zeros((SECTORS, rows, 3), np.float32)  # the same over 3×3 cells, and how many of those are empty
    for i in range(SECTORS):
        for j in range(1, rows - 1):
            for k in range(9 if image[i, j, 0] else 0):
                far, near = image[(i + k // 3 - 1) % SECTORS, j + k % 3 - 1]
                around[i, j, 0], around[i, j, 1] = max(around[i, j, 0], far), max(around[i, j, 1], near)
                around[i, j, 2] += far == 0
    for v in range(len(xyz)):
        i, j, flat, distance = pixel[v, 0], pixel[v, 1], ranges[v, 0], ranges[v, 1]
        out[v, 0], out[v, 1] = _squash(farthest[i] - flat, 0.6) - 1, _squash(image[i, j, 0] - distance, 0.2) - 1
        out[v, 2], out[v, 3] = _squash(around[i, j, 0] - distance, 0.5) - 1, around[i, j, 2] / 2
        out[v, 4] = _squash(distance - 1 / around[i, j, 1], 0.5) - 1
        out[v, 5] = _squash(distance - 1 / image[i, j, 1], 0.2) - 1
