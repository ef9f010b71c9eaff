"""All that an active node listens to, but TF."""

import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from pointsight.io.messages.types import Msg
from pointsight.ros.source import Source
from pointsight.runtime.inputs import INPUTS, SENSORS, node_topics
from pointsight.runtime.settings import Settings

HANDOVER = 1.0  # seconds of silence from one sensor, after which the other is listened to


class Sources:
    """One node serves one sensor, so if both clouds and depth images come, the first to be heard has it."""

    def __init__(
        self,
        node: Node,
        settings: Settings,
        on_message: Callable[[str, Callable[[], Msg]], None],
        on_lost: Callable[[int], None],
    ) -> None:
        self.topics = node_topics(settings, node.get_namespace(), node.resolve_topic_name)
        self._on_message, self._sensor = on_message, ""
        self._sources: dict[str, Source] = {}
        for role, topic in self.topics.items():
            if role != "image":  # which is for the detector's node
                lost = on_lost if role in SENSORS else lambda count: None
                self._sources[role] = Source(node, role, topic, INPUTS[role][1], partial(self._receive, role), lost)
        self.sensors = [self._sources[role] for role in SENSORS if role in self._sources]

    def match(self) -> None:
        for source in self._sources.values():
            source.match()

    def close(self) -> None:
        for source in self._sources.values():
            source.close()

    def silence(self) -> float:
        """Seconds since the last frame came."""
        return time.monotonic() - max(source.heard_at for source in self.sensors)

    def why_silent(self, role: str = "") -> str:
        """Of that role, or of the sensor."""
        sources = [self._sources[role]] if role else [s for s in self.sensors if s.publishers()] or self.sensors
        return "; ".join(source.why_silent() for source in sources)

    def _receive(self, role: str, decode: Callable[[], Msg]) -> None:
        if role in SENSORS and role != self._sensor:
            if self._sensor and time.monotonic() - self._sources[self._sensor].heard_at < HANDOVER:
                return
            self._sensor = role
        self._on_message(role, decode)
