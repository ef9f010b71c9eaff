"""A sparse U-Net that tells unknown objects apart: each voxel votes for its object's centre, and gives a signature."""

from typing import NamedTuple

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from pointsight.geometry.arrays import Floats
from pointsight.models.layers import SparseLayer
from pointsight.models.unet import SparseUNet
from pointsight.models.weights import Network
from pointsight.ops.sparse.engines import Pyramid
from pointsight.ops.voxels import Voxels, voxelise

TABLE_LABELS = ("support", "object", "background")
SUPPORT, OBJECT, BACKGROUND = range(3)
FEATURES, SIGNATURE = 12, 5
VOTE_UNIT = 0.05  # metres
SAME = 4.0  # the logit that two voxels with equal votes and signatures are one object


class InstanceSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    voxel: PositiveFloat = 0.006  # metres
    widths: tuple[PositiveInt, ...] = (32, 48, 64, 96, 96)
    depths: tuple[NonNegativeInt, ...] = (1, 1, 2, 2, 2)
    features: PositiveInt = 48


class InstanceOutput(NamedTuple):
    labels: Tensor  # (V, 3) logits
    place: Tensor  # (V, 3 + SIGNATURE): the voted centre in metres, then the signature
    reach: Tensor  # (V,) metres within which others' votes agree with this one
    quality: Tensor  # (V,) logit of the IoU between the voxels that agree with this one and its object


class InstanceNetwork(Network):
    KIND, SETTINGS = "instances", InstanceSettings
    settings: InstanceSettings

    def __init__(self, settings: InstanceSettings) -> None:
        super().__init__(settings)
        self.backbone = SparseUNet(FEATURES, settings.features, settings.widths, settings.depths)
        self.head = nn.Sequential(SparseLayer(settings.features, 96), SparseLayer(96, 8 + SIGNATURE, plain=True))

    def forward(self, x: Tensor, centroids: Tensor, grid: Pyramid) -> InstanceOutput:
        labels, vote, signature, more = self.head(self.backbone(x, grid)).float().split([3, 3, SIGNATURE, 2], 1)
        place = torch.cat([centroids + VOTE_UNIT * vote, signature], 1)
        return InstanceOutput(labels, place, 0.4 * VOTE_UNIT * torch.exp(more[:, 0].clamp(-2.5, 2)), more[:, 1])


def agreement(seeds: Tensor, reach: Tensor, places: Tensor) -> Tensor:
    """(..., S, V) logits that seeds (..., S, D) and voxels (..., V, D) are on the same object."""
    votes, signatures = (
        torch.cdist(seeds[..., part], places[..., part], compute_mode="use_mm_for_euclid_dist")
        for part in (slice(3), slice(3, None))
    )
    return SAME - 2 * torch.sqrt((votes / reach[..., None]) ** 2 + signatures**2 + 1e-4)


def describe(xyz: Floats, eye: Floats, size: float) -> tuple[Voxels, Floats]:
    """Voxels of points in the table's frame, and their features. An `eye` that is not over the table is no camera."""
    voxels = voxelise(xyz, size)
    centroids, count = voxels.centroids.T, np.log(voxels.count, dtype=np.float32)
    sight = eye.astype(np.float32)[:, None] - centroids
    distance, known = np.linalg.norm(sight, axis=0) + 1e-6, float(eye[2] > 0.05)
    rows = [
        *(3 * (centroids / size % 1 - 0.5)),
        *(2 * known * sight / distance),
        2 * known * np.log(distance / 0.7),
        np.minimum(8 * centroids[2], 3) - 1,
        np.minimum(100 * centroids[2], 2) - 1,
        count - count.mean(),
        np.full(len(voxels), min(count.mean(), 3) - 1),
        np.ones(len(voxels)),
    ]
    return voxels, np.stack(rows, 1, dtype=np.float32)
