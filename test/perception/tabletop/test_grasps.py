from functools import cache
from itertools import combinations

import numpy as np
import pytest
from pydantic import ValidationError

from pointsight.evaluation.grasps import sound_grasps
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.depth import optical_pose, unproject
from pointsight.geometry.pose import invert, make_pose, transform, yaw_rotation
from pointsight.io.datasets import open_dataset
from pointsight.ops.grasping import chunked, within
from pointsight.ops.surfaces import fit_planes
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.tabletop.planner import GraspPlanner
from pointsight.perception.tabletop.scene import TableScene
from pointsight.perception.tabletop.settings import TabletopSettings
from pointsight.perception.tabletop.surroundings import Surroundings
from pointsight.runtime.settings import load_settings
from pointsight.simulation.depth_noise import TABLE_NOISE
from pointsight.simulation.meshes import box
from pointsight.simulation.tabletop.items import Item
from pointsight.simulation.tabletop.layouts import Layout
from pointsight.simulation.tabletop.views import CAMERA, look

EYE = optical_pose((-0.45, 0.05, 0.5), -0.1, 0.8)
THREE = ((0, -0.1, 0.1, 0.04, 0.1), (0, 0, 0.04, 0.04, 0.04), (0.03, 0.1, 0.06, 0.05, 0.14))  # x, y and size


@cache
def scene_of(*blocks):
    meshes = [box(x, y, 0, *size) for x, y, *size in blocks]
    items = tuple(Item("block", mesh.vertices, mesh.faces.astype(int), (), 1.0) for mesh in meshes)
    depth, ids = look(Layout(items, [np.eye(4)] * len(items)), CAMERA, EYE, TABLE_NOISE, np.random.default_rng(0))
    seen = np.isfinite(depth).ravel()
    return TableScene(EYE, transform(EYE, unproject(depth, CAMERA).xyz[seen]), ids.ravel()[seen])


def plan(scene, target_from_sensor=None, **changes):
    settings = TabletopSettings(**changes)
    return GraspPlanner(settings, "cpu")(scene, settings, target_from_sensor)


def test_within_finds_what_a_plain_search_does():
    rng = np.random.default_rng(0)
    xyz = np.cumsum(rng.normal(0, 0.01, (1001, 3)), 0).astype(np.float32)
    for _ in range(10):
        pose = optical_pose(rng.choice(xyz), *rng.uniform(-3, 3, 3)).astype(np.float32)
        local = transform(invert(pose), xyz)
        inside = np.flatnonzero((np.abs(local - (0, 0, 0.02)) < (0.03, 0.08, 0.05)).all(1))
        rows, places = within(chunked(xyz), pose, 0.03, 0.08, -0.03, 0.07)
        np.testing.assert_array_equal(rows, inside)
        np.testing.assert_allclose(places, local[inside], atol=1e-6)


def test_planes_flatten_noise_and_face_the_eye():
    xyz = np.random.default_rng(0).normal(0, (0.02, 0.02, 0.001), (200, 3)).astype(np.float32)
    moved, normals = fit_planes(xyz, np.ones(200, np.int32), np.tile(np.arange(200), (200, 1)), np.array([1, 0, -0.5]))
    assert normals[:, 2].max() < -0.999 and moved[:, 2].std() < 0.0003


def test_space_behind_and_inside_an_object_is_known_to_be_unseen():
    around = Surroundings(scene_of((0, 0, 0.06, 0.1, 0.1)))
    before, above, inside, behind = places = np.array([(-0.05, 0, 0.05), (0, 0, 0.12), (0, 0, 0.05), (0.06, 0, 0.03)])
    assert around.hidden(places).tolist() == [False, False, True, True]
    assert around.covered(inside) and not around.covered(np.array([before, above, behind])).any()


