"""The objects that one frame shows: the detector's boxes, and `obstacle` boxes for what belongs to no class."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import yaw_rotation
from pointsight.ops.overlap import points_in_boxes
from pointsight.perception.motion.rigid import SURE, Movers
from pointsight.perception.motion.segments import Segments
from pointsight.perception.motion.sweep import BODY, MOVABLE, PAVED, distance

OBSTACLE = "obstacle"
MAX_OBSTACLES = 64  # the nearest are kept
MAX_DISTANCE = 40.0  # metres to a standing obstacle; farther off, labels are too unsure
MIN_SIZE = 0.2  # metres: a voxel
YAWS = np.radians(np.arange(0, 90, 6))
AROUND = yaw_rotation(np.radians(np.arange(0, 360, 60)))[:, :, 0]


@dataclass(frozen=True)
class Things:
    boxes: Boxes
    velocity: Floats  # (N, 2) by flow
    covariance: Floats  # (N, 2, 2) of that


def find_things(movers: Movers, min_score: float) -> Things:
    segments = movers.segments
    moving, standing = np.clip(movers.evidence / (2 * SURE), 0, 0.95) * movers.moving, _standing(segments)
    # A faint box on something that moves is likely to be right. One on a bin must not hide the bin.
    boxes = replace(segments.boxes, score=np.maximum(segments.boxes.score, 0.6 * moving[: len(segments.boxes)]))
    other = segments.mean(segments.sweep.chance(("other",)))[: len(boxes)]
    detected = np.flatnonzero((boxes.score >= min_score) | (other < 0.5))
    boxes = boxes[detected]

    score = np.maximum(moving, standing) * (movers.leader == np.arange(len(segments)))
    score[detected] = 0
    unknown = np.flatnonzero(score > 0)
    loose_end = points_in_boxes(segments.centre[unknown].astype(np.float32), boxes.rows, 0.7) >= 0
    unknown = unknown[~loose_end]
    unknown = np.sort(unknown[np.argsort(distance(segments.centre[unknown]), kind="stable")[:MAX_OBSTACLES]])
    boxes = Boxes.join([boxes, Boxes.upright(_enclose(movers, unknown), OBSTACLE, score[unknown])])

    segment = np.concatenate([detected, unknown])
    guess = movers.velocity_at(segment, boxes.centre)[:, :2]
    velocity = guess * movers.moving[segment, None]
    doubt = guess - velocity
    return Things(boxes, velocity, movers.covariance[segment] + doubt[:, :, None] * doubt[:, None])


def _standing(segments: Segments) -> Floats:
    """(S,) the chance that each segment is a loose object on a road or a sidewalk, or 0."""
    sweep, order = segments.sweep, segments.sweep.bodies.order
    loose = segments.mean(sweep.chance((*MOVABLE, "other")))
    near = distance(segments.centre) < MAX_DISTANCE
    which = np.flatnonzero(segments.mobile & segments.grounded & near & (loose > 0.5))
    feet = segments.centre[which]
    feet[:, 2] -= segments.mean(sweep.height[order])[which]
    ring = feet[:, None] + AROUND * (1.7 * segments.radius[which, None, None] + 0.5)
    found = sweep.columns.nearest(ring.reshape(-1, 3), 1.0)
    rows = sweep.columns.order[found]
    ground = (found >= 0) & (sweep.height[rows] < BODY[0])
    paved = (sweep.chance(PAVED, rows) * ground).reshape(-1, len(AROUND)).sum(1)
    paved /= np.maximum(ground.reshape(-1, len(AROUND)).sum(1), 1)
    chance = np.zeros(len(segments))
    chance[which] = np.minimum(loose[which], paved) * (paved > 0.5)
    return chance


def _enclose(movers: Movers, leaders: Ints) -> Floats:
    """Rows (N, 7) of the tightest upright boxes, from the ground up, around segments and their pieces."""
    if not len(leaders):
        return np.zeros((0, 7))
    sweep, segment = movers.segments.sweep, movers.of_voxel.copy()
    scene = sweep.scene
    segment[sweep.rows.take(sweep.bodies.order)] = movers.segments.of_point
    voxels = np.flatnonzero(np.append(np.isin(movers.leader, leaders), False).take(segment))
    owner = movers.leader[segment[voxels]]
    xyz, height = (values[voxels[np.argsort(owner, kind="stable")]] for values in (scene.centroids, scene.voxel_height))
    starts = np.searchsorted(np.sort(owner), leaders)

    axes = yaw_rotation(YAWS)[:, :2, :2]
    along = (xyz[:, :2] @ np.hstack(list(axes))).reshape(len(xyz), len(YAWS), 2)
    low, high = np.minimum.reduceat(along, starts), np.maximum.reduceat(along, starts)
    # Seen from one corner, a box across the diagonal is as small as the right one, but the points do not hug it.
    box = np.repeat(np.arange(len(leaders)), np.diff(starts, append=len(xyz)))
    to_edge = np.minimum(along - low[box], high[box] - along)
    best = np.add.reduceat(np.minimum(to_edge[..., 0], to_edge[..., 1]), starts).argmin(1)
    low, high = low[np.arange(len(best)), best], high[np.arange(len(best)), best]

    centre, size = (axes[best] @ (low + high)[:, :, None] / 2)[:, :, 0], high - low + MIN_SIZE
    wide = size[:, 1] > size[:, 0]
    bottom, top = np.minimum.reduceat(xyz[:, 2] - height, starts), np.maximum.reduceat(xyz[:, 2], starts) + MIN_SIZE / 2
    size[wide] = size[wide, ::-1]
    return np.column_stack([centre, (bottom + top) / 2, size, top - bottom, YAWS[best] - wide * np.pi / 2])
