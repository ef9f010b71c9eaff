import numpy as np
import pytest
import torch

from pointsight.cuda_ops import overlap as device_overlap
from pointsight.ops import overlap
from pointsight.ops.points import ball_query, farthest_points, interpolate
from pointsight.ops.pooling import segment_max


@pytest.fixture
def both(device, on_triton):
    """What an operator gives on the CPU, and with Triton."""

    def run(operator, *arguments):
        with on_triton():
            found = operator(*(a.to(device) if isinstance(a, torch.Tensor) else a for a in arguments))
        return found.cpu(), operator(*arguments)

    return run


def boxes(count, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.uniform((40, -3, -1, 0.3, 0.3, 0.3, -4), (46, 3, 1, 5, 2, 2, 4), (count, 7))
    rows[::4] = np.ceil(rows[::4])  # shared edges and corners
    rows[::4, 6] *= np.pi / 2
    return rows.astype(np.float32)


@pytest.mark.parametrize(
    ("clouds", "points", "count", "spacing"),
    [(0, 4, 2, 0), (1, 1, 1, 0), (2, 7, 7, 0), (3, 301, None, 0.6), (1, 1025, 9, 0), (1, 5001, 9, 0.7)],
)
def test_farthest_points_are_the_cpus(both, clouds, points, count, spacing):
    assert torch.equal(*both(farthest_points, torch.rand(clouds, points, 3), count, spacing))


@pytest.mark.parametrize(
    ("points", "queries", "radius", "k"),
    [(5, 0, 1, 2), (1, 1, np.inf, 1), (3, 2, np.inf, 5), (1101, 3, np.inf, 7), (601, 5, 0.1, 33), (40, 4, 0, 3)],
)
def test_neighbours_are_the_cpus(both, points, queries, radius, k):
    assert torch.equal(*both(ball_query, torch.rand(2, points, 3), torch.rand(2, queries, 3), radius, k))


def test_points_just_past_the_radius_are_left_out(both):
    xyz = torch.tensor([[(1, 2**-11.5, 0), (0.5, 0, 0)]])  # the first's squared distance is the float after 1
    for rows in both(ball_query, xyz, torch.zeros(1, 1, 3), 1.0, 4):
        assert rows.tolist() == [[[1] * 4]]


def test_rows_stay_in_range_for_repeated_and_bad_points(device, on_triton):
    xyz = torch.zeros(1, 6, 3, device=device)
    xyz[0, 4:] = torch.nan
    with on_triton():
        assert sorted(farthest_points(xyz)[0].tolist()) == list(range(6))
        assert set(ball_query(xyz, xyz, 1.0, 8).flatten().tolist()) == set(range(4))


def test_interpolation_is_the_cpus(both):
    torch.testing.assert_close(*both(interpolate, torch.rand(2, 9, 3), torch.randn(2, 9, 5), torch.rand(2, 4, 3)))


@pytest.mark.parametrize(("starts", "channels"), [([0], 3), ([0, 0], 3), ([0, 1], 1), ([0, 3, 3, 74, 75], 67)])
def test_maxima_and_their_gradients_are_the_cpus(both, starts, channels):
    x = torch.randn(starts[-1], channels).round().requires_grad_()  # with ties
    found, wanted = both(segment_max, x, np.array(starts))
    grad = torch.randn_like(wanted)
    assert torch.equal(found, wanted)
    assert torch.equal(*(torch.autograd.grad(out, x, grad)[0] for out in (found, wanted)))


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(("n", "m"), [(0, 3), (1, 1), (37, 19)])
@pytest.mark.parametrize("bev", [False, True])
@pytest.mark.parametrize("operator", [overlap.box_iou, overlap.box_cover])
def test_overlaps_are_the_cpus(device, on_triton, operator, bev, n, m):
    a, b = boxes(n), boxes(m)
    a[5:6, 3], a[6:7, 6], a[7:8, 0], b[9:10, 4], b[10:11, 2] = 0, np.nan, np.inf, -1, np.nan
    with on_triton():
        found = operator(torch.from_numpy(a).to(device), torch.from_numpy(b).to(device), bev)
    np.testing.assert_allclose(found.cpu(), operator(a, b, bev), atol=2e-5)


@pytest.mark.parametrize(("count", "bev"), [(0, True), (1, True), (45, True), (45, False)])
def test_suppression_is_the_cpus(device, on_triton, count, bev):
    rows, scores = torch.from_numpy(boxes(count)), torch.rand(count).round(decimals=1)
    with on_triton():
        kept = overlap.suppress(rows.to(device), scores.to(device), 0.21, bev)
    assert kept.tolist() == overlap.suppress(rows.numpy(), scores.numpy(), 0.21, bev).tolist()


def test_boxes_with_no_score_suppress_nothing(device):
    rows = torch.from_numpy(boxes(1)).repeat(4, 1).to(device)
    kept, live = device_overlap.suppress(rows, torch.tensor([-torch.inf, 0.1, torch.nan, 0.3], device=device), 0.5)
    assert (kept.tolist(), live.item()) == ([3, -1, -1, -1], 1)
