"""Points to voxels.

A voxel's key interleaves the bits of its x, y and z (Morton order). Sorted keys keep neighbours close in memory, and
dropping a key's last three bits gives the key of the voxel twice its size, still sorted.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numba import njit

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.morton import AXIS_BITS, HALF_EXTENT

if TYPE_CHECKING:
    from torch import Tensor

PLACE_BITS = 63 - 3 * AXIS_BITS  # what a key leaves free, to carry a row number through the sort


@dataclass(frozen=True)
class Voxels:
    keys: Ints  # (V,) int64, ascending
    of_point: Ints  # (N,) int32, each point's voxel
    count: Ints  # (V,) int32 points
    centroids: Floats  # (V, 3) float32

    def __len__(self) -> int:
        return len(self.keys)

    def one_point_each(self) -> Ints:
        """(V,) the last point in each voxel."""
        points = np.empty(len(self), np.intp)
        points[self.of_point] = np.arange(len(self.of_point))
        return points

    def mean(self, values: Floats) -> Floats:
        """(V,) means of one value for each point."""
        return _mean(np.ascontiguousarray(values, np.float32), self.of_point, self.count)


@overload
def voxelise(xyz: Floats, size: float, lift: float = 0.0) -> Voxels: ...
@overload
def voxelise(xyz: Tensor, size: float, lift: float = 0.0) -> tuple[Tensor, ...]: ...
def voxelise(xyz: Any, size: float, lift: float = 0.0) -> Any:
    """Group points (N, 3) by cubes of `size` metres, with z = 0 `lift` cubes above a corner. None is dropped.

    A tensor gives the fields of `Voxels` as tensors on its device.
    """
    if hasattr(xyz, "is_cuda"):
        from pointsight.ops import tensors

        return tensors.voxelise(xyz, size, lift)
    xyz = np.ascontiguousarray(xyz, np.float32)
    cells, outside = _cells(xyz.reshape(-1), np.float32(1 / size), np.float32(lift))
    if outside:
        raise PointsightError(f"points must be finite and within {HALF_EXTENT * size:.0f} m of the origin on each axis")
    if len(xyz) >> PLACE_BITS:
        raise PointsightError(f"{len(xyz):,} points are too many; the limit is {(1 << PLACE_BITS) - 1:,}")
    keys, of_point = _distinct(cells)
    keys.sort()
    return Voxels(keys, of_point, *_renumber(keys, of_point, xyz))


def key_cells(keys: Ints) -> Ints:
    """(V, 3) x, y and z of each key, counted from the corner of the grid."""
    bits = np.arange(AXIS_BITS)
    return np.stack([((keys[:, None] >> (3 * bits + 2 - axis) & 1) << bits).sum(1) for axis in range(3)], 1)


@njit(cache=True, nogil=True)
def _cells(coordinates: Floats, per_metre: np.float32, lift: np.float32) -> tuple[Ints, int]:
    cells, outside = np.empty(len(coordinates), np.uint16), 0
    for i in range(len(coordinates)):
        cell = np.floor(coordinates[i] * per_metre + lift * np.float32(np.uint32(i) % np.uint32(3) == 2))
        inside = abs(cell) < np.float32(HALF_EXTENT)
        outside += not inside
        cells[i] = np.int32(cell if inside else np.float32(0)) + HALF_EXTENT
    return cells, outside


@njit(cache=True, nogil=True, inline="always")
def _spread(bits: int) -> int:
    """Put two zeros before each of 16 bits."""
    bits = (bits | bits << 16) & 0x0000FF0000FF
    bits = (bits | bits << 8) & 0x00F00F00F00F
    bits = (bits | bits << 4) & 0x0C30C30C30C3
    return (bits | bits << 2) & 0x249249249249


@njit(cache=True, nogil=True)
def _distinct(cells: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order of appearance, each above its place in that order; and each point's place."""
    points = len(cells) // 3
    bits = 4
    while 1 << bits < 2 * points:
        bits += 1
    slots = np.zeros(1 << bits, np.uint32)  # open addressing; each holds a place plus one, or 0
    seen, of_point = np.empty(points + 2, np.int64), np.empty(points, np.int32)
    count, mask = 0, np.uint64((1 << bits) - 1)
    for i in range(points):
        cell = np.int64(cells[3 * i]) << 32 | np.int64(cells[3 * i + 1]) << 16 | np.int64(cells[3 * i + 2])
        slot = np.uint64(cell) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)
        seen[0] = cell  # an empty slot matches too, so that the usual case takes no branch
        while seen[slots[slot]] != cell:
            slot = (slot + np.uint64(1)) & mask
        place = slots[slot]
        seen[count + 1] = cell
        count += place == 0
        slots[slot] = place = np.uint32(count) if place == 0 else place
        of_point[i] = place - 1
    keys = np.empty(count, np.int64)
    for v in range(count):
        cell = seen[v + 1]
        key = _spread(cell >> 32) << 2 | _spread(cell >> 16 & 0xFFFF) << 1 | _spread(cell & 0xFFFF)
        keys[v] = key << PLACE_BITS | v
    return keys, of_point


@njit(cache=True, nogil=True)
def _renumber(keys: Ints, of_point: Ints, xyz: Floats) -> tuple[Ints, Floats]:
    """Take the places off sorted keys, rewrite `of_point` to suit, and give the voxels' counts and centroids."""
    rank = np.empty(len(keys), np.uint32)
    for v in range(len(keys)):
        rank[np.uint32(keys[v] & (1 << PLACE_BITS) - 1)] = v
        keys[v] >>= PLACE_BITS
    sums = np.zeros((len(keys), 4))
    for i in range(len(of_point)):
        of_point[i] = row = rank[np.uint32(of_point[i])]
        sums[row, 0] += xyz[i, 0]
        sums[row, 1] += xyz[i, 1]
        sums[row, 2] += xyz[i, 2]
        sums[row, 3] += 1
    count, centroids = np.empty(len(keys), np.int32), np.empty((len(keys), 3), np.float32)
    for v in range(len(keys)):
        count[v], share = sums[v, 3], 1 / sums[v, 3]
        for axis in range(3):
            centroids[v, axis] = sums[v, axis] * share
    return count, centroids


@njit(cache=True, nogil=True, error_model="numpy")
def _mean(values: Floats, of_point: Ints, count: Ints) -> Floats:
    sums = np.zeros(len(count), np.float32)
    for i in range(len(values)):
        sums[np.uint32(of_point[i])] += values[i]
    for v in range(len(count)):
        sums[v] /= count[v]
    return sums
