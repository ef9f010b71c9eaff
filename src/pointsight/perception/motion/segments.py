"""Splits what stands on the ground into things that may each move as one, whether or not the detector knows them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.boxes import Boxes
from pointsight.ops.columns import Columns
from pointsight.ops.overlap import points_in_boxes
from pointsight.ops.registration import Patches, stiffness
from pointsight.perception.motion.sweep import BODY, MOVABLE, NOISE, ROOTED, Sweep, distance

MARGIN = 0.2  # metres around a box that belong to its object
FLOOR, ROOF = 0.1, 4.5  # metres above the ground between which a thing can move
SAMPLES = 64  # points of a segment that are registered
MIN_POINTS = 3
MAX_RADIUS = 6.5  # metres, as for a side 22 m long


@dataclass(frozen=True)
class Segments:
    """A partition of a sweep's `bodies`. The first segments are the boxes', in order, and may be empty."""

    sweep: Sweep
    of_point: Ints  # (B,) for each row of `sweep.bodies`
    count: Ints  # (S,) points
    boxes: Boxes
    rooted: Floats  # (S,) the chance of a class that cannot move

    @classmethod
    def of(cls, sweep: Sweep, boxes: Boxes) -> Segments:
        bodies = sweep.bodies
        box = points_in_boxes(sweep.scene.centroids.take(sweep.rows[bodies.order], 0), boxes.rows, MARGIN)
        rooted = sweep.chance(ROOTED, bodies.order)
        kind = np.where(box >= 0, 2, rooted > 0.5)
        component = bodies.components(np.clip(0.3 + 0.012 * distance(bodies.xyz), 0.4, 1.0), kind)
        used = np.bincount(component[box < 0], minlength=len(component)) > 0
        of_point = np.where(box >= 0, box, (len(boxes) - 1 + np.cumsum(used))[component])
        count = np.bincount(of_point, minlength=len(boxes))
        return cls(sweep, of_point, count, boxes, np.bincount(of_point, rooted, len(count)) / np.maximum(count, 1))

    def __len__(self) -> int:
        return len(self.count)

    def mean(self, values: Floats) -> Floats:
        """(S,) of a value for each point."""
        return np.bincount(self.of_point, values, len(self)) / np.maximum(self.count, 1)

    def near(self, xyz: Floats, owner: Ints, radius: float, share: float) -> Ints:
        """(S,) the owner whose points (N, 3) are within the radius of that share of each segment, or -1."""
        result = np.full(len(self), -1)
        if len(xyz):
            columns, rows = Columns.of(xyz), self.samples[0]
            near = columns.nearest(self.sweep.bodies.xyz.take(rows, 0), radius)
            pairs = self.of_point[rows[near >= 0]].astype(np.int64) << 32 | owner[columns.order[near[near >= 0]]]
            pairs, count = np.unique(pairs, return_counts=True)
            best = least(pairs >> 32, -count)
            pairs = pairs[best[count[best] >= share * self.sampled[pairs[best] >> 32]]]
            result[pairs >> 32] = pairs & 0xFFFFFFFF
        return result

    def of_voxel(self, wanted: Mask) -> Ints:
        """(V,) the segment of each of the scene's voxels, or -1 where it is none of those wanted.

        Wheels, feet and a lorry's roof are outside `bodies`, and go with what is above or below them.
        """
        scene, bodies = self.sweep.scene, self.sweep.bodies
        result = np.full(len(scene.centroids), -1, np.int32)
        voxel, mine = self.sweep.rows[bodies.order], wanted[self.of_point]
        if not mine.any():
            return result
        free = (scene.voxel_height > FLOOR) & (scene.voxel_height < ROOF)
        free[voxel] = False
        high = scene.voxel_height >= BODY[1]
        tall = mine & (scene.voxel_height[voxel] > BODY[1] - 0.4)
        flat = np.array([1, 1, 0], np.float32)
        for sources, rest, reach in (
            (mine, np.flatnonzero(free & ~high), 0.2),
            (tall, np.flatnonzero(free & high), 0.7),
        ):
            if sources.any():
                columns = Columns.of(scene.centroids[voxel[sources]] * flat)
                near = columns.nearest(scene.centroids.take(rest, 0) * flat, reach)
                result[rest] = np.append(self.of_point[sources][columns.order], -1)[near]
        result[voxel[mine]] = self.of_point[mine]
        return result

    @cached_property
    def centre(self) -> Floats:
        return np.column_stack([self.mean(values) for values in self.sweep.bodies.xyz.T])

    @cached_property
    def radius(self) -> Floats:
        """The root mean square distance from the centre, seen from above."""
        return np.sqrt(self.mean(distance(self.sweep.bodies.xyz - self.centre.take(self.of_point, 0)) ** 2))

    @cached_property
    def movable(self) -> Floats:
        chance = self.mean(self.sweep.chance(MOVABLE, self.sweep.bodies.order))
        chance[: len(self.boxes)] = np.maximum(chance[: len(self.boxes)], self.boxes.score)
        return chance

    @cached_property
    def samples(self) -> tuple[Ints, Ints]:
        """Evenly spread points of each segment, as rows of `sweep.bodies`, and where each segment's start."""
        taken = np.minimum(self.count, np.where(self.rooted > 0.8, SAMPLES // 2, SAMPLES)) * (self.radius < MAX_RADIUS)
        offsets = np.concatenate([[0], np.cumsum(taken)])
        segment = np.repeat(np.arange(len(self)), taken)
        rank = (2 * (np.arange(len(segment)) - offsets[segment]) + 1) * self.count[segment] // (2 * taken[segment])
        by_segment = np.argsort(self.of_point.astype(np.min_scalar_type(len(self))), kind="stable")
        return by_segment[(np.cumsum(self.count) - self.count)[segment] + rank], offsets

    @cached_property
    def mobile(self) -> Mask:
        """Large enough to be matched, and no longer than a lorry."""
        return (self.count >= MIN_POINTS) & (self.radius < MAX_RADIUS)

    @cached_property
    def sampled(self) -> Ints:
        """(S,) how many samples each has."""
        return np.diff(self.samples[1])

    @cached_property
    def patches(self) -> Patches:
        rows, offsets = self.samples
        xyz = self.sweep.bodies.xyz.take(rows, 0)
        reach = distance(xyz)
        spread = self.sweep.bodies.spread(xyz, np.minimum(0.27 + 0.005 * reach, 0.7))
        lone = spread[:, 2, 2] < 0.05**2  # such as a ring on a roof, which moves with the sensor
        spread[:, 2, 2] += 0.1**2
        slack = 0.08 + 0.002 * reach.astype(np.float64)
        return Patches(xyz, stiffness(spread, NOISE), np.where(lone, 0.3, 1.0), slack, offsets)


def least(group: Ints, values: Floats | Ints) -> Ints:
    """The row of the least value in each group that occurs."""
    order = np.lexsort((values, group))
    return order[np.diff(group[order], prepend=-1) != 0]
