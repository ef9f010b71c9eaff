"""Our classifiers' weights run as PointNets are usually written: in plain eager PyTorch, one operator at a time."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from pointsight.models.backbones.pointnet import PointNet
from pointsight.models.shapes import Classifier


def eager_logits(network: Classifier, xyz: Tensor) -> Tensor:
    """For PointNet with T-Nets, and for PointNet++ with single- or multi-scale grouping."""
    encode = _pointnet if isinstance(network.backbone, PointNet) else _pointnet2
    return _head(network.head, encode(network.backbone, xyz))


def _pointnet(net: Any, xyz: Tensor) -> Tensor:
    def aligned(t_net: Any, x: Tensor) -> Tensor:
        size = x.shape[2]
        return x @ (_head(t_net.head, _layers(t_net.pointnet, x).amax(1)).view(-1, size, size) + torch.eye(size))

    return _layers(net.whole, aligned(net.align_features, _layers(net.local, aligned(net.align_input, xyz)))).amax(1)


def _pointnet2(net: Any, xyz: Tensor) -> Tensor:
    features, clouds = xyz[..., :0], torch.arange(len(xyz))[:, None, None]
    for level in net.down:
        centres, parts = _farthest(xyz, level.centres), []
        distances = torch.cdist(centres, xyz)
        for scale in level.scales:
            near, rows = distances.topk(scale.ball.neighbours, largest=False)
            rows = torch.where(near <= scale.ball.radius, rows, rows[..., :1])
            pairs = scale.of_offset((xyz[clouds, rows] - centres[:, :, None]) / scale.ball.radius)
            if scale.of_neighbour is not None:
                pairs += scale.of_neighbour(features[clouds, rows])
            parts.append(_layers(scale.rest, pairs.relu_()).amax(2))
        xyz, features = centres, torch.cat(parts, 2)
    return _layers(net.whole.pointnet, torch.cat([xyz, features], 2)).amax(1)


def _farthest(xyz: Tensor, count: int) -> Tensor:
    gaps, clouds, samples = torch.full(xyz.shape[:2], torch.inf), torch.arange(len(xyz)), [xyz[:, 0]]
    for _ in range(count - 1):
        gaps = torch.minimum(gaps, (xyz - samples[-1][:, None]).square().sum(2))
        samples.append(xyz[clouds, gaps.argmax(1)])
    return torch.stack(samples, 1)


def _layers(perceptron: Any, x: Tensor) -> Tensor:
    rows = x.flatten(0, -2)
    for layer in perceptron:
        rows = layer.norm(rows @ layer.weight[0]).relu_()
    return rows.unflatten(0, x.shape[:-1])


def _head(head: Any, x: Tensor) -> Tensor:
    return functional.linear(_layers(head.hidden, x), head.last.weight[0].T, head.last.bias)
