"""The motion stage at the scale of a room.

Odometry and tracks are the street's, run on a scene that is enlarged until furniture is as large as cars.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.enclose import enclose
from pointsight.geometry.labels import LABEL_OF_BOX
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow, Tracks
from pointsight.geometry.pose import invert, transform
from pointsight.ops.columns import Columns
from pointsight.ops.overlap import points_in_boxes
from pointsight.ops.registration import Patches, stiffness
from pointsight.ops.visibility import VOXEL
from pointsight.ops.voxels import voxelise
from pointsight.perception.frame import Frame, Scene
from pointsight.perception.motion.ego import Placement
from pointsight.perception.motion.intruders import Mover, Past, aged, find_intruders, seen_through
from pointsight.perception.motion.kalman import ACCELERATION
from pointsight.perception.motion.odometry import Odometer, Step
from pointsight.perception.motion.stage import FAINT, Motion, Movement
from pointsight.perception.motion.sweep import BODY, LANDMARKS, MOVABLE, NOISE, Sweep, distance, thin
from pointsight.perception.motion.things import OBSTACLE, Things
from pointsight.perception.motion.tracker import Tracker
from pointsight.perception.motion.zoom import (
    LINEAR,
    ZOOM,
    enlarged_frame,
    scaled,
    stretched,
    true_odometry,
    true_tracks,
)
from pointsight.perception.settings import PipelineSettings

MARGIN = 0.05  # metres round a box whose points carry its id
STRUCTURE = ("wall", "floor", "ceiling", "window", "picture")  # is no part of any box
STRAY = 0.25  # of the usual number of points in a voxel
STILL, WALKING = 0.05 * ZOOM, 0.25 * ZOOM  # the standard deviation of a velocity
PROBES = 1500  # voxels of each frame that are held against the other
CLASH = 0.027  # the share of voxels seen through × the share of landmarks that found no surface, in different rooms


class RoomSweep(Sweep):
    @cached_property
    def landmarks(self) -> Patches:
        """Depth is dense, so every surface shows its own normal. Far off, noise calls for a wider look."""
        order = self.columns.order
        low = self.height[order] < BODY[0]
        standing, ground = thin(order[~low], LANDMARKS[0]), thin(order[low], LANDMARKS[1] // 2)
        rows = np.concatenate([standing, ground])
        xyz = self.xyz.take(rows, 0)
        spread = self.columns.spread(xyz, np.minimum(0.35 + 0.003 * distance(xyz) ** 2, 1.1))
        spread[len(standing) :] += np.diag([1.0, 1.0, 0.0])
        hold = stiffness(spread, NOISE)
        hold = hold @ hold / np.trace(hold, axis1=1, axis2=2)[:, None, None]  # or noise holds it along walls too
        weight = 1 - 0.98 * self.chance(MOVABLE, rows).astype(np.float64)
        return Patches(xyz, hold, weight, np.full(len(rows), np.inf), np.array([0, len(standing), len(rows)]))


class RoomOdometer(Odometer):
    def _is_elsewhere(self, now: Sweep, before: Sweep, found: Placement) -> bool:
        """Any two rooms overlap by about half, wall on wall, but each frame then sees through the other's furniture.

        It takes both signs: a fast turn leaves little overlap, and a passer-by is seen through.
        """
        pose = np.linalg.solve(self._map_from_last, found.map_from_level)
        through = sum(
            seen_through(other.depths, transform(other_from_own, thin(own.xyz, PROBES))).mean()
            for own, other, other_from_own in ((now, before, pose), (before, now, invert(pose)))
            if len(own.xyz)
        )
        return bool(through * (1 - found.overlap) > CLASH) or super()._is_elsewhere(now, before, found)


class RoomMotion(Motion):
    """What moves and is no furniture, such as a person, has a track and an instance, but is not among the boxes."""

    SWEEP = RoomSweep

    def __init__(self, device: str = "cpu") -> None:
        super().__init__(device)
        self._odometer, self._tracker = RoomOdometer(), Tracker(ACCELERATION * ZOOM)
        self._restless = np.zeros((0, 3), np.float32)  # the last frame's moving points, in the sensor's frame

    def update(
        self, frame: Frame, scene: Scene, settings: PipelineSettings, located: Callable[[], None] = lambda: None
    ) -> Movement:
        moved = super().update(enlarged_frame(frame), self._enlarged(frame, scene), settings, located)
        boxes, flow = scaled(moved.boxes, 1 / ZOOM), None
        moving = np.zeros(len(scene.centroids), bool)
        if moved.flow:
            velocity = moved.flow.velocity / np.float32(ZOOM)
            speed = np.sqrt(np.einsum("ij,ij->i", velocity, velocity))
            flow, moving = Flow(velocity.take(scene.voxel, 0), (speed > DYNAMIC_SPEED).take(scene.voxel)), speed > 0
        self._restless = transform(invert(scene.level_from_sensor), thin(scene.centroids[moving], 400))
        return Movement(
            boxes[boxes.name != OBSTACLE],
            _instances(scene, boxes).take(scene.voxel),
            flow,
            moved.tracks and true_tracks(moved.tracks),
            moved.odometry and true_odometry(moved.odometry),
        )

    def follow(self, frame: Frame, scene: Scene, min_score: float) -> tuple[Boxes, Tracks]:
        boxes, tracks = super().follow(enlarged_frame(frame), self._enlarged(frame, scene), min_score)
        return scaled(boxes, 1 / ZOOM), true_tracks(tracks)

    def twist(self, frame: Frame) -> Floats:
        return super().twist(frame) * LINEAR

    def _enlarged(self, frame: Frame, scene: Scene) -> Scene:
        """Its points are the scene's voxels. Odometry puts little trust in what lies where something just moved."""
        xyz = scene.centroids * np.float32(ZOOM)
        voxels, restless = voxelise(xyz, VOXEL, 0.5), self._restless[: None if self.since_last(frame) else 0]
        near = Columns.of(transform(scene.level_from_sensor, restless) * ZOOM).nearest(voxels.centroids, 0.2 * ZOOM)
        # A voxel with far fewer points than others at its range holds the tail of the noise, or flying pixels.
        count = np.bincount(voxels.of_point, np.bincount(scene.voxel, minlength=len(xyz)))
        shell = distance(voxels.centroids).astype(np.intp)
        stray = count < STRAY * (np.bincount(shell, count) / np.maximum(np.bincount(shell), 1))[shell]
        return Scene(
            level_from_sensor=stretched(scene.level_from_sensor, ZOOM),
            xyz=xyz,
            height=xyz[:, 2].copy(),
            voxel=voxels.of_point,
            centroids=voxels.centroids,
            voxel_height=np.where(stray, -np.inf, voxels.centroids[:, 2]),  # a sweep leaves out what is far too low
            chances=(near >= 0).astype(np.float32)[:, None],
            label_names=("pedestrian",),
            boxes=scaled(scene.boxes, ZOOM),
        )

    def _find_movers(
        self, sweep: Sweep, step: Step | None, last: Any, settings: PipelineSettings
    ) -> tuple[list[Past], Things, Flow | None]:
        history = aged(last or [Past.of(step.before, [])], step) if step else []
        movers = find_intruders(sweep, history) if history else []
        scene, flow = sweep.scene, None
        if step and settings.flow == "rigid":
            velocity = np.zeros((len(scene.centroids), 3), np.float32)
            for mover in movers:
                velocity[sweep.rows[mover.rows]] = mover.velocity
            flow = Flow(velocity.take(scene.voxel, 0), velocity.any(1).take(scene.voxel))
        boxes = scene.boxes[scene.boxes.score >= min(FAINT, settings.min_score)]
        return [Past.of(sweep, movers), *history], _things(sweep, boxes, movers, settings.min_score), flow


