"""What rises from a table, judged cell by cell so that a thin object shows through a camera's noise."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import ndimage
from scipy.spatial import ConvexHull

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints

ON, RAISED, APART = 0, 1, 2  # a point is part of the support, stands on it, or has nothing to do with it
CELL, HALF_WIDTH = 0.01, 1.28  # m
CELLS = round(2 * HALF_WIDTH / CELL)
POOL = 4  # cells a side, in the coarser map that outlines the support
LOW = 0.015  # m: nearer the plane than this, a point may be on the support
RISE = 0.003  # m: a cell whose low points are this high on average holds something, unless the support ripples more
MARGIN = 0.12  # m round the visible support in which objects may stand, since they hide its edge
TALLEST = 0.6  # m


class Relief(NamedTuple):
    kind: Ints  # (N,) uint8
    outline: Floats  # (K, 2) corners of the support's convex hull


def survey(xyz: Floats) -> Relief:
    """For float32 points (N, 3) in the table's frame."""
    low, total, tall = _cell_sums(xyz)
    low_c, total_c, tall_c = (grid.reshape(-1, POOL, CELLS // POOL, POOL).sum((1, 3)) for grid in (low, total, tall))
    flat = (low_c >= 2) & (tall_c < 0.3 * low_c)
    if not flat.any():
        raise PointsightError("no support is in view: the flattest surface is too sparse, or covered all over")
    parts, _ = ndimage.label(ndimage.binary_dilation(flat), np.ones((3, 3)))
    points = np.bincount(parts[flat], low_c[flat])
    flat &= (points > 0.1 * points.max())[parts.clip(max=len(points) - 1)]

    centres = (np.indices(flat.shape).transpose(1, 2, 0) + 0.5) * POOL * CELL - HALF_WIDTH
    corners = (centres[flat][:, None] + np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) * POOL * CELL / 2).reshape(-1, 2)
    hull = ConvexHull(corners)
    beyond = (centres @ hull.equations[:, :2].T + hull.equations[:, 2]).max(2)
    warp = _warp(centres, flat, total_c[flat] / low_c[flat], low_c[flat])
    i, j = np.nonzero(flat.repeat(POOL, 0).repeat(POOL, 1) & (low > 0))
    ripple = np.abs(total[i, j] - low[i, j] * warp[i // POOL, j // POOL]) / (low[i, j] + 2)
    rise = float(np.clip(4 * np.median(ripple), RISE, 3 * RISE))
    return Relief(_classify(xyz, low, total, warp, beyond, rise), corners[hull.vertices].astype(np.float32))


def _warp(centres: Floats, flat: Ints, heights: Floats, counts: Floats) -> Floats:
    """Cameras bend a plane by some millimetres. This is the quadric that the support's cells follow, robustly."""
    x, y = centres[..., 0], centres[..., 1]
    terms, fit = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], 2), np.zeros(6)
    for _ in range(3):
        weighted = terms[flat].T * np.sqrt(counts) / (1 + ((heights - terms[flat] @ fit) / 0.0015) ** 2) ** 2
        fit = np.linalg.solve(weighted @ terms[flat] + 0.01 * np.eye(6), weighted @ heights)
    return np.clip(terms @ fit, -LOW / 2, LOW / 2)


@njit(cache=True, nogil=True, inline="always")
def _cell(value: float) -> int:
    return int(min(max((value + HALF_WIDTH) * (1 / CELL), 0), CELLS - 1))


@njit(cache=True, nogil=True)
def _cell_sums(xyz: Floats) -> Floats:
    """Maps of how many points are low, their summed heights, and how many are higher."""
    sums = np.zeros((3, CELLS, CELLS), np.float32)
    for n in range(len(xyz)):
        x, y, z = xyz[n, 0], xyz[n, 1], xyz[n, 2]
        if max(abs(x), abs(y)) < HALF_WIDTH and -LOW < z < TALLEST:
            i, j = _cell(x), _cell(y)
            if z < LOW:
                sums[0, i, j] += 1
                sums[1, i, j] += z
            else:
                sums[2, i, j] += 1
    return sums


@njit(cache=True, nogil=True, error_model="numpy")
def _classify(xyz: Floats, low: Floats, total: Floats, warp: Floats, beyond: Floats, rise: float) -> Ints:
    kind = np.full(len(xyz), APART, np.uint8)
    for n in range(len(xyz)):
        x, y, z = xyz[n, 0], xyz[n, 1], xyz[n, 2]
        i, j = _cell(x), _cell(y)
        outside, bend = beyond[i // POOL, j // POOL], warp[i // POOL, j // POOL]
        if max(abs(x), abs(y)) >= HALF_WIDTH or outside > MARGIN or not -2 * LOW < z < TALLEST:
            continue
        # Two more points at the support's height keep a cell with few from rising by noise alone.
        if z >= LOW or (z - bend > rise and (total[i, j] - low[i, j] * bend) / (low[i, j] + 2) > rise):
            kind[n] = RAISED
        elif outside < POOL * CELL:
            kind[n] = ON
    return kind