@pytest.mark.parametrize("gripper", ["panda", "robotiq_2f85"])
def test_grasps_are_sound_varied_and_best_first(gripper):
    scene, hand = scene_of(*THREE), TabletopSettings(gripper=gripper).hand
    grasps = plan(scene, gripper=gripper)
    assert set(grasps.instance) == {1, 2, 3} and set(grasps.name) == {"grasp"}
    assert (np.diff(grasps.score) <= 0).all() and 0.9 < grasps.score[0] <= 1
    assert grasps.size[:, 1].max() <= hand.opening
    np.testing.assert_allclose(np.linalg.det(grasps.rotation), 1, atol=1e-4)
    assert sound_grasps(grasps[:8], scene.xyz, scene.instance, hand).all()
    for a, b in combinations(range(len(grasps)), 2):
        cosines = np.abs((grasps.rotation[a] * grasps.rotation[b]).sum(0))
        assert np.linalg.norm(grasps.centre[a] - grasps.centre[b]) > 0.02 or cosines.min() < np.cos(np.radians(30))
    np.testing.assert_array_equal(plan(scene, gripper=gripper).centre, grasps.centre)


def test_the_best_grasp_closes_across_the_side_that_fits():
    best = plan(scene_of(THREE[0]))[:1]
    assert abs(best.rotation[0, 1, 1]) > 0.95 and abs(best.centre[0, 1] + 0.1) < 0.012


def test_nothing_is_offered_on_a_bare_table_or_for_what_is_too_large():
    scene = scene_of((0, 0, 0.16, 0.16, 0.05))
    assert len(plan(scene)) == 0
    assert len(plan(TableScene(EYE, scene.xyz, scene.instance * 0))) == 0
    assert len(plan(scene, gripper_opening=0.2, finger_size=(0.04, 0.02, 0.1))) > 0


def test_the_workspace_and_the_approach_are_in_the_output_frame():
    robot_from_table = make_pose(yaw_rotation(np.pi / 2), (0.5, 0, 0.2))
    limits = {"workspace": (0.3, -1, 0, 0.45, 1, 1), "approach_direction": (0, 1, -1), "approach_angle": 15}
    grasps = plan(scene_of(*THREE), robot_from_table @ EYE, **limits).transformed(robot_from_table)
    assert set(grasps.instance) == {3}
    assert (grasps.rotation[:, :, 2] @ (0, 0.5**0.5, -(0.5**0.5)) > np.cos(np.radians(15.1))).all()
    np.testing.assert_allclose(plan(scene_of(*THREE), approach_angle=0).rotation[:, 2, 2], -1, atol=1e-5)
    assert len(plan(scene_of(*THREE), workspace=(5, 5, 5, 6, 6, 6))) == 0
    with pytest.raises(ValidationError, match="least x, y and z"):
        TabletopSettings(workspace=(0, 1, 0, 1, 0, 1))


def test_the_check_fails_a_grasp_of_nothing_of_two_objects_or_through_one():
    scene, hand = (
        scene_of((0, -0.012, 0.05, 0.02, 0.06), (0, 0.012, 0.05, 0.02, 0.06), THREE[0]),
        TabletopSettings().hand,
    )
    centres = np.array([(0, -0.1, 0.08), (0, 0.2, 0.08), (0, 0, 0.04), (0, -0.13, 0.08), (0, -0.1, 0.03)])
    down, size = np.tile(np.diag([1.0, -1, -1]), (5, 1, 1)), np.tile((0.02, 0.07, 0.05), (5, 1))
    grasps = Boxes(centres, size, down, np.full(5, "grasp"), np.ones(5), np.ones(5))
    assert sound_grasps(grasps, scene.xyz, scene.instance, hand).tolist() == [True, False, False, False, False]


def test_the_best_grasps_on_real_scenes_are_sound(data):
    pipeline = Pipeline(load_settings("tabletop"))
    for scan in open_dataset(data("tabletop") / "mosd", "learn2,learn14,learn38"):
        grasps = pipeline(Frame(scan.cloud)).grasps[:5]
        assert sound_grasps(grasps, scan.cloud.xyz, scan.labels.instance, pipeline.settings.hand).sum() >= 4
