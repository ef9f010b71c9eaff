"""Which of a recording's topics are depth, colour, and the CameraInfo of each. Names and first messages tell."""

import re
from collections.abc import Iterable
from os.path import commonpath

from pointsight.io.messages.images import is_depth
from pointsight.io.messages.types import CAMERA_INFO, COMPRESSED_IMAGE, DETECTIONS_2D, IMAGE, Msg, frame_of
from pointsight.io.recording import Recording
from pointsight.io.topics import namespace_of

TRANSPORTS = ("compressedDepth", "compressed")  # what image_transport appends to a topic, with the lossless one first
# 16-bit images of other things, from depth cameras and Ouster's driver.
NOT_DEPTH = re.compile(
    r"infra|(?<![a-z])(near)?ir(?![a-z])|amplitude|confidence|disparity|thermal|(range|signal|reflec)_"
)


def info_beside(image: str) -> str:
    """Where image_transport publishes an image's CameraInfo."""
    return f"{namespace_of(_base(image))}/camera_info"


class CameraTopics:
    def __init__(self, recording: Recording) -> None:
        held = {name: topic.type for name, topic in recording.topics.items() if topic.count != 0}
        self.images = [name for name, kind in held.items() if kind in (IMAGE, COMPRESSED_IMAGE)]
        self.infos = [name for name, kind in held.items() if kind == CAMERA_INFO]
        self.detections = [name for name, kind in held.items() if kind == DETECTIONS_2D]
        firsts = {name: recording.first(name) for name in (*self.images, *self.infos, *self.detections)}
        self.first: dict[str, Msg] = {name: message for name, message in firsts.items() if message is not None}

    @property
    def depth(self) -> list[str]:
        """With none encoded as depth, those named so: decoding them says what is wrong."""
        encoded = [name for name in self.first if name in self.images and is_depth(self.first[name])]
        likely = [name for name in encoded if not NOT_DEPTH.search(name.lower())]
        return _one_transport(_named_depth(likely) or _named_depth(encoded) or likely or _named_depth(self.images))

    @property
    def colour(self) -> list[str]:
        depth = set(map(_base, self.depth))
        return _one_transport(name for name in self.images if _base(name) not in depth)

    def infos_of(self, topic: str) -> list[str]:
        """Those that fit an image or detections best. Another camera's would give wrong points, and no error."""
        if topic in self.images and info_beside(topic) in self.infos:
            return [info_beside(topic)]
        frame = self._frame(topic)
        if not (fitting := [info for info in self.infos if frame and self._frame(info) == frame]):
            unsure = [info for info in self.infos if not (frame and self._frame(info))]
            rivals = self.images if topic in self.images else self.depth
            fitting = [i for i in unsure if all(_shared(i, topic) >= _shared(i, rival) for rival in rivals)]
        if topic not in self.images:  # depth that is aligned to the colour image repeats its CameraInfo
            fitting = [info for info in fitting if info not in map(info_beside, self.depth)] or fitting
        nearest = max((_shared(info, topic) for info in fitting), default=0)
        return [info for info in fitting if _shared(info, topic) == nearest]

    def _frame(self, topic: str) -> str:
        return frame_of(self.first[topic]) if topic in self.first else ""


def _base(topic: str) -> str:
    rest, _, last = topic.rpartition("/")
    return rest if last in TRANSPORTS else topic


def _one_transport(topics: Iterable[str]) -> list[str]:
    """Of the same images raw and compressed, the raw ones."""
    names = set(topics)
    choices = ([base, *(f"{base}/{way}" for way in TRANSPORTS)] for base in sorted(set(map(_base, names))))
    return [next(name for name in options if name in names) for options in choices]


def _named_depth(topics: Iterable[str]) -> list[str]:
    return [name for name in topics if "depth" in _base(name).lower()]


def _shared(a: str, b: str) -> int:
    return len(commonpath([a, b]))
