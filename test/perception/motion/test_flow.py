from dataclasses import replace

import numpy as np
import pytest

from pointsight.geometry.boxes import Boxes
from pointsight.perception.motion.eye import find_eye


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("velocity", [(30, 0), (-30, 0), (2, 0), (0, -6)])
def test_a_car_has_its_velocity_on_the_second_frame_and_nothing_else_moves(world, velocity, labelled):
    scene = world(("car", (14, 3.5), velocity), ("car", (9, -5)), ("car", (15, -5)), speed=20, labelled=labelled)
    assert scene.look().flow is None
    moved = scene.look()
    assert scene.velocity(moved, 0) == pytest.approx(velocity, abs=0.35)
    assert not moved.flow.velocity[(scene.owner != 0) & (scene.scene.height > 0.1)].any()


def test_flow_is_along_the_axes_of_a_turning_sensor(world):
    scene = world(("car", (10, 3), (8, 0)), speed=4, turn=1.0)
    moved = [scene.look() for _ in range(5)][-1]
    assert scene.velocity(moved, 0) == pytest.approx((8, 0), abs=0.3)


def test_neighbouring_pedestrians_keep_their_own_velocities(world):
    scene = world(("pedestrian", (8, 1), (1.3, 0)), ("pedestrian", (8, 2), (-1.3, 0)), ("pedestrian", (8, -1)), speed=2)
    moved = [scene.look([0, 1, 2]) for _ in range(3)][-1]
    found = [scene.velocity(moved, block) for block in range(3)]
    assert np.array(found) == pytest.approx(np.array([(1.3, 0), (-1.3, 0), (0, 0)]), abs=0.3)


def test_what_a_passing_lorry_uncovers_is_still(world):
    scene = world(("truck", (4, 4), (20, 0), (10, 2.5, 3.5)), ("car", (8, 7.5)), speed=3, labelled=False)
    scene.look()
    for _ in range(6):
        moved = scene.look()
        assert not moved.flow.dynamic[scene.owner != 0].mean() > 0.002
        assert moved.flow.dynamic[(scene.owner == 0) & (scene.scene.height > 0.3)].mean() > 0.95


@pytest.mark.parametrize("labelled", [True, False])
def test_a_waving_bush_is_still(world, labelled):
    rng = np.random.default_rng(1)
    places = rng.uniform(-0.7, 0.7, (25, 2)) + np.array([7, 3])
    scene = world(
        *[("vegetation", place, (0, 0), (0.2, 0.2, rng.uniform(0.5, 2))) for place in places], labelled=labelled
    )
    scene.look()
    for _ in range(4):
        for block, place in zip(scene.blocks, places, strict=True):
            block.place = place + rng.normal(0, 0.07, 2)
        assert not scene.look().flow.dynamic.any()


def test_boxes_that_cut_a_car_in_two_do_not_spoil_its_flow(world):
    scene = world(("car", (9, 3.5), (9, 0)))
    for x in (7.5, 11.5):
        moved = scene.look(boxes=Boxes.upright([x, 3.5, 0.75, 2.6, 2, 1.5, 0.4], "car", 0.7))
    assert scene.velocity(moved, 0) == pytest.approx((9, 0), abs=0.35)


def test_a_cloud_in_the_robots_frame_gives_the_same_flow(world):
    scene = world(("car", (12, 3.5), (-12, 0)), speed=10, origin=(-1.25, 0, -1.8), labelled=False)
    scene.look()
    moved = scene.look()
    assert find_eye(scene.scene) == pytest.approx((1.25, 0, 1.8))
    assert scene.velocity(moved, 0) == pytest.approx((-12, 0), abs=0.35)
    assert not moved.flow.dynamic[scene.owner != 0].any()


def test_what_is_out_of_reach_has_no_velocity(world):
    scene = world()
    scene.look(), scene.look()
    centroids = scene.scene.centroids.copy()
    centroids[0, 0] = 150
    frame = replace(scene.frame, stamp=scene.frame.stamp + 10**8)
    flow = scene.motion.update(frame, replace(scene.scene, centroids=centroids), scene.settings).flow
    assert (np.isnan(flow.velocity).all(1) == (scene.scene.voxel == 0)).all()
