"""Between a room in metres and its enlarged copy."""

from dataclasses import replace

import numpy as np

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.motion import Odometry, Tracks
from pointsight.geometry.pose import Pose, make_pose
from pointsight.perception.frame import Frame

ZOOM = 3.0  # a room that is enlarged by this has the proportions of a street
LINEAR = np.repeat([1 / ZOOM, 1], 3)  # takes a twist back to metres


def enlarged_frame(frame: Frame) -> Frame:
    given = frame.odom_from_sensor
    return frame if given is None else replace(frame, odom_from_sensor=stretched(given, ZOOM))


def stretched(pose: Pose, factor: float) -> Pose:
    return make_pose(pose[:3, :3], pose[:3, 3] * factor)


def scaled(boxes: Boxes, factor: float) -> Boxes:
    return replace(boxes, centre=boxes.centre * factor, size=boxes.size * factor)


def true_tracks(tracks: Tracks) -> Tracks:
    position_sigma, velocity_sigma = tracks.position_sigma / ZOOM, tracks.velocity_sigma / ZOOM
    return Tracks(scaled(tracks.boxes, 1 / ZOOM), tracks.velocity / ZOOM, position_sigma, velocity_sigma, tracks.unseen)


def true_odometry(odometry: Odometry) -> Odometry:
    square = np.outer(LINEAR, LINEAR)
    pose = stretched(odometry.odom_from_sensor, 1 / ZOOM)
    return Odometry(
        pose, odometry.pose_covariance * square, odometry.twist * LINEAR, odometry.twist_covariance * square
    )
