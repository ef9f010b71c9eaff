"""Neighbours among a sweep's voxels, found in vertical columns.

Street scenes are wide and low, so a flat grid is built in a fraction of a tree's time and is as quick to search.
Vertical distances count for less than horizontal ones, because a lidar's beams are farther apart than its shots.
"""

from __future__ import annotations

from typing import Any, NamedTuple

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

    def components(self, gap: Floats, depth: Floats, kind: Ints) -> Ints:
        """Two numberings (2, N) of the rows of `xyz`, which join where, seen from above, they are within a gap.

        Along the line of sight from the origin, where a glancing surface's points lie far apart, `depth` replaces it.
        In the first, only points of one kind join. In the second, all do.
        """
        return _components(
            self.xyz, self.starts, gap.astype(np.float32), depth.astype(np.float32), kind.astype(np.int32)
        )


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
    best: Any = -1
    least: Any = np.float32(radius * radius)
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
        share = 1 / max(float(n), 1.0)
        doubt = (0.4 * reach * share) ** 2
        spread[i, 0, 0] = (xx - sx * sx * share) * share + doubt
        spread[i, 1, 1] = (yy - sy * sy * share) * share + doubt
        spread[i, 2, 2] = (zz - sz * sz * share) * share + doubt
        spread[i, 0, 1] = spread[i, 1, 0] = (xy - sx * sy * share) * share
        spread[i, 0, 2] = spread[i, 2, 0] = (xz - sx * sz * share) * share
        spread[i, 1, 2] = spread[i, 2, 1] = (yz - sy * sz * share) * share
    return spread


@njit(cache=True, nogil=True, forceinline=True)
def _join(parent: Ints, i: Any, j: Any) -> None:
    """Both trees come to hang from the earlier of their roots."""
    while parent[i] != parent[j]:
        if parent[i] < parent[j]:
            i, j = j, i
        above, parent[i] = np.int64(parent[i]), parent[j]
        i = above


@njit(cache=True, nogil=True)
def _components(xyz: Floats, starts: Ints, gap: Floats, depth: Floats, kind: Ints) -> Ints:
    parents = np.empty((2, len(xyz)), np.int32)
    alike, joined = parents[0], parents[1]
    pillars, first = np.empty(len(xyz), np.int32), np.zeros(len(xyz) + 1, np.int32)
    for i in range(len(xyz)):
        alike[i] = joined[i] = i
        x, y, reach = xyz[i, 0], xyz[i, 1], gap[i]
        # Most points of a wall are right above another. Only one of each such pillar searches, or can be found.
        for k in range(first[starts[_index(_cell(y), _cell(x))]], first[i]):
            j = np.int64(pillars[k])
            if kind[j] == kind[i] and max(abs(xyz[j, 0] - x), abs(xyz[j, 1] - y)) < reach / 5:
                alike[i] = joined[i] = j
                break
        pillars[first[i]], first[i + 1] = i, first[i] + (alike[i] == i)
        if alike[i] != i:
            continue
        distance = (x * x + y * y) ** 0.5 + 1e-6
        ux, uy, stretch = x / distance, y / distance, max(depth[i] ** 2 - reach**2, 0.0)
        wide, high = (reach**2 + stretch * ux * ux) ** 0.5, (reach**2 + stretch * uy * uy) ** 0.5
        shrink = stretch / (stretch + reach**2)
        for row in range(_cell(y - high), _cell(y + high) + 1):
            begin, end = starts[_index(row, _cell(x - wide))], starts[_index(row, _cell(x + wide) + 1)]
            for k in range(first[np.minimum(np.int64(begin), i)], first[np.minimum(np.int64(end), i)]):
                j = np.int64(pillars[k])
                dx, dy = xyz[j, 0] - x, xyz[j, 1] - y
                if dx * dx + dy * dy - shrink * (dx * ux + dy * uy) ** 2 < reach * reach:
                    _join(joined, i, j)
                    if kind[j] == kind[i]:
                        _join(alike, i, j)
    for parent in parents:
        count = 0
        for i in range(len(xyz)):  # a parent comes before its child, and so has its number already
            parent[i], count = (count, count + 1) if parent[i] == i else (np.int64(parent[parent[i]]), count)
    return parents
