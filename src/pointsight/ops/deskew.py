"""Undoes a sensor's motion within its sweep."""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats

MAX_TIME = 1.0  # seconds from the stamp: no sweep lasts longer


def deskew(xyz: Floats, time: Floats, twist: Floats) -> Floats:
    """Points (N, 3) seen at their times (N,), as the sensor would have seen them at time 0.

    Missing returns stay as they are, and so do points whose time cannot be right.
    """
    flat, time, twist = (np.ascontiguousarray(array, np.float32).reshape(-1) for array in (xyz, time, twist))
    return _deskew(flat, time, twist).reshape(-1, 3)


@njit(cache=True, nogil=True)
def _deskew(flat: Floats, time: Floats, twist: Floats) -> Floats:
    moved = np.empty(len(flat), np.float32)
    vx, vy, vz, wx, wy, wz = twist[0], twist[1], twist[2], twist[3], twist[4], twist[5]
    for i in range(len(time)):
        x0, y0, z0 = x, y, z = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
        for order in (0.25, 1 / 3, 0.5, 1.0):  # the exponential's series, by Horner's rule
            t = time[i] * np.float32(order)
            x, y, z = x0 + t * (vx + wy * z - wz * y), y0 + t * (vy + wz * x - wx * z), z0 + t * (vz + wx * y - wy * x)
        size = abs(x0) + abs(y0) + abs(z0)
        valid = (size > 0) & (size < np.inf) & (abs(time[i]) <= MAX_TIME)
        moved[3 * i], moved[3 * i + 1], moved[3 * i + 2] = x if valid else x0, y if valid else y0, z if valid else z0
    return moved
