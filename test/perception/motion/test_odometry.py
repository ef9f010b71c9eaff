from dataclasses import replace

import numpy as np
import pytest

from pointsight.geometry.pose import invert, make_pose, transform, yaw_rotation
from pointsight.perception.settings import PipelineSettings


def error(scene, odometry):
    return np.linalg.norm((invert(scene.pose(scene.number * 0.1)) @ odometry.odom_from_sensor)[:3, 3])


@pytest.mark.parametrize(("speed", "turn"), [(0, 0), (36, 0), (-3, 0), (1, 2.5), (10, -0.5)])
def test_the_first_pair_needs_no_earlier_velocity(world, speed, turn):
    scene = world(speed=speed, turn=turn, labelled=False)
    scene.look()
    assert scene.look().odometry.twist == pytest.approx([speed, 0, 0, 0, 0, turn], abs=0.1)


def test_a_drive_stays_within_its_covariance_which_grows(world):
    scene = world(("car", (10, 3), (12, 0)), speed=12, turn=0.05)
    found = [scene.look().odometry for _ in range(12)]
    sigmas = [np.sqrt(np.trace(odometry.pose_covariance[:3, :3])) for odometry in found]
    assert error(scene, found[-1]) < min(0.03, 3 * sigmas[-1])
    assert sigmas[0] == 0 < sigmas[1] < sigmas[-1] < 0.2
    assert np.linalg.eigvalsh(found[-1].twist_covariance).min() > 0


def test_standing_still_for_long_adds_no_drift(world):
    scene = world()
    scene.look()
    first = scene.look()
    for number in range(2, 80):  # rounding errors that feed on themselves take some tens of frames to show
        moved = scene.motion.update(replace(scene.frame, stamp=10**9 + number * 10**8), scene.scene, scene.settings)
    assert np.abs(moved.odometry.odom_from_sensor - np.eye(4)).max() < 0.003
    assert np.trace(moved.odometry.pose_covariance) < 2 * np.trace(first.odometry.pose_covariance)


def test_a_featureless_corridor_is_admitted_in_the_covariance(world):
    scene = world(*[("building", (0, y), (0, 0), (400, 1, 4)) for y in (-5, 5)], speed=2, scenery=[])
    scene.look()
    along, across = np.sqrt(scene.look().odometry.twist_covariance.diagonal()[:2])
    assert along > 1 and across < 0.2


@pytest.mark.parametrize("sweep", [(0, 0.1), (-0.1, 0)])
def test_motion_within_the_sweep_is_undone_to_the_stamp(world, sweep):
    scene = world(("other", (25, 4)), speed=15, turn=0.4, sweep=sweep)
    for number in range(6):
        moved = scene.look()
        assert number == 0 or not moved.flow.dynamic.any()
        assert number == 0 or moved.odometry.twist == pytest.approx([15, 0, 0, 0, 0, 0.4], abs=0.15)
    assert error(scene, moved.odometry) < 0.05
    on_block = transform(scene.pose(0.5), scene.cloud.xyz[scene.owner == 0])[:, :2]
    assert np.abs(on_block - (25, 4)).max() < 0.4 + 0.06


def test_tf_is_published_as_given_and_its_small_errors_make_nothing_move(world):
    scene, offset = world(("car", (12, 4)), speed=8), make_pose(yaw_rotation(1.0), (4e5, 5e6, 30))
    for number in range(4):
        given = offset @ scene.pose(number * 0.1) @ make_pose(translation=(0.09 * (number % 2), 0, 0))
        moved = scene.look(odom_from_sensor=given)
        assert moved.odometry.odom_from_sensor == pytest.approx(given, abs=1e-6)
        assert number == 0 or not moved.flow.dynamic.any()


def test_tf_gives_flow_where_the_sweeps_alone_cannot(world):
    scene = world(("car", (8, 3), (5, 0)), speed=5, scenery=[])
    scene.look([0], odom_from_sensor=scene.pose(0))
    assert scene.velocity(scene.look([0], odom_from_sensor=scene.pose(0.1)), 0) == pytest.approx((5, 0), abs=0.4)


@pytest.mark.parametrize(
    "jump",
    [{"stamp": 0}, {"stamp": 11 * 10**8}, {"stamp": 10**8}, {"stamp": 3 * 10**9}, {"frame_id": "other"}],
    ids=["zero", "repeated", "backward", "gap", "frame"],
)
def test_a_jump_invents_no_velocity_and_reuses_no_id(world, jump):
    scene = world(("car", (12, 4), (10, 0)), speed=5, sweep=(0, 0.1))
    scene.look([0])
    before, after = scene.look([0]), scene.look([0], **jump)
    assert before.flow.dynamic.any() and after.flow is None
    assert scene.cloud is scene.frame.cloud
    assert not after.odometry.twist.any() and not after.tracks.velocity.any()
    assert after.odometry.odom_from_sensor == pytest.approx(before.odometry.odom_from_sensor)
    assert after.odometry.pose_covariance[0, 0] > 1 and after.tracks.velocity_sigma.min() > 10
    assert after.boxes.instance.min() > before.boxes.instance.max()


def test_another_place_with_the_next_stamp_starts_afresh(world):
    scene = world(speed=5)
    scene.look(), scene.look()
    scene.scenery = [replace(block, place=block.place[::-1]) for block in scene.scenery]
    assert scene.look().flow is None


def test_settings_decide_what_is_computed(world):
    scene = world(("car", (12, 4), (10, 0)), settings=PipelineSettings(odometry=False, flow="none", tracks=False))
    first, second = scene.look([0]), scene.look([0])
    assert (second.flow, second.tracks, second.odometry) == (None, None, None)
    assert first.boxes.instance != second.boxes.instance
    scene.settings = PipelineSettings(flow="none")
    scene.look([0])
    moved = scene.look([0])
    assert moved.flow is None and moved.tracks.velocity[0, 0] == pytest.approx(10, abs=0.5)
