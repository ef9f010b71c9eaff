"""Each point operator against plain PyTorch."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pointsight.errors import PointsightError
from pointsight.ops.points import ball_query, farthest_points, group, interpolate, nearest


@st.composite
def clouds(draw):
    """Two clouds and queries for each: scattered, on a lattice full of ties, or mostly one repeated point."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, kind = draw(st.sampled_from([1, 2, 7, 60, 700])), draw(st.sampled_from(["scattered", "lattice", "repeated"]))
    xyz = rng.normal(size=(2, size + 150, 3)) * (5, 3, 0.5)
    if kind == "lattice":
        xyz = xyz.round()
    if kind == "repeated":
        xyz[:, rng.random(size + 150) < 0.7] = 1.0
    return torch.tensor(xyz, dtype=torch.float32).split([size, 150], 1)


def distances(queries, xyz):
    return (queries[:, :, None] - xyz[:, None]).norm(dim=3)


@given(clouds(), st.sampled_from([1, 3, 16, 40]), st.sampled_from([0.0, 0.7, 2.5, np.inf]))
def test_searches_find_the_nearest_points_in_order(pair, k, radius):
    xyz, queries = pair
    rows = ball_query(xyz, queries, radius, k) if radius < np.inf else nearest(xyz, queries, k)
    table = distances(queries, xyz)
    wanted = torch.nn.functional.pad(table.sort(2).values, (0, k), value=np.nan)[..., :k]
    inside = wanted <= radius
    torch.testing.assert_close(table.gather(2, rows), torch.where(inside, wanted, wanted[..., :1]))
    distinct = (rows.sort(2).values.diff(dim=2) > 0).sum(2) + 1
    assert torch.equal(distinct, inside.sum(2).clamp(min=1))


@given(clouds(), st.floats(0, 1))
def test_each_sample_is_the_farthest_from_those_before(pair, share):
    xyz = pair[0]
    rows = farthest_points(xyz, max(1, round(share * xyz.shape[1])))
    gaps = distances(group(xyz, rows), xyz).cummin(1).values[:, :-1]
    torch.testing.assert_close(gaps.gather(2, rows[:, 1:, None])[..., 0], gaps.amax(2))
    assert (rows[:, 0] == 0).all()
    assert all(len(row.unique()) == len(row) for row in rows)


@given(clouds())
def test_sampling_stops_as_soon_as_every_cloud_is_covered(pair):
    xyz = pair[0]
    rows = farthest_points(xyz, spacing=1.3)
    cover = distances(group(xyz, rows), xyz).cummin(1).values.amax((0, 2))
    assert cover[-1] < 1.3
    assert (cover[:-1] >= 1.3).all()
    assert torch.equal(rows, farthest_points(xyz, rows.shape[1]))


def assert_same_with_gradients(ours, plain, features):
    upstream = torch.randn_like(plain)
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(output, features, upstream)[0] for output in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("batch", [1, 3])
def test_grouping_and_its_gradient(batch):
    torch.manual_seed(0)
    features, rows = torch.randn(batch, 50, 5, requires_grad=True), torch.randint(50, (batch, 20, 8))
    assert_same_with_gradients(group(features, rows), features[torch.arange(batch)[:, None, None], rows], features)


@pytest.mark.parametrize("size", [1, 2, 90])
def test_interpolation_and_its_gradient(size):
    torch.manual_seed(0)
    xyz, features = torch.randn(3, size, 3), torch.randn(3, size, 5, requires_grad=True)
    queries = torch.cat([torch.randn(3, 40, 3), xyz[:, :1]], 1)
    near, rows = distances(queries, xyz).topk(min(3, size), largest=False)
    weights = torch.zeros(3, 41, size).scatter(2, rows, 1 / (near**2 + 1e-10))
    assert_same_with_gradients(interpolate(xyz, features, queries), weights / weights.sum(2, True) @ features, features)


def test_no_queries_give_no_rows():
    assert nearest(torch.ones(2, 5, 3), torch.ones(2, 0, 3), 4).shape == (2, 0, 4)


def test_points_on_every_scale_do_not_overflow_the_search():
    xyz = (2.0 ** torch.arange(-140, 38).repeat(3))[None, :, None] * torch.eye(3).repeat_interleave(178, 0)
    assert xyz[0, nearest(xyz, torch.zeros(1, 1, 3), 1)].norm() < 1e-18


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: farthest_points(torch.ones(1, 4, 3), 5), "5 of 4"),
        (lambda: farthest_points(torch.ones(4, 3), 2), "shape"),
        (lambda: nearest(torch.ones(1, 0, 3), torch.ones(1, 1, 3), 1), "empty"),
        (lambda: nearest(torch.full((1, 4, 3), np.nan), torch.ones(1, 1, 3), 1), "finite"),
        (lambda: nearest(torch.ones(1, 4, 3), torch.ones(2, 1, 3), 1), "sets of queries"),
        (lambda: ball_query(torch.ones(1, 4, 3), torch.ones(1, 1, 3), 1.0, 0), "k of 1"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(PointsightError, match=cause):
        call()
