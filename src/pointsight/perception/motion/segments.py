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
from pointsight.perception.motion.sweep import (
    BODY,
    MOVABLE,
    NOISE,
    ROOTED,
    Sweep,
    breadth,
    distance,
    radial_gap,
    surfaces,
)

MARGIN = 0.2  # metres around a box that belong to its object
FLOOR, ROOF = 0.1, 4.5  # metres above the ground between which a thing can move
SAMPLES, FEW = 96, 32  # points that are registered of a segment, and of one that looks rooted
MIN_POINTS = 3
CAR_RADIUS, MAX_RADIUS = 2.0, 6.5  # metres, as for sides 7 and 22 m long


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
        rooted = sweep.chance(ROOTED)
        reach = distance(bodies.xyz)
        gap = np.clip(0.3 + 0.012 * reach, 0.4, 1.0)
        part, whole = bodies.components(gap, radial_gap(reach), np.where(box >= 0, 2, rooted > 0.6))
        intact, owner = _intact(whole, box, boxes, bodies.xyz)
        intact, owner = intact.take(whole), owner.take(whole)
        box, component = np.where(intact, owner, box), np.where(intact, whole, part + len(intact))
        used = np.bincount(component[box < 0], minlength=2 * len(component)) > 0
        of_point = np.where(box >= 0, box, (len(boxes) - 1 + np.cumsum(used)).take(component))
        count = np.bincount(of_point, minlength=len(boxes))
        rooted = np.bincount(of_point, rooted, len(count)) / np.maximum(count, 1)
        rooted[: len(boxes)] *= 1 - boxes.score
        return cls(sweep, of_point, count, boxes, rooted)

    def __len__(self) -> int:
        return len(self.count)

    def mean(self, values: Floats | Mask) -> Floats:
        """(S,) of a value for each point."""
        return np.bincount(self.of_point, values, len(self)) / np.maximum(self.count, 1)

    def near(self, xyz: Floats, owner: Ints, radius: float, share: float) -> Ints:
        """(S,) the owner whose points (N, 3) are within the radius of that share of each segment, or -1."""
        result = np.full(len(self), -1)
        if len(xyz):
            columns, rows = Columns.of(xyz), self.samples[0]
            near = columns.nearest(self.sweep.bodies.xyz.take(rows, 0), radius)
            segment, owner, count = _tally(self.of_point[rows[near >= 0]], owner[columns.order[near[near >= 0]]])
            best = least(segment, -count)
            best = best[count[best] >= share * self.sampled[segment[best]]]
            result[segment[best]] = owner[best]
        return result

    def of_voxel(self, wanted: Mask, vehicle: Mask) -> Ints:
        """(V,) the segment of each of the scene's voxels, or -1 where it is none of those wanted.

        Wheels, feet and a vehicle's high roof are outside `bodies`, and go with what is above or below them.
        """
        scene, bodies = self.sweep.scene, self.sweep.bodies
        result = np.full(len(scene.centroids), -1, np.int32)
        voxel, mine = self.sweep.rows[bodies.order], wanted[self.of_point]
        if not mine.any():
            return result
        free = (scene.voxel_height > FLOOR) & (scene.voxel_height < ROOF)
        free[voxel] = False
        high = scene.voxel_height >= BODY[1]
        tall = mine & vehicle[self.of_point] & (scene.voxel_height[voxel] > BODY[1] - 0.4)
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
        return _radius(self.of_point, self.sweep.bodies.xyz, self.count)

    @cached_property
    def grounded(self) -> Mask:
        """Whether each reaches down to near the ground."""
        return self.mean(self.sweep.height.take(self.sweep.bodies.order) < 0.8) > 0

    @cached_property
    def movable(self) -> Floats:
        chance = self.mean(self.sweep.chance(MOVABLE))
        chance[: len(self.boxes)] = np.maximum(chance[: len(self.boxes)], self.boxes.score)
        return chance

    @cached_property
    def samples(self) -> tuple[Ints, Ints]:
        """Evenly spread points of each segment, as rows of `sweep.bodies`, and where each segment's start."""
        taken = np.minimum(self.count, np.where(self.rooted > 0.8, FEW, SAMPLES)) * (self.radius < MAX_RADIUS)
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
        spread = surfaces(self.sweep.bodies, xyz, np.minimum(0.27 + 0.005 * reach, 0.7))
        lone = spread[:, 2, 2] < 0.05**2  # such as a ring on a roof, which moves with the sensor
        spread[:, 2, 2] += 0.1**2
        slack = np.maximum(0.08 + 0.002 * reach, 0.7 * breadth(spread))
        return Patches(xyz, stiffness(spread, NOISE), np.where(lone, 0.3, 1.0), slack, offsets)


def _intact(whole: Ints, box: Ints, boxes: Boxes, xyz: Floats) -> tuple[Mask, Ints]:
    """For each cluster, whether to leave it in one piece, and the box that then owns it, or -1.

    A poor box or patchy labels would cut a car into pieces that cannot be matched. So they only cut what is too large
    for a car, or surely holds a person or two objects.
    """
    count = np.bincount(whole)
    intact, owner = _radius(whole, xyz, count) < CAR_RADIUS, np.full(len(count), -1)
    cluster, inside, points = _tally(whole[box >= 0], box[box >= 0])
    most = 2 * points > count[cluster]
    owner[cluster[most]] = inside[most]
    sure = (boxes.score[inside] > 0.5) & (points >= MIN_POINTS)
    intact &= np.bincount(cluster, sure * np.where(boxes.size[inside, 0] < 2.5, 2, 1), len(count)) < 2
    return intact, owner


def _radius(group: Ints, xyz: Floats, count: Ints) -> Floats:
    """The root mean square distance of each group's points from their mean, seen from above."""
    x, y = xyz[:, 0].astype(np.float64), xyz[:, 1].astype(np.float64)
    x, y, square = (np.bincount(group, values, len(count)) / np.maximum(count, 1) for values in (x, y, x * x + y * y))
    return np.sqrt(np.maximum(square - x * x - y * y, 0))


def _tally(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs of two columns, and how often each occurs."""
    pairs, count = np.unique(first.astype(np.int64) << 32 | second, return_counts=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, count


def least(group: Ints, values: Floats | Ints) -> Ints:
    """The row of the least value in each group that occurs."""
    order = np.lexsort((values, group))
    return order[np.diff(group[order], prepend=-1) != 0]
