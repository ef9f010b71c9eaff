"""Finds the plane that the robot stands on, so that the sensor's height, tilt and frame don't matter."""

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.pose import Pose, make_pose
from pointsight.ops.plane import axes_about, find_ground

MAX_TILT = np.radians(45)  # between the ground's normal and the sensor's z; past this, a wall is as likely
MAX_SLOPE = np.radians(25)  # between the ground's normal and a given "up"
JITTER = 0.04  # m: a plane that moves by less than this within REACH is smoothed, and one that moves more is followed
REACH = 10.0  # m
UNSEEN_DEPTH = 0.3  # m: ground that is not seen is put this far under the lowest points, so that they stand out


class Leveller:
    """Gives each sweep of one sensor its level frame.

    The frame's z is the ground's normal, its origin is on the ground below the sensor's, and its x is the sensor's x
    laid on the ground.
    """

    def __init__(self) -> None:
        self._plane: Floats | None = None  # (4,) in the sensor's frame: the unit normal, and the origin's height

    def reset(self) -> None:
        self._plane = None

    def __call__(self, xyz: Floats, up: Floats | None = None) -> Pose:
        """`level_from_sensor`, for finite points (N, 3) and, if it is known, roughly which way is up."""
        prior, limit = (np.array([0.0, 0.0, 1.0]), MAX_TILT) if up is None else (up / np.linalg.norm(up), MAX_SLOPE)
        if self._plane is not None and self._plane[:3] @ prior < np.cos(limit):
            self.reset()
        found = find_ground(xyz, prior, limit, self._plane)
        if found is not None:
            self._plane = found if self._plane is None else steadied(self._plane, found)
        plane = _plane_under(xyz, prior) if self._plane is None else self._plane
        return make_pose(axes_about(plane[:3]), (0.0, 0.0, plane[3]))


def steadied(last: Floats, found: Floats) -> Floats:
    change = found - last
    moved = REACH * np.linalg.norm(change[:3]) + abs(change[3])
    plane = last + np.clip(moved / JITTER, 0.25, 1) * change
    return plane / np.linalg.norm(plane[:3])


def _plane_under(xyz: Floats, up: Floats) -> Floats:
    lowest = min(float(np.percentile(xyz @ up, 1)), 0.0) if len(xyz) else 0.0
    return np.append(up, UNSEEN_DEPTH - lowest)
