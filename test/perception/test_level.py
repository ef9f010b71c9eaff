import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pointsight.geometry.pose import make_pose, transform
from pointsight.io.datasets import open_dataset
from pointsight.perception.level import Leveller


def room(height, half=(9.0, 6.0), ceiling=2.8, elevations=(-25, 15), seed=0):
    """What a level 32-beam lidar sees in an empty room, in its own frame."""
    azimuth, elevation = np.meshgrid(np.linspace(0, 6.28, 500), np.radians(np.linspace(*elevations, 32)))
    rays = np.stack([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)], -1)
    rays = rays.reshape(-1, 3)
    walls = np.where(rays > 0, (*half, ceiling - height), (*half, height))
    ranges = (walls / np.maximum(np.abs(rays), 1e-9)).min(1)
    return (rays * np.random.default_rng(seed).normal(ranges, 0.015)[:, None]).astype(np.float32)


def turned(roll=0.0, pitch=0.0, yaw=0.0, lift=0.0):
    return make_pose(Rotation.from_euler("xyz", [roll, pitch, yaw], degrees=True).as_matrix(), (0, 0, lift))


def assert_floor(level_from_level_sensor, height, degrees=0.3):
    assert np.degrees(np.linalg.norm(level_from_level_sensor[2, :2])) < degrees
    assert level_from_level_sensor[2, 2] > 0
    assert level_from_level_sensor[2, 3] == pytest.approx(height, abs=0.03)


@given(
    st.floats(0.3, 2.5), st.floats(-25, 25), st.floats(-25, 25), st.floats(-180, 180), st.sampled_from([0, 1.7, -1.7])
)
def test_the_floor_is_found_however_the_sensor_is_mounted(height, roll, pitch, yaw, lift):
    mount = turned(roll, pitch, yaw, lift)
    level = Leveller()(transform(mount, room(height)))
    assert_floor(level @ mount, height)
    np.testing.assert_allclose(level[:3, :3] @ level[:3, :3].T, np.eye(3), atol=1e-9)
    assert np.linalg.det(level) > 0 and level[0, 0] > 0
    np.testing.assert_allclose([level[1, 0], *level[:2, 3]], 0, atol=1e-9)


def test_a_ceiling_that_fills_the_view_is_not_the_floor():
    assert_floor(Leveller()(room(0.4, elevations=(-7, 52))), 0.4)


@pytest.mark.parametrize("mount", [turned(roll=180), turned(pitch=90), turned(roll=-90, yaw=-90)])
def test_a_rough_up_serves_any_mount(mount):
    up = (mount @ turned(pitch=12))[:3, 2]  # as on a slope
    assert_floor(Leveller()(transform(mount, room(1.2)), up) @ mount, 1.2)


def test_jitter_is_smoothed_but_a_real_pitch_is_followed_at_once():
    leveller, xyz = Leveller(), room(1.0)
    lifts = 0.005 * (-1) ** np.arange(8)
    assert np.std([leveller(transform(turned(lift=lift), xyz))[2, 3] for lift in lifts][4:]) < 0.002
    assert_floor(leveller(transform(turned(pitch=2), xyz)) @ turned(pitch=2), 1.0, degrees=0.1)


def test_the_last_ground_is_kept_while_none_is_seen_until_a_reset():
    leveller, xyz = Leveller(), room(1.0)
    first = leveller(xyz)
    np.testing.assert_array_equal(leveller(xyz[:5]), first)
    leveller.reset()
    assert leveller(xyz[:5])[2, 3] > first[2, 3] + 0.1
    np.testing.assert_array_equal(leveller(xyz), first)


def test_walls_alone_stay_above_the_ground():
    xyz = room(1.5, half=(2, 2), elevations=(-15, 15))
    level = Leveller()(xyz)
    np.testing.assert_array_equal(level[:3, :3], np.eye(3))
    assert transform(level, xyz)[:, 2].min() > 0.15


@given(st.integers(0, 60), st.sampled_from([0.0, 1e-3, 1.0, 30.0, 1e4]))
def test_any_few_points_give_a_pose(count, scale):
    xyz = (np.random.default_rng(count).normal(size=(count, 3)) * scale).astype(np.float32)
    assert np.linalg.det(Leveller()(xyz)) == pytest.approx(1)


def test_real_sweeps_level_alike_when_tilted_or_raised(data):
    for scan in list(open_dataset(data("semantickitti"), "00,01,09"))[::5]:
        level = Leveller()(scan.cloud.xyz)
        assert level[2, 3] == pytest.approx(1.73, abs=0.1)
        for mount in (turned(pitch=10), turned(roll=30), turned(lift=1.7)):
            np.testing.assert_allclose((Leveller()(transform(mount, scan.cloud.xyz)) @ mount)[2], level[2], atol=0.01)
