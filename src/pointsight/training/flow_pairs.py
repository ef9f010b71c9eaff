"""Pairs of consecutive sweeps as FlowNet3D meets them, and the crops that it learns from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.inside import box_of_points
from pointsight.geometry.pose import invert, rotate, transform, yaw_rotation
from pointsight.geometry.scan import Scan
from pointsight.ops.ground import heights
from pointsight.ops.voxels import voxelise
from pointsight.perception.level import Leveller

VOXEL = 0.2  # m: the pipeline hands over the centroids of the backbone's voxels
LOW, HIGH, REACH = 0.25, 4.5, 60.0  # m: heights and range of the points that are kept
BOX_MARGIN = 0.2  # m
CROP_POINTS = 600  # a crop shrinks to hold no more
MAX_SHIFT = 3.0  # m between sweeps: 30 m/s


@dataclass(frozen=True)
class Pair:
    """Both sweeps' off-ground points, in the current one's level frame."""

    previous: Floats  # (M, 3)
    current: Floats  # (N, 3)
    moved: Floats  # (N, 3) how far each current point has come; 0 if it is static, NaN if that is unknown
    previous_box: Ints  # (M,) a row of `boxes`, or -1
    current_box: Ints  # (N,)
    boxes: Floats  # (K, 7) in the current sweep


class _Sweep:
    """A scan's off-ground voxels, in the sensor's frame."""

    def __init__(self, scan: Scan) -> None:
        if scan.flow is None or scan.boxes is None or scan.world_from_sensor is None:
            raise PointsightError(f"{scan.name} lacks flow, boxes or a pose; train FlowNet3D on tracking data")
        self.stamp, self.boxes, self.world_from_sensor = scan.stamp, scan.boxes, scan.world_from_sensor
        self.level = Leveller()(scan.cloud.xyz)
        xyz = transform(self.level, scan.cloud.xyz)
        voxels = voxelise(xyz, VOXEL)
        height = voxels.mean(heights(xyz))
        kept = (height > LOW) & (height < HIGH) & (np.abs(voxels.centroids) < REACH).all(1)
        self.xyz = transform(invert(self.level), voxels.centroids[kept])
        velocity = scan.flow.velocity * scan.flow.dynamic[:, None]
        self.velocity = np.column_stack([voxels.mean(axis)[kept] for axis in velocity.T])
        self.box = box_of_points(scan.boxes, self.xyz, BOX_MARGIN)


def pairs_of(drive: Iterable[Scan]) -> Iterator[Pair]:
    for before, now in pairwise(map(_Sweep, drive)):
        if len(before.xyz) and np.isfinite(now.velocity).any():
            row_of = {instance: row for row, instance in enumerate(now.boxes.instance)}
            yield Pair(
                transform(now.level @ invert(now.world_from_sensor) @ before.world_from_sensor, before.xyz),
                transform(now.level, now.xyz),
                rotate(now.level, now.velocity) * np.float32((now.stamp - before.stamp) / 1e9),
                np.array([*(row_of.get(instance, -1) for instance in before.boxes.instance), -1])[before.box],
                now.box,
                now.boxes.transformed(now.level).rows,
            )


def crop(pair: Pair, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """`previous`, `current` and `moved` within a few metres of a point, centred, turned, and with new motions."""
    on_object = rng.random() < 0.7 and pair.current_box.max() >= 0
    if on_object:  # small and distant objects get their turn too
        boxes, counts = np.unique(pair.current_box[pair.current_box >= 0], return_counts=True)
        chosen = pair.current_box == rng.choice(boxes, p=np.sqrt(counts) / np.sqrt(counts).sum())
    else:
        chosen = np.isfinite(pair.moved[:, 0])
    centre = pair.current[rng.choice(np.flatnonzero(chosen))] * np.array([1, 1, 0], np.float32)
    distance = _distance(pair.current, centre)
    radius = rng.uniform(4, 8)
    if len(distance) > CROP_POINTS:
        radius = min(radius, np.partition(distance, CROP_POINTS)[CROP_POINTS] + 0.01)
    inside, near = (
        np.flatnonzero(distance < radius),
        np.flatnonzero(_distance(pair.previous, centre) < radius + MAX_SHIFT),
    )

    shift = _shifts(pair.boxes, rng)
    current, moved = pair.current[inside] - centre, pair.moved[inside] + shift[pair.current_box[inside]]
    error = rng.normal(0, 0.01, 3).astype(np.float32)  # of odometry
    previous = pair.previous[near] - shift[pair.previous_box[near]] - centre + error
    moved[_distance(current - moved) > radius] = np.nan  # its past is cropped away
    turn = (yaw_rotation(rng.uniform(-np.pi, np.pi)) * (1, rng.choice([-1, 1]), 1) * rng.uniform(0.9, 1.1)).astype(
        np.float32
    )
    return previous[_distance(previous) < radius] @ turn, current @ turn, moved @ turn


def _distance(xyz: Floats, centre: Floats | tuple[float, float] = (0, 0)) -> Floats:
    """Seen from above."""
    return np.sqrt((xyz[:, 0] - centre[0]) ** 2 + (xyz[:, 1] - centre[1]) ** 2)


def _shifts(boxes: Floats, rng: np.random.Generator) -> Floats:
    """More motion (K + 1, 3) for some of the boxes, mostly along their headings. The last row, for no box, is 0."""
    count, length = len(boxes), boxes[:, 3]
    direction = boxes[:, 6] + np.pi * rng.integers(2, size=count) + rng.normal(0, np.where(length > 1.5, 0.15, 2))
    size = 0.07 + np.minimum(0.6 * length, MAX_SHIFT) * rng.random(count) ** 1.7
    size *= rng.random(count) < 0.45
    shifts = np.zeros((count + 1, 3), np.float32)
    shifts[:-1, 0], shifts[:-1, 1] = size * np.cos(direction), size * np.sin(direction)
    return shifts
