"""Local planes through noisy points."""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints


@njit(cache=True, nogil=True, fastmath=True)
def fit_planes(xyz: Floats, weights: Ints, neighbours: Ints, eye: Floats) -> tuple[Floats, Floats]:
    """Each point moved onto the plane of its weighted neighbours (N, K), and that plane's normal, facing `eye`."""
    moved, normals = np.empty_like(xyz), np.empty_like(xyz)
    mean, spread, normal = np.empty(3), np.empty((3, 3)), np.empty((2, 3))
    for i in range(len(xyz)):
        mean[:], spread[:], total = 0, 0, 0.0
        for j in neighbours[i]:
            total += weights[j]
            for a in range(3):
                mean[a] += weights[j] * (xyz[j, a] - xyz[i, a])
                for b in range(3):
                    spread[a, b] += weights[j] * (xyz[j, a] - xyz[i, a]) * (xyz[j, b] - xyz[i, b])
        for a in range(3):
            normal[0, a] = eye[a] - xyz[i, a] + 1e-9
            for b in range(3):
                spread[a, b] += (a == b) * 1e-8 - mean[a] * mean[b] / total
        for turn in range(8):  # inverse iteration, by cofactors, which keeps the side that faces the eye
            old, new = normal[turn % 2], normal[1 - turn % 2]
            for a in range(3):
                p, q, new[a] = spread[(a + 1) % 3], spread[(a + 2) % 3], 0
                for b in range(3):
                    new[a] += (p[(b + 1) % 3] * q[(b + 2) % 3] - p[(b + 2) % 3] * q[(b + 1) % 3]) * old[b]
            length = (new[0] ** 2 + new[1] ** 2 + new[2] ** 2) ** 0.5
            for a in range(3):
                new[a] /= length
        offset = (mean[0] * normal[0, 0] + mean[1] * normal[0, 1] + mean[2] * normal[0, 2]) / total
        for a in range(3):
            moved[i, a], normals[i, a] = xyz[i, a] + offset * normal[0, a], normal[0, a]
    return moved, normals
