"""Turns a job from the inbox into the messages that answer it. Both fronts call this, and only pass messages on."""

import logging
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pointsight.errors import PointsightError
from pointsight.io.messages.fields import encode_label_info
from pointsight.io.messages.types import header
from pointsight.ops.memory import loading
from pointsight.perception.frame import Frame, Result
from pointsight.perception.pace import Turn
from pointsight.runtime.decoder import Decoder
from pointsight.runtime.health import Health
from pointsight.runtime.inbox import Job
from pointsight.runtime.outputs import encode_frames, encode_result, in_frame
from pointsight.runtime.settings import Settings


@dataclass
class Answer:
    """A job on its way through `decode`, `perceive` and `encode`. A step that fails leaves a `problem`."""

    job: Job
    settings: Settings
    problem: str = ""
    frame: Frame | None = None
    result: Result | None = None
    timings: dict[str, float] = field(default_factory=dict)  # milliseconds by step
    messages: dict[str, Any] = field(default_factory=dict)  # by topic, in the order to send them; /diagnostics is last

    @property
    def warnings(self) -> list[str]:
        return self.job.placement.warnings if self.job.placement else []

    @property
    def latency_ms(self) -> float:
        return sum(self.timings.values())


class Responder:
    """Each step may have a thread of its own, and takes the frames in order."""

    def __init__(self, settings: Settings, health: Health) -> None:
        with loading():
            # torch takes seconds, in which a node should be heard from.
            from pointsight.ops.threads import can_overlap
            from pointsight.perception.pipeline import Pipeline

            self.decoder, self._pipeline = Decoder(settings), Pipeline(settings)
            self._pipeline.warm_up()
        # spconv and a GPU take one frame at a time.
        native = self._pipeline.device == "cpu" and settings.engine == "native"
        self.can_overlap = native and can_overlap(settings.threads)
        self._health = health
        health.device = self._pipeline.device_name

    def label_info(self, stamp: int) -> Any:
        return encode_label_info(header(stamp, ""), self._pipeline.label_names)

    def decode(self, job: Job, settings: Settings) -> Answer:
        answer = Answer(job, settings)
        with _step(answer, "decode"):
            answer.frame = self.decoder(job)
        return answer

    def perceive(self, answer: Answer, turn: Turn | None = None) -> Answer:
        if answer.frame is not None:
            self._pipeline.settings, turn = answer.settings, turn or Turn()
            with _step(answer, "perceive"):
                try:
                    answer.result = self._pipeline(answer.frame, turn)
                except Exception as error:
                    if not isinstance(error, PointsightError):  # its state may be half changed
                        turn.wait_for_last()
                        self._pipeline.reset()
                    raise
            answer.timings["perceive"] -= 1e3 * turn.waited
        return answer

    def encode(self, answer: Answer, wanted: Container[str]) -> Answer:
        job, result, placement = answer.job, answer.result, answer.job.placement
        if result is not None and placement is not None:
            stages = {"decode": answer.timings["decode"], **result.timings}
            with _step(answer, "encode"):
                if placement.target_from_sensor is not None:
                    result = in_frame(result, placement.target_from_sensor)
                settings = answer.settings
                tf = (
                    {"/tf": encode_frames(result, job.stamp, job.frame_id)}
                    if settings.publish_tf and job.frame_id
                    else {}
                )
                outputs = encode_result(result, job.stamp, placement.frame_id, job.frame_id, wanted, settings)
                answer.messages = tf | outputs
        if answer.problem:
            report = (self._health.passed_over if job.skipped else self._health.refused)(job.stamp, answer.problem)
        else:
            stages["encode"] = answer.timings["encode"]
            timings = {"latency_ms": answer.latency_ms} | {f"stage_ms/{stage}": ms for stage, ms in stages.items()}
            report = self._health.answered(job.stamp, answer.settings, timings, answer.warnings)
        answer.messages["/diagnostics"] = report
        return answer


@contextmanager
def _step(answer: Answer, name: str) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
    except PointsightError as error:
        answer.problem = str(error)
    except Exception as error:  # a fault of ours on one frame should not blind the robot for good
        if _is_interrupt(error):
            raise KeyboardInterrupt from None
        logging.getLogger(__name__).exception("a frame failed")
        answer.problem = f"internal error: {error!r}"
    answer.timings[name] = 1e3 * (time.perf_counter() - start)


def _is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C within a Numba kernel comes out as the cause of a SystemError."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__cause__))
