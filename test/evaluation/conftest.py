"""A small drive whose truth is known by construction, and bags of results as any stack might write them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pointsight.cli.main import main
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import Labels
from pointsight.geometry.motion import Flow, Odometry
from pointsight.geometry.pose import invert, make_pose, transform
from pointsight.geometry.scan import Scan
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.detections import encode_detections
from pointsight.io.messages.fields import encode_flow, encode_label_info, encode_labels
from pointsight.io.messages.poses import Transform, encode_odometry, encode_tf
from pointsight.io.messages.types import build, header
from pointsight.io.scan_messages import write_scans

START, STEP = 1_700_000_000 * 10**9, 10**8


def make_drive(frames=20, seed=0):
    """The sensor drives 10 m a frame. Cars 1 and 2 keep 10 m and 30 m ahead, and are said to move at 10 m/s.

    Each frame has 400 points of road, 300 of building, and 100 on each car.
    """
    rng = np.random.default_rng(seed)
    parts = ((400, (15, 0, -1.7), (30, 10, 0)), (300, (15, 8, 0), (30, 0, 2)))
    parts += ((100, (10, 3, -0.9), (4, 2, 1)), (100, (30, -3, -0.9), (4, 2, 1)))
    xyz = np.vstack([rng.uniform(-0.5, 0.5, (count, 3)) * size + middle for count, middle, size in parts]).astype("f4")
    part = np.repeat(np.arange(4), [400, 300, 100, 100])
    label, instance = np.minimum(part, 2).astype("u2"), np.maximum(part - 1, 0).astype("u4")
    labels = Labels(("road", "building", "car"), label, np.ones(900, "f4"), instance)
    boxes = Boxes.upright([[10, 3, -0.9, 4, 2, 1.5, 0], [30, -3, -0.9, 4, 2, 1.5, 0]], "car", [0.9, 0.8], [1, 2])
    flow = Flow(np.outer(part >= 2, [10, 0, 0]).astype("f4"), part >= 2)
    return [
        Scan(str(at), START + at * STEP, Cloud(xyz), boxes, labels, flow, make_pose(None, (10.0 * at, 0, 0)))
        for at in range(frames)
    ]


def write_truth(path, scans):
    with BagWriter(path) as bag:
        write_scans(bag, scans)
    return path


def write_results(
    path, scans, frame="lidar", frame_from_lidar=None, namespace="/stack", latency=None, delay=0, grasps=None
):
    """Each scan's truth as a stack's answer, in `frame`. `latency` gives a frame's milliseconds from its number."""
    pose = np.eye(4) if frame_from_lidar is None else frame_from_lidar
    with BagWriter(path) as bag:
        if frame_from_lidar is not None:
            bag.write("/tf_static", START, encode_tf([Transform(0, frame, "lidar", pose)]))
        for number, scan in enumerate(scans):
            head, cloud = header(scan.stamp, frame), replace(scan.cloud, xyz=transform(pose, scan.cloud.xyz))
            messages = {"objects": encode_detections(head, scan.boxes.transformed(pose))}
            if scan.labels:
                messages["classes"] = encode_label_info(head, scan.labels.names)
                messages["segmented"] = encode_labels(head, cloud, scan.labels)
            if scan.flow:
                messages["motion"] = encode_flow(head, cloud, scan.flow.transformed(pose))
            if scan.world_from_sensor is not None:
                still = Odometry(scan.world_from_sensor @ invert(pose), np.eye(6), np.zeros(6), np.eye(6))
                messages["odom"] = encode_odometry(header(scan.stamp, "odom"), frame, still)
            if grasps is not None:
                messages["grasps"] = encode_detections(head, grasps.transformed(pose))
            if latency:
                values = [build("diagnostic_msgs/msg/KeyValue", key="latency_ms", value=str(latency(number)))]
                status = build(
                    "diagnostic_msgs/msg/DiagnosticStatus",
                    name=f"{namespace}/node",
                    hardware_id="pointsight",
                    values=values,
                )
                messages["diagnostics"] = build("diagnostic_msgs/msg/DiagnosticArray", status=[status])
            for name, message in messages.items():
                bag.write(f"{namespace}/{name}", START + number * STEP + delay, message)
    return path


@pytest.fixture(scope="session")
def drive():
    return make_drive


@pytest.fixture(scope="session")
def truth_bag():
    return write_truth


@pytest.fixture(scope="session")
def result_bag():
    return write_results


@pytest.fixture(scope="session")
def truth(tmp_path_factory):
    """The bag of `drive()`."""
    return write_truth(tmp_path_factory.mktemp("truth") / "truth", make_drive())


@pytest.fixture
def run_eval(tmp_path):
    """Runs the command, checks its exit status, and gives the scores that it wrote, if any."""

    def run(*arguments, status=0):
        scores = tmp_path / "scores.json"
        scores.unlink(missing_ok=True)
        with pytest.raises(SystemExit) as stop:
            main(["eval", *map(str, arguments), "--json", str(scores)])
        assert stop.value.code == status
        return json.loads(scores.read_text()) if scores.exists() else None

    return run
