"""The lifecycle node. Configuring loads and warms up the pipeline; activating subscribes to the sensor."""

import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from threading import Lock
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, State, TransitionCallbackReturn

from pointsight.errors import PointsightError
from pointsight.io.messages.types import DIAGNOSTICS, LABEL_INFO, TF, Msg, serialize
from pointsight.ros.grasp_service import GraspService
from pointsight.ros.interfaces import SMALL_QUEUE, init_ros, message_class, reliable
from pointsight.ros.parameters import Parameters
from pointsight.ros.sources import Sources
from pointsight.ros.worker import Worker
from pointsight.runtime.health import ERROR, OK, WARN, Health
from pointsight.runtime.inbox import Job
from pointsight.runtime.inputs import SENSORS
from pointsight.runtime.outputs import NAMESPACE, OUTPUTS, outputs_of
from pointsight.runtime.relay import Relay
from pointsight.runtime.responder import Answer, Responder
from pointsight.runtime.settings import NODE_NAME, Settings

HEARTBEAT = 1.25  # seconds without a report, after which the node says why. A sensor of 1 Hz is no fault
TICK = 0.2  # seconds between looks at the graph, each of which costs a few milliseconds
STUCK = 5.0  # seconds on one frame
OUTPUT_QUEUE = 5
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class PerceptionNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__(NODE_NAME, namespace=NAMESPACE)
        self.parameters = Parameters(self, self._apply)
        self._health = Health(self.get_fully_qualified_name())
        self.worker = Worker(self.parameters.settings, self._health)
        self._responder: Responder | None = None
        self._sources: Sources | None = None
        self._grasps: GraspService | None = None
        self._failure = ""
        self._reported_at = 0.0
        self._relay = Relay()
        self._publishing = Lock()  # held while an answer goes out, so that none does once the node is inactive

        self._outputs: dict[str, Any] = {}
        self._advertise("label_info", LABEL_INFO, 1, latched=True)
        self._advertise("/diagnostics", DIAGNOSTICS, 10)
        self._apply(self.parameters.settings)
        for topic, static in (("/tf", False), ("/tf_static", True)):
            qos = reliable(SMALL_QUEUE, latched=static)
            self.create_subscription(message_class(TF), topic, partial(self._on_tf, static), qos, raw=True)
        # On the steady clock, so that the node is heard from even when simulated time stands still.
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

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
            return self._fail(str(error) if isinstance(error, PointsightError) else repr(error))
        self._responder, self._failure, self.parameters.configured = loading.result(), "", True
        self._publish("label_info", self._responder.label_info(self.get_clock().now().nanoseconds))
        return SUCCESS

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        try:
            self._sources = Sources(self, self.parameters.settings, self._on_message, self._lost)
        except InvalidTopicNameException as error:
            return self._fail(" ".join(str(error).split()))
        self.worker.inbox.topics, self._failure, self._reported_at = self._sources.topics, "", time.monotonic()
        topics = " or ".join(source.topic for source in self._sources.sensors)
        self.get_logger().info(f"listening to {topics}, on {self._health.device}")
        return SUCCESS

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        with self._publishing:
            sources, self._sources = self._sources, None
        if sources:
            sources.close()
        self.worker.clear()
        return SUCCESS

    def on_cleanup(self, state: State) -> TransitionCallbackReturn:
        self._responder, self.parameters.configured = None, False
        return self.on_deactivate(state)

    on_shutdown = on_error = on_cleanup

    def answer(self, job: Job) -> None:
        """Runs on the worker's thread. A frame's last stages and its messages may overlap the next frame."""
        responder, settings = self._responder, self.parameters.settings
        if responder and (settings.continuous or not self._grasps or self._grasps.wants(job)):
            work = partial(responder.perceive, responder.decode(job, settings))
            self._relay.begin(work, partial(self._send, responder))
            self._relay.wait(early=responder.can_overlap)

    def destroy_node(self) -> None:
        self._relay.close()
        super().destroy_node()

    def _send(self, responder: Responder, answer: Answer) -> None:
        with self._publishing:
            if self._sources is None:  # deactivated meanwhile
                return
            wanted = [topic for topic, publisher in self._outputs.items() if publisher.get_subscription_count()]
            for topic, message in responder.encode(answer, wanted).messages.items():
                self._publish(topic, message)
            if self._grasps:
                self._grasps.answered(answer.job, answer.problem)
        self._reported_at = time.monotonic()
        if answer.problem and not answer.job.skipped:
            self.get_logger().error(answer.problem, throttle_duration_sec=1.0)
        for warning in answer.warnings:
            self.get_logger().warning(warning, throttle_duration_sec=5.0)

    def _on_message(self, role: str, decode: Callable[[], Msg]) -> None:
        if role not in SENSORS or not self._is_on_call():
            self.worker.add(role, decode)

    def _is_on_call(self) -> bool:
        """Whether frames are let go by until `plan_grasps` is called."""
        return self._grasps is not None and not self.parameters.settings.continuous and not self._grasps.called

    def _tick(self) -> None:
        if self._sources:
            self._sources.match()
        if self._grasps and self._grasps.called and (self._sources is None or self._grasps.overdue()):
            self._grasps.refuse(f"no frame was answered: {self._why_idle()[1]}")
        if time.monotonic() - self._reported_at >= HEARTBEAT:
            self._heartbeat(*self._why_idle())

    def _why_idle(self) -> tuple[int, str]:
        if self._failure:
            return ERROR, self._failure
        if self._sources is None:
            return WARN, "inactive: activate the node" if self._responder else "unconfigured: configure the node"
        if (since := self._relay.busy_since) is not None:
            seconds = time.monotonic() - since
            return ERROR if seconds > STUCK else WARN, f"a frame has taken {seconds:.1f} s so far"
        if awaited := self.worker.awaited():
            return WARN, f"a frame is waiting: {'TF is late' if awaited == 'TF' else self._sources.why_silent(awaited)}"
        if self._is_on_call() and self._sources.silence() < HEARTBEAT:
            return OK, "waiting for a call to plan_grasps"
        text = self._sources.why_silent()
        self.get_logger().warning(text, throttle_duration_sec=30.0)
        return ERROR, text

    def _fail(self, reason: str) -> TransitionCallbackReturn:
        self._failure = reason
        self.get_logger().error(reason)
        return FAILURE

    def _heartbeat(self, level: int, text: str) -> None:
        self._publish("/diagnostics", self._health.report(self.get_clock().now().nanoseconds, level, text))
        self._reported_at = time.monotonic()

    def _apply(self, settings: Settings) -> None:
        """Offers the topics and the service of these stages, and no others."""
        outputs = outputs_of(settings.stages) | ({"/tf": TF} if settings.publish_tf else {})
        with self._publishing:
            for topic in self._outputs.keys() & OUTPUTS.keys() - outputs.keys():
                self.destroy_publisher(self._outputs.pop(topic))
            for topic in outputs.keys() - self._outputs.keys():
                self._advertise(topic, outputs[topic], SMALL_QUEUE if topic == "/tf" else OUTPUT_QUEUE)
        if self._grasps and "grasps" not in outputs:
            self._grasps.close()
        self._grasps = (self._grasps or GraspService(self)) if "grasps" in outputs else None
        self.worker.inbox.settings = settings

    def _on_tf(self, static: bool, raw: bytes) -> None:
        for problem in self.worker.add_tf(raw, static=static):
            self.get_logger().warning(problem, throttle_duration_sec=5.0)

    def _lost(self, count: int) -> None:
        self._health.dropped += count

    def _advertise(self, topic: str, type_name: str, depth: int, *, latched: bool = False) -> None:
        self._outputs[topic] = self.create_publisher(message_class(type_name), topic, reliable(depth, latched=latched))

    def _publish(self, topic: str, message: Any) -> None:
        self._outputs[topic].publish(serialize(message))


def main() -> None:
    """The worker has the main thread, so that Ctrl-C can cut a warm-up short."""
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
