"""The pipeline's motion stage."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.motion import Flow, Odometry, Tracks
from pointsight.ops.deskew import deskew
from pointsight.ops.overlap import points_in_boxes
from pointsight.perception.frame import Frame, Scene
from pointsight.perception.motion.flow import LearnedPointFlow, rigid_flow
from pointsight.perception.motion.odometry import Odometer
from pointsight.perception.motion.rigid import Movers, find_movers
from pointsight.perception.motion.segments import Segments
from pointsight.perception.motion.sweep import Sweep
from pointsight.perception.motion.things import find_things
from pointsight.perception.motion.tracker import Tracker
from pointsight.perception.settings import PipelineSettings

MIN_GAP, MAX_GAP = 0.005, 0.75  # seconds between frames that follow each other
FAINT = 0.2  # boxes that score this much can carry on a track


@dataclass(frozen=True)
class Movement:
    """Boxes, flow and tracks are in the scene's level frame."""

    boxes: Boxes  # those to publish, with their ids
    instance: Ints  # (N,) uint32 for each of the scene's points
    flow: Flow | None = None
    tracks: Tracks | None = None
    odometry: Odometry | None = None


class Past(NamedTuple):
    stamp: int
    frame_id: str
    sweep: Sweep
    movers: Movers | None


class Motion:
    """Takes one sensor's frames in order. `device` is where FlowNet3D runs, if it is chosen."""

    def __init__(self, device: str = "cpu") -> None:
        self._odometer, self._tracker, self._learned_flow = Odometer(), Tracker(), LearnedPointFlow(device)
        self._past: Past | None = None

    def reset(self) -> None:
        """Forgets earlier frames. Ids carry on."""
        self._past = None

    def since_last(self, frame: Frame) -> float | None:
        """Seconds since the last frame, or None if this one does not follow it."""
        if not self._past or not frame.stamp or frame.frame_id != self._past.frame_id:
            return None
        seconds = (frame.stamp - self._past.stamp) / 1e9
        return seconds if MIN_GAP <= seconds <= MAX_GAP else None

    def deskew(self, frame: Frame) -> Cloud:
        """The cloud as the sensor would have seen it at its stamp, going by the last velocity."""
        cloud, twist = frame.cloud, self._twist(frame)
        if cloud.time is None or cloud.xyz.shape != (*cloud.time.shape, 3) or not twist.any():
            return cloud
        return replace(cloud, xyz=deskew(cloud.xyz, cloud.time, twist))

    def update(self, frame: Frame, scene: Scene, settings: PipelineSettings) -> Movement:
        """`scene` is made from `deskew(frame)`."""
        past, seconds, twist = self._past, self.since_last(frame), self._twist(frame)
        self._past = None  # a frame that fails leaves nothing half done
        if not (settings.odometry or settings.tracks or settings.flow != "none"):
            return _movement(scene, self._tracker.number(scene.boxes, settings.min_score))

        sweep, step = Sweep.of(scene, twist), None
        if past and seconds:
            step = self._odometer.advance(sweep, past.sweep, seconds, frame.odom_from_sensor)
        if step is None:
            self._odometer.restart(frame.odom_from_sensor)
        sweep = step.now if step else sweep

        movers, flow = None, None
        if settings.tracks or settings.flow == "rigid":
            segments = Segments.of(sweep, scene.boxes[scene.boxes.score >= min(FAINT, settings.min_score)])
            movers = (
                find_movers(segments, past.movers, step) if step and past and past.movers else Movers.unknown(segments)
            )
            if step and past and past.movers and settings.flow == "rigid":
                flow = rigid_flow(movers)
        if step and settings.flow == "flownet3d":
            flow = self._learned_flow(step)

        things = find_things(movers) if movers else None
        if things and settings.tracks:
            boxes = self._tracker.update(things, step, settings.min_score)
        else:
            boxes = self._tracker.number(things.boxes if things else scene.boxes, settings.min_score)
        if frame.stamp:
            self._past = Past(frame.stamp, frame.frame_id, sweep, movers)
        tracks = self._tracker.tracks if settings.tracks else None
        return _movement(scene, boxes, flow, tracks, self._odometer.odometry if settings.odometry else None)

    def _twist(self, frame: Frame) -> Floats:
        twist = self._odometer.twist
        return np.zeros(6) if twist is None or self.since_last(frame) is None else twist


def _movement(scene: Scene, boxes: Boxes, *more: Any) -> Movement:
    instance = np.append(boxes.instance, np.uint32(0)).take(points_in_boxes(scene.xyz, boxes.rows, 0.1))
    return Movement(boxes, instance, *more)
