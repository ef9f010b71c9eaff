"""One node, in another process, put through what robots do to it."""

import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import make_pose
from pointsight.io.messages.fields import decode_label_info
from pointsight.io.messages.points import decode_cloud, encode_cloud
from pointsight.io.messages.poses import Transform, decode_tf, encode_tf
from pointsight.io.messages.types import DETECTIONS, LABEL_INFO, POINT_CLOUD, TF, frame_of, header, serialize, stamp_of
from pointsight.io.recording import open_recording
from pointsight.ros.interfaces import message_class, reliable
from pointsight.runtime.health import DIAGNOSTICS, ERROR, WARN, frame_answered

STAMPS = count(10**10, 10**10)  # so far apart that each frame stands alone


def change(probe, transition):
    return probe.call(ChangeState, "change_state", transition=Transition(id=transition)).success


def set_parameter(probe, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return probe.call(SetParameters, "set_parameters", parameters=parameters).results[0]


def says(probe, text):
    """The next status that holds this text."""
    reports = probe.heard["/diagnostics"]
    reports.clear()
    return probe.until(lambda: next((r.status[0] for r in reports if text in r.status[0].message), None))


def values(status):
    return {pair.key: pair.value for pair in status.values}


class Sensor:
    def __init__(self, probe, qos):
        self.probe, self.publisher = probe, probe.node.create_publisher(PointCloud2, "/perception/points", qos)
        probe.until(self.publisher.get_subscription_count)
        time.sleep(0.3)  # a best-effort writer does not wait for the reader to have matched it too

    def send(self, cloud, **damage):
        stamp = next(STAMPS)
        self.publisher.publish(bytes(serialize(replace(encode_cloud(header(stamp, "/lidar"), cloud), **damage))))
        return stamp

    def status(self, stamp):
        reports = self.probe.heard["/diagnostics"]
        return self.probe.until(lambda: next((r.status[0] for r in reports if frame_answered(r) == stamp), None))

    def answer(self, stamp, topic="detections"):
        answers = self.probe.heard[f"/perception/{topic}"]
        return self.probe.until(lambda: next((answer for answer in answers if stamp_of(answer) == stamp), None))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.probe.node.destroy_publisher(self.publisher)


@pytest.fixture(scope="module")
def sweep():
    with open_recording(Path(__file__).parents[2] / "bags" / "street") as recording:
        return decode_cloud(next(recording.messages(["/points"])).decode())


@pytest.fixture(scope="module")
def node(probe):
    probe.listen("/diagnostics", DIAGNOSTICS)
    probe.listen("/perception/detections", DETECTIONS)
    probe.listen("/perception/labels", POINT_CLOUD)
    process = probe.start_node("autostart:=false", "weights:=missing.safetensors")
    assert says(probe, "unconfigured").level == WARN
    assert not change(probe, Transition.TRANSITION_CONFIGURE)
    assert says(probe, "missing.safetensors").level == ERROR
    assert set_parameter(probe, "weights", "street").successful
    assert change(probe, Transition.TRANSITION_CONFIGURE)
    assert change(probe, Transition.TRANSITION_ACTIVATE)
    yield process
    status, log = probe.interrupt(process)
    assert status == 0 and "Traceback" not in log, log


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
    labels = sensor.answer(sensor.send(Cloud(sweep.xyz)), "labels")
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


def test_a_mistyped_parameter_stops_it(probe):
    process = probe.start_node("min_scor:=0.5")
    assert process.wait(60) == 1
    assert "the nearest is 'min_score'" in probe.logs[process].read_text()
