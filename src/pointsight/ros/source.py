"""A subscription that follows what its publishers offer."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pointsight.io.camera_topics import TRANSPORTS
from pointsight.io.messages.types import CAMERA_INFO, COMPRESSED_IMAGE, Msg
from pointsight.io.stream import Message
from pointsight.ros.interfaces import SMALL_QUEUE, SMALL_TYPES, message_class
from pointsight.runtime.inputs import INPUTS

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

QUEUE = 5  # the executor empties it at once; the inbox is where frames are dropped, and counted
NOUNS = {"points": "cloud", "depth": "depth image", "image": "image"}


class Source:
    """Of one of INPUTS' roles, raw or compressed as its publisher is, and reliable unless a publisher is best-effort.

    A reliable subscriber gets nothing from a best-effort driver, and a best-effort one loses most large clouds.
    """

    def __init__(
        self,
        node: Node,
        role: str,
        topic: str,
        types: Sequence[str],
        on_message: Callable[[Callable[[], Msg]], None],
        on_lost: Callable[[int], None] = lambda count: None,
    ) -> None:
        self._node, self._role, self._types, self._on_message = node, role, types, on_message
        self._events = SubscriptionEventCallbacks(
            incompatible_qos=lambda _: None,  # `match` mends it, so rclpy's warning would mislead
            message_lost=lambda event: on_lost(event.total_count_change),
        )
        self.topic = node.resolve_topic_name(topic or INPUTS[role][0])
        self.heard_at = time.monotonic()
        self._subscription: Any = None
        self._type = COMPRESSED_IMAGE if COMPRESSED_IMAGE in types and self.topic.endswith(TRANSPORTS) else types[0]
        self._terms: tuple[str, bool, bool] | None = None
        self.match()

    def match(self) -> None:
        """Call often: publishers come and go."""
        publishers = [each for each in self.publishers() if each.topic_type in self._types]
        offered = [publisher.qos_profile for publisher in publishers]
        self._type = min((publisher.topic_type for publisher in publishers), default=self._type)
        best_effort = any(qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in offered)
        # A calibration may be sent only once. An old frame is of no use.
        latched = self._type == CAMERA_INFO and {qos.durability for qos in offered} == {
            DurabilityPolicy.TRANSIENT_LOCAL
        }
        if (terms := (self._type, best_effort, latched)) != self._terms:
            self.close()
            self._terms = terms
            qos = QoSProfile(
                depth=SMALL_QUEUE if self._type in SMALL_TYPES else QUEUE,
                reliability=ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            )
            receive = partial(self._receive, self._type)
            self._subscription = self._node.create_subscription(
                message_class(self._type), self.topic, receive, qos, raw=True, event_callbacks=self._events
            )

    def publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.topic)

    def why_silent(self) -> str:
        types = {publisher.topic_type for publisher in self.publishers()}
        if not types:
            others = ", ".join(self._others())
            return f"nothing publishes {self.topic}" + f"; set `{self._role}` to one of: {others}" * bool(others)
        if types.isdisjoint(self._types):
            return f"{self.topic} carries {', '.join(sorted(types))}: set the driver to publish {self._types[0]}"
        silence = f"no {NOUNS.get(self._role, 'message')} on {self.topic} for {time.monotonic() - self.heard_at:.0f} s"
        if self._terms and self._terms[1]:
            return f"{silence}; its publisher is best-effort, which loses large messages: make it reliable"
        return f"{silence}, though it has a publisher"

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None

    def _receive(self, type_name: str, raw: bytes) -> None:
        self.heard_at = time.monotonic()
        self._on_message(Message(self.topic, type_name, 0, lambda: raw).decode)

    def _others(self) -> list[str]:
        """Other nodes' topics that might do."""
        node = self._node
        ours = dict(node.get_publisher_names_and_types_by_node(node.get_name(), node.get_namespace()))
        fitting = (name for name, kinds in node.get_topic_names_and_types() if set(kinds) & set(self._types))
        published = [name for name in fitting if name not in ours and node.count_publishers(name)]
        return [name for name in published if self._role != "depth" or "depth" in name.lower()]
