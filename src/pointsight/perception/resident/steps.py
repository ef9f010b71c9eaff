"""What the GPU does with a sweep, in three steps of fixed shapes that never wait for the host."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pointsight.cuda_ops import features, ground
from pointsight.cuda_ops.boxes import points_in_boxes
from pointsight.cuda_ops.crops import PointMap
from pointsight.cuda_ops.voxels import DeviceVoxels, voxelise
from pointsight.models.features import AROUND, GROUND, LIFT
from pointsight.models.voting import VotingNetwork
from pointsight.ops.ground import CELLS, EDGE, KNEE, SCALE, SIZE, SKIN
from pointsight.ops.sparse.device_grid import DeviceGrid
from pointsight.perception.motion.segments import FLOOR
from pointsight.perception.motion.stage import INSTANCE_MARGIN
from pointsight.perception.recognise import BOXED, MARGIN, odds_alone
from pointsight.perception.resident.bucket import Bucket
from pointsight.perception.resident.detect import Detections, Detector, Seen


class Levelled(NamedTuple):
    xyz: Tensor  # (P, 3), padded with NaN
    places: Tensor  # (P, 2) on the ground's map
    survey: Tensor  # for `ops.ground.ground_map`


class Arranged(NamedTuple):
    voxels: DeviceVoxels
    grid: DeviceGrid
    neighbours: Tensor
    points: PointMap


class Recognised(NamedTuple):
    counts: Tensor  # int32: boxes, points in voxels, voters, proposals, 1 if unsettled, and voxels at each level
    boxes: Tensor  # (M, 9) float64: a row, the class and the score
    label: Tensor  # (P,) int16
    confidence: Tensor  # (P,)
    owner: Tensor  # (P,) int16: one more than the point's box, or 0
    height: Tensor  # (P,)
    voxel_height: Tensor  # (V,)
    chances: Tensor  # (V, classes)


class Steps:
    """The host fills `xyz`, `intensity`, `live`, `pose` and `median` before the first, and `ground` before the last."""

    def __init__(self, network: VotingNetwork, bucket: Bucket, precision: torch.dtype) -> None:
        settings, device = network.settings, network.labels.weight.device
        self._network, self._bucket, self._precision = network, bucket, precision
        self._detector, self._around = Detector(network, bucket), [across * settings.voxel for across in AROUND]
        self.xyz, self.intensity, self.pose, self.median, self.ground = (
            torch.zeros(shape, device=device) for shape in ((bucket.points, 3), bucket.points, (3, 4), 1, (SIZE, SIZE))
        )
        self.live = torch.zeros(1, dtype=torch.int32, device=device)
        alone, is_label = odds_alone(settings), np.equal.outer(settings.boxes, settings.labels)
        self._cells, self._log_alone, self._boost = (
            torch.as_tensor(table, dtype=torch.float32, device=device)
            for table in (CELLS, np.log(alone), is_label * BOXED / alone)
        )

    def level(self) -> Levelled:
        xyz = ground.transform(self.pose, self.xyz, self.live)
        return Levelled(xyz, *ground.survey(xyz, self._cells, ground.MapShape(SIZE, SCALE, KNEE, EDGE), SKIN))

    def arrange(self, xyz: Tensor) -> Arranged:
        """All that needs no heights, which is done while the host grows the ground."""
        voxels = voxelise(xyz, self._network.settings.voxel, LIFT, self._bucket.voxels[0])
        grid = DeviceGrid(voxels.keys, voxels.live, self._bucket.voxels[1:])
        level = grid
        for _ in self._bucket.voxels[1:]:
            _, _, _, level = level.same, level.down, level.up, level.coarser
        _ = level.same
        return Arranged(voxels, grid, features.map_neighbours(voxels, self._around), PointMap.of(xyz))

    def recognise(self, levelled: Levelled, arranged: Arranged) -> Recognised:
        xyz, voxels, size = levelled.xyz, arranged.voxels, self._network.settings.voxel
        height = ground.heights(xyz, levelled.places, self.ground)
        strength = 1 - self.median / (self.intensity.clamp(min=0) + self.median)
        x, voxel_height = features.describe_voxels(
            voxels, arranged.neighbours, xyz, height, strength, size, self._around, LIFT, GROUND
        )
        seen = Seen(arranged.points, height, voxels, self._network(x.to(self._precision), arranged.grid))
        proposals, voters = self._detector.propose(seen)
        found = self._detector.finish(seen, proposals)

        chances = self._chances(seen.output.labels, found, voxels.centroids, voxel_height)
        confidence, label = chances.max(1)
        owner = points_in_boxes(xyz, height, found.rows, found.live, INSTANCE_MARGIN, FLOOR)
        placed = voxels.count.sum(0, keepdim=True, dtype=torch.int32)
        counts = torch.cat([found.live, placed, voters, proposals.live, proposals.unsettled, *arranged.grid.lives()])
        boxes = torch.column_stack([found.rows, found.kind, found.score])
        label, confidence = label.short()[voxels.of_point], confidence[voxels.of_point]
        return Recognised(counts, boxes, label, confidence, owner.short(), height, voxel_height, chances)

    def _chances(self, logits: Tensor, found: Detections, centroids: Tensor, height: Tensor) -> Tensor:
        boost = self._boost[found.kind]
        rows = torch.where(boost.any(1, keepdim=True), found.rows, torch.nan)  # a class with no label holds nothing
        owner = points_in_boxes(centroids, height, rows, found.live, MARGIN, MARGIN)
        weight = torch.nn.functional.pad((boost * found.score[:, None].float() ** 2).log1p(), (0, 0, 1, 0))
        return (logits + (weight + self._log_alone)[owner]).softmax(1)
