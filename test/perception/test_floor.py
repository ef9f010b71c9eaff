import numpy as np
import pytest

from pointsight.geometry.depth import BODY_FROM_OPTICAL, optical_pose, pinhole, unproject
from pointsight.geometry.pose import transform, yaw_rotation
from pointsight.io.datasets import open_dataset
from pointsight.perception.floor import HELD, RoomLeveller
from pointsight.simulation.depth_noise import DepthNoise, add_noise
from pointsight.simulation.meshes import box, join
from pointsight.simulation.render import render
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views

CAMERA = pinhole(160, 120, 130.0)
KITCHEN = join([box(0, 0, 0, 7, 5, 2.6), box(3.1, 0, 0, 0.8, 2.4, 0.85), box(1, -1.5, 0, 0.5, 0.5, 0.5)])


def look(place, yaw=0.3, pitch=0.3, roll=0.0, seed=0):
    """Points in the optical frame, and the true up."""
    pose = optical_pose(place, yaw, pitch, roll)
    depth = render(KITCHEN.vertices, KITCHEN.faces, CAMERA, pose)[0]
    xyz = unproject(add_noise(depth, CAMERA, DepthNoise(0.002, 0.0015), np.random.default_rng(seed)), CAMERA).xyz
    return xyz[np.isfinite(xyz[:, 2])], pose[2, :3]


def degrees(level, up):
    return np.degrees(np.arccos(min(level[2, :3] @ up, 1)))


@pytest.mark.parametrize(
    ("height", "pitch", "roll"),
    [(1.5, 20, 0), (0.2, -10, 0), (1.2, 60, 0), (1.0, 25, 35), (0.6, 40, -20), (1.4, 65, 10)],
)
def test_the_floor_is_found_however_the_camera_is_held(height, pitch, roll):
    xyz, up = look((-1, 0, height), 0.3, *np.radians((pitch, roll)))
    leveller = RoomLeveller()
    level = leveller(xyz)
    assert leveller.floor_seen and degrees(level, up) < 0.5 and level[2, 3] == pytest.approx(height, abs=0.02)
    assert np.allclose(level[:3, :3] @ level[:3, :3].T, np.eye(3)) and np.linalg.det(level) > 0 and level[0, 2] > 0.3


@pytest.mark.parametrize("yaw", [0, np.pi / 2])
def test_a_cloud_with_z_up_gets_the_same_frame_as_the_optical_one(yaw):
    xyz, _ = look((-1, 0, 1.2))
    turned = (xyz @ (yaw_rotation(yaw) @ BODY_FROM_OPTICAL).T).astype(np.float32)
    assert np.abs(transform(RoomLeveller()(turned), turned) - transform(RoomLeveller()(xyz), xyz)).max() < 0.03


def test_tf_rights_a_camera_that_is_upside_down_and_is_trimmed_by_the_room():
    xyz, up = look((-1, 0, 0.5), roll=np.pi)
    level = RoomLeveller()(xyz, up + np.array([0.05, 0, 0.03]))
    assert degrees(level, up) < 0.5 and level[2, 3] == pytest.approx(0.5, abs=0.02)


def test_a_worktop_is_not_the_floor_and_the_floor_is_remembered():
    leveller, (xyz, up) = RoomLeveller(), look((1.2, 0, 1.6), 0, 0.2)
    level = leveller(xyz)
    assert not leveller.floor_seen and degrees(level, up) < 1 and level[2, 3] == pytest.approx(HELD)
    leveller(look((0, 0, 1.6), 0, 0.3)[0])
    for place, pitch in (((1.2, 0, 1.6), 0.2), ((2, 0, 1.6), 0.3), ((2.6, 0, 1.6), 0.7)):  # at last, only the top shows
        assert leveller(look(place, 0, pitch)[0])[2, 3] == pytest.approx(1.6, abs=0.03) and not leveller.floor_seen


def test_a_still_camera_gets_a_steady_frame_and_a_few_points_get_one_too():
    leveller = RoomLeveller()
    planes = np.array([leveller(look((-1, 0, 1.2), seed=seed)[0])[2] for seed in range(8)])
    assert np.abs(np.diff(planes, axis=0)).max() < 0.003
    for xyz in ([[0, 0, 1]], [[0.1, 0.2, 2]] * 50, np.linspace((0, 0, 1), (0, 1, 3), 500)):
        assert np.isfinite(RoomLeveller()(np.array(xyz, np.float32))).all()


def test_furnished_rooms_are_levelled():
    for scan in (scan for seed in range(8) for scan in room_views(seed, Library(), 2, width=160, height=120)):
        leveller = RoomLeveller()
        level = leveller(scan.cloud.xyz[scan.depth.ravel() > 0])
        assert degrees(level, scan.world_from_sensor[2, :3]) < 3
        assert not leveller.floor_seen or level[2, 3] == pytest.approx(scan.world_from_sensor[2, 3], abs=0.1)


def test_what_nyu_calls_floor_lies_at_zero(data):
    heights = []
    for scan in open_dataset(data("nyu_depth_v2"), "train")[::25]:
        floor = scan.labels.label == scan.labels.names.index("floor")
        if floor.mean() > 0.02:
            level = RoomLeveller()(scan.cloud.xyz[scan.depth.ravel() > 0])
            heights.append(np.nanmedian(np.abs(transform(level, scan.cloud.xyz[floor])[:, 2])))
    assert np.mean(np.array(heights) < 0.04) > 0.9
