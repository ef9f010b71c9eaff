"""Heights above the ground, and the obstacles that they give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointsight.errors import PointsightError
from pointsight.geometry.pose import transform
from pointsight.io.datasets import open_dataset
from pointsight.ops.ground import heights
from pointsight.perception.level import Leveller
from pointsight.perception.obstacles import obstacles

TERRAINS = {
    "flat": lambda x, y: 0 * x,
    "hill": lambda x, y: 0.15 * np.maximum(x - 4, 0),
    "descent": lambda x, y: -0.12 * np.maximum(x - 4, 0),
    "kerbs": lambda x, y: 0.14 * (np.abs(y) > 3),
    "bank": lambda x, y: np.clip(0.25 * (y - 6), 0, 1.5),
    "ditch": lambda x, y: -0.5 * np.exp(-(((y + 7) / 2) ** 2)),
}


def on(terrain, xy, height=0.0):
    return np.column_stack([xy, TERRAINS[terrain](*xy.T) + height]).astype(np.float32)


def ground(terrain, rings=64):
    """Rings that widen with range, as a lidar's do."""
    radius, azimuth = np.meshgrid(np.geomspace(1.5, 40, rings), np.linspace(0, 6.28, 700))
    xy = np.column_stack([(radius * np.cos(azimuth)).ravel(), (radius * np.sin(azimuth)).ravel()])
    return on(terrain, xy, np.random.default_rng(0).normal(0, 0.003, len(xy)))


def with_block(terrain, centre, size, base=0.0):
    """The ground and a block on it, whose near face and top show; and which points are the block's."""
    unit = np.random.default_rng(1).uniform(-0.5, 0.5, (1500, 3))
    unit[:1000, 0], unit[1000:, 2] = -0.5, 0.5
    block = on(terrain, unit[:, :2] * size[:2] + centre, base + (unit[:, 2] + 0.5) * size[2])
    floor = ground(terrain)
    if base < 1:  # it hides the ground under it, and as much again behind
        floor = floor[(np.abs(floor[:, :2] - centre - (size[0] / 2, 0)) > (size[0], size[1] / 2)).any(1)]
    return np.vstack([floor, block]), np.arange(len(floor) + len(block)) >= len(floor)


@pytest.mark.parametrize("rings", [12, 64])
@pytest.mark.parametrize("terrain", TERRAINS)
def test_bare_ground_is_followed_and_is_no_obstacle(terrain, rings):
    xyz = ground(terrain, rings)
    height = heights(xyz)
    assert np.mean(np.abs(height) < 0.15) > 0.97
    marks = xyz[obstacles(xyz, height, 2.0)]
    if terrain == "kerbs" and rings == 12:  # a lone ring cannot tell a kerb's edge from a plank's
        marks = marks[np.abs(np.abs(marks[:, 1]) - 3.2) > 0.25]
    assert np.linalg.norm(marks, axis=1).min(initial=np.inf) > 8
    assert len(marks) < len(xyz) / 300


@pytest.mark.parametrize("terrain", ["flat", "hill", "descent", "kerbs"])
def test_a_car_does_not_lift_the_ground_that_it_hides(terrain):
    xyz, car = with_block(terrain, (12, 0), (4.0, 1.8, 1.2), base=0.3)
    truth = xyz[car, 2] - TERRAINS[terrain](*xyz[car, :2].T)
    np.testing.assert_allclose(heights(xyz)[car], truth, atol=0.15)


def test_reflections_under_the_road_do_not_drop_it():
    road = ground("flat")
    xyz = np.vstack([road, on("flat", np.random.default_rng(0).normal((8, 1), 0.6, (40, 2)), -1.5)])
    assert np.abs(heights(xyz)[: len(road)]).max() < 0.03


@given(st.sampled_from(list(TERRAINS)), st.floats(2, 4.5), st.sampled_from([-3.7, -2.4, 0.0, 1.3, 3.6]))
def test_a_brick_is_found_on_any_ground(terrain, x, y):
    xyz, brick = with_block(terrain, (x, y), (0.15, 0.15, 0.15))
    assert brick[obstacles(xyz, heights(xyz), 2.0)].any()


def test_a_beam_that_hits_a_brick_low_down_is_enough():
    xyz = np.vstack([ground("flat", 12), on("flat", np.array([[3, -0.05], [3, 0], [3, 0.05]]), 0.035)])
    assert obstacles(xyz, heights(xyz), 2.0).min() >= len(xyz) - 3


def test_a_pallet_is_not_taken_for_pavement():
    xyz, pallet = with_block("flat", (3, 0), (1.2, 0.8, 0.14))
    marks = obstacles(xyz, heights(xyz), 2.0)
    assert pallet[marks].all()
    assert np.ptp(xyz[marks, 1]) > 0.7


@pytest.mark.parametrize(("robot_height", "blocked"), [(1.5, False), (2.0, True)])
def test_an_overhang_counts_only_within_the_robots_height(robot_height, blocked):
    xyz, overhang = with_block("hill", (9, 0), (1.0, 3.0, 0.2), base=1.7)
    assert overhang[obstacles(xyz, heights(xyz), robot_height)].any() == blocked


def test_thinning_leaves_no_hole():
    xyz, crate = with_block("flat", (5, 0), (0.6, 0.6, 1.0))
    marks = obstacles(xyz, heights(xyz), 2.0)
    assert len(np.unique(marks)) == len(marks) < crate.sum() / 5
    assert np.abs(xyz[crate, None, :2] - xyz[marks, :2]).max(2).min(1).max() <= 0.1


@given(st.integers(0, 200), st.sampled_from([0.0, 0.01, 3.0, 100.0, 1e7, 1e30]))
def test_any_points_have_heights(count, scale):
    xyz = (np.random.default_rng(count).normal(size=(count, 3)) * (scale, scale, min(scale, 50))).astype(np.float32)
    height = heights(xyz)
    assert height.shape == (count,) and height.dtype == np.float32 and np.isfinite(height).all()
    assert (height[obstacles(xyz, height, 1.0)] <= 1.0).all()


def test_missing_returns_are_refused():
    with pytest.raises(PointsightError, match="finite"):
        heights(np.full((4, 3), np.nan, np.float32))


def test_real_road_is_clear_and_real_cars_are_not(data):
    for scan in list(open_dataset(data("semantickitti"), "08"))[::5]:
        xyz, name = (
            scan.cloud.xyz,
            np.array([*scan.labels.names, ""])[np.minimum(scan.labels.label, len(scan.labels.names))],
        )
        xyz = transform(Leveller()(xyz), xyz)
        height = heights(xyz)
        assert np.sum(name[obstacles(xyz, height, 2.0)] == "road") < 0.005 * np.sum(name == "road")
        assert np.mean(height[name == "car"] > 0.2) > 0.9
