"""Takes results from their frame to the truth's, by the TF of either side."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.pose import Pose
from pointsight.geometry.transforms import TransformBuffer, TransformError
from pointsight.io.messages.poses import Transform, decode_tf
from pointsight.io.messages.types import TF
from pointsight.io.recording import Recording


class UnjoinedError(PointsightError):
    """No TF joins two frames at any time."""


class Frames:
    """TF is read only if two frames differ. Stamps should be asked for in order."""

    def __init__(self, *recordings: Recording) -> None:
        self._trees = [_Tree(recording) for recording in recordings]

    def lookup(self, target: str, source: str, stamp: int) -> Pose:
        """target_from_source."""
        if source == target or not source or not target:
            return np.eye(4)
        connected = False
        for tree in self._trees:
            buffer = tree.at(stamp)
            connected |= buffer.connects(target, source)
            with suppress(TransformError):
                return buffer.lookup(target, source, stamp)
        if not connected:
            raise UnjoinedError(
                f"the results are in the frame '{source}' and the truth is in '{target}', and no TF joins them. "
                f"Record /tf and /tf_static, or if they are the same frame, add --truth-frame {source}"
            )
        raise TransformError(f"TF between '{source}' and '{target}' does not reach their stamps")


class _Tree:
    """A static transform can be sent again, as when each frame has its own calibration; it holds from its stamp."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._updates: deque[Transform] = deque()

    def at(self, stamp: int) -> TransformBuffer:
        buffer = self._buffer
        while self._updates and self._updates[0].stamp <= stamp:
            _add(buffer, self._updates.popleft(), static=True)
        return buffer

    @cached_property
    def _buffer(self) -> TransformBuffer:
        buffer, fixed = TransformBuffer(keep=None), set()
        for static, link in self._read():
            if static and link.child in fixed:
                self._updates.append(link)
            else:
                _add(buffer, link, static)
                fixed.add(link.child)
        return buffer

    def _read(self) -> Iterator[tuple[bool, Transform]]:
        topics = [name for name, topic in self._recording.topics.items() if topic.type == TF]
        for message in self._recording.messages(topics):
            with suppress(PointsightError):  # a stamp that is left without TF is reported
                yield from ((message.topic.endswith("_static"), link) for link in decode_tf(message.decode()))


def _add(buffer: TransformBuffer, link: Transform, static: bool) -> None:
    with suppress(TransformError):
        buffer.add(link.parent, link.child, link.stamp, link.parent_from_child, static=static)
