"""One sparse U-Net that labels voxels and votes for objects, and the box network that finishes each object."""

from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.labels import STREET_BOXES, STREET_LABELS
from pointsight.models.boxnet import CONTEXT, MARGIN, BoxNet, Crops
from pointsight.models.features import FEATURES
from pointsight.models.layers import SparseLayer
from pointsight.models.unet import SparseUNet
from pointsight.models.weights import Network
from pointsight.ops.proposals import cluster_votes

MAX_CLASSES = 31
APART = 1024.0  # metres by which the votes of different groups are moved apart while they are clustered


class VotingSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    labels: tuple[str, ...] = Field(default=STREET_LABELS, min_length=1, max_length=MAX_CLASSES)
    boxes: tuple[str, ...] = Field(default=STREET_BOXES, max_length=MAX_CLASSES)
    voxel: PositiveFloat = 0.2  # metres
    widths: tuple[PositiveInt, ...] = Field(default=(32, 48, 64, 96, 96), min_length=1, max_length=8)
    depths: tuple[NonNegativeInt, ...] = (0, 1, 2, 2, 1)
    features: PositiveInt = 48  # what the U-Net hands to the heads
    box_width: PositiveInt = 64
    box_points: PositiveInt = 160
    calibration: dict[str, tuple[float, float]] = {}  # by box class: the slope and offset of the score's logit

    @model_validator(mode="after")
    def _check(self) -> "VotingSettings":
        if len(self.widths) != len(self.depths):
            raise ValueError("widths and depths need one entry for each level")
        if any(len(set(names)) < len(names) for names in (self.labels, self.boxes)):
            raise ValueError("a class is listed twice")
        return self


class VoxelOutput(NamedTuple):
    features: Tensor  # (V, features)
    labels: Tensor  # (V, labels) logits
    objects: Tensor  # (V, 1 + boxes) logits, background first


class VotingNetwork(Network):
    KIND, SETTINGS = "voting", VotingSettings
    CROP_MARGIN, CONTEXT_WIDTH = MARGIN, CONTEXT  # of the box network
    settings: VotingSettings

    def __init__(self, settings: VotingSettings) -> None:
        super().__init__(settings)
        features = settings.features
        self.backbone = self._make_backbone()
        self.labels = SparseLayer(features, len(settings.labels), plain=True)
        self.objects = SparseLayer(features, 1 + len(settings.boxes), plain=True)
        self.voter = nn.Sequential(SparseLayer(features, 96), SparseLayer(96, 9, plain=True))
        self.boxnet = BoxNet(features, len(settings.boxes), settings.box_width, self.CONTEXT_WIDTH)

    def _make_backbone(self) -> nn.Module:
        return SparseUNet(FEATURES, self.settings.features, self.settings.widths, self.settings.depths)

    def forward(self, x: Tensor, grid: Any) -> VoxelOutput:
        """`grid` tells the backbone where the voxels are: for the U-Net, it is a `Pyramid`."""
        features = self.backbone(x, grid)
        return VoxelOutput(features, self.labels(features), self.objects(features))

    def crop(self, rows: Floats, xyz: Floats, height: Floats) -> Crops:
        """What the box network is shown of some rough boxes."""
        return Crops.around(rows, xyz, height, self.settings.box_points, self.CROP_MARGIN)

    def vote(self, features: Tensor, centroids: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 8) votes, as `cluster_votes` takes them, and (N,) the log of each centre's expected error in metres."""
        raw = self.voter(features)
        return torch.cat([centroids + raw[:, :3], raw[:, 3:6].clamp(-3, 3.5), raw[:, 6:8]], 1), raw[:, 8].clamp(-4, 2)


def propose(
    votes: Tensor, log_error: Tensor, chance: Tensor, limit: int, groups: Ints | None = None
) -> tuple[Floats, Ints]:
    """Rough boxes (M, 7), likeliest first, and the voter that seeded each. Sure and precise voters count most.

    Voters of different `groups` never share a box, so that a chair under a table gets its own.
    """
    weights = (chance * torch.exp(-log_error)).detach().cpu().numpy()
    order = np.argsort(-weights * chance.detach().cpu().numpy(), kind="stable")
    ballots, shift = (
        votes.detach().cpu().numpy()[order],
        np.zeros(len(order)) if groups is None else APART * groups[order],
    )
    ballots[:, 0] += shift
    rows, seeds = cluster_votes(ballots, weights[order], limit)
    rows[:, 0] -= shift[seeds]
    return rows, order[seeds]
