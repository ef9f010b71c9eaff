import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from pointsight.geometry.pose import invert, transform
from pointsight.geometry.twist import adjoint, travel, twist_of
from pointsight.ops.columns import SQUASH, Columns
from pointsight.ops.deskew import deskew
from pointsight.ops.displacements import vote
from pointsight.ops.registration import Patches, Target, stiffness
from pointsight.ops.visibility import FREE, HIDDEN, UNKNOWN, Depths, state_of

seeds = st.integers(0, 10**6)
METRIC = np.sqrt([1, 1, SQUASH])


def clumps(rng, count):
    """Some lie beyond the grid's edge, on the line where it repeats, or a whole repeat apart."""
    centres = np.array([(0, 0, 0), (0, 51.2, 0), (102.4, -30, 0), (-300, 200, 5), (7, 25.6, 0)])
    return (centres[rng.integers(0, 5, count)] + rng.normal(0, 1, (count, 3))).astype(np.float32)


@given(seeds, st.sampled_from([0.1, 0.5, 1.5]), st.sampled_from([0, 1, 600]))
def test_the_nearest_neighbour_is_exact(seed, radius, count):
    rng = np.random.default_rng(seed)
    columns, points = Columns.of(clumps(rng, count)), clumps(rng, 100)
    distances = np.column_stack([cdist(points * METRIC, columns.xyz * METRIC), np.full(100, radius)])
    assert distances[np.arange(100), columns.nearest(points, radius)] == pytest.approx(distances.min(1), abs=1e-4)


@given(seeds)
def test_spread_is_the_covariance_of_the_neighbours(seed):
    xyz = clumps(np.random.default_rng(seed), 500)
    near = xyz[cdist(xyz[:1] * METRIC, xyz * METRIC)[0] < 1]
    expected = np.cov(near.T, bias=True) + np.eye(3) * (0.4 / len(near)) ** 2
    assert Columns.of(xyz).spread(xyz[:1], np.ones(1))[0] == pytest.approx(expected, abs=1e-4)


@given(seeds)
def test_components_are_those_of_the_graph(seed):
    rng = np.random.default_rng(seed)
    xyz = clumps(rng, 300)
    xyz[:, :2] = np.round(xyz[:, :2] * 4) / 4  # pillars are then exactly upright
    columns, kind = Columns.of(xyz), rng.integers(0, 2, 300)
    close = cdist(columns.xyz[:, :2], columns.xyz[:, :2]) < 0.4
    for found, graph in zip(
        columns.components(*np.full((2, 300), 0.4), kind), (close & (kind == kind[:, None]), close), strict=True
    ):
        assert found.tolist() == connected_components(graph)[1].tolist()


@given(seeds)
def test_the_vote_finds_a_shift_unless_its_target_is_taken(seed):
    rng = np.random.default_rng(seed)
    points, shift = rng.uniform((10, -3, 0.3), (14, -1, 2), (30, 3)), np.append(rng.uniform(-3.5, 3.5, 2), 0)
    shifts, shares = vote(points + shift, points, np.array([0, 30]), 4.0, 2, points[:0])
    assert shifts[0, 0] == pytest.approx(shift[:2], abs=0.2) and shares[0, 0] > 0.9 > shares[0, 1]
    assert not vote(points + shift, points, np.array([0, 30]), 4.0, 2, points + shift)[1].any()


@pytest.mark.parametrize("azimuth", [0, 1, np.pi / 2, np.pi, -2])
def test_space_before_a_wall_is_free_and_behind_it_hidden(azimuth):
    around, up = np.meshgrid(azimuth + np.linspace(-0.3, 0.3, 200), np.linspace(-0.2, 0.2, 16))
    depths = Depths.of(20 * np.stack([np.cos(around), np.sin(around), up], -1).reshape(-1, 3), np.zeros(3))
    ray = np.array([np.cos(azimuth), np.sin(azimuth), 0.01], np.float32)
    assert [state_of(*depths, *(ray * np.float32(r))) for r in (15, 20, 25, -15)] == [FREE, UNKNOWN, HIDDEN, HIDDEN]


def test_one_step_of_registration_recovers_a_small_motion_of_three_planes():
    grid = np.mgrid[1:4:0.3, 1:4:0.3, 0:1].reshape(3, -1).T
    xyz = np.concatenate([np.roll(grid, axis, 1) for axis in range(3)]).astype(np.float32)
    motion, count = np.array([0.02, -0.01, 0.015, 0.002, -0.003, 0.004]), len(xyz)
    moved = transform(travel(motion, 1), xyz)
    hold = stiffness(Columns.of(xyz).spread(xyz, np.full(count, 0.5)), 0.02)
    patches = Patches(xyz, hold, np.ones(count), np.full(count, np.inf), np.array([0, count]))
    target = Target(Columns.of(moved), Depths.of(moved, np.full(3, 5.0)), np.eye(4))
    fit = target.fit(patches, np.zeros(2), np.zeros((2, 3)), np.array([0 * motion, motion]), 0.5, 1000.0)
    assert np.linalg.solve(fit.information[0], fit.pull[0]) == pytest.approx(motion, abs=3e-4)
    assert fit.cost[1] < 0.01 * fit.cost[0]


@given(seeds, st.sampled_from([0, 1e-7, 1]))
def test_twists_agree_with_the_matrix_exponential(seed, turning):
    rng = np.random.default_rng(seed)
    twist, other = rng.normal(0, [10] * 3 + [turning] * 3), travel(rng.normal(size=6), 1)
    generator = np.zeros((4, 4))
    generator[:3, :3], generator[:3, 3] = np.cross(np.eye(3), twist[3:]), twist[:3]
    pose = travel(twist, 0.3)
    assert pose == pytest.approx(expm(0.3 * generator), abs=1e-7)
    assert twist_of(pose, 0.3) == pytest.approx(twist, abs=1e-6)
    assert travel(adjoint(other) @ twist, 0.3) == pytest.approx(other @ pose @ invert(other), abs=1e-6)


@given(seeds)
def test_deskewing_moves_each_point_by_its_time_and_leaves_missing_returns(seed):
    rng = np.random.default_rng(seed)
    xyz, time, twist = rng.normal(0, 20, (20, 3)), rng.uniform(-0.1, 0.1, 20), rng.normal(0, [15] * 3 + [1] * 3)
    xyz[:3], time[3:5] = [(0, 0, 0), (np.nan, 1, 1), (np.inf, 1, 1)], (np.nan, 1e9)
    expected = [*xyz[:5], *(transform(travel(twist, t), point) for point, t in zip(xyz[5:], time[5:], strict=True))]
    assert deskew(xyz, time, twist) == pytest.approx(np.array(expected), abs=5e-3, nan_ok=True)
