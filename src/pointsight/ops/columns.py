"""Neighbours among a sweep's voxels, found in vertical columns.

Street scenes are wide and low, so a flat grid is built in a fraction of a tree's time and is as quick to search.
Vertical distances count for less than horizontal ones, because a lidar's beams are farther apart than its shots.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints

CELL = 0.4  # metres
WIDTH = 512  # cells along x; points beyond share those of the border
ROWS = 128  # along y, after which the grid repeats: far points are few, and a small grid stays in the cache
SQUASH = 0.36  # the weight of a squared vertical distance


class Columns(NamedTuple):
    xyz: Floats  # (N, 3) float32, sorted by cell
    order: Ints  # (N,) the row that each had in the input
    starts: Ints  # (ROWS × WIDTH + 1,) the first point of each cell

    @classmethod
    def of(cls, xyz: Floats) -> Columns:
        return cls(*_sort(np.ascontiguousarray(xyz, np.float32)))

    def nearest(self, points: Floats, radius: float) -> Ints:
        """For each point, a row of `xyz`, or -1 if none is within the radius."""
        return _nearest(self.xyz, self.starts, np.ascontiguousarray(points, np.float32), radius)

    def spread(self, points: Floats, radius: Floats) -> Floats:
        """Covariances (N, 3, 3) of what lies within each point's radius. Few neighbours give a round one."""
        return _spread(self.xyz, self.starts, np.ascontiguousarray(points, np.float32), radius.astype(np.float32))

    def components(self, gap: Floats, kind: Ints) -> Ints:
        """Numbers the rows of `xyz` from 0. Points of one kind join where, seen from above, they are within a gap."""
        return _components(self.xyz, self.starts, gap.astype(np.float32), kind.astype(np.int32))


@njit(cache=True, nogil=True)
def _cell(coordinate: float) -> int:
    return int(min(max(coordinate * (1 / CELL) + WIDTH / 2, 0.0), WIDTH - 1.0))


@njit(cache=True, nogil=True)
def _index(row: int, column: int) -> np.uint64:
    return np.uint64((row & (ROWS - 1)) * WIDTH + column)


@njit(cache=True, nogil=True)
def _sort(xyz: Floats) -> tuple[Floats, Ints, Ints]:
    starts = np.zeros(ROWS * WIDTH + 1, np.uint32)
    cells = np.empty(len(xyz), np.uint32)
    for i in range(len(xyz)):
        cells[i] = _index(_cell(xyz[i, 1]), _cell(xyz[i, 0]))
        starts[cells[i]] += 1
    total = 0
    for cell in range(len(starts)):
        total += starts[cell]
        starts[cell] = total
    points, order = np.empty((len(xyz), 3), np.float32), np.empty(len(xyz), np.int32)
    for i in range(len(xyz) - 1, -1, -1):
        starts[cells[i]] -= 1
        row = starts[cells[i]]
        order[row] = i
        for axis in range(3):
            points[row, axis] = xyz[i, axis]
    return points, order, starts


@njit(cache=True, nogil=True, forceinline=True)
def _distance(xyz: Floats, j: int, x: float, y: float, z: float) -> float:
    """Squared."""
    dx, dy, dz = xyz[j, 0] - x, xyz[j, 1] - y, xyz[j, 2] - z
    return dx * dx + dy * dy + np.float32(SQUASH) * dz * dz


@njit(cache=True, nogil=True, forceinline=True)
def nearest_to(xyz: Floats, starts: Ints, x: float, y: float, z: float, radius: float) -> int:
    """`Columns.nearest` for one float32 point, for other kernels."""
    best, least = -1, np.float32(radius * radius)
    for reach in (min(0.17, radius), radius):  # most points have a close neighbour, and need no wider search
        left, right = _cell(x - reach), _cell(x + reach) + 1
        for row in range(_cell(y - reach), _cell(y + reach) + 1):
            for j in range(starts[_index(row, left)], starts[_index(row, right)]):
                distance = _distance(xyz, j, x, y, z)
                best = np.int64(j) if distance < least else best
                least = min(distance, least)
        if least <= reach * reach or reach == radius:
            break
    return best


