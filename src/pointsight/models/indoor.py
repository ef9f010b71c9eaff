"""The voting network for rooms: other features, smaller things, and a choice of backbones."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from pointsight.geometry.arrays import Floats
from pointsight.geometry.labels import INDOOR_BOXES, INDOOR_LABELS
from pointsight.models.layers import SparseLayer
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
    widths: tuple[PositiveInt, ...] = Field(default=(48, 64, 96, 112, 112), min_length=2, max_length=8)
    depths: tuple[NonNegativeInt, ...] = (1, 1, 2, 2, 1)
    box_points: PositiveInt = 192


class RoomUNet(nn.Module):
    """A sparse U-Net whose finest level, which would cost the most, has only linear layers.

    The voxels' features describe their neighbours already. `depths[0]` counts the layers after the first.
    """

    def __init__(self, c_in: int, c_out: int, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        fine, coarse = widths[:2]
        self.own = nn.Sequential(SparseLayer(c_in, fine), *(SparseLayer(fine, fine) for _ in range(depths[0])))
        self.down, self.unet = SparseLayer(fine, coarse, 8), SparseUNet(coarse, coarse, widths[1:], depths[1:])
        self.up, self.skip = SparseLayer(coarse, c_out, 8), SparseLayer(fine, c_out, plain=True)

    def forward(self, x: Tensor, grid: Pyramid) -> Tensor:
        grid, x = grid.beside(x), self.own(x)
        return self.up(self.unet(self.down(x, grid.down), grid.coarser), grid.up, self.skip(x))


class IndoorNetwork(VotingNetwork):
    KIND, SETTINGS = "indoor", IndoorNetworkSettings
    CROP_MARGIN, CONTEXT_WIDTH = np.array([0.7, 0.7, 0.5]), 32
    settings: IndoorNetworkSettings

    def _make_backbone(self) -> nn.Module:
        settings = self.settings
        if settings.backbone == "pointnet2":
            return SeedBackbone(ROOM_FEATURES, settings.features)
        return RoomUNet(ROOM_FEATURES, settings.features, settings.widths, settings.depths)

    def layout(self, grid: Pyramid, centroids: Sequence[Floats]) -> Pyramid | Sequence[Floats]:
        """Whichever tells this backbone where the voxels are: the grid of a batch, or each of its clouds' centroids."""
        return centroids if self.settings.backbone == "pointnet2" else grid
