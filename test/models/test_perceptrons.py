import copy

import numba
import pytest
import torch
from torch import nn

from pointsight.models.perceptrons import SharedMlp
from pointsight.models.set_abstraction import Ball, LocalPointNet, Points


def unsettled(module):
    """Norms that are far from the identity, some with a negative scale, which turns a maximum into a minimum."""
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm1d):
            for value in (norm.weight.data, norm.bias.data, norm.running_mean):
                value.normal_()
            norm.running_var.uniform_(0.5, 2)
    return module


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("widths", [(3, 7), (5, 16, 48, 80), (64, 32, 200), (9,)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 301), (5, 13), (2, 3, 97), (0, 4)])
def test_the_fused_kernel_equals_the_layers_and_their_maximum(widths, shape, monkeypatch):
    mlp, x = unsettled(SharedMlp(widths)).eval(), torch.randn(*shape, widths[0])
    with torch.no_grad():
        expected = mlp(x).amax(-2)
        torch.testing.assert_close(mlp.pooled(x), expected)
        monkeypatch.setattr(numba, "get_num_threads", lambda: 3)  # shares of the work, on however many threads
        torch.testing.assert_close(mlp.pooled(x), expected)


@pytest.mark.parametrize("learning", [True, False])
def test_gradients_through_the_winners_equal_those_through_every_point(learning):
    fused = unsettled(SharedMlp([6, 16, 40])).train(learning)
    plain, x, direction = copy.deepcopy(fused), torch.randn(7, 19, 6), torch.randn(7, 40)
    results = []
    for mlp, run in ((fused, fused.pooled), (plain, lambda x: plain(x).amax(1))):
        given = x.clone().requires_grad_()
        out = run(given)
        (out * direction).sum().backward()
        results.append([out, given.grad, *(p.grad for p in mlp.parameters()), *mlp.buffers()])
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-4)


def test_the_kernel_follows_new_weights():
    mlp, other, x = SharedMlp([3, 16]).eval(), SharedMlp([3, 16]).eval(), torch.randn(2, 9, 3)
    with torch.no_grad():
        mlp.pooled(x)
        mlp.load_state_dict(other.state_dict())
        assert torch.equal(mlp.pooled(x), other.pooled(x))


@pytest.mark.parametrize(("width", "centre_width"), [(0, 0), (5, 0), (5, 4)])
def test_fused_balls_equal_grouped_ones(width, centre_width):
    net = unsettled(LocalPointNet(width, Ball(radius=0.45, neighbours=110, widths=(24, 16, 33)), centre_width)).eval()
    points, centres = Points(torch.rand(3, 400, 3), torch.randn(3, 400, width)), 1.6 * torch.rand(3, 30, 3)
    own = torch.randn(3, 30, centre_width)
    grouped = net(points, centres, own)
    with torch.no_grad():
        torch.testing.assert_close(net(points, centres, own), grouped, atol=1e-4, rtol=1e-4)