@njit(cache=True, nogil=True)
def _nearest(xyz: Floats, starts: Ints, points: Floats, radius: float) -> Ints:
    found = np.empty(len(points), np.int32)
    for i in range(len(points)):
        found[i] = nearest_to(xyz, starts, points[i, 0], points[i, 1], points[i, 2], radius)
    return found


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _spread(xyz: Floats, starts: Ints, points: Floats, radius: Floats) -> Floats:
    spread = np.empty((len(points), 3, 3))
    for i in range(len(points)):
        x, y, z, reach = points[i, 0], points[i, 1], points[i, 2], radius[i]
        n = sx = sy = sz = xx = xy = xz = yy = yz = zz = np.float32(0)
        left, right = _cell(x - reach), _cell(x + reach) + 1
        for row in range(_cell(y - reach), _cell(y + reach) + 1):
            for j in range(starts[_index(row, left)], starts[_index(row, right)]):
                near = np.float32(_distance(xyz, j, x, y, z) < reach * reach)
                dx, dy, dz = near * (xyz[j, 0] - x), near * (xyz[j, 1] - y), near * (xyz[j, 2] - z)
                n, sx, sy, sz = n + near, sx + dx, sy + dy, sz + dz
                xx, xy, xz = xx + dx * dx, xy + dx * dy, xz + dx * dz
                yy, yz, zz = yy + dy * dy, yz + dy * dz, zz + dz * dz
        share = 1 / max(n, 1.0)
        doubt = (0.4 * reach * share) ** 2
        spread[i, 0, 0] = (xx - sx * sx * share) * share + doubt
        spread[i, 1, 1] = (yy - sy * sy * share) * share + doubt
        spread[i, 2, 2] = (zz - sz * sz * share) * share + doubt
        spread[i, 0, 1] = spread[i, 1, 0] = (xy - sx * sy * share) * share
        spread[i, 0, 2] = spread[i, 2, 0] = (xz - sx * sz * share) * share
        spread[i, 1, 2] = spread[i, 2, 1] = (yz - sy * sz * share) * share
    return spread


@njit(cache=True, nogil=True, forceinline=True)
def _root(parent: Ints, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@njit(cache=True, nogil=True)
def _components(xyz: Floats, starts: Ints, gap: Floats, kind: Ints) -> Ints:
    parent = np.empty(len(xyz), np.int32)
    for i in range(len(xyz)):
        parent[i] = i
        x, y, reach = xyz[i, 0], xyz[i, 1], gap[i]
        # A point right above an earlier one, as most on a wall are, joins it and needs no search of its own.
        for j in range(i - 1, np.int64(starts[_index(_cell(y), _cell(x))]) - 1, -1):
            if parent[j] != j and kind[j] == kind[i] and max(abs(xyz[j, 0] - x), abs(xyz[j, 1] - y)) < reach / 6:
                parent[i] = parent[j]
                break
        if parent[i] != i:
            continue
        mine = i
        left, right = _cell(x - reach), _cell(x + reach) + 1
        for row in range(_cell(y - reach), _cell(y + reach) + 1):
            for j in range(starts[_index(row, left)], min(starts[_index(row, right)], i)):
                dx, dy = xyz[j, 0] - x, xyz[j, 1] - y
                if parent[j] != mine and dx * dx + dy * dy < reach * reach and kind[j] == kind[i]:
                    other = _root(parent, j)
                    parent[max(mine, other)] = min(mine, other)
                    mine = min(mine, other)
    count = 0
    number = np.empty(len(xyz), np.int32)
    for i in range(len(xyz)):  # a parent comes before its child
        number[i] = count if parent[i] == i else number[parent[i]]
        count += parent[i] == i
    return number
