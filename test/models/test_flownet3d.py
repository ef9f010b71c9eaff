import numpy as np
import torch

from pointsight.models.flownet3d import FlowNet3D, FlowNet3DSettings
from pointsight.models.set_abstraction import Ball, LocalPointNet, Points


def test_a_local_pointnet_is_the_published_perceptron_of_grouped_inputs():
    torch.manual_seed(0)
    layer = LocalPointNet(5, Ball(radius=0.9, neighbours=60, widths=(8, 12)), centre_width=2).eval()
    xyz, features, own = torch.randn(2, 60, 3), torch.randn(2, 60, 5, requires_grad=True), torch.randn(2, 10, 2)
    centres = xyz[:, :10]
    ours = layer(Points(xyz, features), centres, own)

    offsets = xyz[:, None] - centres[:, :, None]
    inputs = torch.cat(
        [features[:, None].expand(-1, 10, -1, -1), offsets / 0.9, own[:, :, None].expand(-1, -1, 60, -1)], 3
    )
    first = torch.cat([layer.of_neighbour.weight, layer.of_offset.weight, layer.of_centre.weight], 1)
    pairs = layer.rest((inputs @ first.T + layer.of_neighbour.bias).relu())
    plain = pairs.masked_fill(offsets.norm(dim=3, keepdim=True) > 0.9, -np.inf).amax(2)
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(output.sum(), features)[0] for output in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_every_weight_learns_and_the_origin_does_not_matter():
    torch.manual_seed(0)
    network = FlowNet3D(FlowNet3DSettings())
    previous, current = (Points(torch.randn(2, size, 3) * 2, torch.randn(2, size, 8)) for size in (150, 200))
    moved, logit = network(previous, current)
    assert moved.shape == (2, 200, 3) and logit.shape == (2, 200)
    (moved.square().sum() + logit.square().sum()).backward()
    assert all(parameter.grad.any() for parameter in network.parameters())
    elsewhere, _ = network(*(Points(points.xyz + 8, points.features) for points in (previous, current)))
    torch.testing.assert_close(elsewhere, moved, atol=1e-2, rtol=0)
