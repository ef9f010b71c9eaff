"""Images in, 2D detections out. It is a process of its own, so that however slow it is, nothing waits for it."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from functools import cached_property

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Ints
from pointsight.geometry.sightings import Found
from pointsight.io.messages.detections import encode_sightings
from pointsight.io.messages.images import decode_image
from pointsight.io.messages.types import DETECTIONS_2D, Msg, serialize
from pointsight.ros.interfaces import init_ros, message_class, reliable
from pointsight.ros.parameters import Parameters
from pointsight.ros.source import QUEUE, Source
from pointsight.runtime.inputs import INPUTS

NICENESS = 5  # where cores are few, the lidar's work comes first


class DetectorNode(Node):
    def __init__(self) -> None:
        super().__init__("detector")
        parameters = Parameters(self, lambda settings: None)
        parameters.configured = True
        self.settings = settings = parameters.settings
        self._newest: Callable[[], Msg] | None = None
        self._source = Source(self, "image", settings.image, INPUTS["image"][1], self._keep)
        topic = settings.detections_2d or INPUTS["detections_2d"][0]
        self._publisher = self.create_publisher(message_class(DETECTIONS_2D), topic, reliable(QUEUE))
        self.create_timer(0.2, self._source.match, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def step(self) -> None:
        """Answers the newest image. Those that came during the last one's turn are dropped."""
        rclpy.spin_once(self, timeout_sec=0.2)
        for _ in range(4 * QUEUE if self._newest else 0):  # the timer and /clock take turns too
            rclpy.spin_once(self, timeout_sec=0)
        decode, self._newest = self._newest, None
        if decode is None:
            return
        try:
            rgb = decode_image(image := decode())
        except PointsightError as error:
            self.get_logger().error(f"{self._source.topic}: {error}", throttle_duration_sec=5)
            return
        found = self._detect(rgb)
        self._publisher.publish(serialize(encode_sightings(image.header, *found)))

    @cached_property
    def _detect(self) -> Callable[[Ints], Found]:
        """Loaded for the first image: a bag may bring its own detections, and then none comes."""
        self.get_logger().info(f"loading {self.settings.detector}")
        from pointsight.ops.threads import use_threads
        from pointsight.perception.frustum.detector import ImageDetector

        use_threads(self.settings.threads)
        detector = ImageDetector(self.settings.detector, self.settings.device)
        gc.freeze()  # or the last collection, over torch and transformers, would hold up the exit
        return detector

    def _keep(self, decode: Callable[[], Msg]) -> None:
        self._newest = decode


def main() -> None:
    os.nice(NICENESS)
    init_ros()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        node = DetectorNode()
        while True:
            node.step()
    except PointsightError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # `ros2 launch` repeats the terminal's signal
    finally:
        rclpy.shutdown()
