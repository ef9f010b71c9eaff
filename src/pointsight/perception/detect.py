"""From the backbone's output to boxes: voxels vote, and the box network corrects and scores each cluster of votes."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, logit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import wrap_angle
from pointsight.models.boxnet import correct
from pointsight.models.voting import VotingNetwork, VoxelOutput, propose
from pointsight.ops.overlap import box_cover, suppress
from pointsight.ops.softmax import softmax
from pointsight.ops.voxels import Voxels

VOTER_CHANCE = 0.2  # voxels less likely to be on an object do not vote
MAX_OBJECTS = 500
LOWEST_SCORE = 0.03  # before calibration
MAX_OVERLAP = 0.2  # footprint IoU between two boxes; those of people side by side overlap a little
SENSOR = (0, 0, 0, 0.01, 0.01, 1, 0)  # its footprint, as a box


@dataclass(frozen=True)
class Detector:
    """One frame's points, in the level frame, and what the backbone made of them."""

    network: VotingNetwork
    output: VoxelOutput
    voxels: Voxels
    xyz: Floats
    height: Floats

    def boxes(self) -> Boxes:
        """Best first."""
        settings, rows = self.network.settings, self._proposals()
        rows, scores = self._refine(rows)
        kept = self._best(rows, scores)
        if not len(kept):
            return Boxes.upright()
        rows, scores = rows[kept], scores[kept]

        # A second look, from the corrected box, errs in other ways than the first; their mean is better than either.
        again, new_scores = self._refine(rows)
        rows[:, 6] = again[:, 6] + wrap_angle(rows[:, 6] - again[:, 6], np.pi)
        rows, scores = (rows + again) / 2, (scores + new_scores) / 2
        rows[:, 6] = wrap_angle(rows[:, 6])
        kept = self._best(rows, scores)

        names = np.array(settings.boxes)[scores[kept].argmax(1)]
        slope, offset = np.reshape([settings.calibration.get(name, (1, 0)) for name in names], (-1, 2)).T
        boxes = Boxes.upright(rows[kept], names, expit(slope * logit(scores[kept].sum(1).clip(0, 1)) + offset))
        return boxes[np.argsort(-boxes.score, kind="stable")]

    def _proposals(self) -> Floats:
        chance = 1 - softmax(self.output.objects)[:, 0]
        voters = np.flatnonzero(chance > VOTER_CHANCE)
        return propose(*self._votes(voters), self.output.objects.new_tensor(chance[voters]), MAX_OBJECTS)[0]

    def _votes(self, voters: Ints) -> tuple[torch.Tensor, torch.Tensor]:
        return self.network.vote(self._features(voters), self.output.objects.new_tensor(self.voxels.centroids[voters]))

    def _refine(self, rows: Floats) -> tuple[Floats, Floats]:
        """Corrected boxes, and (M, classes) scores, which fall where the network expects a box to fit badly."""
        crops = self.network.crop(rows, self.xyz, self.height)
        estimate = self.network.boxnet(crops, self._features(self.voxels.of_point[crops.index]))
        correction, backwards, overlap = (values.cpu().numpy() for values in estimate[:3])
        rows = correct(rows, correction)
        rows[:, 6] += np.pi * (backwards > 0)
        fit = np.sqrt(expit(overlap)) * (np.diff(crops.starts) > 0)
        return rows, softmax(estimate.classes)[:, 1:] * fit[:, None]

    def _features(self, voxels: Ints) -> torch.Tensor:
        return self.output.features.index_select(0, torch.as_tensor(voxels, device=self.output.features.device))

    def _best(self, rows: Floats, scores: Floats) -> Ints:
        """The boxes worth keeping. One around the sensor is the robot itself."""
        score = scores.sum(1)
        kept = np.flatnonzero((score >= LOWEST_SCORE) & (box_cover(SENSOR, rows, bev=True)[0] == 0))
        return kept[suppress(rows[kept], score[kept], MAX_OVERLAP)]
