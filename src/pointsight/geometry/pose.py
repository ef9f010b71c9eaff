"""Rigid transforms as 4×4 float64 matrices. `a_from_b` takes coordinates in frame b to frame a."""

import numpy as np
from numpy.typing import ArrayLike

from pointsight.geometry.arrays import Floats

Pose = Floats
RUN = 128  # points that are shifted as one row


def make_pose(rotation: ArrayLike | None = None, translation: ArrayLike = (0.0, 0.0, 0.0)) -> Pose:
    pose = np.eye(4)
    if rotation is not None:
        pose[:3, :3] = rotation
    pose[:3, 3] = translation
    return pose


def invert(pose: Pose) -> Pose:
    rotation = pose[:3, :3].T
    return make_pose(rotation, -rotation @ pose[:3, 3])


def rotate(pose: Pose, vectors: Floats) -> Floats:
    """Directions or velocities (N, 3) along the other frame's axes, in their own precision if they are floats."""
    return vectors @ np.ascontiguousarray(pose[:3, :3].T, vectors.dtype if vectors.dtype.kind == "f" else np.float64)


def transform(pose: Pose, points: Floats) -> Floats:
    """Points (N, 3) in the other frame, in their own precision."""
    moved = rotate(pose, points)
    rows, shift = moved.reshape(-1, 3), pose[:3, 3].astype(moved.dtype)
    whole = len(rows) // RUN * RUN
    rows[whole:] += shift
    if whole:  # numpy broadcasts slowly over a last axis this short
        runs = rows[:whole].reshape(-1, 3 * RUN)
        runs += np.tile(shift, RUN)
    return moved


def yaw_rotation(yaw: ArrayLike) -> Floats:
    """Rotations (..., 3, 3) about z, anticlockwise."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    rotation = np.zeros((*np.shape(yaw), 3, 3))
    rotation[..., 0, 0], rotation[..., 0, 1] = cos, -sin
    rotation[..., 1, 0], rotation[..., 1, 1] = sin, cos
    rotation[..., 2, 2] = 1
    return rotation


def wrap_angle(angle: ArrayLike, period: float = 2 * np.pi) -> Floats:
    """The same angle within ±period / 2."""
    return (np.asarray(angle) + period / 2) % period - period / 2
