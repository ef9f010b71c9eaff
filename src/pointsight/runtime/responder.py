"""Turns a cloud from the inbox into the messages that answer it. Both fronts call this, and only pass messages on."""

import gc
import logging
import time
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from pointsight.errors import PointsightError
from pointsight.geometry.extent import check_extent
from pointsight.io.messages.fields import encode_label_info
from pointsight.io.messages.points import decode_cloud
from pointsight.io.messages.types import header
from pointsight.perception.frame import Frame
from pointsight.runtime.health import Health
from pointsight.runtime.inbox import Job
from pointsight.runtime.outputs import OUTPUTS, encode_frames, encode_result, in_frame
from pointsight.runtime.settings import Settings


@dataclass(frozen=True)
class Answer:
    messages: dict[str, Any]  # by topic, in the order to send them; /diagnostics is last, and a failed frame's only one
    problem: str = ""  # why the frame failed
    warnings: list[str] = field(default_factory=list)
    box_names: list[str] = field(default_factory=list)
    latency_ms: float = 0.0


class Responder:
    """Make it and call it on one thread: Numba and torch keep their thread counts for each."""

    def __init__(self, settings: Settings, health: Health) -> None:
        from pointsight.perception.pipeline import Pipeline  # torch takes seconds, in which a node should be heard from

        self._pipeline = Pipeline(settings)
        self._pipeline.warm_up()
        # A full collection over what torch and Numba have loaded would stall a frame, and the exit, for a long time.
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        self._health = health
        health.device = self._pipeline.device

    def label_info(self, stamp: int) -> Any:
        return encode_label_info(header(stamp, ""), self._pipeline.label_names)

    def answer(self, job: Job, settings: Settings, wanted: Container[str] = OUTPUTS) -> Answer:
        try:
            return self._answer(job, settings, wanted)
        except PointsightError as error:
            problem = str(error)
        except Exception as error:  # a fault of ours on one frame should not blind the robot for good
            logging.getLogger(__name__).exception("a frame failed")
            self._pipeline.reset()
            problem = f"internal error: {error!r}"
        return Answer({"/diagnostics": self._health.refused(job.stamp, problem)}, problem)

    def _answer(self, job: Job, settings: Settings, wanted: Container[str]) -> Answer:
        placement = job.placement
        if placement is None:
            raise PointsightError(job.problem)
        start = time.perf_counter()
        cloud = decode_cloud(job.message)
        check_extent(cloud.xyz)
        decoded = time.perf_counter()

        self._pipeline.settings = settings
        frame = Frame(cloud, job.stamp, job.frame_id, placement.up, placement.odom_from_sensor, placement.body)
        result = self._pipeline(frame)
        perceived = time.perf_counter()

        if placement.target_from_sensor is not None:
            result = in_frame(result, placement.target_from_sensor)
        messages = (
            {"/tf": encode_frames(result, job.stamp, job.frame_id)} if settings.publish_tf and job.frame_id else {}
        )
        messages |= encode_result(result, job.stamp, placement.frame_id, job.frame_id, wanted)
        end = time.perf_counter()

        latency = 1e3 * (end - start)
        stages = {"decode": 1e3 * (decoded - start), **result.timings, "encode": 1e3 * (end - perceived)}
        timings = {"latency_ms": latency} | {f"stage_ms/{stage}": ms for stage, ms in stages.items()}
        messages["/diagnostics"] = self._health.answered(job.stamp, settings, timings, placement.warnings)
        return Answer(messages, "", placement.warnings, result.boxes.name.tolist(), latency)
