"""PointNet++'s layers, on batches of points (B, N, 3) with features (B, N, C)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor, nn

from pointsight.models.perceptrons import SharedMlp
from pointsight.ops.points import ball_query, farthest_points, group, interpolate

Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]  # of a perceptron's layers, without its input


class Points(NamedTuple):
    xyz: Tensor
    features: Tensor

    @classmethod
    def bare(cls, xyz: Tensor) -> Points:
        return cls(xyz, xyz[..., :0])


class Ball(BaseModel):
    """A neighbourhood, and the widths of the perceptron that reads it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    radius: float = Field(gt=0)
    neighbours: int = Field(ge=1, le=256)
    widths: Widths


class Level(BaseModel):
    """One ball is single-scale grouping, several are multi-scale, and `raw` makes it multi-resolution."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    centres: PositiveInt
    balls: tuple[Ball, ...] = Field(min_length=1, description="Of the level below")
    raw: Ball | None = Field(default=None, description="Of the input points")

    @property
    def width(self) -> int:
        return sum(ball.widths[-1] for ball in (*self.balls, self.raw) if ball)


class LocalPointNet(nn.Module):
    """For each centre, the maximum over its ball of a perceptron of each neighbour's features and offset.

    With `centre_width`, the perceptron also reads the centre's own features. Its first layer has no norm, so that
    features can pass it before they are grouped: once for each point, not for each pair.
    """

    def __init__(self, width: int, ball: Ball, centre_width: int = 0) -> None:
        super().__init__()
        self.ball = ball
        self.of_neighbour = nn.Linear(width, ball.widths[0]) if width else None
        self.of_offset = nn.Linear(3, ball.widths[0], bias=not width)
        self.of_centre = nn.Linear(centre_width, ball.widths[0], bias=False) if centre_width else None
        self.rest = SharedMlp(ball.widths)
        nn.init.normal_(self.of_offset.weight)  # three numbers must be heard among many features

    def forward(self, points: Points, centres: Tensor, centre_features: Tensor | None = None) -> Tensor:
        rows = ball_query(points.xyz, centres, self.ball.radius, self.ball.neighbours)
        if kernel := self.rest.kernel(centres):
            neighbour = self.of_offset(points.xyz / self.ball.radius)
            centre = centres / -self.ball.radius @ self.of_offset.weight.T
            if self.of_neighbour is not None:
                neighbour += self.of_neighbour(points.features)
            if self.of_centre is not None:
                centre += self.of_centre(centre_features)
            rows += neighbour.shape[1] * torch.arange(len(rows))[:, None, None]
            pooled = kernel(neighbour.flatten(0, 1), rows.flatten(0, 1), centre.flatten(0, 1))
            return pooled.unflatten(0, centres.shape[:2])
        # Offsets are taken before the layer here, whose 16-bit arithmetic on a GPU would lose them among the positions.
        pairs = self.of_offset((group(points.xyz, rows) - centres[:, :, None]).flatten(0, 2) / self.ball.radius)
        if self.of_neighbour is not None:
            pairs += group(self.of_neighbour(points.features), rows).flatten(0, 2)
        if self.of_centre is not None:
            pairs += self.of_centre(centre_features).flatten(0, 1).repeat_interleave(rows.shape[2], 0)
        return self.rest.pooled(pairs.relu_().unflatten(0, rows.shape))


class SetAbstraction(nn.Module):
    """Farthest points as centres, each with the features of its balls side by side. `raw` is the network's input."""

    def __init__(self, width: int, level: Level, raw_width: int = 0) -> None:
        super().__init__()
        self.centres = level.centres
        self.scales = nn.ModuleList(LocalPointNet(width, ball) for ball in level.balls)
        self.of_raw = LocalPointNet(raw_width, level.raw) if level.raw else None

    def forward(self, points: Points, raw: Points | None = None) -> Points:
        centres = group(points.xyz, farthest_points(points.xyz, min(self.centres, points.xyz.shape[1])))
        return Points(centres, self.at(points, centres, raw))

    def at(self, points: Points, centres: Tensor, raw: Points | None = None) -> Tensor:
        parts = [scale(points, centres) for scale in self.scales]
        if self.of_raw is not None:
            parts.append(self.of_raw(raw, centres))
        return torch.cat(parts, 2) if len(parts) > 1 else parts[0]


class GlobalAbstraction(nn.Module):
    """One feature (B, C) for each cloud: a PointNet of all its points' positions and features."""

    def __init__(self, width: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.pointnet = SharedMlp([3 + width, *widths])

    def forward(self, points: Points) -> Tensor:
        return self.pointnet.pooled(torch.cat(points, 2))


class SetConv(nn.Module):
    """Set abstraction with centres sampled to a spacing, not to a count, so a crop and a whole sweep look alike."""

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
