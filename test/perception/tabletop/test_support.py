import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointsight.errors import PointsightError
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.enclose import enclose
from pointsight.geometry.pose import transform, wrap_angle, yaw_rotation
from pointsight.ops.relief import APART, ON, RAISED, survey
from pointsight.perception.tabletop.support import find_support
from pointsight.simulation.depth_noise import TABLE_NOISE, add_noise
from pointsight.simulation.meshes import box, join
from pointsight.simulation.render import render

TABLE, CARTON = box(0, 0, -0.03, 0.6, 0.8, 0.03), box(0.05, 0.1, 0, 0.06, 0.15, 0.2)
FLOOR, WALL, RULER = box(0, 0, -0.8, 9, 9, 0.05), box(0.4, 0, -1, 0.1, 9, 3), box(-0.1, -0.1, 0, 0.03, 0.2, 0.007)
TRAY = box(0, 0, 0, 0.3, 0.35, 0.08)


def view(meshes, pitch, distance=0.7, roll=0.0):
    """Points in the optical frame, the mesh of each, and the camera's pose."""
    camera, pose = pinhole(320, 240, 270), optical_pose((0, 0, 0), 0.1, np.radians(pitch), roll)
    pose[:3, 3] = -distance * pose[:3, 2]
    scene = join(meshes)
    depth, face = render(scene.vertices, scene.faces, camera, pose)
    xyz = unproject(add_noise(depth, camera, TABLE_NOISE, np.random.default_rng(0)), camera).xyz
    seen = np.isfinite(xyz[:, 2])
    return xyz[seen], face.ravel()[seen] // 12, pose


def assert_is_the_table(table_from_sensor, world_from_sensor):
    assert table_from_sensor[2] == pytest.approx(world_from_sensor[2], abs=0.004)


@pytest.mark.parametrize("pitch", [20, 45, 70, 90])
@pytest.mark.parametrize("around", [[], [FLOOR], [FLOOR, WALL]], ids=["alone", "floor", "wall"])
def test_the_table_is_chosen_over_the_floor_and_the_wall(pitch, around):
    xyz, _, pose = view([TABLE, CARTON, *around], pitch)
    assert_is_the_table(find_support(xyz), pose)


def test_a_wide_lid_is_not_the_support():
    xyz, _, pose = view([TABLE, TRAY], 80, 0.45)
    assert_is_the_table(find_support(xyz), pose)


def test_tf_decides_for_a_camera_on_its_side():
    xyz, _, pose = view([TABLE, CARTON, FLOOR, WALL], 25, roll=2.0)
    assert_is_the_table(find_support(xyz, pose[2, :3]), pose)


@pytest.mark.parametrize("height", [-0.3, 0.0, 0.75])
def test_a_cloud_in_the_robots_frame_has_its_objects_on_top(height):
    xyz, _, pose = view([TABLE, CARTON], 50)
    found = find_support(transform(pose, xyz) + np.float32([0.6, 0, height]))
    assert found[2] == pytest.approx([0, 0, 1, -height], abs=0.004)


def test_a_cloud_with_no_plane_is_refused():
    with pytest.raises(PointsightError, match="no support is in view"):
        find_support(np.random.default_rng(0).normal(0, 0.3, (5000, 3)).astype(np.float32))


def test_a_thin_thing_rises_from_a_noisy_table_and_the_floor_is_apart():
    xyz, mesh, _ = view([TABLE, RULER, FLOOR], 50)
    kind = survey(transform(find_support(xyz), xyz)).kind
    assert np.mean(kind[mesh == 0] == ON) > 0.97
    assert np.mean(kind[mesh == 1] == RAISED) > 0.8
    assert (kind[mesh == 2] == APART).all()


@given(st.floats(-3, 3), st.floats(0.11, 0.5), st.floats(0.01, 0.1))
def test_the_enclosing_box_of_a_block_is_the_block(yaw, length, width):
    row = enclose(box(0, 0, 0, length, width, 0.2).vertices @ yaw_rotation(yaw).T + (1, 2, 0))
    assert row[:6] == pytest.approx([1, 2, 0.1, length, width, 0.2], abs=0.005)
    assert abs(wrap_angle(row[6] - yaw, np.pi)) < 0.02
