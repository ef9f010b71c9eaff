"""Segment the object, move to its centroid, correct the centre, estimate the amodal box, and refine it."""

from __future__ import annotations

from typing import NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat
from torch import Tensor

from pointsight.geometry.labels import STREET_BOXES
from pointsight.models.backbones import AnyBackbone
from pointsight.models.backbones.pointnet import PointNetSettings
from pointsight.models.frustum.amodal import Amodal
from pointsight.models.frustum.cues import OBJECT_FEATURES, POINT_FEATURES, VIEW_FEATURES, Cues
from pointsight.models.frustum.frustums import Frustums, choose, take
from pointsight.models.frustum.refine import Refiner
from pointsight.models.perceptrons import ContextMlp, Head, SharedMlp
from pointsight.models.set_abstraction import Points
from pointsight.models.weights import Network

Size = tuple[PositiveFloat, PositiveFloat, PositiveFloat]
# A car, a van, a lorry, a bus, someone standing, someone seated or small, and a rider.
SIZES = (
    *((3.9, 1.63, 1.53), (5.0, 1.9, 2.1), (7.0, 2.4, 3.0), (12.0, 2.6, 3.3)),
    *((0.8, 0.65, 1.75), (0.65, 0.5, 1.2), (1.76, 0.6, 1.73)),
)


class FrustumNetworkSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    classes: tuple[str, ...] = Field(default=STREET_BOXES, min_length=1)
    sizes: tuple[Size, ...] = Field(default=SIZES, min_length=1, description="Templates: length, width, height")
    headings: int = Field(default=12, ge=2, le=360, description="Bins")
    points: int = Field(default=320, ge=16, le=8192, description="Of each frustum")
    object_points: int = Field(default=144, ge=16, le=8192, description="Of each object, and around each box")
    segmenter: AnyBackbone = PointNetSettings(local=(64, 64), whole=(128, 192), t_net=None)
    estimator: AnyBackbone = PointNetSettings(local=(64,), whole=(128, 256), t_net=None)


class Lifted(NamedTuple):
    """In each frustum's frame."""

    rows: Tensor  # (B, 7)
    fit: Tensor  # (B,) 0–1: low where the frustum shows no object, or the box is likely to fit it badly
    mask: Tensor  # (B, N) the chance that each point is the object's; 0 for a repeat


class FrustumNetwork(Network):
    KIND = "frustum"
    SETTINGS = FrustumNetworkSettings
    settings: FrustumNetworkSettings

    def __init__(self, settings: FrustumNetworkSettings) -> None:
        super().__init__(settings)
        classes = len(settings.classes)
        self.segmenter = settings.segmenter.build(POINT_FEATURES + classes, per_point=True)
        self.mix = ContextMlp(self.segmenter.point_width, self.segmenter.width + classes, [128])
        self.mask = Head([128, 64], 1)
        self.t_net = SharedMlp([3 + OBJECT_FEATURES, 64, 128])
        self.centre = Head([128 + VIEW_FEATURES + classes, 128, 64], 3)
        self.estimator = settings.estimator.build(OBJECT_FEATURES, per_point=False)
        outputs = Amodal.outputs(settings.headings, len(settings.sizes))
        self.box = Head([self.estimator.width + VIEW_FEATURES + classes, 256, 256], outputs)
        self.refiner = Refiner(settings.object_points)
        self.sizes: Tensor
        self.register_buffer("sizes", torch.tensor(settings.sizes), persistent=False)

    def forward(self, frustums: Frustums) -> Lifted:
        cues = Cues(frustums, len(self.settings.classes))
        mask = self.segment(cues).sigmoid()
        rows, fit = self.refiner.look_twice(cues, mask, self.estimate(cues, mask).rows())
        return Lifted(rows, fit, mask * frustums.distinct)

    def segment(self, cues: Cues) -> Tensor:
        """(B, N) logits."""
        encoding = self.segmenter(Points(*cues.for_segmentation()))
        return self.mask(self.mix(encoding.each, torch.cat([encoding.whole, cues.one_hot], 1)))[..., 0]

    def estimate(self, cues: Cues, mask: Tensor) -> Amodal:
        """From the points whose chance (B, N) is over a half, or near the best if none is."""
        chosen = (mask >= (0.8 * mask.amax(1, keepdim=True)).clamp_max(0.5)) & cues.frustums.distinct
        columns = choose(chosen, self.settings.object_points)
        xyz, features = take(cues.frustums.xyz, columns), take(cues.of_object, columns)
        centroid = xyz.mean(1)
        pooled = self.t_net.pooled(torch.cat([xyz - centroid[:, None], features], 2))
        centre = centroid + self.centre(torch.cat([pooled, cues.seen_from(centroid, chosen)], 1))
        whole = self.estimator(Points(xyz - centre.detach()[:, None], features)).whole
        values = self.box(torch.cat([whole, cues.seen_from(centre.detach(), chosen)], 1))
        return Amodal.split(centre, values, self.settings.headings, self.sizes)
