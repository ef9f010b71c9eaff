"""A stack's results in a bag, read one frame at a time."""

from array import array
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pointsight.errors import PointsightError
from pointsight.evaluation.answer import Answer, flow_at, labels_at
from pointsight.evaluation.frames import Frames, UnjoinedError
from pointsight.evaluation.timeline import Timeline
from pointsight.evaluation.topics import SCORED, result_topics
from pointsight.geometry.arrays import Floats
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.geometry.pose import Pose, invert, transform
from pointsight.io.datasets.dataset import SECOND, DatasetScan
from pointsight.io.messages.detections import decode_detections
from pointsight.io.messages.fields import decode_flow, decode_label_info, decode_labels
from pointsight.io.messages.points import decode_cloud
from pointsight.io.messages.poses import decode_odometry
from pointsight.io.messages.types import DIAGNOSTICS, Msg, frame_of, stamp_of
from pointsight.io.recording import Recording
from pointsight.io.topics import namespace_of
from pointsight.io.truth import NO_POINTS

OUTPUTS = (*SCORED, "grasps")
UNREADABLE = -(2**62)  # a stamp that no frame has
NUMBERED = tuple(map(str, range(NO_LABEL)))  # labels that no LabelInfo names
LONGEST_DELAY = 10_000  # ms; past this, a stamp and the bag's time are on different clocks


class BagResults:
    def __init__(self, recording: Recording, chosen: Collection[str], tolerance: int, *more_tf: Recording) -> None:
        self._recording, self._tolerance, self._frames = recording, tolerance, Frames(recording, *more_tf)
        self.topics = result_topics(recording, chosen)
        self._lead = next(kind for kind in self.topics if kind in SCORED)
        self._names: list[tuple[int, tuple[str, ...]]] = []  # of the labels, from each stamp at which they changed
        self._frame = ""
        self._faults: dict[str, tuple[int, str]] = {}  # by topic: how many, and the last cause
        self._latency, self._delay = array("d"), array("d")
        self._timelines = self._index()
        self.stamps = self._timelines[self._lead].stamps
        self.stamps = self.stamps[self.stamps != UNREADABLE]

    @property
    def latency(self) -> Floats:
        """Milliseconds for each frame: by our diagnostics, or else from its stamp until it was recorded."""
        plausible = self._delay and min(self._delay) > 0 and max(self._delay) < LONGEST_DELAY
        return np.array(self._latency or (self._delay if plausible else ()))

    @property
    def notes(self) -> list[str]:
        return self._recording.losses + [
            f"{count} messages of {topic} count as missing: {cause}" for topic, (count, cause) in self._faults.items()
        ]

    def answer(self, truth: DatasetScan) -> tuple[DatasetScan, Answer]:
        """The truth comes back as it was, or if it has no points, with those of the results."""
        shown = next((kind for kind in ("labels", "points", "flow") if kind in self.topics and not truth.cloud), "")
        lines = ((kind, line) for kind, line in self._timelines.items() if kind in (*OUTPUTS, shown))
        messages = {kind: found.decode() for kind, line in lines if (found := line.at(truth.stamp, self._tolerance))}
        if shown in messages:
            truth = replace(truth, cloud=self._read("points", messages[shown], truth) or NO_POINTS)
        return truth, Answer(**{kind: self._read(kind, messages[kind], truth) for kind in OUTPUTS if kind in messages})

    def scans(self) -> Iterator[tuple[DatasetScan, Answer]]:
        """Each frame as the results themselves show it, in their own frame."""
        for stamp in self.stamps.tolist():
            yield self.answer(DatasetScan(str(stamp), stamp, NO_POINTS, frame_id=self._frame))

    def _index(self) -> dict[str, Timeline]:
        kinds = {topic: kind for kind, topic in self.topics.items()}
        stamps = {kind: array("q") for kind in self.topics}
        reports = [name for name, topic in self._recording.topics.items() if topic.type == DIAGNOSTICS]
        for message in self._recording.messages([*kinds, *reports]):
            kind = kinds.get(message.topic)
            try:
                content = message.decode()
            except PointsightError as error:
                self._note(message.topic, error)
                stamps.get(kind or "", array("q")).append(UNREADABLE)
                continue
            if kind is None:
                self._read_diagnostics(content)
                continue
            stamps[kind].append(stamp_of(content))
            if kind == "names":
                names = decode_label_info(content)
                if not self._names or names != self._names[-1][1]:
                    self._names.append((stamp_of(content), names))
            elif kind == self._lead:
                self._frame = _frame_of(kind, content)
                self._delay.append((message.time - stamp_of(content)) * 1000 / SECOND)
        read = self._recording.messages
        return {kind: Timeline(stamps[kind], partial(read, [topic])) for kind, topic in self.topics.items()}

    def _read_diagnostics(self, report: Msg) -> None:
        """Several nodes can report to one topic. Each is named within its namespace."""
        namespace = namespace_of(self.topics[self._lead])
        for status in report.status:
            if status.hardware_id == "pointsight" and namespace_of(status.name) == namespace:
                values = {pair.key: pair.value for pair in status.values}
                if "latency_ms" in values:
                    self._latency.append(float(values["latency_ms"]))
                elif "frame_stamp" in values:
                    self._note("the input", status.message)

    def _note(self, topic: str, error: PointsightError | str) -> None:
        self._faults[topic] = self._faults.get(topic, (0, ""))[0] + 1, str(error)

    def _names_at(self, stamp: int) -> tuple[str, ...]:
        first = self._names[0][1] if self._names else NUMBERED
        return next((names for since, names in reversed(self._names) if since <= stamp), first)

    def _read(self, kind: str, message: Msg, truth: DatasetScan) -> Any:
        """What a message holds, in the truth's frame. One that cannot be used is noted, and counts as missing."""
        try:
            pose = self._frames.lookup(truth.frame_id, _frame_of(kind, message), truth.stamp)
            if kind in ("boxes", "grasps"):
                return decode_detections(message).transformed(pose)
            if kind == "pose":
                return decode_odometry(message).odom_from_sensor @ invert(pose)
            if kind == "points":
                return Cloud(_moved(pose, decode_cloud(message)))
            if kind == "labels":
                cloud, labels = decode_labels(message, self._names_at(stamp_of(message)))
                return labels_at(truth.cloud.xyz, _moved(pose, cloud), _trimmed(labels))
            cloud, flow = decode_flow(message)
            return flow_at(truth.cloud.xyz, _moved(pose, cloud), flow.transformed(pose))
        except PointsightError as error:
            if isinstance(error, UnjoinedError) and kind == self._lead:
                raise
            self._note(self.topics.get(kind, "points"), error)
            return None


def _frame_of(kind: str, message: Msg) -> str:
    return str(message.child_frame_id.lstrip("/")) if kind == "pose" else frame_of(message)


def _moved(pose: Pose, cloud: Cloud) -> Floats:
    with np.errstate(all="ignore"):  # missing returns stay missing
        return cloud.xyz if (pose == np.eye(4)).all() else transform(pose, cloud.xyz)


def _trimmed(labels: Labels) -> Labels:
    """Without the names past the last one in use."""
    used = labels.label.max(initial=0, where=labels.label != NO_LABEL) if labels.names is NUMBERED else NO_LABEL
    return replace(labels, names=labels.names[: int(used) + 1])
