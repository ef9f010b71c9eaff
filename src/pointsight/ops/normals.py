"""The plane through the voxels around each voxel, at the sizes of a grid's pyramid."""

import math

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.sparse.grid import Grid

BLUR = 0.003**2  # m²: added to every variance, so that a line or a lone point has a normal too


def local_planes(grid: Grid, centroids: Floats, eye: Floats, levels: int) -> Floats:
    """(levels, V, 5): a unit normal that faces `eye`, the voxel's distance in front of that plane, and the scatter.

    Level n fits the 3×3×3 cells of 2ⁿ voxels around a voxel. Each voxel counts once, however dense its points are.
    """
    planes = np.empty((levels, len(centroids), 5), np.float32)
    cell, from_eye = np.arange(len(centroids), dtype=np.int32), np.asarray(centroids - eye, np.float32)
    for level in range(levels):
        _fit(planes[level], from_eye, cell, grid.same.table)
        parent = np.cumsum(np.diff(grid.keys >> 3, prepend=-1) != 0, dtype=np.int32) - 1
        cell, grid = parent.take(cell), grid.coarser
    return planes


@njit(cache=True, nogil=True, error_model="numpy")
def _fit(out: Floats, xyz: Floats, cell: Ints, neighbours: Ints) -> None:
    sums = np.zeros((len(neighbours) + 1, 10))  # the last row stands for a missing neighbour
    for v in range(len(xyz)):
        p, q, r, row = np.float64(xyz[v, 0]), np.float64(xyz[v, 1]), np.float64(xyz[v, 2]), sums[cell[v]]
        for i, moment in enumerate((1.0, p, q, r, p * p, p * q, p * r, q * q, q * r, r * r)):
            row[i] += moment
    planes = np.empty((len(neighbours), 5), np.float32)
    for c in range(len(neighbours)):
        n = x = y = z = xx = xy = xz = yy = yz = zz = 0.0
        for k in range(27):
            row = sums[neighbours[c, k]]
            n, x, y, z, xx = n + row[0], x + row[1], y + row[2], z + row[3], xx + row[4]
            xy, xz, yy, yz, zz = xy + row[5], xz + row[6], yy + row[7], yz + row[8], zz + row[9]
        n = 1 / n
        x, y, z = x * n, y * n, z * n
        xx, yy, zz = xx * n - x * x + BLUR, yy * n - y * y + BLUR, zz * n - z * z + BLUR
        xy, xz, yz = xy * n - x * y, xz * n - x * z, yz * n - y * z
        # The covariance's adjugate draws any direction toward the normal. Starting from the eye's gives the sign.
        axx, ayy, azz = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
        axy, axz, ayz = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
        a, b, d = -x, -y, 1e-9 - z
        for _ in range(4):
            a, b, d = axx * a + axy * b + axz * d, axy * a + ayy * b + ayz * d, axz * a + ayz * b + azz * d
        scale = 1 / math.sqrt(a * a + b * b + d * d + 1e-300)
        a, b, d = a * scale, b * scale, d * scale
        variance = xx * a * a + yy * b * b + zz * d * d + 2 * (xy * a * b + xz * a * d + yz * b * d)
        planes[c, 0], planes[c, 1], planes[c, 2], planes[c, 3] = a, b, d, -(a * x + b * y + d * z)
        planes[c, 4] = math.sqrt(max(variance, 0.0))
    for v in range(len(xyz)):
        plane = planes[cell[v]]
        for i in range(5):
            out[v, i] = plane[i]
        out[v, 3] += plane[0] * xyz[v, 0] + plane[1] * xyz[v, 1] + plane[2] * xyz[v, 2]
