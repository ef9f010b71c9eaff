"""Publishes a recording and /clock, at a rate or in step with the node."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import NodeNameNonExistentError

from pointsight.errors import PointsightError
from pointsight.io.messages.types import POINT_CLOUD, TF, build, header, serialize, stamp_of
from pointsight.io.recording import Message, Recording
from pointsight.io.topics import choose_points, is_output
from pointsight.ros.interfaces import TF_QUEUE, init_ros, message_class, reliable
from pointsight.runtime.health import DIAGNOSTICS, frame_answered
from pointsight.runtime.outputs import OUTPUTS
from pointsight.runtime.settings import NODE_NAME, Settings

CLOCK = "rosgraph_msgs/msg/Clock"
CLOCK_PERIOD = 0.025  # seconds between messages on /clock, while there is nothing else to publish
CLOCK_STEP = 10_000_000  # nanoseconds at least: every node on simulated time has to take each one
LONGEST_WARM_UP = 120.0  # seconds
DISCOVERY = 0.5  # seconds for the other topics to be matched, once the cloud's is


class Player:
    """With a `timeout` in seconds it plays in step. `to` renames the cloud topic."""

    def __init__(self, recording: Recording, settings: Settings, *, to: str = "", timeout: float | None = None) -> None:
        self._recording, self._timeout = recording, timeout
        self._tf_lead = 0.0 if timeout is None else settings.tf_timeout
        topics = {name: topic for name, topic in recording.topics.items() if name != "/clock"}
        self._points = ""
        if settings.points or to or timeout is not None:
            types = {name: topic.type for name, topic in topics.items()}
            self._points = choose_points(types, settings.points)
            topics = {name: topics[name] for name in topics if name == self._points or not _is_answer(name, types)}
        self.topic = to or self._points
        self.sent = self.answered = self.unanswered = 0
        self._awaited: int | None = None  # the stamp of the cloud that the node is working on
        self._told = 0  # the last time on /clock

        init_ros([])
        self._node = rclpy.create_node("pointsight_player")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        if timeout is not None:
            self._node.create_subscription(message_class(DIAGNOSTICS), "/diagnostics", self._on_report, reliable(50))
        self._clock = self._node.create_publisher(message_class(CLOCK), "/clock", reliable(1))
        self._publishers: dict[str, Any] = {}
        self.skipped: list[str] = []
        for name, topic in topics.items():
            latched = topic.latched or name == "/tf_static"
            qos = reliable(TF_QUEUE if topic.type == TF else 10, latched=latched)
            renamed = self.topic if name == self._points else name
            try:
                self._publishers[name] = self._node.create_publisher(message_class(topic.type), renamed, qos)
            except (ImportError, AttributeError, InvalidTopicNameException):
                self.skipped.append(f"{renamed} ({topic.type})")
        self.expected = sum(topics[name].count or 0 for name in self._publishers) or None

    def __enter__(self) -> "Player":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        rclpy.shutdown()

    def wait_for_node(self, seconds: float) -> None:
        """Until a node of ours subscribes to a cloud that is played. One that is not active yet is given longer."""
        start = time.monotonic()
        played = {publisher.topic_name for publisher in self._publishers.values()}
        while not any(played & topics for topics in self._listeners()):
            if time.monotonic() - start > max(seconds, 0 if all(self._listeners()) else LONGEST_WARM_UP):
                return
            time.sleep(0.1)
        time.sleep(DISCOVERY)

    def play(self, rate: float) -> Iterator[Message]:
        """Once through, yielding each message as it goes out. A `rate` of 0 sets no limit."""
        messages = self._recording.messages(self._publishers)
        played, played_at = None, time.monotonic()
        for when, message in _tf_ahead(messages, self._tf_lead):
            is_cloud = message.topic == self._points
            if is_cloud:
                self._await_answer()
            if when != played:
                pause = max(when - played, 0) / 1e9 / rate if played is not None and rate else 0.0
                due = played_at + pause
                while (left := due - time.monotonic()) > CLOCK_PERIOD:
                    self._tell_time(when - round(left * rate * 1e9))
                    time.sleep(CLOCK_PERIOD)
                time.sleep(max(left, 0))
                played, played_at = when, max(due, time.monotonic() - CLOCK_PERIOD)  # never rush to catch up
                self._tell_time(when)
            self._send(message, in_step=is_cloud and self._timeout is not None)
            yield message
        if played is None:
            raise PointsightError("the recording has no message that can be published")
        self._await_answer()
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))

    def _listeners(self) -> Iterator[set[str]]:
        """The clouds that each node of ours subscribes to."""
        for name, namespace in self._node.get_node_names_and_namespaces():
            if name == NODE_NAME:
                with suppress(NodeNameNonExistentError):  # it has just gone
                    topics = self._node.get_subscriber_names_and_types_by_node(name, namespace)
                    yield {topic for topic, types in topics if POINT_CLOUD in types}

    def _send(self, message: Message, *, in_step: bool) -> None:
        try:
            raw, stamp = bytes(message.cdr()), stamp_of(message.decode()) if in_step else None
        except PointsightError as error:
            self._node.get_logger().error(f"skipped a message: {error}")
            return
        self._publishers[message.topic].publish(raw)
        self.sent += 1
        if in_step:
            self._awaited = stamp

    def _await_answer(self) -> None:
        deadline = time.monotonic() + (self._timeout or 0)
        while self._awaited is not None and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=min(left, 0.1))
        self.unanswered += self._awaited is not None
        self._awaited = None

    def _on_report(self, report: Any) -> None:
        if self._awaited is not None and frame_answered(report) == self._awaited:
            self.answered += 1
            self._awaited = None

    def _tell_time(self, now: int) -> None:
        if not 0 <= now - self._told < CLOCK_STEP:
            self._told = now
            self._clock.publish(bytes(serialize(build(CLOCK, clock=header(now, "").stamp))))


def _is_answer(topic: str, types: Mapping[str, str]) -> bool:
    """Whether it was recorded from a node of ours, and would pass for the answer of the one that runs now."""
    namespace, _, name = topic.rpartition("/")
    ours = namespace != "/truth" and is_output(f"{namespace}/labels", types)
    return topic == "/diagnostics" or (ours and name in (*OUTPUTS, "label_info"))


def _tf_ahead(messages: Iterable[Message], seconds: float) -> Iterator[tuple[int, Message]]:
    """Messages with their times, but TF `seconds` early.

    A node that is played to in step then has every transform that `pointsight run` would have waited for.
    """
    lead = round(seconds * 1e9)
    held: deque[Message] = deque()
    for message in messages:
        while held and (message.time > held[0].time + lead or len(held) > 200):
            yield held[0].time, held.popleft()
        if message.type == TF and lead:
            yield max(message.time - lead, 0), message
        else:
            held.append(message)
    yield from ((message.time, message) for message in held)
