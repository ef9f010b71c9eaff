"""A z-buffer: what a pinhole camera sees of triangles."""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.camera import Camera
from pointsight.geometry.pose import Pose, invert


def render(
    vertices: Floats, faces: Ints, camera: Camera, world_from_optical: Pose, near: float = 0.05
) -> tuple[Floats, Ints]:
    """Each pixel's depth, or NaN, and its row of `faces`, or -1. Both sides of a face show, from `near` metres on."""
    projection = camera.projection[:, :3] @ invert(world_from_optical)[:3]
    corners = np.asarray(vertices, np.float64) @ projection[:, :3].T + projection[:, 3]
    nearness = np.zeros((camera.height, camera.width), np.float32)
    face = np.full(nearness.shape, -1, np.int32)
    _draw(corners, np.ascontiguousarray(faces, np.uint32), float(near), nearness, face)
    return 1 / np.where(face >= 0, nearness, np.float32(np.nan)), face


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(corners: Floats, faces: Ints, near: float, nearness: Floats, face: Ints) -> None:
    """Corners are homogeneous pixels, (u z, v z, z), so a face that passes behind the camera needs no cutting.

    The cross product of two corners is the line through them in the image. A face's three lines bound each of its
    rows, and their sum is proportional to 1 / depth. Neighbours get the very same line, so nothing shows between them.
    """
    height, width = nearness.shape
    lines = np.empty((3, 3))
    for f in range(len(faces)):
        left, right, top, bottom, ahead = np.inf, -np.inf, np.inf, -np.inf, 0
        for k in range(3):
            x, y, z = corners[faces[f, k], 0], corners[faces[f, k], 1], corners[faces[f, k], 2]
            if z >= near:
                left, right, top, bottom = min(left, x / z), max(right, x / z), min(top, y / z), max(bottom, y / z)
                ahead += 1
        if 0 < ahead < 3:
            left, right, top, bottom = 0.0, width, 0.0, height
        left, right = np.ceil(max(left - 1e-6, 0.0)), np.floor(min(right + 1e-6, width - 1.0))
        top, bottom = np.ceil(max(top - 1e-6, 0.0)), np.floor(min(bottom + 1e-6, height - 1.0))
        if left > right or top > bottom:
            continue

        for k in range(3):
            a, b = faces[f, (k + 1) % 3], faces[f, (k + 2) % 3]
            lines[k, 0] = corners[a, 1] * corners[b, 2] - corners[a, 2] * corners[b, 1]
            lines[k, 1] = corners[a, 2] * corners[b, 0] - corners[a, 0] * corners[b, 2]
            lines[k, 2] = corners[a, 0] * corners[b, 1] - corners[a, 1] * corners[b, 0]
        a = faces[f, 0]
        volume = lines[0, 0] * corners[a, 0] + lines[0, 1] * corners[a, 1] + lines[0, 2] * corners[a, 2]
        if not abs(volume) > 1e-7:  # seen edge on, or without area
            continue
        sign = 1.0 if volume > 0 else -1.0
        along = (lines[0, 0] + lines[1, 0] + lines[2, 0]) / volume
        down = (lines[0, 1] + lines[1, 1] + lines[2, 1]) / volume
        origin = (lines[0, 2] + lines[1, 2] + lines[2, 2]) / volume

        for v in range(int(top), int(bottom) + 1):
            first, last = left, right
            for k in range(3):
                slope, offset = sign * lines[k, 0], sign * (lines[k, 1] * v + lines[k, 2])
                if slope > 0:
                    first = max(first, np.ceil(-offset / slope))
                elif slope < 0:
                    last = min(last, np.floor(-offset / slope))
                elif offset < 0:
                    last = -1.0
            if first > last:
                continue
            for u in range(int(first), int(last) + 1):
                here = along * u + down * v + origin
                if nearness[v, u] < here <= 1 / near:
                    nearness[v, u], face[v, u] = here, f
