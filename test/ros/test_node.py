"""One node, in another process, put through what robots do to it."""

import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from threading import Event

import numpy as np
import pytest

pytest.importorskip("rclpy")

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, PointCloud2

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import pinhole
from pointsight.geometry.pose import make_pose
from pointsight.io.messages.cameras import encode_camera_info
from pointsight.io.messages.fields import decode_label_info
from pointsight.io.messages.images import encode_depth
from pointsight.io.messages.points import decode_cloud, encode_cloud
from pointsight.io.messages.poses import Transform, decode_tf, encode_tf
from pointsight.io.messages.types import (
    DETECTIONS,
    DIAGNOSTICS,
    LABEL_INFO,
    POINT_CLOUD,
    TF,
    frame_of,
    header,
    serialize,
    stamp_of,
)
from pointsight.io.recording import open_recording
from pointsight.ros.interfaces import message_class, reliable
from pointsight.ros.node import OUTPUT_QUEUE
from pointsight.ros.sources import HANDOVER
from pointsight.runtime.health import ERROR, WARN, frame_answered

STAMPS = count(10**10, 10**10)  # so far apart that each frame stands alone
# The real node, but that its obstacle stage fails on a cloud of 77 points and is stuck for a while on one of 78.
FAULTY_NODE = """
import time
from pointsight.perception import street
from pointsight.ros.node import main

def obstacles(xyz, *others, sound=street.obstacles):
    time.sleep(2.5 * (len(xyz) == 78) + 0 // (len(xyz) - 77))
    return sound(xyz, *others)

street.obstacles = obstacles
main()
"""
LISTENER = """
import rclpy
from sensor_msgs.msg import PointCloud2

rclpy.init()
node = rclpy.create_node("listener")
node.create_subscription(PointCloud2, "/perception/labels", lambda _: print("heard", flush=True), 1, raw=True)
rclpy.spin(node)
"""


def change(probe, transition):
    return probe.call(ChangeState, "change_state", transition=Transition(id=transition)).success


