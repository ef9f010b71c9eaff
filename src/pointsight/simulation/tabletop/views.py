"""One oblique look at a layout, by a noisy depth camera whose pose is known only roughly."""

import numpy as np
from numpy.random import Generator

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.enclose import enclose
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.geometry.pose import Pose, invert, make_pose, transform, yaw_rotation
from pointsight.io.datasets.dataset import EPOCH, SECOND, DatasetScan
from pointsight.io.datasets.depth import SEGMENT_NAMES
from pointsight.simulation.depth_noise import TABLE_NOISE, DepthNoise, add_noise
from pointsight.simulation.render import render
from pointsight.simulation.tabletop.layouts import Layout

CAMERA = pinhole(640, 480, 525.0)
POSE_ERROR = 0.003  # m, one of the benchmark's fixed terms
TABLE = 0.45 * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.float32)
TABLE_FACES = np.array([(0, 1, 2), (0, 2, 3)], np.int32)


def viewpoint(rng: Generator, pitch: float = 45.0, distance: float = 0.65) -> Pose:
    """`world_from_optical` on any side of the objects, looking `pitch` degrees down at them."""
    yaw, down = rng.uniform(0, 2 * np.pi), np.radians(pitch)
    ahead = yaw_rotation(yaw) @ (np.cos(down), 0, -np.sin(down))
    return optical_pose(np.array([0, 0, 0.05]) - distance * ahead, yaw, down)


def pose_error(rng: Generator) -> Pose:
    """From the true world to the one that the robot believes in."""
    direction = rng.normal(size=3)
    return make_pose(None, direction * POSE_ERROR / np.linalg.norm(direction))


def look(
    layout: Layout, camera: Camera, world_from_optical: Pose, noise: DepthNoise, rng: Generator
) -> tuple[Floats, Ints]:
    """A depth image, and each pixel's item from 1, or 0."""
    vertices, faces, owners = layout.triangles()
    faces = np.concatenate([faces, TABLE_FACES + len(vertices)])
    depth, face = render(np.concatenate([vertices, TABLE]), faces, camera, world_from_optical)
    items = np.append(owners + 1, (0, 0, 0)).astype(np.uint32)[face]
    return add_noise(depth, camera, noise, rng, items), items


def table_scan(layout: Layout, number: int, rng: Generator) -> DatasetScan:
    """One frame of the benchmark's camera, with each object's true box and pixels."""
    pose = viewpoint(rng)
    depth, items = look(layout, CAMERA, pose, TABLE_NOISE, rng)
    label = np.where(np.isfinite(depth), items > 0, NO_LABEL).astype(np.uint16).ravel()
    labels = Labels(SEGMENT_NAMES, label, np.ones(len(label), np.float32), items.ravel() * (label == 1))
    rows = [enclose(transform(at, item.vertices)) for item, at in zip(layout.items, layout.poses, strict=True)]
    boxes = Boxes.upright(rows, "object", instance=np.arange(len(rows)) + 1).transformed(invert(pose))
    millimetres = np.rint(np.nan_to_num(depth) * 1000).astype(np.uint16)
    cloud, stamp = unproject(np.rint(depth * 1000) / 1000, CAMERA), EPOCH + number * SECOND
    return DatasetScan(f"{number:06}", stamp, cloud, boxes, labels, None, pose, CAMERA, depth=millimetres)
