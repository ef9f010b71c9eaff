"""Publishes a recording and /clock, at a rate or in step with the node."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from heapq import heappop, heappush
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import NodeNameNonExistentError

from pointsight.errors import PointsightError
from pointsight.io.messages.cameras import as_rectified
from pointsight.io.messages.types import CAMERA_INFO, DETECTIONS_2D, DIAGNOSTICS, TF, build, header, serialize, stamp_of
from pointsight.io.recording import Message, Recording
from pointsight.io.topics import input_clouds, is_ours
from pointsight.ros.interfaces import SMALL_QUEUE, SMALL_TYPES, init_ros, message_class, reliable
from pointsight.runtime.health import frame_answered
from pointsight.runtime.inputs import INPUTS, SENSORS, Inputs, is_rectified, node_topics
from pointsight.runtime.outputs import OUTPUTS
from pointsight.runtime.settings import NODE_NAME, Settings

CLOCK = "rosgraph_msgs/msg/Clock"
CLOCK_PERIOD = 0.025  # seconds between messages on /clock, while there is nothing else to publish
CLOCK_STEP = 10_000_000  # nanoseconds at least: every node on simulated time has to take each one
LONGEST_WARM_UP = 120.0  # seconds
LEAD = 1.0  # seconds by which, in step, calibrations and 2D detections go before their time
MOST_HELD = 2000  # messages, to send some early
SENSOR_TYPES = [kind for role in SENSORS for kind in INPUTS[role][1]]
DISCOVERY = 0.5  # seconds for the other topics to be matched, once the cloud's is


class Player:
    """With a `timeout` in seconds it plays in step.

    `to` renames the sensor's topic, and `into` puts every input where a node in that namespace listens.
    """

    def __init__(
        self, recording: Recording, settings: Settings, *, to: str = "", into: str = "", timeout: float | None = None
    ) -> None:
        self._recording, self._timeout = recording, timeout
        self._leads = {} if timeout is None else {TF: settings.tf_timeout, CAMERA_INFO: LEAD, DETECTIONS_2D: LEAD}
        topics = {name: topic for name, topic in recording.topics.items() if name != "/clock"}
        self._sensor, self._image, names = "", "", dict[str, str]()
        self._rectified: list[str] = []
        if settings.points or settings.depth or to or into or timeout is not None:
            types = {name: topic.type for name, topic in topics.items()}
            if settings.stages == "street" and not (into or input_clouds(types)):  # the node's preset was not given
                settings = settings.updated({"stages": "indoor"})
            inputs = Inputs(recording, settings)
            self._sensor, self._image = inputs.sensor, inputs.topics.get("image", "")
            names = _new_names(inputs, to, into)
            # Only its name says that an image is rectified, so the CameraInfo must once that is changed.
            infos = (role for role in ("depth_info", "camera_info") if inputs.topics.get(role) in names)
            self._rectified = [inputs.topics[role] for role in infos if is_rectified(settings, inputs.topics, role)]
            others = [name for name in topics if not _is_answer(name, types) and name not in names.values()]
            topics = {name: topics[name] for name in topics if name in (*inputs.topics.values(), *others)}
        self.topic = names.get(self._sensor, self._sensor)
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
            qos = reliable(SMALL_QUEUE if topic.type in SMALL_TYPES else 10, latched=topic.latched)
            renamed = names.get(name, name)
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
        """Until a node of ours subscribes to a sensor that is played. One that is not active yet is given longer."""
        start, image = time.monotonic(), self._publishers.get(self._image)
        types = {name: self._recording.topics[name].type for name in self._publishers}
        played = {(publisher.topic_name, types[name]) for name, publisher in self._publishers.items()}
        while not any(played & topics for topics in self._listeners()) or (
            image and not image.get_subscription_count()
        ):
            if time.monotonic() - start > max(seconds, 0 if all(self._listeners()) else LONGEST_WARM_UP):
                return
            time.sleep(0.1)
        time.sleep(DISCOVERY)

    def play(self, rate: float) -> Iterator[Message]:
        """Once through, yielding each message as it goes out. A `rate` of 0 sets no limit."""
        messages = self._recording.messages(self._publishers)
        played, played_at = None, time.monotonic()
        for when, message in _early(messages, self._leads):
            is_cloud = message.topic == self._sensor
            if is_cloud or message.topic == "/tf_static":  # which may move a camera that the last frame needs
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

    def _listeners(self) -> Iterator[set[tuple[str, str]]]:
        """The sensors that each node of ours subscribes to, with their types."""
        for name, namespace in self._node.get_node_names_and_namespaces():
            if name == NODE_NAME:
                with suppress(NodeNameNonExistentError):  # it has just gone
                    topics = self._node.get_subscriber_names_and_types_by_node(name, namespace)
                    yield {(topic, kind) for topic, types in topics for kind in types if kind in SENSOR_TYPES}

    def _send(self, message: Message, *, in_step: bool) -> None:
        try:
            raw = bytes(
                serialize(as_rectified(message.decode())) if message.topic in self._rectified else message.cdr()
            )
            stamp = stamp_of(message.decode()) if in_step else None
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
            self._clock.publish(serialize(build(CLOCK, clock=header(now, "").stamp)))


def _is_answer(topic: str, types: Mapping[str, str]) -> bool:
    """Whether it was recorded from a node of ours, and would pass for the answer of the one that runs now."""
    namespace, _, name = topic.rpartition("/")
    return topic == "/diagnostics" or (name in (*OUTPUTS, "label_info") and is_ours(namespace, types))


def _new_names(inputs: Inputs, to: str, into: str) -> dict[str, str]:
    """By the recording's names."""
    sensor = "points" if "points" in inputs.topics else "depth"
    settings = inputs.settings.updated({sensor: to}) if to else inputs.settings
    listened = node_topics(settings, into)
    roles = inputs.topics if into else [role for role in (sensor, "depth_info") if to and role in inputs.topics]
    return {inputs.topics[role]: listened[role] for role in roles}


def _early(messages: Iterable[Message], leads: Mapping[str, float]) -> Iterator[tuple[int, Message]]:
    """Messages with their times, but those of some types so many seconds early.

    A node that is played to in step then has all that `pointsight run` would have waited for.
    """
    longest = round(max(leads.values(), default=0) * 1e9)
    held: list[tuple[int, int, Message]] = []
    for number, message in enumerate(messages):
        heappush(held, (max(message.time - round(leads.get(message.type, 0) * 1e9), 0), number, message))
        while held and (held[0][0] <= message.time - longest or len(held) > MOST_HELD):
            yield heappop(held)[::2]
    yield from (entry[::2] for entry in sorted(held))
