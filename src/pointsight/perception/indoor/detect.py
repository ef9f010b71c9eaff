"""Boxes in a room, where things stand under one another: votes are grouped by class, and overlap is judged in 3D."""

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.models.voting import propose
from pointsight.ops.overlap import box_cover, suppress
from pointsight.ops.softmax import softmax
from pointsight.perception.detect import LOWEST_SCORE, VOTER_CHANCE, Detector

MAX_VOTERS, MAX_OBJECTS = 2048, 64
MAX_OVERLAP = 0.2  # 3D IoU between two boxes
MAX_COVER = 0.6  # a box with more of itself inside a better one of its class is a piece of that object


class RoomDetector(Detector):
    def _proposals(self) -> Floats:
        chances = softmax(self.output.objects)
        voters = np.flatnonzero(chances[:, 0] < 1 - VOTER_CHANCE)
        voters = voters[:: len(voters) // MAX_VOTERS + 1]
        chance, groups = self.output.objects.new_tensor(1 - chances[voters, 0]), chances[voters, 1:].argmax(1)
        return propose(*self._votes(voters), chance, MAX_OBJECTS, groups)[0]

    def _best(self, rows: Floats, scores: Floats) -> Ints:
        score = scores.sum(1)
        kept = np.flatnonzero(score >= LOWEST_SCORE)
        kept = kept[suppress(rows[kept], score[kept], MAX_OVERLAP, bev=False)]
        kind = scores[kept].argmax(1)
        within = (box_cover(rows[kept], rows[kept]) > MAX_COVER) & (kind[:, None] == kind)
        return kept[~np.tril(within, -1).any(1)]
