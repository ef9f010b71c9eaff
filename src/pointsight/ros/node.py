"""The lifecycle node. Configuring loads and warms up the pipeline; activating subscribes to the sensor."""

import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, State, TransitionCallbackReturn

from pointsight.errors import PointsightError
from pointsight.io.messages.types import LABEL_INFO, TF, serialize
from pointsight.ros.interfaces import TF_QUEUE, init_ros, message_class, reliable
from pointsight.ros.parameters import Parameters
from pointsight.ros.source import CloudSource
from pointsight.ros.worker import Worker
from pointsight.runtime.health import DIAGNOSTICS, ERROR, WARN, Health
from pointsight.runtime.inbox import Job
from pointsight.runtime.outputs import NAMESPACE, OUTPUTS
from pointsight.runtime.responder import Responder
from pointsight.runtime.settings import NODE_NAME, Settings

HEARTBEAT = 1.0  # seconds without a report, after which the node says why
OUTPUT_QUEUE = 5
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class PerceptionNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__(NODE_NAME, namespace=NAMESPACE)
        self.parameters = Parameters(self, self._apply)
        self._health = Health(self.get_fully_qualified_name())
        self.worker = Worker(self.parameters.settings, self._health)
        self._responder: Responder | None = None
        self._source: CloudSource | None = None
        self._failure = ""
        self._reported_at = 0.0

        self._outputs: dict[str, Any] = {}
        for topic, type_name in OUTPUTS.items():
            self._advertise(topic, type_name, OUTPUT_QUEUE)
        self._advertise("label_info", LABEL_INFO, 1, latched=True)
        self._advertise("/diagnostics", DIAGNOSTICS, 10)
        self._apply(self.parameters.settings)
        for topic, static in (("/tf", False), ("/tf_static", True)):
            qos = reliable(TF_QUEUE, latched=static)
            self.create_subscription(message_class(TF), topic, partial(self._on_tf, static), qos, raw=True)
        # On the steady clock, so that the node is heard from even when simulated time stands still.
        self.create_timer(0.05, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def spin(self) -> bool:
        """Serves ROS until the worker is stopped. False if the node was to start by itself, and could not."""
        try:
            if self.parameters.autostart and (
                self.trigger_configure() != SUCCESS or self.trigger_activate() != SUCCESS
            ):
                return self.worker.stopped
            executor = SingleThreadedExecutor()
            executor.add_node(self)
            while not self.worker.stopped:
                executor.spin_once()
            return True
        finally:
            self.worker.stopped = True

    def on_configure(self, state: State) -> TransitionCallbackReturn:
        loading = self.worker.load()
        while not loading.done():
            if self.worker.stopped:
                return FAILURE
            self._heartbeat(WARN, "warming up")
            wait([loading], HEARTBEAT / 4)
        if error := loading.exception():
            self._failure = str(error) if isinstance(error, PointsightError) else repr(error)
            self.get_logger().error(self._failure)
            return FAILURE
        self._responder, self._failure, self.parameters.configured = loading.result(), "", True
        self._publish("label_info", self._responder.label_info(self.get_clock().now().nanoseconds))
        return SUCCESS

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        self._source = CloudSource(self, self.parameters.settings.points or "points", self.worker.add_cloud, self._lost)
        self._reported_at = time.monotonic()
        self.get_logger().info(f"listening to {self._source.topic}, on {self._health.device}")
        return SUCCESS

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        if self._source:
            self._source.close()
        self._source = None
        self.worker.clear()
        return SUCCESS

    def on_cleanup(self, state: State) -> TransitionCallbackReturn:
        self._responder, self.parameters.configured = None, False
        return self.on_deactivate(state)

    on_shutdown = on_error = on_cleanup

    def answer(self, job: Job) -> None:
        """Runs on the worker's thread."""
        if (responder := self._responder) is None:
            return
        wanted = [topic for topic in OUTPUTS if self._outputs[topic].get_subscription_count()]
        answer = responder.answer(job, self.parameters.settings, wanted)
        if self._source is None:  # deactivated meanwhile
            return
        for topic, message in answer.messages.items():
            self._publish(topic, message)
        self._reported_at = time.monotonic()
        if answer.problem:
            self.get_logger().error(answer.problem, throttle_duration_sec=1.0)
        for warning in answer.warnings:
            self.get_logger().warning(warning, throttle_duration_sec=5.0)

    def _tick(self) -> None:
        if self._source:
            self._source.match()
        if time.monotonic() - self._reported_at >= HEARTBEAT:
            self._heartbeat(*self._why_idle())

    def _why_idle(self) -> tuple[int, str]:
        if self._failure:
            return ERROR, self._failure
        if self._source is None:
            return WARN, "inactive: activate the node" if self._responder else "unconfigured: configure the node"
        if self.worker.busy:
            return WARN, f"a frame has taken over {HEARTBEAT:g} s"
        if self.worker.inbox:
            return WARN, "a cloud is waiting for TF"
        text = self._source.why_silent()
        self.get_logger().warning(text, throttle_duration_sec=30.0)
        return ERROR, text

    def _heartbeat(self, level: int, text: str) -> None:
        self._publish("/diagnostics", self._health.report(self.get_clock().now().nanoseconds, level, text))
        self._reported_at = time.monotonic()

    def _apply(self, settings: Settings) -> None:
        if settings.publish_tf and "/tf" not in self._outputs:
            self._advertise("/tf", TF, TF_QUEUE)
        self.worker.inbox.settings = settings

    def _on_tf(self, static: bool, raw: bytes) -> None:
        for problem in self.worker.add_tf(raw, static=static):
            self.get_logger().warning(problem, throttle_duration_sec=5.0)

    def _lost(self, count: int) -> None:
        self._health.dropped += count

    def _advertise(self, topic: str, type_name: str, depth: int, *, latched: bool = False) -> None:
        self._outputs[topic] = self.create_publisher(message_class(type_name), topic, reliable(depth, latched=latched))

    def _publish(self, topic: str, message: Any) -> None:
        self._outputs[topic].publish(bytes(serialize(message)))


def main() -> None:
    """The pipeline has the main thread, so that Ctrl-C can cut a warm-up short."""
    init_ros()
    try:
        node = PerceptionNode()
    except PointsightError as error:
        sys.exit(f"error: {error}")

    def stop(*_: object) -> None:
        if not node.worker.stopped:  # `ros2 launch` repeats the terminal's signal
            node.worker.stopped = True
            raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as thread:
        spinning = thread.submit(node.spin)
        try:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, stop)
            node.worker.work(node.answer)
        except KeyboardInterrupt:
            pass
        finally:
            node.worker.stopped = True
    node.destroy_node()
    rclpy.shutdown()
    sys.exit(0 if spinning.result() else 1)