def set_parameter(probe, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return probe.call(SetParameters, "set_parameters", parameters=parameters).results[0]


def says(probe, *texts):
    """The next status that holds one of these."""
    reports = probe.heard["/diagnostics"]
    reports.clear()
    return probe.until(
        lambda: next((r.status[0] for r in reports if any(t in r.status[0].message for t in texts)), None)
    )


def values(status):
    return {pair.key: pair.value for pair in status.values}


class Sensor:
    def __init__(self, probe, qos):
        self.probe, self.publisher = probe, probe.node.create_publisher(PointCloud2, "/perception/points", qos)
        probe.until(self.publisher.get_subscription_count)
        time.sleep(0.3)  # a best-effort writer does not wait for the reader to have matched it too

    def send(self, cloud, stamp=None, **damage):
        stamp = stamp or next(STAMPS)
        self.publisher.publish(bytes(serialize(replace(encode_cloud(header(stamp, "/lidar"), cloud), **damage))))
        return stamp

    @contextmanager
    def streaming(self, cloud):
        def stream():
            while not stop.wait(0.05):
                self.send(cloud)

        stop = Event()
        with ThreadPoolExecutor(1) as thread:
            thread.submit(stream)
            try:
                yield
            finally:
                stop.set()

    def status(self, stamp):
        reports = self.probe.heard["/diagnostics"]
        return self.probe.until(lambda: next((r.status[0] for r in reports if frame_answered(r) == stamp), None))

    def answer(self, stamp, topic="detections"):
        answers = self.probe.heard[f"/perception/{topic}"]
        return self.probe.until(lambda: next((answer for answer in answers if stamp_of(answer) == stamp), None))

    def first_answer(self, send):
        """The labels of the first frame that does not fail, for what discovery may hold up."""
        return self.answer(self.probe.until(lambda: self.status(stamp := send()).level != ERROR and stamp), "labels")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.probe.node.destroy_publisher(self.publisher)


@pytest.fixture(scope="module")
def sweep():
    with open_recording(Path(__file__).parents[2] / "bags" / "street") as recording:
        return decode_cloud(next(recording.messages(["/points"])).decode())


@pytest.fixture(scope="module")
def node(probe, sweep):
    probe.listen("/diagnostics", DIAGNOSTICS)
    probe.listen("/perception/detections", DETECTIONS)
    probe.listen("/perception/labels", POINT_CLOUD)
    parameters = ["-p", "autostart:=false", "-p", "weights:=missing.safetensors"]
    process = probe.start(sys.executable, "-c", FAULTY_NODE, "--ros-args", *parameters)
    assert says(probe, "unconfigured").level == WARN
    assert not change(probe, Transition.TRANSITION_CONFIGURE)
    assert says(probe, "missing.safetensors").level == ERROR
    assert set_parameter(probe, "weights", "street").successful
    assert change(probe, Transition.TRANSITION_CONFIGURE)
    assert change(probe, Transition.TRANSITION_ACTIVATE)
    yield process
    with Sensor(probe, reliable(5)) as sensor, sensor.streaming(sweep):
        says(probe, "running", "dropped")
        status, log = probe.interrupt(process)
    assert status == 0 and log.count("Traceback") == log.count("a frame failed"), log


@pytest.fixture
def sensor(probe, node):
    with Sensor(probe, reliable(20)) as sensor:
        yield sensor


def test_it_says_why_it_is_silent(probe, node):
    other = probe.node.create_publisher(PointCloud2, "/ouster/points", 1)
    assert says(probe, "nothing publishes /perception/points; set `points` to one of: /ouster/points").level == ERROR
    probe.node.destroy_publisher(other)
    with Sensor(probe, reliable(1)):
        assert says(probe, "no cloud on /perception/points").level == ERROR


def test_label_info_is_latched(probe, node):
    probe.listen("/perception/label_info", LABEL_INFO, latched=True)
    assert "pedestrian" in decode_label_info(probe.until(lambda: probe.heard["/perception/label_info"])[0])


def test_it_follows_a_driver_that_restarts_with_another_qos(probe, node, sweep):
    for qos, cloud in (
        (qos_profile_sensor_data, sweep[::20]),
        (reliable(1), sweep),
        (qos_profile_sensor_data, sweep[::20]),
    ):
        probe.until(lambda: not probe.node.count_publishers("/perception/points"))
        with Sensor(probe, qos) as sensor:
            labels = sensor.answer(sensor.send(cloud), "labels")
            assert (labels.width, frame_of(labels)) == (len(cloud), "lidar")


def test_bad_input_publishes_only_an_error_and_the_node_carries_on(probe, sensor, sweep):
    failed = []
    for cloud, damage in ((Cloud(np.full((9, 3), np.nan, "f4")), {}), (sweep, {"data": np.zeros(7, "u1")})):
        failed.append(sensor.send(cloud, **damage))
        assert sensor.status(failed[-1]).level == ERROR
    assert sensor.answer(sensor.send(sweep)).detections
    assert not set(failed) & {stamp_of(answer) for answer in probe.heard["/perception/detections"]}


def test_it_answers_the_newest_of_a_burst_and_counts_the_rest(sensor, sweep):
    before = values(sensor.status(sensor.send(sweep)))
    stamps = [sensor.send(sweep) for _ in range(5)]
    after = values(sensor.status(stamps[-1]))
    answered, dropped = (int(after[key]) - int(before[key]) for key in ("frames", "dropped"))
    assert answered + dropped == 5 and dropped > 0
    assert float(after["latency_ms"]) > float(after["stage_ms/decode"]) > 0


def test_thresholds_change_while_it_runs_and_the_rest_is_refused(probe, sensor, sweep):
    assert "min_score=7" in set_parameter(probe, "min_score", 7).reason
    assert "unconfigured" in set_parameter(probe, "threads", 1).reason
    for threshold, found in ((1, False), (0.1, True)):
        assert set_parameter(probe, "min_score", threshold).successful
        classes = {box.results[0].hypothesis.class_id for box in sensor.answer(sensor.send(sweep)).detections}
        assert ("car" in classes) == found


def test_a_target_frame_needs_tf_and_then_uses_it(probe, sensor, sweep):
    assert set_parameter(probe, "target_frame", "roof").successful
    assert "from 'lidar' to 'roof'" in sensor.status(sensor.send(sweep)).message
    static = probe.node.create_publisher(message_class(TF), "/tf_static", reliable(1, latched=True))
    probe.until(static.get_subscription_count)
    static.publish(bytes(serialize(encode_tf([Transform(0, "roof", "lidar", make_pose(translation=(0, 0, 2)))]))))
    labels = sensor.first_answer(lambda: sensor.send(Cloud(sweep.xyz)))
    assert frame_of(labels) == "roof"
    np.testing.assert_allclose(decode_cloud(labels).xyz - sweep.xyz, [(0, 0, 2)] * len(sweep), atol=1e-4)
    assert set_parameter(probe, "target_frame", "").successful


def test_tf_is_broadcast_only_when_asked(probe, sensor, sweep):
    assert probe.node.count_publishers("/tf") == 0
    probe.listen("/tf", TF)
    assert set_parameter(probe, "publish_tf", True).successful
    broadcast = probe.until(lambda: sensor.status(sensor.send(sweep)) and probe.heard["/tf"])
    assert {transform.child for transform in decode_tf(broadcast[0])} == {"perception_odom", "perception_sensor"}


def test_an_inactive_node_leaves_the_sensor_alone(probe, sensor, sweep):
    assert change(probe, Transition.TRANSITION_DEACTIVATE)
    probe.until(lambda: sensor.publisher.get_subscription_count() == 0)
    assert says(probe, "inactive").level == WARN
    assert change(probe, Transition.TRANSITION_ACTIVATE)
    probe.until(sensor.publisher.get_subscription_count)
    assert sensor.answer(sensor.send(sweep)).detections


def test_a_sensor_that_stops_is_reported_within_two_seconds_and_may_start_again(probe, sensor, sweep):
    sensor.status(sensor.send(sweep[::20]))
    silent = says(probe, "no cloud on /perception/points")
    assert silent.level == ERROR and int(re.search(r"for (\d+) s", silent.message)[1]) <= 2
    assert sensor.answer(sensor.send(sweep)).detections


def test_a_looping_bag_invents_no_velocity_and_reuses_no_id(probe, sensor, sweep):
    probe.listen("/perception/flow", POINT_CLOUD)
    probe.until(lambda: probe.node.count_subscribers("/perception/flow"))
    time.sleep(0.3)
    start, ids = next(STAMPS), []
    for _ in range(2):
        for stamp in (start, start + 10**8):
            probe.heard["/perception/detections"].clear()
            found = sensor.answer(sensor.send(sweep, stamp))
        ids.append({box.id for box in found.detections})
    flows = probe.heard["/perception/flow"]
    probe.until(lambda: len(flows) >= 2)
    assert [stamp_of(flow) for flow in flows] == [start + 10**8] * 2
    assert ids[0] and ids[0].isdisjoint(ids[1])


def test_bytes_that_are_no_message_are_named(probe, sensor, sweep):
    static = probe.node.create_publisher(message_class(TF), "/tf_static", reliable(1, latched=True))
    probe.until(static.get_subscription_count)
    for publisher in (static, sensor.publisher):
        publisher.publish(b"\0\1\0\0" + b"\xff" * 40)
    assert says(probe, "/perception/points: cannot read a sensor_msgs/msg/PointCloud2").level == ERROR
    assert sensor.answer(sensor.send(sweep)).detections
    probe.node.destroy_publisher(static)


def test_a_stage_that_raises_or_is_stuck_is_reported(probe, sensor, sweep):
    few = Cloud(np.random.default_rng(0).uniform(2, 5, (78, 3)).astype("f4"))
    status = sensor.status(failed := sensor.send(few[:77]))
    assert status.level == ERROR and "ZeroDivisionError" in status.message
    stuck = sensor.send(few)
    assert says(probe, "a frame has taken").level == WARN
    sensor.answer(stuck)
    assert sensor.answer(sensor.send(sweep)).detections
    assert failed not in map(stamp_of, probe.heard["/perception/detections"])


def test_a_frozen_subscriber_holds_nobody_up(probe, sensor, sweep):
    listener = probe.start(sys.executable, "-c", LISTENER)
    with sensor.streaming(sweep[::20]):
        probe.until(lambda: "heard" in probe.logs[listener].read_text())
    listener.send_signal(signal.SIGSTOP)
    try:
        for _ in range(3 * OUTPUT_QUEUE):
            assert sensor.answer(sensor.send(sweep), "labels").width == len(sweep)
    finally:
        listener.kill()


def test_transitions_under_load(probe, sensor, sweep):
    down = [Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP]
    up = [Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE]
    with sensor.streaming(sweep):
        for away, back in [(down[:1], up[1:]), (down, up), (down[:1], up[1:])]:
            says(probe, "running", "dropped")
            assert all(change(probe, transition) for transition in away)
            frames = values(says(probe, "inactive", "unconfigured"))["frames"]
            assert values(says(probe, "inactive", "unconfigured"))["frames"] == frames
            assert all(change(probe, transition) for transition in back)
        says(probe, "running", "dropped")


def test_depth_images_need_their_camera_info_which_may_be_latched(probe, sensor):
    depth = probe.node.create_publisher(CompressedImage, "/perception/depth/image", reliable(5))
    probe.until(depth.get_subscription_count)
    says(probe, "no depth image on /perception/depth/image")

    def send():
        stamp, wall = next(STAMPS), np.full((48, 64), 2000)
        depth.publish(bytes(serialize(encode_depth(header(stamp, "optical"), wall, compress=True))))
        return stamp

    time.sleep(HANDOVER)
    status = sensor.status(send())
    assert status.level == ERROR and "nothing has come on /perception/depth/camera_info" in status.message
    info = probe.node.create_publisher(CameraInfo, "/perception/depth/camera_info", reliable(1, latched=True))
    info.publish(bytes(serialize(encode_camera_info(header(0, "optical"), pinhole(64, 48, 50)))))
    labels = sensor.first_answer(send)
    assert (labels.height, labels.width, frame_of(labels)) == (48, 64, "optical")
    for publisher in (depth, info):
        probe.node.destroy_publisher(publisher)


def test_a_mistyped_parameter_stops_it(probe):
    process = probe.start_node("min_scor:=0.5")
    assert process.wait(60) == 1
    assert "the nearest is 'min_score'" in probe.logs[process].read_text()
