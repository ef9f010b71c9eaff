import sys
import time

import numpy as np
import pytest

from pointsight.geometry.cloud import Cloud
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.poses import Transform, encode_tf
from pointsight.io.messages.types import POINT_CLOUD, TF, header, stamp_of

STAMPS = [10**9, 2 * 10**9, 3 * 10**9]


@pytest.fixture
def bag(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.write("/tf_static", STAMPS[0], encode_tf([Transform(0, "base_link", "lidar", np.eye(4))]))
        for stamp in STAMPS:
            writer.write("/scan", stamp, encode_cloud(header(stamp, "lidar"), Cloud(np.ones((4, 3), "f4"))))
    return tmp_path / "bag"


def test_it_loops_at_its_rate_with_a_clock(probe, bag):
    probe.listen("/scan", POINT_CLOUD)
    probe.listen("/clock", "rosgraph_msgs/msg/Clock")
    start = time.monotonic()
    player = probe.start(sys.executable, "-m", "pointsight", "play", bag, "--loop", "--rate=4", "--wait=1")
    probe.until(lambda: len(probe.heard["/scan"]) >= 7)
    assert time.monotonic() - start > 2
    probe.listen("/tf_static", TF, latched=True)
    probe.until(lambda: probe.heard["/tf_static"])
    status, log = probe.interrupt(player)
    assert status == 0 and "Played" in log, log
    stamps = [stamp_of(cloud) for cloud in probe.heard["/scan"]]
    assert stamps[stamps.index(STAMPS[0]) :][:4] == [*STAMPS, STAMPS[0]]
    assert any(message.clock.sec == 1 and message.clock.nanosec for message in probe.heard["/clock"])


def test_in_step_it_goes_on_after_the_timeout_and_says_so(probe, bag):
    player = probe.start(
        sys.executable, "-m", "pointsight", "play", bag, "--step", "--timeout=0.1", "--rate=0", "--wait=0"
    )
    assert player.wait(60) == 1
    assert "0 of 3 clouds answered" in probe.logs[player].read_text()
