"""From votes to rough boxes, and from boxes to the points around them."""

import math

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints

CELLS = 256  # along each side of a wrapping grid of 1 m cells


@njit(cache=True, nogil=True)
def cluster_votes(votes: Floats, weights: Floats, limit: int) -> tuple[Floats, Ints]:
    """Up to `limit` (M, 7) boxes, each the weighted mean of the votes near one centre, and the vote that seeded each.

    A vote is a centre, a log size, and the sine and cosine of twice the yaw. The heaviest come first.
    """
    rows, seeds, count = np.empty((limit, 7)), np.empty(limit, np.int64), 0
    free, mean = np.arange(len(votes)), np.empty(8)
    while len(free) and count < limit:
        seed = free[0]
        x, y = np.float64(votes[seed, 0]), np.float64(votes[seed, 1])
        radius = min(max(0.45 * math.exp(min(votes[seed, 3], votes[seed, 4])), 0.3), 1.2)
        for _ in range(2):  # mean shift
            mean[:], total = 0.0, 0.0
            for i in free:
                if i == seed or (votes[i, 0] - x) ** 2 + (votes[i, 1] - y) ** 2 < radius**2:
                    total += weights[i]
                    for column in range(8):
                        mean[column] += weights[i] * votes[i, column]
            x, y = mean[0] / total, mean[1] / total
        box = rows[count]
        for axis in range(3):
            box[axis], box[3 + axis] = mean[axis] / total, math.exp(mean[3 + axis] / total)
        box[6] = math.atan2(mean[6], mean[7]) / 2
        seeds[count], count, left = seed, count + 1, 0
        # Votes for the middle of this box are spent too; on a long vehicle they scatter along it.
        cos, sin, along, across = (
            math.cos(box[6]),
            math.sin(box[6]),
            max(0.4 * box[3], radius),
            max(0.4 * box[4], radius),
        )
        for i in free[1:]:
            dx, dy = votes[i, 0] - x, votes[i, 1] - y
            free[left] = i
            left += ((cos * dx + sin * dy) / along) ** 2 + ((cos * dy - sin * dx) / across) ** 2 > 1
        free = free[:left]
    return rows[:count], seeds[:count]


@njit(cache=True, nogil=True, inline="always")
def _cell(x: float, y: float) -> np.uint64:
    return np.uint64((int(np.floor(x)) & CELLS - 1) * CELLS + (int(np.floor(y)) & CELLS - 1))


@njit(cache=True, nogil=True)
def crop_boxes(xyz: Floats, rows: Floats, limit: int) -> tuple[Ints, Floats, Ints]:
    """Up to `limit` evenly chosen points in each box: their indices, (P, 3) in the box's frame, and each box's start.

    Boxes may overlap, and must be finite and under 100 m long.
    """
    last, before = np.full(CELLS * CELLS, -1, np.int32), np.empty(len(xyz), np.int32)  # each cell's points, linked
    for i in range(len(xyz)):
        cell = _cell(xyz[i, 0], xyz[i, 1])
        before[i], last[cell] = last[cell], i
    index, local = np.empty(len(rows) * limit, np.int64), np.empty((len(rows) * limit, 3), np.float32)
    starts, inside = np.zeros(len(rows) + 1, np.int64), np.empty(len(xyz) + 1, np.int32)
    for box in range(len(rows)):
        x, y, z, length, width, height, yaw = rows[box]
        cos, sin, found = math.cos(yaw), math.sin(yaw), 0
        reach_x, reach_y = (abs(cos) * length + abs(sin) * width) / 2, (abs(sin) * length + abs(cos) * width) / 2
        for u in range(math.floor(x - reach_x), math.floor(x + reach_x) + 1):
            for v in range(math.floor(y - reach_y), math.floor(y + reach_y) + 1):
                i = last[_cell(u, v)]
                while i >= 0:
                    j = np.uint32(i)
                    dx, dy, inside[found] = xyz[j, 0] - x, xyz[j, 1] - y, i
                    flat = (2 * abs(cos * dx + sin * dy) <= length) & (2 * abs(cos * dy - sin * dx) <= width)
                    found += flat & (2 * abs(xyz[j, 2] - z) <= height)
                    i = before[j]
        taken = min(found, limit)
        starts[box + 1] = starts[box] + taken
        for n in range(taken):
            p, i = starts[box] + n, inside[n * found // taken]
            dx, dy, index[p] = xyz[i, 0] - x, xyz[i, 1] - y, i
            local[p, 0], local[p, 1], local[p, 2] = cos * dx + sin * dy, cos * dy - sin * dx, xyz[i, 2] - z
    return index[: starts[-1]], local[: starts[-1]], starts
