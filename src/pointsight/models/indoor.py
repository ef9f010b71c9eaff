"""The voting network for rooms: other features, smaller things, and a choice of backbones."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import nn

from pointsight.geometry.arrays import Floats
from pointsight.geometry.labels import INDOOR_BOXES, INDOOR_LABELS
from pointsight.models.room_features import ROOM_FEATURES
from pointsight.models.seed_backbone import SeedBackbone
from pointsight.models.unet import SparseUNet
from pointsight.models.voting import MAX_CLASSES, VotingNetwork, VotingSettings
from pointsight.ops.sparse.engines import Pyramid


class IndoorNetworkSettings(VotingSettings):
    labels: tuple[str, ...] = Field(default=INDOOR_LABELS, min_length=1, max_length=MAX_CLASSES)
    boxes: tuple[str, ...] = Field(default=INDOOR_BOXES, min_length=1, max_length=MAX_CLASSES)
    backbone: Literal["sparse", "pointnet2"] = "sparse"
    voxel: PositiveFloat = 0.05
    widths: tuple[PositiveInt, ...] = Field(default=(32, 64, 96, 112, 112), min_length=1, max_length=8)
    depths: tuple[NonNegativeInt, ...] = (0, 2, 2, 2, 1)
    box_points: PositiveInt = 192


class IndoorNetwork(VotingNetwork):
    KIND, SETTINGS = "indoor", IndoorNetworkSettings
    CROP_MARGIN, CONTEXT_WIDTH = np.array([0.7, 0.7, 0.5]), 32
    settings: IndoorNetworkSettings

    def _make_backbone(self) -> nn.Module:
        settings = self.settings
        if settings.backbone == "pointnet2":
            return SeedBackbone(ROOM_FEATURES, settings.features)
        return SparseUNet(ROOM_FEATURES, settings.features, settings.widths, settings.depths)

    def layout(self, grid: Pyramid, centroids: Sequence[Floats]) -> Pyramid | Sequence[Floats]:
        """Whichever tells this backbone where the voxels are: the grid of a batch, or each of its clouds' centroids."""
        return centroids if self.settings.backbone == "pointnet2" else grid
