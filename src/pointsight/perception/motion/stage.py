"""The pipeline's motion stage."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.motion import Flow, Odometry, Tracks
from pointsight.geometry.pose import Pose
from pointsight.ops.deskew import deskew
from pointsight.ops.overlap import points_in_boxes
from pointsight.perception.frame import Frame, Scene
from pointsight.perception.motion.eye import find_eye
from pointsight.perception.motion.flow import LearnedPointFlow, rigid_flow
from pointsight.perception.motion.odometry import Odometer, Step
from pointsight.perception.motion.rigid import Movers, find_movers
from pointsight.perception.motion.segments import FLOOR, Segments
from pointsight.perception.motion.sweep import Sweep
from pointsight.perception.motion.things import Things, find_things
from pointsight.perception.motion.tracker import Tracker
from pointsight.perception.pace import Moment
from pointsight.perception.settings import PipelineSettings

FAINT = 0.2  # boxes that score this much can carry on a track
INSTANCE_MARGIN = 0.1  # metres round a box whose points carry its id


@dataclass(frozen=True)
class Movement:
    """Boxes, flow and tracks are in the scene's level frame."""

    boxes: Boxes  # those to publish, with their ids
    instance: Ints  # (N,) uint32 for each of the scene's points
    flow: Flow | None = None
    tracks: Tracks | None = None
    odometry: Odometry | None = None

    def transformed(self, pose: Pose) -> Movement:
        flow, tracks = self.flow and self.flow.transformed(pose), self.tracks and self.tracks.transformed(pose)
        return replace(self, boxes=self.boxes.transformed(pose), flow=flow, tracks=tracks)


class Motion:
    """Takes one sensor's frames in order. `device` is where FlowNet3D runs, if it is chosen."""

    SWEEP = Sweep

    def __init__(self, device: str = "cpu") -> None:
        self._odometer, self._tracker, self._learned_flow = Odometer(), Tracker(), LearnedPointFlow(device)
        self.reset()

    def reset(self) -> None:
        """Forgets earlier frames. Ids carry on."""
        self._moment = Moment()
        self._sweep: Sweep | None = None
        self._movers: Any = None  # what `_find_movers` keeps for the next frame

    def since_last(self, frame: Frame) -> float | None:
        """Seconds since the last frame, or None if this one does not follow it."""
        return self._moment.seconds_to(frame)

    def deskew(self, frame: Frame) -> Cloud:
        """The cloud as the sensor would have seen it at its stamp, going by the last velocity."""
        cloud = frame.cloud
        if cloud.time is None or cloud.xyz.shape != (*cloud.time.shape, 3) or not (twist := self.twist(frame)).any():
            return cloud
        return replace(cloud, xyz=deskew(cloud.xyz, cloud.time, twist))

    def update(
        self, frame: Frame, scene: Scene, settings: PipelineSettings, located: Callable[[], None] = lambda: None
    ) -> Movement:
        """`scene` is made from `deskew(frame)`. Once `located` is called, the next frame can be deskewed."""
        seconds, twist, before, last = self.since_last(frame), self._twist(frame), self._sweep, self._movers
        self.reset()  # so that a frame that fails leaves nothing half done
        if frame.stamp is None:
            boxes = self.number(frame, scene.boxes, settings.min_score)
            return Movement(boxes, _instances(scene, boxes))

        sweep, step, things, flow = None, None, None, None
        if settings.odometry or settings.tracks or settings.flow != "none":
            sweep, step = self._locate(frame, scene, before if seconds else None, seconds or 0, twist)
        self._moment, self._sweep = Moment.of(frame), sweep
        located()

        if sweep and (settings.tracks or settings.flow == "rigid"):
            self._movers, things, flow = self._find_movers(sweep, step, last, settings)
        if step and settings.flow == "flownet3d":
            flow = self._learned_flow(step)

        if things and settings.tracks:
            boxes = self._tracker.update(things, step, settings.min_score)
        else:
            boxes = self._tracker.number(things.boxes if things else scene.boxes, settings.min_score)

        tracks = self._tracker.tracks if settings.tracks else None
        odometry = self._odometer.odometry if settings.odometry else None
        return Movement(boxes, _instances(scene, boxes), flow, tracks, odometry)

    def follow(self, frame: Frame, scene: Scene, min_score: float) -> tuple[Boxes, Tracks]:
        """In place of `update`, with no flow: the scene's own boxes to publish, with their ids, and their tracks."""
        seconds, twist, before = self.since_last(frame), self._twist(frame), self._sweep
        self.reset()
        sweep, step = self._locate(frame, scene, before if seconds else None, seconds or 0, twist)
        unknown = np.eye(2) * (2.5 * scene.boxes.size[:, :1, None]) ** 2  # longer things go faster
        boxes = self._tracker.update(Things(scene.boxes, np.zeros((len(unknown), 2)), unknown), step, min_score)
        self._moment, self._sweep = Moment.of(frame), sweep
        return boxes, self._tracker.tracks

    def number(self, frame: Frame, boxes: Boxes, min_score: float) -> Boxes:
        """In place of `update`, where nothing is followed: the boxes to publish, with their ids."""
        self.reset()
        if frame.stamp is None:
            boxes = boxes[boxes.score >= min_score]
            return replace(boxes, instance=np.arange(1, len(boxes) + 1, dtype=np.uint32))
        self._moment = Moment.of(frame)
        return self._tracker.number(boxes, min_score)

    def _find_movers(
        self, sweep: Sweep, step: Step | None, last: Any, settings: PipelineSettings
    ) -> tuple[Any, Things, Flow | None]:
        boxes = sweep.scene.boxes
        segments = Segments.of(sweep, boxes[boxes.score >= min(FAINT, settings.min_score)])
        movers = find_movers(segments, last, step) if step else Movers.unknown(segments)
        flow = rigid_flow(movers) if step and settings.flow == "rigid" else None
        return movers, find_things(movers, settings.min_score), flow

    def _locate(
        self, frame: Frame, scene: Scene, before: Sweep | None, seconds: float, twist: Floats
    ) -> tuple[Sweep, Step | None]:
        if before and self._odometer.twist is None and (eye := find_eye(before.scene)).any():
            before = replace(before, eye=eye)
        sweep = self.SWEEP.of(scene, twist, before.eye if before else np.zeros(3))
        if before and (step := self._odometer.advance(sweep, before, seconds, frame.odom_from_sensor)):
            return step.now, step
        self._odometer.restart(frame.odom_from_sensor)
        return sweep, None

    def twist(self, frame: Frame) -> Floats:
        """(6,) the sensor's last known motion, or zeros if this frame does not follow the last."""
        return self._twist(frame)

    def _twist(self, frame: Frame) -> Floats:
        twist = self._odometer.twist if self._sweep and self.since_last(frame) else None
        return np.zeros(6) if twist is None else twist


def _instances(scene: Scene, boxes: Boxes) -> Ints:
    """The ground under a box is not part of its object."""
    instance = np.append(boxes.instance, np.uint32(0)).take(points_in_boxes(scene.xyz, boxes.rows, INSTANCE_MARGIN))
    instance *= scene.height > FLOOR
    return instance
