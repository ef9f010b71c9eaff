"""A small exact world of blocks, seen by a 32-beam lidar, and scenes made from it without a network."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import STREET_LABELS
from pointsight.geometry.pose import make_pose, transform, yaw_rotation
from pointsight.geometry.twist import travel
from pointsight.ops.voxels import voxelise
from pointsight.perception.frame import Frame, Scene
from pointsight.perception.motion import Motion
from pointsight.perception.settings import PipelineSettings

HEIGHT, PERIOD = 1.8, 0.1
AZIMUTH, ELEVATION = np.meshgrid(np.linspace(-np.pi, np.pi, 720, endpoint=False), np.radians(np.linspace(-20, 6, 32)))
SIZES = {"car": (4.4, 1.8, 1.5), "pedestrian": (0.4, 0.6, 1.75), "other": (0.8, 0.8, 1.0), "pole": (0.3, 0.3, 4.0)}


@dataclass
class Block:
    label: str
    place: tuple
    velocity: tuple = (0, 0)
    size: tuple | None = None

    def row(self, seconds):
        size = self.size or SIZES[self.label]
        return np.array([*(np.add(self.place, np.multiply(self.velocity, seconds))), size[2] / 2, *size, 0])


def scenery():
    houses = [Block("building", (x, y + x % 3), size=(8 + x % 4, 6, 5)) for x in range(-30, 70, 17) for y in (-16, 14)]
    return [*houses, *(Block("pole", (x, 8 - 17 * (x % 2))) for x in range(-20, 60, 11))]


@dataclass
class World:
    """Block 0 has owner 0, and so on. Edit any field between frames."""

    blocks: list = field(default_factory=list)
    speed: float = 0.0
    turn: float = 0.0
    scenery: list = field(default_factory=scenery)
    sweep: tuple | None = None  # the times of a sweep's first and last points
    labelled: bool = True
    origin: tuple = (0.0, 0.0, 0.0)  # of the cloud's frame, from the lidar
    settings: PipelineSettings = field(default_factory=PipelineSettings)
    motion: Motion = field(default_factory=Motion)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    number: int = -1

    def pose(self, seconds):
        return travel(np.array([self.speed, 0, 0, 0, 0, self.turn]), seconds)

    def look(self, detected=None, boxes=None, **overrides):
        """The next frame's Movement. `detected` lists the blocks that get a box, and `overrides` change the Frame."""
        self.number += 1
        seconds = self.number * PERIOD
        cloud, self.owner = self._cast(seconds)
        self.frame = replace(Frame(cloud, stamp=10**9 + self.number * 10**8, frame_id="lidar"), **overrides)
        self.cloud = self.motion.deskew(self.frame)
        if boxes is None:
            rows = [self.blocks[i].row(seconds) for i in detected or []]
            names = [self.blocks[i].label for i in detected or []]
            boxes = Boxes.upright(rows, names, 0.9).transformed(np.linalg.inv(self.pose(seconds)))
        self.scene = self._scene(boxes.transformed(make_pose(translation=np.multiply(self.origin, (-1, -1, 0)))))
        return self.motion.update(self.frame, self.scene, self.settings)

    def velocity(self, moved, block):
        """The mean flow of a block's points, along the world's axes."""
        mean = moved.flow.velocity[(self.owner == block) & (self.scene.height > 0.3)].mean(0)
        return (self.pose(self.number * PERIOD)[:3, :3] @ mean)[:2]

    def _cast(self, seconds):
        time = np.linspace(*(self.sweep or (0, 0)), 720)
        poses = np.array([self.pose(seconds + t) for t in time]) if self.sweep else self.pose(seconds)[None]
        rays = np.stack([np.cos(AZIMUTH), np.sin(AZIMUTH), np.tan(ELEVATION)], -1)
        turned = (yaw_rotation(self.turn * (seconds + time)) @ rays[..., None])[..., 0] + 1e-9
        start = poses[:, :3, 3] + (0, 0, HEIGHT)
        reach, owner = np.where(turned[..., 2] < 0, -HEIGHT / turned[..., 2], np.inf), np.full(AZIMUTH.shape, -1)
        for index, block in enumerate([*self.blocks, *self.scenery]):
            row = block.row(seconds)
            a, b = (np.moveaxis((row[:3] + side * row[3:6] - start) / turned, 2, 0) for side in (-0.5, 0.5))
            near, far = np.maximum.reduce([*np.minimum(a, b)]), np.minimum.reduce([*np.maximum(a, b)])
            hit = (near > 0) & (near < far) & (near < reach)
            reach[hit], owner[hit] = near[hit], index
        seen = reach < 70
        xyz = rays[seen] * (reach[seen] + self.rng.normal(0, 0.01, seen.sum()))[:, None] - self.origin
        times = np.broadcast_to(time, seen.shape)[seen].astype(np.float32) if self.sweep else None
        return Cloud(xyz.astype(np.float32), time=times), owner[seen]

    def _scene(self, boxes):
        level = make_pose(translation=(0, 0, HEIGHT + self.origin[2]))
        xyz = transform(level, self.cloud.xyz)
        voxels, height = voxelise(xyz, 0.2), xyz[:, 2].copy()
        names = [block.label for block in (*self.blocks, *self.scenery)]
        label = np.zeros(len(voxels), int)
        label[voxels.of_point] = np.array([STREET_LABELS.index(name) for name in (*names, "road")])[self.owner]
        label = label if self.labelled else self.rng.integers(0, len(STREET_LABELS), len(voxels))
        chances = np.eye(len(STREET_LABELS), dtype=np.float32)[label]
        parts = voxels.of_point, voxels.centroids, voxels.mean(height), chances
        return Scene(level, xyz, height, *parts, STREET_LABELS, boxes, self.cloud.time)


@pytest.fixture
def world():
    """`world(("car", (x, y), (vx, vy)), ..., speed=10)`"""
    return lambda *blocks, **options: World([Block(*block) for block in blocks], **options)
