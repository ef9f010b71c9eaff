"""Constant motion. A twist is a linear, then an angular velocity (6,), along the moving frame's own axes."""

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.pose import Pose, make_pose


def travel(twist: Floats, seconds: float) -> Pose:
    """`start_from_end` for a frame that keeps its twist for that long."""
    turn = twist[3:] * seconds
    arc = _arc(turn)
    return make_pose(np.eye(3) + _cross_matrix(turn) @ arc, arc @ twist[:3] * seconds)


def twist_of(start_from_end: Pose, seconds: float) -> Floats:
    """The inverse of `travel`, for less than half a turn."""
    rotation = start_from_end[:3, :3]
    axis = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]] / 2  # as long as the angle's sine
    sine = max(float(np.linalg.norm(axis)), 1e-12)
    turn = axis / sine * np.arctan2(sine, (rotation.trace() - 1) / 2)
    return np.concatenate([np.linalg.solve(_arc(turn), start_from_end[:3, 3]), turn]) / seconds


def adjoint(a_from_b: Pose) -> Floats:
    """The matrix (6, 6) that takes a twist, or a small error of pose, from frame b to frame a."""
    matrix = np.zeros((6, 6))
    matrix[:3, :3] = matrix[3:, 3:] = a_from_b[:3, :3]
    matrix[:3, 3:] = _cross_matrix(a_from_b[:3, 3]) @ a_from_b[:3, :3]
    return matrix


def _arc(turn: Floats) -> Floats:
    """Bends a straight path into the one that turns by this rotation vector on the way."""
    angle, cross = max(float(np.linalg.norm(turn)), 1e-4), _cross_matrix(turn)
    return np.eye(3) + 2 * (np.sin(angle / 2) / angle) ** 2 * cross + (angle - np.sin(angle)) / angle**3 * cross @ cross


def _cross_matrix(vector: Floats) -> Floats:
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
