"""Clouds wait here for their transforms. Times are in nanoseconds: a bag's log times, or a live node's clock."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pointsight.errors import PointsightError
from pointsight.geometry.transforms import JUMP, TransformBuffer, TransformError
from pointsight.io.messages.poses import decode_tf
from pointsight.io.messages.types import frame_of, stamp_of
from pointsight.runtime.placement import Placement, is_late, place
from pointsight.runtime.settings import Settings

MOST_WAITING = 50  # clouds, however long `tf_timeout` is


@dataclass
class Job:
    """A cloud with its placement, or the reason why it cannot be answered."""

    arrival: int
    message: Any = None
    stamp: int = 0
    frame_id: str = ""
    placement: Placement | None = None
    problem: str = ""


class Inbox:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._tf = TransformBuffer()
        self._waiting: deque[Job] = deque()
        self._received = 0
        self._last_stamp = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def add_tf(self, decode: Callable[[], Any], *, static: bool) -> list[str]:
        """Keeps the sound transforms of a TF message, and says what is wrong with the rest."""
        try:
            transforms = decode_tf(decode())
        except PointsightError as error:
            return [str(error)]
        problems = []
        for stamp, parent, child, pose in transforms:
            try:
                self._tf.add(parent, child, stamp, pose, static=static)
            except TransformError as error:
                problems.append(str(error))
        return problems

    def add_cloud(self, decode: Callable[[], Any], now: int) -> None:
        try:
            message = decode()
        except PointsightError as error:
            self._waiting.append(Job(now, problem=str(error)))
            return
        job = Job(now, message, stamp_of(message), frame_of(message))
        if 0 < job.stamp < self._last_stamp - JUMP:
            self._tf.rewind(job.stamp)
        self._last_stamp = job.stamp
        self._received += 1
        self._waiting.append(job)

    def drop_ready(self, now: int) -> int:
        """Makes way for a newer cloud, and says how many went. Those that wait for TF stay, or late TF drops all."""
        before = len(self._waiting)
        while self._is_ready(now):
            self._waiting.popleft()
        return before - len(self._waiting)

    def clear(self) -> None:
        self._waiting.clear()

    def take(self, now: float) -> Job | None:
        """The oldest cloud, once its transforms have come or it has waited long enough."""
        if not self._is_ready(now):
            return None
        job = self._waiting.popleft()
        if not job.problem:
            try:
                job.placement = place(self._tf, self.settings, job.frame_id, job.stamp)
            except TransformError as error:
                job.problem = str(error)
        return job

    def _is_ready(self, now: float) -> bool:
        if not self._waiting:
            return False
        job = self._waiting[0]
        if job.problem or now - job.arrival > self.settings.tf_timeout * 1e9 or len(self._waiting) > MOST_WAITING:
            return True
        return not is_late(self._tf, self.settings, job.frame_id, job.stamp, starting=self._received == 1)
