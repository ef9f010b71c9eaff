"""What a sweep says of any point in space: that it saw through it, or that it could not have seen it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats

HIDDEN, UNKNOWN, FREE = range(3)

COLUMNS, ROWS = 720, 256  # about half a degree each, near the horizon
GAP = 8  # rows: the farthest that the beam above or below may be
VOXEL = 0.2  # metres that each point is taken to cover


class Depths(NamedTuple):
    """The nearest return in each direction, which needs no knowledge of the sensor's beams."""

    image: Floats  # (COLUMNS, ROWS) float32, infinite where nothing returned
    eye: Floats  # (3,)

    @classmethod
    def of(cls, xyz: Floats, eye: Floats) -> Depths:
        image = np.full((COLUMNS, ROWS), np.inf, np.float32)
        _draw(image, np.ascontiguousarray(xyz, np.float32), eye)
        return cls(image, eye)

    def clearance(self, xyz: Floats) -> Floats:
        """How far the beams on all sides went past each point (N, 3), in metres: negative if one stopped short, and
        NaN where there were none."""
        return _clearance(self.image, self.eye, np.ascontiguousarray(xyz, np.float32))

    def shared(self, other: Depths) -> float:
        """The share of these directions in which the other sweep has a return too. It is low for solid-state scans."""
        mine, theirs = (depths.image[::3] < np.inf for depths in (self, other))
        return int(np.count_nonzero(mine & theirs)) / max(int(np.count_nonzero(mine)), 1)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
def _project(eye: Floats, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Column, row and range. The columns follow a diamond instead of a circle, which saves an arctangent."""
    x, y, z = x - eye[0], y - eye[1], z - eye[2]
    distance = math.sqrt(x * x + y * y + z * z) + 1e-3
    around = 2 + math.copysign(1 - x / (abs(x) + abs(y) + 1e-6), y)
    return around * (COLUMNS / 4), (z / distance + 1) * (ROWS / 2), distance


@njit(cache=True, nogil=True)
def _wrap(column: int) -> np.uint64:
    return np.uint64(column - COLUMNS if column >= COLUMNS else column + COLUMNS if column < 0 else column)


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(image: Floats, xyz: Floats, eye: Floats) -> None:
    spans, ranges = np.empty((4, len(xyz)), np.int32), np.empty(len(xyz), np.float32)
    for i in range(len(xyz)):  # apart from the drawing, so that this vectorises
        column, row, distance = _project(eye, xyz[i, 0], xyz[i, 1], xyz[i, 2])
        half = min(VOXEL / 2 * 120 / distance, 8.0)  # there are about 120 cells to a radian
        spans[0, i], spans[1, i] = np.int32(column - half + 16) - 16, np.int32(column + half) + 1
        spans[2, i], spans[3, i], ranges[i] = (
            np.int32(max(row - half, 0)),
            np.int32(min(row + half + 1, ROWS)),
            distance,
        )
    for i in range(len(xyz)):
        for c in range(spans[0, i], spans[1, i]):
            r = np.uint32(spans[2, i])
            while r < spans[3, i]:
                image[_wrap(c), r] = min(image[_wrap(c), r], ranges[i])
                r += np.uint32(1)


@njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
def _beams_around(image: Floats, eye: Floats, x: float, y: float, z: float) -> tuple[float, float, int]:
    """A point's range, the nearest return around it, and on how many of its four sides there was one."""
    column, row, distance = _project(eye, x, y, z)
    nearest, sides = np.inf, 0
    for c in range(int(column + 0.5) - 1, int(column + 0.5) + 1):
        for direction in range(-1, 2, 2):
            for gap in range(GAP):
                r = int(row + direction * (gap + 0.5))
                if 0 <= r < ROWS and image[_wrap(c), r] < np.inf:
                    nearest, sides = min(nearest, image[_wrap(c), r]), sides + 1
                    break
    return distance, nearest, sides


@njit(cache=True, nogil=True, error_model="numpy")
def _clearance(image: Floats, eye: Floats, xyz: Floats) -> Floats:
    clearance = np.empty(len(xyz), np.float32)
    for i in range(len(xyz)):
        distance, nearest, sides = _beams_around(image, eye, xyz[i, 0], xyz[i, 1], xyz[i, 2])
        clearance[i] = nearest - distance if sides == 4 else np.nan
    return clearance


@njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
def state_of(image: Floats, eye: Floats, x: float, y: float, z: float) -> int:
    """FREE where the beams on all sides went past a point, HIDDEN where one stopped short or none was near."""
    distance, nearest, sides = _beams_around(image, eye, x, y, z)
    margin = VOXEL + 0.01 * distance
    if sides == 0 or nearest < distance - 2 * margin:
        return HIDDEN
    return FREE if sides == 4 and nearest > distance + margin else UNKNOWN
