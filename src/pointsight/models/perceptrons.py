"""The perceptrons that PointNets are made of. A layer is a linear map, batch norm and a ReLU."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pointsight.models.layers import SparseLayer
from pointsight.ops.perceptron import PooledPerceptron, moments, pooled_products


class SharedMlp(nn.Sequential):
    """The same perceptron for every point. `widths` starts with the input's."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(*(SparseLayer(*pair) for pair in pairwise(widths)))
        self._kernel: PooledPerceptron | None = None

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, -2)).unflatten(0, features.shape[:-1])

    def pooled(self, features: Tensor) -> Tensor:
        """`self(features).amax(-2)`, without ever holding the last layer's output for every point."""
        if not len(self):
            return features.amax(-2)
        groups = features.reshape(-1, *features.shape[-2:])
        if kernel := self.kernel(features):
            pooled = kernel(groups)
        else:
            *hidden, last = self
            rows = groups.flatten(0, 1)
            for layer in hidden:
                rows = layer(rows)
            pooled = _pooled_layer(last, rows.unflatten(0, groups.shape[:2]))
        return pooled.reshape(*features.shape[:-2], pooled.shape[1])

    def kernel(self, features: Tensor) -> PooledPerceptron | None:
        """The layers and the max-pool as one kernel, if this is inference on a CPU."""
        if self.training or torch.is_grad_enabled() or not features.is_cpu or not len(self):
            return None
        filters = [layer.folded() for layer in self if isinstance(layer, SparseLayer)]
        if self._kernel is None or self._kernel.filters != filters:
            self._kernel = PooledPerceptron(filters)
        return self._kernel


def _pooled_layer(layer: nn.Module, groups: Tensor) -> Tensor:
    """The norm is folded into the weights in training too, since a batch's statistics follow from the input's."""
    assert isinstance(layer, SparseLayer) and layer.norm is not None
    norm, weight, rows = layer.norm, layer.weight[0], groups.flatten(0, 1)
    mean, variance = norm.running_mean, norm.running_var
    assert mean is not None and variance is not None and norm.momentum is not None
    if norm.training and len(rows) > 1:
        running_mean, running_variance, (mean, variance) = mean, variance, moments(rows, weight)
        running_mean.lerp_(mean.detach(), norm.momentum)
        running_variance.lerp_(variance.detach() * (len(rows) / (len(rows) - 1)), norm.momentum)
    scale = norm.weight * torch.rsqrt(variance + norm.eps)
    return (pooled_products(groups, weight * scale) + (norm.bias - mean * scale)).relu()


class ContextMlp(nn.Module):
    """A perceptron of each point's features and its cloud's `context`, whose share is worked out once for the cloud."""

    def __init__(self, width: int, context: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.of_point = SparseLayer(width, widths[0])
        self.of_context = SparseLayer(context, widths[0], plain=True)
        self.rest = SharedMlp(widths)

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        shift = self.of_context(context).to(features.dtype)[:, None].expand(-1, features.shape[1], -1)
        first = self.of_point(features.flatten(0, 1), residual=shift.flatten(0, 1))
        return self.rest(first).unflatten(0, features.shape[:2])


class Head(nn.Module):
    """A perceptron, dropout, and a linear layer whose outputs start small."""

    def __init__(self, widths: Sequence[int], outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.hidden, self.dropout = SharedMlp(widths), nn.Dropout(dropout)
        self.last = SparseLayer(widths[-1], outputs, plain=True)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.dropout(self.hidden(features.flatten(0, -2)))
        return self.last(hidden).float().unflatten(0, features.shape[:-1])


class PointHead(nn.Module):
    """Outputs (B, N, outputs) for each point, from its features and its cloud's context."""

    def __init__(self, width: int, context: int, widths: Sequence[int], outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.mix, self.head = ContextMlp(width, context, widths[:1]), Head(widths, outputs, dropout)

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        return self.head(self.mix(features, context))
