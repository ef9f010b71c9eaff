"""The shipped FlowNet3D."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from pointsight.evaluation.flow import REACH
from pointsight.io.datasets import open_dataset
from pointsight.perception.learned_flow import LearnedFlow
from pointsight.simulation.street import street_drive
from pointsight.training.flow_pairs import pairs_of


@pytest.fixture(scope="module")
def flow():
    return LearnedFlow()


def assert_beats_nearest_neighbour(flow, pairs):
    truth = np.concatenate([pair.moved for pair in pairs])
    ours = np.concatenate([flow(pair.previous, pair.current) for pair in pairs])
    plain = np.concatenate(
        [pair.current - pair.previous[KDTree(pair.previous).query(pair.current)[1]] for pair in pairs]
    )
    length, error, plain_error = (np.linalg.norm(values, axis=1) for values in (truth, ours - truth, plain - truth))
    length[np.abs(np.concatenate([pair.current for pair in pairs])).max(1) > REACH] = np.nan
    assert error[length > 0.05].mean() < 0.7 * plain_error[length > 0.05].mean()
    assert error[length <= 0.05].mean() < 0.5 * plain_error[length <= 0.05].mean()
    assert np.mean(~ours[length <= 0.05].any(1)) > 0.9


def test_unseen_simulated_drives(flow):
    drives = (street_drive(seed, 2, "vlp32", place="urban") for seed in range(7000, 7004))
    assert_beats_nearest_neighbour(flow, [pair for drive in drives for pair in pairs_of(drive)])


def test_a_real_drive(flow, data):
    drive = open_dataset(data("kitti_tracking"), "0003")
    pairs = [pair for first in range(5, 140, 20) for pair in pairs_of([drive[first], drive[first + 1]])]
    assert_beats_nearest_neighbour(flow, pairs)


@pytest.mark.parametrize(("before", "now"), [(0, 5), (5, 0), (1, 1), (2, 300)])
def test_a_handful_of_points(flow, before, now):
    xyz = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    moved = flow(xyz[:before], xyz[:now])
    assert moved.shape == (now, 3) and moved.dtype == np.float32 and np.isfinite(moved).all()
