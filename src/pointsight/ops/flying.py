"""Flying pixels: the points that a depth camera leaves hanging between an edge and what lies behind it."""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Mask

STEEP = np.float32(1.015**2)  # the ratio of squared ranges from one pixel to the next, in a veil
JUMP = 0.05  # the least gap that a veil spans, as a share of its range


def flying_pixels(xyz: Floats, rows: int) -> Mask:
    """(N,) which points of an organised cloud to drop. The camera is at the origin; NaN marks a missing return."""
    image = np.ascontiguousarray(xyz, np.float32).reshape(rows, -1)
    return _flying(image, max(2, image.shape[1] // 3 // 200)).ravel()


@njit(cache=True, nogil=True, error_model="numpy")
def _flying(image: Floats, reach: int) -> Mask:
    """`reach` is half the width of the widest veil, in pixels."""
    height, width = image.shape[0], image.shape[1] // 3
    squares = np.empty((height, width), np.float32)
    for v in range(height):
        for u in range(width):
            x, y, z = image[v, 3 * u], image[v, 3 * u + 1], image[v, 3 * u + 2]
            square = x * x + y * y + z * z
            squares[v, u] = square if square > 0 else np.float32(np.nan)
    flying, steep = np.zeros((height, width), np.bool_), np.zeros(width, np.uint8)
    for v in range(1, height - 1):
        above, row, below = squares[v - 1], squares[v], squares[v + 1]
        for u in range(width - 2):  # without a branch, so that it runs on vectors
            across, down = _between(row[u], row[u + 1], row[u + 2]), _between(above[u + 1], row[u + 1], below[u + 1])
            steep[u + 1] = across + 2 * down
        for u in range(1, width - 1):
            if steep[u]:
                flying[v, u] = (steep[u] & 1 and _is_veil(squares, v, u, 0, reach)) or (
                    steep[u] & 2 and _is_veil(squares, v, u, reach, 0)
                )
    return flying


@njit(cache=True, nogil=True, inline="always")
def _between(before: float, here: float, after: float) -> bool:
    rising, falling = (before * STEEP < here) & (here * STEEP < after), (after * STEEP < here) & (here * STEEP < before)
    return bool(rising | falling)


@njit(cache=True, nogil=True, error_model="numpy")
def _is_veil(squares: Floats, v: int, u: int, down: int, across: int) -> bool:
    """A floor at a grazing angle is as steep as a veil, but goes on being so, at an even rate in 1 / range."""
    height, width = squares.shape
    if not (2 * down <= v < height - 2 * down and 2 * across <= u < width - 2 * across):
        return False
    before, after = 1 / np.sqrt(squares[v - down, u - across]), 1 / np.sqrt(squares[v + down, u + across])
    earlier = abs(1 / np.sqrt(squares[v - 2 * down, u - 2 * across]) - before)
    later = abs(1 / np.sqrt(squares[v + 2 * down, u + 2 * across]) - after)
    here = 1 / np.sqrt(squares[v, u])
    if abs(after - before) < JUMP * here:
        return False
    return not (abs(here - before) < 2 * earlier or abs(after - here) < 2 * later)  # a hole speaks for no point
