"""What moves, and how. Velocities are in m/s over the ground, along the axes of the frame that holds the points."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pointsight.geometry.arrays import Floats, Mask
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import Pose, rotate

DYNAMIC_SPEED = 0.5  # m/s


@dataclass(frozen=True)
class Flow:
    """One entry for each point of a cloud. A point that was not used has a velocity of NaN."""

    velocity: Floats  # (N, 3) float32
    dynamic: Mask  # (N,) faster than DYNAMIC_SPEED

    def transformed(self, pose: Pose) -> Flow:
        return replace(self, velocity=rotate(pose, self.velocity))


@dataclass(frozen=True)
class Tracks:
    """Every object that is being followed, whether or not this frame shows it."""

    boxes: Boxes
    velocity: Floats  # (N, 3)
    position_sigma: Floats  # (N,) metres
    velocity_sigma: Floats  # (N,) m/s
    unseen: Floats  # (N,) seconds since it was last detected

    def transformed(self, pose: Pose) -> Tracks:
        return replace(self, boxes=self.boxes.transformed(pose), velocity=rotate(pose, self.velocity))


@dataclass(frozen=True)
class Odometry:
    """Where the sensor is. Vectors and covariances run x, y, z, then rotation about x, y, z, as in nav_msgs."""

    odom_from_sensor: Pose
    pose_covariance: Floats  # (6, 6)
    twist: Floats  # (6,) along the sensor's axes
    twist_covariance: Floats  # (6, 6)
