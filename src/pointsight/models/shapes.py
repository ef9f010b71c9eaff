"""Networks for single objects with z up, on any point backbone: a classifier and a part segmenter."""

from typing import Annotated

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor
from torch.nn.functional import one_hot

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.models.backbones import AnyBackbone
from pointsight.models.backbones.pointnet import PointNet, PointNetSettings
from pointsight.models.perceptrons import Head, PointHead
from pointsight.models.set_abstraction import Points, Widths
from pointsight.models.weights import Network
from pointsight.ops.order import spatial_order
from pointsight.ops.points import farthest_points, nearest


class PointModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    backbone: AnyBackbone = PointNetSettings()
    points: PositiveInt = Field(default=1024, description="The most that the backbone reads at once")
    head: Widths = (512, 256)
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.4


class ClassifierSettings(PointModelSettings):
    classes: tuple[str, ...] = Field(default=(), description="Training takes them from the data")


class PartSettings(PointModelSettings):
    parts: dict[str, tuple[int, ...]] = Field(default={}, description="Each category's; training finds them")


def checked(xyz: ArrayLike) -> Floats:
    """A user's points (N, 3), as float64."""
    points = np.asarray(xyz, np.float64)
    if points.ndim != 2 or points.shape[1] != 3 or not len(points) or not np.isfinite(points).all():
        raise PointsightError(f"points must be finite numbers of shape (N, 3), with N of 1 or more; got {points.shape}")
    return points


def standardise(xyz: ArrayLike, count: int) -> tuple[Tensor, Tensor]:
    """A shape centred and scaled into the unit ball (N, 3), and `count` evenly spread rows of it, or all."""
    points = checked(xyz)
    points = points - points.mean(0)
    shape = torch.from_numpy(points / (np.linalg.norm(points, axis=1).max() or 1)).float()
    if len(shape) <= count:
        return shape, torch.arange(len(shape))
    order = spatial_order(shape[None])[0]  # so that the sample does not depend on which point came first
    return shape, order[farthest_points(shape[order][None], count)[0]]


class Classifier(Network):
    KIND = "point_classifier"
    SETTINGS = ClassifierSettings

    def __init__(self, settings: ClassifierSettings) -> None:
        super().__init__(settings)
        self.backbone = settings.backbone.build(0, per_point=False)
        self.head = Head([self.backbone.width, *settings.head], len(settings.classes), settings.dropout)

    def forward(self, xyz: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, classes) of shapes (B, N, 3) in the unit ball, and the backbone's penalty."""
        whole, _, penalty = self.backbone(Points.bare(xyz))
        return self.head(whole), penalty

    @torch.no_grad()
    def classify(self, xyz: ArrayLike) -> dict[str, float]:
        """Each class's probability, likeliest first, for one object's points (N, 3) in any unit and place."""
        shape, rows = standardise(xyz, self.settings.points)
        chances = self(shape[rows][None].to(self.head.last.weight.device))[0][0].softmax(0).tolist()
        return dict(sorted(zip(self.settings.classes, chances, strict=True), key=lambda pair: -pair[1]))

    def critical_points(self, xyz: ArrayLike) -> Mask:
        """(N,) which of an object's points decide its global feature."""
        if not isinstance(self.backbone, PointNet):
            raise PointsightError(f"only PointNet has critical points, and this is {self.settings.backbone.name}")
        shape, rows = standardise(xyz, self.settings.points)
        critical = self.backbone.critical_points(Points.bare(shape[rows][None].to(self.head.last.weight.device)))
        return np.isin(np.arange(len(shape)), rows[critical[0].cpu()])


class PartSegmenter(Network):
    KIND = "part_segmenter"
    SETTINGS = PartSettings

    def __init__(self, settings: PartSettings) -> None:
        super().__init__(settings)
        self.backbone = settings.backbone.build(0, per_point=True)
        self.outputs = [(category, part) for category, parts in settings.parts.items() for part in parts]
        context = self.backbone.width + len(settings.parts)
        self.head = PointHead(self.backbone.point_width, context, settings.head, len(self.outputs), settings.dropout)
        foreign = [[owner != category for owner, _ in self.outputs] for category in settings.parts]
        self.foreign: Tensor
        self.register_buffer("foreign", torch.tensor(foreign), persistent=False)

    def forward(self, xyz: Tensor, category: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, N, outputs), -inf for the parts of other categories than each shape's (B,); and the penalty."""
        whole, each, penalty = self.backbone(Points.bare(xyz))
        logits = self.head(each, torch.cat([whole, one_hot(category, len(self.foreign))], 1))
        return logits.masked_fill(self.foreign[category][:, None], -torch.inf), penalty

    @torch.no_grad()
    def segment(self, xyz: ArrayLike, category: str) -> Ints:
        """(N,) the part, by its number in the training data, of each of one object's points (N, 3)."""
        categories, device = list(self.settings.parts), self.foreign.device
        if category not in categories:
            raise PointsightError(f"these weights know the parts of {', '.join(categories)}, but not of '{category}'")
        shape, rows = standardise(xyz, self.settings.points)
        logits, _ = self(shape[rows][None].to(device), torch.tensor([categories.index(category)], device=device))
        outputs = logits[0].argmax(1).cpu()[nearest(shape[rows][None], shape[None], 1)[0, :, 0]]
        return np.array([part for _, part in self.outputs])[outputs.numpy()]
