"""Distillation: a trained network labels the points of sweeps that have only boxes."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from pointsight.geometry.pose import yaw_rotation
from pointsight.models.features import describe_voxels
from pointsight.models.voting import VotingNetwork
from pointsight.ops.ground import heights
from pointsight.ops.softmax import softmax
from pointsight.ops.sparse.grid import Grid
from pointsight.training.street.sample import Sample

VIEWS = 4  # turned and mirrored copies whose answers are averaged
SURE = 0.75


@dataclass(frozen=True)
class Teacher:
    network: VotingNetwork

    @torch.no_grad()
    def label(self, sample: Sample) -> Sample:
        """Where the teacher is sure which of a point's possible classes it has, that becomes its label."""
        settings, height = self.network.settings, heights(sample.xyz)
        chances = np.zeros((len(sample), len(settings.labels)), np.float32)
        for view in range(VIEWS):
            turn = yaw_rotation(view // 2 * np.pi + 0.03 * view) * (1, (-1) ** view, 1)
            xyz = sample.xyz @ turn.T.astype(np.float32) + np.float32(settings.voxel * view / VIEWS) * 0.5
            voxels, x = describe_voxels(xyz, height, sample.strength, settings.voxel)
            chances += softmax(self.network(torch.from_numpy(x), Grid(voxels.keys)).labels)[voxels.of_point]
        possible = sample.labels[:, None] >> np.arange(chances.shape[1], dtype=np.uint32) & 1
        chances *= possible | (sample.labels == 0)[:, None]
        sure = chances.max(1) > SURE * chances.sum(1)
        return replace(sample, labels=np.where(sure, 1 << chances.argmax(1), sample.labels).astype(np.uint32))
