"""What the classifier and the segmenters need of a point backbone."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from pointsight.models.set_abstraction import Points
from pointsight.ops.order import spatial_order
from pointsight.ops.points import group


class Encoding(NamedTuple):
    whole: Tensor  # (B, width) of each cloud
    each: Tensor | None  # (B, N, point_width) of each point, if the backbone was built `per_point`
    penalty: Tensor  # a scalar that training adds to its loss


class Backbone(nn.Module, ABC):
    width: int
    point_width: int

    def forward(self, points: Points) -> Encoding:
        """Inference sorts the points first, so that their order cannot change which ones a backbone samples."""
        if self.training:
            return self.encode(points)
        order = spatial_order(points.xyz)
        whole, each, penalty = self.encode(Points(group(points.xyz, order), group(points.features, order)))
        return Encoding(whole, None if each is None else group(each, order.argsort(1)), penalty)

    @abstractmethod
    def encode(self, points: Points) -> Encoding: ...


class BackboneSettings(BaseModel, ABC):
    """Each subclass gives `name` a Literal of its own, by which recipes and weights files choose it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str

    @abstractmethod
    def build(self, features: int, per_point: bool) -> Backbone:
        """For points with that many features beside their position."""
