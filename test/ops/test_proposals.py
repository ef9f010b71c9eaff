import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from pointsight.geometry.pose import yaw_rotation
from pointsight.ops.pooling import segment_max
from pointsight.ops.proposals import cluster_votes, crop_boxes

seeds = st.integers(0, 2**31)


@given(seeds)
def test_scattered_votes_give_back_their_boxes(seed):
    rng = np.random.default_rng(seed)
    # A car, and two people side by side.
    rows = np.array([[10, 0, 1, 4, 1.7, 1.5, 0.5], [5, 3, 1, 0.8, 0.6, 1.8, -1], [5, 3.7, 1, 0.8, 0.6, 1.7, 0.2]])
    exact = np.column_stack([rows[:, :3], np.log(rows[:, 3:6]), np.sin(2 * rows[:, 6]), np.cos(2 * rows[:, 6])])
    owner = rng.permutation(np.repeat(np.arange(3), 60))
    votes = (exact[owner] + rng.normal(0, 0.04, (len(owner), 8))).astype(np.float32)
    found, firsts = cluster_votes(votes, np.ones(len(votes), np.float32), 10)
    assert sorted(owner[firsts]) == [0, 1, 2]
    np.testing.assert_allclose(found, rows[owner[firsts]], atol=0.1)


@given(seeds, st.sampled_from([3, 10_000]))
def test_crops_hold_the_points_inside_each_box(seed, limit):
    rng = np.random.default_rng(seed)
    xyz = rng.uniform(-6, 6, (2000, 3)).astype(np.float32)
    xyz[::5, 0] += 256  # shares a cell of the wrapping grid, and is outside all the same
    rows = np.column_stack([rng.uniform(-7, 7, (6, 3)), rng.uniform(0.1, 6, (6, 3)), rng.uniform(-4, 4, 6)])
    index, local, starts = crop_boxes(xyz, rows, limit)
    for row, start, stop in zip(rows, starts[:-1], starts[1:], strict=True):
        expected = (xyz - row[:3]) @ yaw_rotation(row[6])
        inside = set(np.flatnonzero((np.abs(expected) <= row[3:6] / 2).all(1)))
        assert set(index[start:stop]) <= inside and len(set(index[start:stop])) == min(limit, len(inside))
        np.testing.assert_allclose(local[start:stop], expected[index[start:stop]], atol=1e-5)


@given(seeds, st.lists(st.integers(0, 9), min_size=1, max_size=6))
def test_segment_max_and_its_gradient(seed, counts):
    torch.manual_seed(seed)
    x, grad = torch.randn(sum(counts), 19, requires_grad=True), torch.randn(len(counts), 19)
    got = segment_max(x, np.cumsum([0, *counts]))
    expected = torch.stack([part.amax(0) if len(part) else part.sum(0) for part in x.split(counts)])
    torch.testing.assert_close(*((out, torch.autograd.grad(out, x, grad)) for out in (got, expected)))
