"""PointNet++ (Qi, Yi, Su and Guibas, 2017). The defaults are the paper's, for shapes in the unit ball."""

from __future__ import annotations

from typing import Literal

import torch
from pydantic import Field
from torch import nn

from pointsight.errors import PointsightError
from pointsight.models.backbones.base import Backbone, BackboneSettings, Encoding
from pointsight.models.perceptrons import ContextMlp
from pointsight.models.set_abstraction import (
    Ball,
    FeaturePropagation,
    GlobalAbstraction,
    Level,
    Points,
    SetAbstraction,
    Widths,
)


class PointNet2Settings(BackboneSettings):
    name: Literal["pointnet2"] = "pointnet2"
    levels: tuple[Level, ...] = Field(
        default=(
            Level(centres=512, balls=(Ball(radius=0.2, neighbours=32, widths=(64, 64, 128)),)),
            Level(centres=128, balls=(Ball(radius=0.4, neighbours=64, widths=(128, 128, 256)),)),
        ),
        min_length=1,
    )
    whole: Widths = (256, 512, 1024)  # over the last level
    whole_raw: Widths | None = None  # over the input points, for multi-resolution grouping
    up: tuple[Widths, ...] = ((256, 256), (256, 128), (128, 128, 128))  # onto each level, coarsest first, and the input

    def build(self, features: int, per_point: bool) -> PointNet2:
        if per_point and len(self.up) != len(self.levels) + 1:
            raise PointsightError(f"{len(self.levels)} levels need {len(self.levels) + 1} lists of widths in `up`")
        return PointNet2(self, features, per_point)


class PointNet2(Backbone):
    def __init__(self, settings: PointNet2Settings, features: int, per_point: bool) -> None:
        super().__init__()
        widths = [features, *(level.width for level in settings.levels)]
        self.down = nn.ModuleList(
            SetAbstraction(*pair, features) for pair in zip(widths, settings.levels, strict=False)
        )
        self.whole = GlobalAbstraction(widths[-1], settings.whole)
        self.whole_raw = GlobalAbstraction(features, settings.whole_raw) if settings.whole_raw else None
        self.width = settings.whole[-1] + (settings.whole_raw[-1] if settings.whole_raw else 0)
        self.spread, self.up = None, nn.ModuleList()
        if per_point:
            self.spread, self.point_width = ContextMlp(widths[-1], self.width, settings.up[0]), settings.up[0][-1]
            for skip, up in zip([*widths[-2:0:-1], 3 + features], settings.up[1:], strict=True):
                self.up.append(FeaturePropagation([self.point_width + skip, *up]))
                self.point_width = up[-1]

    def encode(self, points: Points) -> Encoding:
        levels = [points]
        for abstraction in self.down:
            levels.append(abstraction(levels[-1], points))
        whole, penalty = self.whole(levels[-1]), points.xyz.new_zeros(())
        if self.whole_raw is not None:
            whole = torch.cat([whole, self.whole_raw(points)], 1)
        if self.spread is None:
            return Encoding(whole, None, penalty)
        levels[0], top = Points(points.xyz, torch.cat(points, 2)), levels.pop()
        coarse = Points(top.xyz, self.spread(top.features, whole))
        for propagate, fine in zip(self.up, reversed(levels), strict=True):
            coarse = propagate(coarse, fine)
        return Encoding(whole, coarse.features, penalty)
