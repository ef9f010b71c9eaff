"""Fills in a sparse, non-repeating scan, such as a Livox's, with the scans just before it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.motion import Flow, Odometry
from pointsight.geometry.pose import Pose, invert, transform
from pointsight.geometry.twist import travel
from pointsight.perception.frame import Scene

SPARSE = 40_000  # points: a larger scan needs no help
REPEATING = 0.7  # the share of a scan's directions that the last one had too, above which another adds little
MAX_AGE = 0.25  # seconds, which bounds the trail of a mover that flow missed
MAX_SIGMA = 1.0  # m/s: with a less certain velocity, scans would not line up
CELL = np.radians(0.25)
AROUND, UP = round(2 * np.pi / CELL) + 3, round(np.pi / CELL) + 3


class Past(NamedTuple):
    cloud: Cloud
    flow: Flow | None
    odom_from_sensor: Pose
    age: float


class RecentScans:
    """Call `extend`, then `remember`, for each frame."""

    def __init__(self) -> None:
        self._scans: list[Past] = []  # newest first
        self._odometry: Odometry | None = None
        self._directions: Ints | None = None  # of the last scan's points

    def extend(self, cloud: Cloud, seconds: float | None) -> Cloud:
        """The cloud, followed by recent points where they would be by now. `seconds` is the time since the last."""
        scans, last, before = self._scans, self._odometry, self._directions
        self._scans, self._odometry, self._directions = [], None, None
        if seconds is None or last is None or len(cloud) > SPARSE:
            return cloud
        self._directions = _directions(cloud.xyz)
        if before is None or _shared(self._directions, before) > REPEATING:
            return cloud
        if last.twist_covariance.diagonal()[:3].max() > MAX_SIGMA**2:
            return cloud

        self._scans = [scan._replace(age=scan.age + seconds) for scan in scans if scan.age + seconds < MAX_AGE]
        self._scans = self._scans[: 2 * SPARSE // len(cloud)]
        sensor_from_odom = invert(last.odom_from_sensor @ travel(last.twist, seconds))
        xyz, intensity = [cloud.xyz], [cloud.intensity]
        for scan in self._scans:
            moved = scan.cloud.xyz + np.nan_to_num(scan.flow.velocity) * scan.age if scan.flow else scan.cloud.xyz
            xyz.append(transform(sensor_from_odom @ scan.odom_from_sensor, moved))
            intensity.append(scan.cloud.intensity)
        known = [values for values in intensity if values is not None]
        return Cloud(np.concatenate(xyz), np.concatenate(known) if len(known) == len(xyz) else None)

    def remember(self, cloud: Cloud, flow: Flow | None, odometry: Odometry | None) -> None:
        self._odometry = odometry
        if odometry and self._directions is not None:
            self._scans.insert(0, Past(cloud, flow, odometry.odom_from_sensor, 0.0))


def own_part(scene: Scene, cloud: Cloud) -> Scene:
    """The scene of the cloud that was extended, with the labels and boxes that all the points gave."""
    count = len(cloud)
    if count == len(scene.xyz):
        return replace(scene, time=cloud.time)
    xyz, height = scene.xyz[:count], scene.height[:count]
    used, voxel, points = np.unique(scene.voxel[:count], return_inverse=True, return_counts=True)
    x, y, z, mean_height = ((np.bincount(voxel, values) / points).astype(np.float32) for values in (*xyz.T, height))
    scene = replace(scene, centroids=np.column_stack([x, y, z]), voxel_height=mean_height, chances=scene.chances[used])
    return replace(scene, xyz=xyz, height=height, voxel=voxel.astype(np.int32), time=cloud.time)


def _directions(xyz: Floats) -> Ints:
    x, y, z = xyz.T
    around, up = np.arctan2(y, x) + np.pi, np.arctan2(z, np.sqrt(x * x + y * y)) + np.pi / 2
    return (up / CELL + 1).astype(np.int64) * AROUND + (around / CELL + 1).astype(np.int64)


def _shared(directions: Ints, others: Ints) -> float:
    seen = np.zeros(UP * AROUND, np.bool_)
    seen[others] = True
    near = (
        directions[:: len(directions) // 1000 + 1, None]
        + (np.arange(-1, 2) * AROUND + np.arange(-1, 2)[:, None]).ravel()
    )
    return float(seen[near].any(1).mean())
