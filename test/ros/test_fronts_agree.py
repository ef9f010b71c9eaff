"""A bag played to the node gives the very bytes that `pointsight run` writes."""

import json
import os
import sys
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from pointsight.cli.main import main
from pointsight.geometry.depth import optical_pose, pinhole
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.cameras import encode_camera_info
from pointsight.io.messages.detections import encode_sightings
from pointsight.io.messages.poses import Transform, encode_tf
from pointsight.io.messages.types import DIAGNOSTICS, LABEL_INFO, frame_of, header, serialize, stamp_of
from pointsight.io.recording import open_recording
from pointsight.runtime.health import frame_answered
from pointsight.runtime.outputs import OUTPUTS

SAMPLE = Path(__file__).parents[2] / "bags" / "street"
TOPICS = {f"/perception/{name}": type_name for name, type_name in OUTPUTS.items()}


def pointsight(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    assert ended.value.code == 0


@pytest.fixture(scope="module")
def recorder(probe):
    for topic, type_name in (TOPICS | {"/diagnostics": DIAGNOSTICS}).items():
        probe.listen(topic, type_name)
    probe.listen("/perception/label_info", LABEL_INFO, latched=True)
    return probe


def hear_what_run_writes(recorder, start, bag, output, *options):
    pointsight("run", bag, "-o", output, *options)
    with open_recording(output) as recording:
        written = {topic: [message.cdr() for message in recording.messages([topic])] for topic in TOPICS}
    written = {topic: messages for topic, messages in written.items() if messages}
    recorder.until(lambda: not recorder.node.count_publishers("/perception/detections"))
    recorder.heard.clear()
    process = start()
    try:
        recorder.until(lambda: len(recorder.heard["/perception/markers"]) == len(written["/perception/markers"]), 120)
        recorder.until(lambda: all(len(recorder.heard[topic]) >= len(written[topic]) for topic in written), 10)
    finally:
        status, log = recorder.interrupt(process)
    assert status == 0 and "Traceback" not in log, log
    assert {topic for topic in TOPICS if recorder.heard[topic]} == set(written)
    for topic in written:
        same = [bytes(serialize(live)) == cdr for live, cdr in zip(recorder.heard[topic], written[topic], strict=True)]
        assert same and all(same), topic
    return len(written["/perception/detections"])


@pytest.mark.parametrize("source", ["sample", "kitti_raw"])
def test_a_bag_played_in_step(recorder, data, tmp_path, source):
    bag, setting = SAMPLE, "odom_frame=odom"
    if source == "kitti_raw":
        bag, setting = tmp_path / "kitti", "odom_frame=map"  # so that TF has a part in the answers
        pointsight("convert", data("kitti_raw"), "-o", bag)
    players = []

    def start():
        options = ["--step", "--rate=0", "--wait=60", "--timeout=60", "--to=/perception/points"]
        players.append(recorder.start(sys.executable, "-m", "pointsight", "play", bag, *options))
        return recorder.start_node(setting.replace("=", ":="), "use_sim_time:=true")

    frames = hear_what_run_writes(recorder, start, bag, tmp_path / "run", "--set", setting)
    with open_recording(bag) as recording:
        assert frames == recording.topics["/points"].count
    assert players[0].wait(60) == 0, recorder.logs[players[0]].read_text()

    with BagWriter(tmp_path / "live") as live:
        for topic, messages in recorder.heard.items():
            for message in messages:
                if topic != "/perception/markers" and (topic != "/diagnostics" or frame_answered(message)):
                    live.write(topic, stamp_of(message), message)
    scores = []
    for name in ("run", "live"):
        pointsight("eval", tmp_path / name, "--truth", bag, "--json", tmp_path / f"{name}.json")
        found = json.loads((tmp_path / f"{name}.json").read_text())
        scores.append({key: value for key, value in found.items() if not key.startswith("latency")})
    assert scores[0] == scores[1]
    assert any(key.startswith("ap/") and value > 0 for key, value in scores[0].items())


def with_detections(path):
    """The street sample, with a camera whose detector answers 30 ms after each sweep's stamp, and 150 ms late."""
    camera = pinhole(640, 480, 300)
    with open_recording(SAMPLE) as recording, BagWriter(path) as bag:
        for number, message in enumerate(islice(recording.messages(["/points"]), 4)):
            cloud = message.decode()
            head = header(stamp_of(cloud) + 30 * 10**6, "optical")
            if number == 0:
                mount = Transform(0, frame_of(cloud), "optical", optical_pose((0, 0, 0), 0))
                bag.write("/tf_static", message.time, encode_tf([mount]), latched=True)
            bag.write("/lidar", message.time, cloud)
            bag.write("/eye/camera_info", message.time + 40 * 10**6, encode_camera_info(head, camera))
            found = encode_sightings(head, np.array([[250.0, 230, 390, 330]]), ["car"], [0.9])
            bag.write("/yolo", message.time + 150 * 10**6, found)
    return path


@pytest.mark.parametrize("preset", ["frustum", "indoor", "tabletop"])
def test_the_other_presets(recorder, tmp_path, preset):
    bag = with_detections(tmp_path / "in") if preset == "frustum" else SAMPLE.with_name(preset)

    def start():
        options = ["--step", "--rate=0", "--wait=60", "--timeout=60", "--into=/perception", f"--preset={preset}"]
        recorder.start(sys.executable, "-m", "pointsight", "play", bag, *options)
        return recorder.start_node(f"preset:={preset}", "use_sim_time:=true")

    assert hear_what_run_writes(recorder, start, bag, tmp_path / "run", "--preset", preset) > 1


@pytest.mark.skipif(find_spec("ros2launch") is None, reason="needs ros2launch")
@pytest.mark.parametrize("preset", ["street", "indoor", "tabletop"])
def test_a_bag_through_ros2_launch(recorder, installed, tmp_path, preset):
    bag = SAMPLE.with_name(preset)
    environment = {
        "AMENT_PREFIX_PATH": f"{installed}:{os.environ.get('AMENT_PREFIX_PATH', '')}",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }

    def start():
        arguments = [f"preset:={preset}", f"bag:={bag}", "min_score:=0.3"]
        return recorder.start("ros2", "launch", "pointsight", "perception.launch.py", *arguments, **environment)

    assert hear_what_run_writes(recorder, start, bag, tmp_path / "run", f"--preset={preset}", "--set=min_score=0.3") > 1
