"""Scene segmentation on any point backbone: the scene is thinned, and cut into upright blocks that are read apart."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat
from torch import Tensor

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.labels import Labels
from pointsight.models.perceptrons import PointHead
from pointsight.models.set_abstraction import Points
from pointsight.models.shapes import PointModelSettings, checked
from pointsight.models.weights import Network
from pointsight.ops.voxels import voxelise

BATCH = 16  # blocks at once, in inference
LOW = 0.02  # the share of a scene's or a block's points that are taken to lie below its floor


class SceneSettings(PointModelSettings):
    classes: tuple[str, ...] = Field(default=(), description="Training takes them from the data")
    voxel: PositiveFloat = Field(default=0.04, description="Metres; the points of each become one")
    block: PositiveFloat = Field(default=2.0, description="Metres along x and y. The backbone sees them as -1 to 1")
    colour: bool = Field(default=False, description="Read each point's colour too")


class Thinned(NamedTuple):
    """Points in Morton order, and in units of half a block, with z = 0 on the scene's floor."""

    points: Floats  # (V, 3), or (V, 6) with colour from -1 to 1
    of_point: Ints  # (N,) the row that stands for each of the scene's points

    @classmethod
    def of(cls, xyz: ArrayLike, colour: ArrayLike | None, settings: SceneSettings) -> Thinned:
        points = checked(xyz)
        origin = [*np.median(points[:, :2], 0), np.quantile(points[:, 2], LOW)]
        voxels = voxelise(points - origin, settings.voxel, 0.5)
        columns = [voxels.centroids * np.float32(2 / settings.block)]
        if settings.colour:
            shades = np.asarray(colour, np.float32)
            if shades.shape != points.shape or not (abs(shades - 0.5) <= 0.5).all():
                raise PointsightError("a model with `colour` needs red, green and blue from 0 to 1 for each point")
            columns += [2 * voxels.mean(channel) - 1 for channel in shades.T]
        return cls(np.column_stack(columns), voxels.of_point)

    def block(self, rows: Ints, centre: Floats) -> Floats:
        """The network's input: positions from the block's middle and floor, any colour, and the height in the scene."""
        points = self.points[rows]
        local = points[:, :3] - (*centre, np.quantile(points[:, 2], LOW))
        return np.column_stack([local, points[:, 3:], points[:, 2]]).astype(np.float32)


class SceneSegmenter(Network):
    KIND = "scene_segmenter"
    SETTINGS = SceneSettings

    def __init__(self, settings: SceneSettings) -> None:
        super().__init__(settings)
        self.backbone = settings.backbone.build(1 + 3 * settings.colour, per_point=True)
        widths = self.backbone.point_width, self.backbone.width
        self.head = PointHead(*widths, settings.head, len(settings.classes), settings.dropout)

    def forward(self, blocks: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, N, classes) of a batch of `Thinned.block`s, and the backbone's penalty."""
        whole, each, penalty = self.backbone(Points(blocks[..., :3].contiguous(), blocks[..., 3:]))
        return self.head(each, whole), penalty

    @torch.no_grad()
    def segment(self, xyz: ArrayLike, colour: ArrayLike | None = None) -> Labels:
        """A label for each point (N, 3) of a scene in metres, with z up."""
        scene, device = Thinned.of(xyz, colour, self.settings), next(self.parameters()).device
        pieces = _pieces(scene.points[:, :2], self.settings.points)
        label, confidence = np.empty(len(scene.points), np.uint16), np.empty(len(scene.points), np.float32)
        for batch in (pieces[first : first + BATCH] for first in range(0, len(pieces), BATCH)):
            logits, _ = self(torch.from_numpy(np.stack([scene.block(*piece) for piece in batch])).to(device))
            rows, best = np.stack([rows for rows, _ in batch]), logits.softmax(2).max(2)
            label[rows], confidence[rows] = best.indices.cpu().numpy(), best.values.cpu().numpy()
        everyone = scene.of_point
        return Labels(self.settings.classes, label[everyone], confidence[everyone], np.zeros(len(everyone), np.uint32))


def _pieces(xy: Floats, count: int) -> list[tuple[Ints, Floats]]:
    """`count` rows and a centre for each block. A sparse block repeats points, and a full one is dealt into several."""
    corner = (xy.min(0) + xy.max(0)) / 2 - np.ceil(np.ptp(xy, axis=0) / 2 + 1e-3)  # blocks overhang each side alike
    cells, block_of = np.unique((xy - corner) // 2, axis=0, return_inverse=True)
    blocks = np.split(np.argsort(block_of.ravel(), kind="stable"), np.cumsum(np.bincount(block_of.ravel()))[:-1])
    pieces: list[tuple[Ints, Floats]] = []
    for cell, rows in zip(cells, blocks, strict=True):
        hands = -(-len(rows) // count)
        pieces += [(np.resize(rows[hand::hands], count), corner + 2 * cell + 1) for hand in range(hands)]
    return pieces
