"""PointNet (Qi, Su, Mo and Guibas, 2017). The defaults are the paper's."""

from __future__ import annotations

from typing import Literal

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from pointsight.models.backbones.base import Backbone, BackboneSettings, Encoding
from pointsight.models.perceptrons import Head, SharedMlp
from pointsight.models.set_abstraction import Points, Widths


class PointNetSettings(BackboneSettings):
    name: Literal["pointnet"] = "pointnet"
    local: Widths = (64, 64)  # between the two T-Nets; gives each point's feature
    whole: Widths = (64, 128, 1024)  # before the max-pool
    t_net: Widths | None = (64, 128, 1024)  # None for no T-Nets
    t_net_head: Widths = (512, 256)
    orthogonality: NonNegativeFloat = 0.001  # the weight of that loss

    def build(self, features: int, per_point: bool) -> PointNet:
        return PointNet(self, features, per_point)


class TNet(nn.Module):
    """A matrix for each cloud, which starts as the identity, to multiply its points' vectors by."""

    def __init__(self, size: int, widths: Widths, head: Widths) -> None:
        super().__init__()
        self.pointnet, self.head = SharedMlp([size, *widths]), Head([widths[-1], *head], size * size)
        nn.init.zeros_(self.head.last.weight)

    def forward(self, vectors: Tensor) -> Tensor:
        size = vectors.shape[2]
        return self.head(self.pointnet.pooled(vectors)).view(-1, size, size) + torch.eye(size, device=vectors.device)


def orthogonality_loss(matrices: Tensor) -> Tensor:
    """The mean over the batch of ‖I - A Aᵀ‖²."""
    return (matrices @ matrices.mT - torch.eye(matrices.shape[1], device=matrices.device)).square().sum((1, 2)).mean()


class PointNet(Backbone):
    def __init__(self, settings: PointNetSettings, features: int, per_point: bool) -> None:
        super().__init__()
        self.settings, self.per_point = settings, per_point
        self.width, self.point_width = settings.whole[-1], settings.local[-1]
        self.align_input, self.align_features = (
            TNet(size, settings.t_net, settings.t_net_head) if settings.t_net else None
            for size in (3, self.point_width)
        )
        self.local = SharedMlp([3 + features, *settings.local])
        self.whole = SharedMlp([self.point_width, *settings.whole])

    def encode(self, points: Points) -> Encoding:
        _, aligned, penalty = self._point_features(points)
        return Encoding(self.whole.pooled(aligned), aligned if self.per_point else None, penalty)

    @torch.no_grad()
    def critical_points(self, points: Points) -> Tensor:
        """(B, N) whether a point wins a channel of any max-pool. Without the others, the global feature is the same."""
        local, aligned, _ = self._point_features(points)
        pools = [(self.whole, aligned)]
        if self.align_input is not None and self.align_features is not None:
            pools += [(self.align_input.pointnet, points.xyz), (self.align_features.pointnet, local)]
        critical = torch.zeros_like(points.xyz[..., 0], dtype=torch.bool)
        for perceptron, features in pools:
            critical.scatter_(1, perceptron(features).argmax(1), True)
        return critical

    def _point_features(self, points: Points) -> tuple[Tensor, Tensor, Tensor]:
        """Before and after the second T-Net, and its penalty."""
        xyz = points.xyz if self.align_input is None else points.xyz @ self.align_input(points.xyz)
        local, penalty = self.local(torch.cat([xyz, points.features], 2)), points.xyz.new_zeros(())
        if self.align_features is None:
            return local, local, penalty
        matrices = self.align_features(local)
        if torch.is_grad_enabled():
            penalty = self.settings.orthogonality * orthogonality_loss(matrices)
        return local, local @ matrices, penalty
