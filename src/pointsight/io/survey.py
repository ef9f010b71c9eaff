"""What a recording's clouds are like, and what is wrong with them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.extent import check_extent
from pointsight.geometry.transforms import JUMP, TransformBuffer
from pointsight.io.messages.points import decode_cloud
from pointsight.io.messages.poses import decode_tf
from pointsight.io.messages.types import Msg, frame_of, stamp_of
from pointsight.io.stream import Message

CLOCK_GAP = 60 * 10**9  # between a stamp and the bag's time
MOST_FAULTS = 10


@dataclass
class Survey:
    topic: str
    tf: TransformBuffer = field(default_factory=TransformBuffer)
    frames: int = 0  # read
    decoded: int = 0
    usable: int = 0
    frame_id: str = ""
    fields: tuple[str, ...] = ()
    rows: int = 1
    intensity: bool = False
    sweep_seconds: float | None = None  # between the first and last point's time
    points: int = 0  # valid ones, in all usable frames
    steps: Counter[int] = field(default_factory=Counter)  # frames that came each whole millisecond after the last
    faults: Counter[str] = field(default_factory=Counter)  # why frames are not usable
    oddities: Counter[str] = field(default_factory=Counter)  # which a run copes with
    _stamp: int | None = None

    def read(self, messages: Iterable[Message]) -> None:
        """From the topic's messages, and TF's."""
        for message in messages:
            is_cloud = message.topic == self.topic
            self.frames += is_cloud
            try:
                if is_cloud:
                    self._add_cloud(message.decode(), message.time)
                else:
                    for stamp, parent, child, pose in decode_tf(message.decode()):
                        self.tf.add(parent, child, stamp, pose, static=message.topic == "/tf_static")
            except PointsightError as error:
                counts = self.faults if is_cloud else self.oddities
                counts[str(error) if str(error) in counts or len(counts) < MOST_FAULTS else "other faults"] += 1

    def _add_cloud(self, msg: Msg, time: int) -> None:
        self._add_header(stamp_of(msg), frame_of(msg), time)
        cloud = decode_cloud(msg)
        self.decoded += 1
        self.fields, self.rows = tuple(each.name for each in msg.fields), cloud.rows
        self.intensity = cloud.intensity is not None
        self.sweep_seconds = None if cloud.time is None else float(np.ptp(cloud.time))
        reach = np.abs(cloud.xyz) @ np.full(3, 0.25, np.float32)
        if not (valid := int(np.count_nonzero((reach > 0) & (reach < np.inf)))):
            raise PointsightError("the cloud has no valid point, as from a covered sensor")
        check_extent(cloud.xyz)
        self.usable += 1
        self.points += valid

    def _add_header(self, stamp: int, frame_id: str, time: int) -> None:
        step = None if self._stamp is None else stamp - self._stamp
        if stamp == 0:
            self.oddities["the stamp is zero, so there is no flow or velocity"] += 1
        elif step is None and abs(stamp - time) > CLOCK_GAP:
            self.oddities["the stamps are on another clock than the bag's, so TF may not match them"] += 1
        elif step is not None and step <= 0:
            self.oddities["the stamp repeats or goes back, so flow and tracks start again"] += 1
        elif step is not None and step <= JUMP:
            self.steps[round(step / 1e6)] += 1
        if not frame_id:
            self.oddities["the frame id is empty, so TF is not used"] += 1
        elif step is not None and frame_id != self.frame_id:
            self.oddities["the frame id changes, so flow and tracks start again"] += 1
        self._stamp, self.frame_id = stamp, frame_id
