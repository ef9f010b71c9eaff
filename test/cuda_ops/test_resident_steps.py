"""Each step of a frame on the GPU against its twin on the CPU."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from pointsight.cuda_ops import boxes, crops, features, ground, votes, voxels
from pointsight.geometry.pose import make_pose, transform
from pointsight.models import boxnet
from pointsight.models.features import AROUND, GROUND, LIFT, describe_voxels
from pointsight.ops import ground as terrain
from pointsight.ops.overlap import box_cover, points_in_boxes
from pointsight.ops.proposals import cluster_votes
from pointsight.perception.detect import LOWEST_SCORE, SENSOR

SIZES = [0, 1, 301]


@pytest.fixture
def put(device):
    """Uploads an array, with three spare rows if they have a value."""

    def upload(values, spare=None):
        values = np.asarray(values, np.int32 if isinstance(values, list) else None)
        if spare is not None:
            values = np.concatenate([values, np.full((3, *values.shape[1:]), spare, values.dtype)])
        return torch.tensor(values, device=device)

    return upload


def points(count, reach=(3, 3, 0.5)):
    xyz = np.random.default_rng(count).uniform(-1, 1, (count, 3)) * reach
    xyz[::2, 2] *= 0.05  # half lie on the ground
    return xyz.astype(np.float32)


def some_boxes(count):
    low, high = (-3, -3, -0.3, 0.2, 0.2, 0.2, -4), (3, 3, 0.3, 4, 2, 2, 4)
    return np.random.default_rng(1).uniform(low, high, (count, 7))


def close(actual, expected, tolerance):
    np.testing.assert_allclose(actual[: len(expected)].cpu(), expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("count", SIZES)
def test_heights(put, count):
    xyz, pose = points(count), make_pose(Rotation.from_rotvec([0.02, -0.03, 1]).as_matrix(), (0, 0, 0.01))
    xyz[::7, :2] *= 100  # some are off the map
    level = ground.transform(put(pose[:3].astype(np.float32)), put(xyz, 5), put([count]))
    close(level, transform(pose, xyz), 1e-4)
    assert level[count:].isnan().all()

    shape = ground.MapShape(terrain.SIZE, terrain.SCALE, terrain.KNEE, terrain.EDGE)
    places, survey = ground.survey(level, put(terrain.CELLS), shape, terrain.SKIN)
    heights = ground.heights(level, places, put(terrain.ground_map(survey.cpu().numpy())).view(shape.size, -1))
    close(heights, terrain.heights(level[:count].cpu().numpy()), 1e-5)


@pytest.mark.parametrize("count", SIZES)
def test_voxel_features(put, count):
    xyz, cells = points(count, (1.5, 0.7, 0.5)), [0.2 * across for across in AROUND]
    height, strength = xyz[:, 2] + np.float32(0.02), np.abs(xyz[:, 1])
    strength[5::40] = np.nan
    on_cpu, expected = describe_voxels(xyz, height, strength, 0.2)

    padded = put(xyz, np.nan)
    found = voxels.voxelise(padded, 0.2, LIFT, len(on_cpu) + 2)
    around = features.map_neighbours(found, cells)
    x, above = features.describe_voxels(
        found, around, padded, put(height, 9), put(strength, 9), 0.2, cells, LIFT, GROUND
    )
    close(x, expected, 1e-4)
    close(above, on_cpu.mean(height), 1e-6)
    assert not x[len(on_cpu) :].any()


def test_votes_cluster_as_they_do_one_by_one(put, monkeypatch):
    monkeypatch.setattr(votes, "BLOCK", 16)
    rng = np.random.default_rng(3)
    ballots = rng.uniform((30, 0, 0, 0, -1, 0, -1, -1), (36, 1.5, 1, 2, 1, 1, 1, 1), (19, 8)).astype(np.float32)
    weights = rng.uniform(0.2, 3, 19).astype(np.float32)
    for count, limit, rounds in ((0, 2, 1), (1, 2, 1), (19, 4, 5)):
        expected = cluster_votes(ballots[:count], weights[:count], 99)[0]
        found = votes.cluster_votes(put(ballots[:count], 1), put(weights[:count], 1), put([count]), limit, rounds)
        assert found.live == len(expected) and not found.unsettled
        close(found.rows, expected[:limit], 1e-5)
    assert len(expected) > limit
    assert votes.cluster_votes(put(ballots[:9]), put(weights[:9]), put([9]), 2, 1).unsettled


@pytest.mark.parametrize("count", SIZES)
def test_crops_take_the_same_points(put, monkeypatch, count):
    monkeypatch.setattr(crops, "BLOCK", 32)
    xyz, rows, limit = points(count), some_boxes(3), 45
    rows[1, 3:6], rows[2, 0] = 0.1, 50
    expected = boxnet.Crops.around(rows, xyz, xyz[:, 2], limit)
    cloud = crops.PointMap.of(put(xyz, np.nan))
    found = crops.crop(cloud, put(xyz[:, 2], 0), put(rows[[0, 1, 2, 0]]), put([3]), boxnet.MARGIN, limit)
    assert found.counts.tolist() == [*np.diff(expected.starts), 0]
    close(found.boxes, expected.boxes, 1e-5)
    for box in np.flatnonzero(np.diff(expected.starts)):
        padded = np.minimum(expected.starts[box] + np.arange(limit), expected.starts[box + 1] - 1)
        assert found.source[box].tolist() == expected.index[padded].tolist()
        close(found.points[box], expected.points[padded], 1e-5)


@pytest.mark.parametrize(("count", "live"), [(0, 1), (1, 0), (301, 19)])
def test_points_in_boxes(put, count, live):
    xyz, rows = points(count), some_boxes(live)
    expected = (points_in_boxes(xyz, rows, 0.1) + 1) * (xyz[:, 2] > -0.2)
    found = boxes.points_in_boxes(put(xyz, np.nan), put(xyz[:, 2], 1), put(rows, 9), put([live]), 0.1, -0.2)
    assert found.tolist() == [*expected, 0, 0, 0]


def test_boxes_are_corrected_and_the_robot_is_left_out(put):
    rows, rng = some_boxes(7), np.random.default_rng(0)
    correction, backwards, score = rng.normal(0, 15, (7, 7)), rng.normal(size=7), np.linspace(1, 0, 7)
    expected = boxnet.correct(rows, correction)
    expected[:, 6] += np.pi * (backwards > 0)
    close(boxes.correct(put(rows), put(correction * boxnet.STEPS), put(backwards)), expected, 1e-6)

    rows[0, :2] = 0.05
    wanted = (score >= LOWEST_SCORE) & (box_cover(SENSOR, rows, bev=True)[0] == 0)
    close(boxes.eligible(put(rows), put(score), LOWEST_SCORE, SENSOR[3]), np.where(wanted, score, -np.inf), 0)
