"""PointNet++'s layers, on batches of points (B, N, 3) with features (B, N, C)."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor, nn

from pointsight.models.layers import SparseLayer
from pointsight.ops.points import ball_query, farthest_points, group, interpolate
from pointsight.ops.pooling import segment_max


class Points(NamedTuple):
    xyz: Tensor
    features: Tensor


class Ball(BaseModel):
    """A neighbourhood, and the widths of the perceptron that reads it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    radius: float = Field(gt=0)
    neighbours: int = Field(ge=1, le=256)
    widths: tuple[PositiveInt, ...] = Field(min_length=1)


class SharedMlp(nn.Sequential):
    """The same perceptron for every point."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(*(SparseLayer(*pair) for pair in pairwise(widths)))

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, -2)).unflatten(0, features.shape[:-1])


class LocalPointNet(nn.Module):
    """For each centre, the maximum over its ball of a perceptron of each neighbour's features and offset.

    With `centre_width`, the perceptron also reads the centre's own features.
    """

    def __init__(self, width: int, ball: Ball, centre_width: int = 0) -> None:
        super().__init__()
        self.ball = ball
        self.of_neighbour = nn.Linear(width, ball.widths[0])
        self.of_offset = nn.Linear(3, ball.widths[0], bias=False)
        self.of_centre = nn.Linear(centre_width, ball.widths[0], bias=False) if centre_width else None
        self.rest = SharedMlp(ball.widths)
        nn.init.normal_(self.of_offset.weight)  # three numbers must be heard among many features

    def forward(self, points: Points, centres: Tensor, centre_features: Tensor | None = None) -> Tensor:
        radius, k = self.ball.radius, self.ball.neighbours
        # The first layer is linear, so it is applied before grouping: once for each point, not for each pair.
        neighbour = self.of_neighbour(points.features) + self.of_offset(points.xyz / radius)
        centre = self.of_offset(centres / -radius)
        if self.of_centre is not None:
            centre = centre + self.of_centre(centre_features)
        pairs = (group(neighbour, ball_query(points.xyz, centres, radius, k)) + centre[:, :, None]).relu_()
        pairs = self.rest(pairs).flatten(0, 2)
        pooled = segment_max(pairs, np.arange(0, len(pairs) + 1, k))
        return pooled.unflatten(0, centres.shape[:2])


class SetConv(nn.Module):
    """Set abstraction. Centres are sampled to a spacing, not to a count, so a crop and a whole sweep look alike."""

    def __init__(self, width: int, spacing: float, ball: Ball) -> None:
        super().__init__()
        self.spacing = spacing
        self.pointnet = LocalPointNet(width, ball)

    def forward(self, points: Points) -> Points:
        centres = group(points.xyz, farthest_points(points.xyz, spacing=self.spacing))
        return Points(centres, self.pointnet(points, centres))


class SetUpConv(nn.Module):
    """Learned upsampling: each fine point pools the coarse ones around it, and mixes in its own features."""

    def __init__(self, coarse_width: int, fine_width: int, ball: Ball) -> None:
        super().__init__()
        self.pointnet = LocalPointNet(coarse_width, ball)
        self.mix = SharedMlp([ball.widths[-1] + fine_width, ball.widths[-1]])

    def forward(self, coarse: Points, fine: Points) -> Points:
        return Points(fine.xyz, self.mix(torch.cat([self.pointnet(coarse, fine.xyz), fine.features], 2)))


class FeaturePropagation(nn.Module):
    """Upsampling by interpolation. `widths` starts with the coarse and fine widths' sum."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.mix = SharedMlp(widths)

    def forward(self, coarse: Points, fine: Points) -> Points:
        return Points(fine.xyz, self.mix(torch.cat([interpolate(*coarse, fine.xyz), fine.features], 2)))
