"""A frame's voxels, with the indexes that odometry and flow share. Each index is built when it is first needed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import Pose, transform
from pointsight.geometry.twist import adjoint, travel
from pointsight.ops.columns import Columns
from pointsight.ops.deskew import MAX_TIME, deskew
from pointsight.ops.registration import Patches, stiffness
from pointsight.ops.visibility import Depths
from pointsight.perception.frame import Scene

REACH = 100.0  # metres along x and y; motion is not measured beyond
MAX_VOXELS = 120_000  # more are thinned, which bounds the time that any cloud takes
CEILING = 12.0  # metres: what is higher is not used, which bounds the voxels in a column
BODY = (0.25, 2.5)  # metres above the ground: the part of a thing by which it is found and matched
PILLAR = 0.1  # metres: points that spread less, seen from above, may be a single column of shots
LANDMARKS = (1200, 600)  # standing and ground points
NOISE = 0.02  # metres, along a surface's normal
MAX_SPEED = 45.0  # m/s, of the sensor or of anything else

MOVABLE = ("car", "truck", "pedestrian", "cyclist")
ROOTED = ("building", "fence", "vegetation", "pole")
PAVED = ("road", "sidewalk")


@dataclass(frozen=True)
class Sweep:
    """Everything is in the scene's level frame."""

    scene: Scene
    rows: Ints  # (M,) the voxels that are used
    xyz: Floats  # (M, 3)
    height: Floats  # (M,)
    eye: Floats  # (3,) where the beams start, in the sensor's frame
    twist: Floats  # (6,) the sensor's motion that has been taken out of `xyz`
    middle: float  # the mean time of its points, in seconds after the stamp
    time: Floats | None  # (M,) seconds after that
    scene_twist: Floats  # (6,) the motion that was taken out of the scene, and so out of its boxes

    @classmethod
    def of(cls, scene: Scene, twist: Floats, eye: Floats) -> Sweep:
        x, y, _ = np.abs(scene.centroids.T)
        within = (x < REACH) & (y < REACH) & (scene.voxel_height > -1) & (scene.voxel_height < CEILING)
        rows = thin(np.flatnonzero(within), MAX_VOXELS)
        middle, time = 0.0, None
        if scene.time is not None and len(rows):
            time = np.zeros(len(scene.centroids), np.float32)
            time[scene.voxel] = scene.time
            time = np.where(np.abs(time) <= MAX_TIME, time, 0)[rows]
            middle = float(time.mean())
            time -= middle
        xyz, height = scene.centroids.take(rows, 0), scene.voxel_height[rows]
        return cls(scene, rows, xyz, height, eye, twist, middle, time, twist)

    def deskewed(self, twist: Floats) -> Sweep:
        """With a better twist. The sweep bends about its middle, so on the whole it stays where it was."""
        if self.time is None:
            return self
        change = adjoint(self.level_from_sensor) @ (twist - self.twist)
        return replace(self, xyz=deskew(self.xyz, self.time, change), twist=twist)

    @property
    def level_from_sensor(self) -> Pose:
        return self.scene.level_from_sensor

    @cached_property
    def level_from_middle(self) -> Pose:
        """Where the sensor was in the middle of the sweep."""
        return self.level_from_sensor @ travel(self.scene_twist, self.middle)

    def bend(self, change: Floats) -> float:
        """How far this change of twist would move a point 20 m away, at most, in metres."""
        rate = np.linalg.norm(change[:3]) + 20 * np.linalg.norm(change[3:])
        return 0.0 if self.time is None else float(rate * np.abs(self.time).max())

    def chance(self, names: tuple[str, ...], which: Ints | None = None) -> Floats:
        """That each of these points, or of `bodies`, is of one of these classes. A model may lack any of them."""
        wanted = np.array([name in names for name in self.scene.label_names], np.float32)
        return (self._body_chances if which is None else self.scene.chances.take(self.rows.take(which), 0)) @ wanted

    @cached_property
    def _body_chances(self) -> Floats:
        return self.scene.chances.take(self.rows.take(self.bodies.order), 0)

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self.xyz)

    @cached_property
    def bodies(self) -> Columns:
        """Its `order` gives rows of this sweep."""
        rows = np.flatnonzero((self.height > BODY[0]) & (self.height < BODY[1]))
        columns = Columns.of(self.xyz.take(rows, 0))
        return columns._replace(order=rows[columns.order])

    @cached_property
    def depths(self) -> Depths:
        return Depths.of(self.xyz, transform(self.level_from_sensor, self.eye))

    @cached_property
    def landmarks(self) -> Patches:
        """The points that odometry registers: one group that stands, and one on the ground.

        Labels only weigh them, so that wrong ones cannot take away what holds the sensor.
        """
        order = self.columns.order
        low = self.height[order] < BODY[0]
        standing, ground = thin(order[~low], LANDMARKS[0]), thin(order[low], LANDMARKS[1])
        rows = np.concatenate([standing, ground])
        xyz = self.xyz.take(rows, 0)
        spread = surfaces(self.columns, xyz, np.minimum(0.4 + 0.008 * distance(xyz), 0.8))
        # A lone ring shows no surface, and would hold the sensor where it was. Walls are upright, and ground is level.
        # So would one column of shots on a glancing wall, which holds only across the line of sight.
        glancing = (breadth(spread) < PILLAR) * (1 - self.chance(("pole", "vegetation"), rows))
        sight = xyz[:, :2] * (0.02 * np.sqrt(np.maximum(glancing, 0)))[:, None]
        spread[:, :2, :2] += sight[:, :, None] * sight[:, None]
        spread[: len(standing), 2, 2] += 0.2**2
        spread[len(standing) :] += np.diag([1.0, 1.0, 0.0])
        weight = 1 - 0.9 * self.chance(MOVABLE, rows).astype(np.float64)
        offsets = np.array([0, len(standing), len(rows)])
        return Patches(xyz, stiffness(spread, NOISE), weight, np.full(len(rows), np.inf), offsets)


def surfaces(columns: Columns, xyz: Floats, radius: Floats) -> Floats:
    """The spread (N, 3, 3) around each point. On a glancing wall it takes a wider look to see more than a pillar."""
    spread, wider = columns.spread(xyz, radius), radial_gap(distance(xyz))
    again = np.flatnonzero((breadth(spread) < PILLAR) & (wider > 1.5 * radius))
    spread[again] = columns.spread(xyz[again], wider[again])
    return spread


def breadth(spread: Floats) -> Floats:
    return np.sqrt(spread[:, 0, 0] + spread[:, 1, 1])


def radial_gap(reach: Floats) -> Floats:
    """How far apart, in metres, a glancing surface's points may be at this range."""
    return np.minimum(0.2 + 0.055 * reach, 1.6)


def thin(rows: NDArray[Any], count: int) -> NDArray[Any]:
    """At most that many, evenly spread."""
    return rows if len(rows) <= count else rows[np.arange(count) * len(rows) // count]


def distance(xyz: Floats) -> Floats:
    """From the origin, seen from above."""
    return np.sqrt(xyz[:, 0] ** 2 + xyz[:, 1] ** 2)
