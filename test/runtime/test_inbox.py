import numpy as np
import pytest

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import make_pose
from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.poses import Transform, encode_tf
from pointsight.io.messages.types import POINT_CLOUD, deserialize, header
from pointsight.runtime.inbox import Inbox
from pointsight.runtime.settings import load_settings

MS = 1_000_000
UPSIDE_DOWN = make_pose(np.diag([1.0, -1.0, -1.0]), (0, 0, 1.5))


class Robot:
    """Drives along x at 1 m/s with its lidar upside down. Times are in milliseconds."""

    def __init__(self, *overrides):
        self.inbox = Inbox(load_settings(overrides=overrides))

    def tf(self, parent, child, pose, ms=0, static=True):
        return self.inbox.add_tf(lambda: encode_tf([Transform(ms * MS, parent, child, pose)]), static=static)

    def mount(self):
        self.tf("/base_link", "lidar", UPSIDE_DOWN)

    def odom(self, *times):
        for ms in times:
            self.tf("odom", "base_link", make_pose(translation=(ms / 1000, 0, 0)), ms, static=False)

    def cloud(self, ms):
        self.inbox.add("points", lambda: encode_cloud(header(ms * MS, "/lidar"), Cloud(np.ones((1, 3), "f4"))), ms * MS)

    def take(self, ms):
        return self.inbox.take(ms * MS)


def test_up_pose_and_body_come_from_tf():
    robot = Robot("body.mast={frame: base_link, centre: [0, 0.2, 1], size: [0.1, 0.1, 2]}", "target_frame=/odom")
    robot.mount()
    robot.odom(900, 1100)
    robot.cloud(1000)
    placement = robot.take(1000).placement
    np.testing.assert_allclose(placement.up, (0, 0, -1))
    np.testing.assert_allclose(placement.odom_from_sensor[:3, 3], (1, 0, 1.5))
    np.testing.assert_allclose(placement.target_from_sensor, placement.odom_from_sensor)
    np.testing.assert_allclose(placement.body.centre, [(0, -0.2, 0.5)])
    assert (placement.frame_id, placement.warnings) == ("odom", [])


def test_without_tf_only_the_first_cloud_waits():
    robot = Robot()
    robot.cloud(1000)
    assert robot.take(1050) is None
    assert robot.inbox.drop_ready(1100 * MS) == 0
    robot.cloud(1100)
    first, second = robot.take(1100), robot.take(1100)
    assert (first.stamp, second.stamp) == (1000 * MS, 1100 * MS)
    assert (first.placement.up, first.placement.odom_from_sensor, first.placement.frame_id) == (None, None, "lidar")


def test_tf_that_is_later_than_the_next_cloud_drops_nothing():
    robot = Robot()
    robot.mount()
    robot.odom(900)
    robot.cloud(1000)
    assert robot.inbox.drop_ready(1100 * MS) == 0
    robot.cloud(1100)
    assert robot.take(1140) is None
    robot.odom(1000)
    assert robot.take(1150).placement.odom_from_sensor[0, 3] == pytest.approx(1)
    assert robot.take(1150) is None


def test_the_wait_is_bounded_and_the_warning_names_the_frames():
    robot = Robot()
    robot.mount()
    robot.odom(900)
    robot.cloud(1000)
    assert robot.take(1200) is None
    placement = robot.take(1201).placement
    assert placement.odom_from_sensor is None
    assert "from 'lidar' to 'odom'" in placement.warnings[0]
    robot.cloud(2000)
    assert robot.take(2000).placement.warnings  # TF has stopped, so there is no wait


@pytest.mark.parametrize("override", ["target_frame=hand", "body.hand={frame: hand, size: [1, 1, 1]}"])
def test_a_frame_that_is_needed_and_missing_fails_the_cloud(override):
    robot = Robot(override)
    robot.cloud(1000)
    job = robot.take(1300)
    assert job.placement is None
    assert "'hand'" in job.problem and "'lidar'" in job.problem


def test_neither_a_static_odom_frame_nor_a_zero_stamp_gives_a_pose():
    robot = Robot()
    robot.mount()
    robot.tf("odom", "base_link", np.eye(4))
    robot.cloud(1000)
    assert robot.take(1000).placement.odom_from_sensor is None
    robot.odom(900, 1100)
    robot.cloud(0)
    assert robot.take(0).placement.odom_from_sensor is None


def test_after_a_jump_back_the_old_poses_are_not_used():
    robot = Robot("target_frame=odom")
    robot.mount()
    robot.odom(900, 5000)
    robot.cloud(5000)
    robot.take(5000)
    robot.cloud(1000)
    assert robot.take(1000) is None
    robot.tf("odom", "base_link", make_pose(translation=(7, 0, 0)), 1000, static=False)
    assert robot.take(1010).placement.odom_from_sensor[0, 3] == 7


def test_a_newer_cloud_displaces_one_that_is_ready():
    robot = Robot()
    robot.cloud(1000)
    robot.cloud(1100)
    assert robot.inbox.drop_ready(1200 * MS) == 2


def test_corrupt_messages_are_named():
    robot = Robot()
    robot.inbox.add("points", lambda: deserialize(b"\0\1\0\0\5", POINT_CLOUD), 0)
    assert "PointCloud2" in robot.take(0).problem
    cloud = encode_cloud(header((2**31 - 1) * 10**9, "lidar"), Cloud(np.ones((1, 3), "f4")))
    cloud.header.stamp.nanosec = 2**32 - 1
    robot.inbox.add("points", lambda: cloud, 0)
    assert "stamp" in robot.take(0).problem
    assert "two frames" in robot.tf("", "lidar", np.eye(4))[0]
