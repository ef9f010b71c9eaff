"""A bag played to the node gives the very bytes that `pointsight run` writes."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from pointsight.cli.main import main
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.types import LABEL_INFO, serialize, stamp_of
from pointsight.io.recording import open_recording
from pointsight.runtime.health import DIAGNOSTICS, frame_answered
from pointsight.runtime.outputs import outputs_of

SAMPLE = Path(__file__).parents[2] / "bags" / "street"
TOPICS = {f"/perception/{name}": type_name for name, type_name in outputs_of("street").items()}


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
    recorder.until(lambda: not recorder.node.count_publishers("/perception/detections"))
    recorder.heard.clear()
    process = start()
    try:
        recorder.until(lambda: len(recorder.heard["/perception/markers"]) == len(written["/perception/markers"]), 120)
        recorder.until(lambda: all(len(recorder.heard[topic]) >= len(written[topic]) for topic in TOPICS), 10)
    finally:
        status, log = recorder.interrupt(process)
    assert status == 0 and "Traceback" not in log, log
    for topic in TOPICS:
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


@pytest.mark.skipif(find_spec("ros2launch") is None, reason="needs ros2launch")
def test_a_bag_through_ros2_launch(recorder, installed, tmp_path):
    environment = {
        "AMENT_PREFIX_PATH": f"{installed}:{os.environ.get('AMENT_PREFIX_PATH', '')}",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }

    def start():
        arguments = ["preset:=street", f"bag:={SAMPLE}", "min_score:=0.3"]
        return recorder.start("ros2", "launch", "pointsight", "perception.launch.py", *arguments, **environment)

    assert hear_what_run_writes(recorder, start, SAMPLE, tmp_path / "run", "--set", "min_score=0.3") > 1