def _things(sweep: Sweep, boxes: Boxes, movers: list[Mover], min_score: float) -> Things:
    """A mover that is most of what a box holds gives it its velocity, as with a chair that is pushed."""
    velocity, sigma, loose = np.zeros((len(boxes), 2)), np.full(len(boxes), STILL), []
    sure = np.flatnonzero(boxes.score >= min_score)
    box = points_in_boxes(sweep.xyz, boxes.rows[sure], MARGIN * ZOOM) + 1
    held = np.bincount(box[sweep.height > MARGIN * ZOOM], minlength=len(sure) + 1)
    for mover in movers:
        inside = np.bincount(box[mover.rows], minlength=len(held))
        taken = sure[(inside > 0.5 * held)[1:]]
        velocity[taken], sigma[taken] = mover.velocity[:2], WALKING
        if not len(taken) or inside[0] > 0.5 * len(mover.rows):
            loose.append(mover)
    rows = np.reshape([enclose(sweep.xyz[mover.rows]) for mover in loose], (-1, 7))
    rows[:, 5] = rows[:, 2] + rows[:, 5] / 2 + VOXEL / 2  # from the floor up
    rows[:, 2], rows[:, 3:5] = rows[:, 5] / 2, rows[:, 3:5] + VOXEL
    velocity = np.vstack([velocity, *(mover.velocity[:2] for mover in loose)])
    covariance = np.eye(2) * np.append(sigma, [WALKING] * len(loose))[:, None, None] ** 2
    return Things(Boxes.join([boxes, Boxes.upright(rows, OBSTACLE, 0.9)]), velocity, covariance)


def _instances(scene: Scene, boxes: Boxes) -> Ints:
    """(V,) ids. Where boxes overlap, as a chair's and its table's do, the voxel's label decides, and then the size."""
    boxes = boxes[np.argsort(boxes.size.prod(1), kind="stable")]
    names, label = np.array(scene.label_names), scene.chances.argmax(1)
    instance = np.append(boxes.instance, np.uint32(0)).take(points_in_boxes(scene.centroids, boxes.rows, MARGIN))
    structure = np.isin(names, STRUCTURE).take(label) & ~np.isin(instance, boxes.instance[boxes.name == OBSTACLE])
    instance[structure | (scene.voxel_height < MARGIN)] = 0
    kinds = np.array([LABEL_OF_BOX.get(name, name) for name in boxes.name], np.str_)
    for kind in np.flatnonzero(np.isin(names, kinds)):
        rows, alike = np.flatnonzero((label == kind) & (instance > 0)), boxes[kinds == names[kind]]
        box = points_in_boxes(scene.centroids[rows], alike.rows, MARGIN)
        instance[rows[box >= 0]] = alike.instance[box[box >= 0]]
    return instance
