"""A subscription that follows what its publishers offer."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from pointsight.io.messages.types import POINT_CLOUD
from pointsight.ros.interfaces import message_class

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

QUEUE = 5  # the executor empties it at once; the inbox is where frames are dropped, and counted


class CloudSource:
    """Reliable unless a publisher is best-effort.

    A reliable subscriber gets nothing from a best-effort driver, and a best-effort one loses most large clouds.
    """

    def __init__(
        self, node: Node, topic: str, on_cloud: Callable[[bytes], None], on_lost: Callable[[int], None]
    ) -> None:
        self._node, self._name, self._on_cloud = node, topic, on_cloud
        self._events = SubscriptionEventCallbacks(
            incompatible_qos=lambda _: None,  # `match` mends it, so rclpy's warning would mislead
            message_lost=lambda event: on_lost(event.total_count_change),
        )
        self.topic = node.resolve_topic_name(topic)
        self.heard_at = time.monotonic()
        self._subscription: Any = None
        self._reliability: ReliabilityPolicy | None = None
        self.match()

    def match(self) -> None:
        """Call often: publishers come and go."""
        offered = [publisher.qos_profile.reliability for publisher in self._publishers()]
        best_effort = ReliabilityPolicy.BEST_EFFORT
        reliability = best_effort if best_effort in offered else ReliabilityPolicy.RELIABLE
        if reliability != self._reliability:
            self.close()
            self._reliability = reliability
            qos = QoSProfile(depth=QUEUE, reliability=reliability)
            self._subscription = self._node.create_subscription(
                message_class(POINT_CLOUD), self._name, self._receive, qos, raw=True, event_callbacks=self._events
            )

    def why_silent(self) -> str:
        types = {publisher.topic_type for publisher in self._publishers()}
        if not types:
            ours = {name for name, _ in self._node.get_publisher_names_and_types_by_node(*self._identity())}
            graph = self._node.get_topic_names_and_types()
            clouds = [name for name, kinds in graph if POINT_CLOUD in kinds and name not in {*ours, self.topic}]
            return f"nothing publishes {self.topic}" + (f"; set `points` to one of: {', '.join(clouds)}" * bool(clouds))
        if POINT_CLOUD not in types:
            return f"{self.topic} carries {', '.join(sorted(types))}: set the driver to publish {POINT_CLOUD}"
        silence = f"no cloud on {self.topic} for {time.monotonic() - self.heard_at:.0f} s"
        if self._reliability == ReliabilityPolicy.BEST_EFFORT:
            return f"{silence}; its publisher is best-effort, which loses large clouds: make it reliable"
        return f"{silence}, though it has a publisher"

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)

    def _receive(self, raw: bytes) -> None:
        self.heard_at = time.monotonic()
        self._on_cloud(raw)

    def _publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.topic)

    def _identity(self) -> tuple[str, str]:
        return self._node.get_name(), self._node.get_namespace()
