"""`perception.detect` in fixed shapes. Boxes are (M, 7) float64 rows, of which the first `live` are real."""

from typing import NamedTuple

import torch
from torch import Tensor

from pointsight.cuda_ops.boxes import correct, eligible
from pointsight.cuda_ops.crops import PointMap, crop
from pointsight.cuda_ops.overlap import suppress
from pointsight.cuda_ops.votes import Clusters, cluster_votes
from pointsight.cuda_ops.voxels import DeviceVoxels
from pointsight.models.boxnet import STEPS
from pointsight.models.voting import VotingNetwork, VoxelOutput
from pointsight.perception.detect import LOWEST_SCORE, MAX_OBJECTS, MAX_OVERLAP, SENSOR, VOTER_CHANCE
from pointsight.perception.resident.bucket import Bucket


class Seen(NamedTuple):
    """One frame's points, and what the backbone made of them."""

    points: PointMap
    height: Tensor
    voxels: DeviceVoxels
    output: VoxelOutput


class Detections(NamedTuple):
    """Best first."""

    rows: Tensor
    kind: Tensor  # (M,) int64, an index into the network's box classes
    score: Tensor  # (M,) float64, calibrated
    live: Tensor


class Detector:
    def __init__(self, network: VotingNetwork, bucket: Bucket) -> None:
        self._network, self._bucket, self._margin = network, bucket, network.CROP_MARGIN.tolist()
        settings, device = network.settings, network.labels.weight.device
        calibration = [settings.calibration.get(name, (1, 0)) for name in settings.boxes]
        self._calibration = torch.tensor(calibration, dtype=torch.float64, device=device)
        self._steps, self._box = torch.as_tensor(STEPS, device=device), torch.arange(bucket.proposals, device=device)
        self._owner = self._box.repeat_interleave(settings.box_points)

    def propose(self, seen: Seen) -> tuple[Clusters, Tensor]:
        """Rough boxes, and (1,) how many voxels voted."""
        chance = 1 - seen.output.objects.softmax(1, dtype=torch.float32)[:, 0]
        ranks = ((chance > VOTER_CHANCE) & (seen.voxels.count > 0)).cumsum(0, dtype=torch.int32)
        wanted, live = torch.arange(1, self._bucket.voters + 1, dtype=torch.int32, device=ranks.device), ranks[-1:]
        voters = torch.searchsorted(ranks[:-1], wanted)
        votes, log_error = self._network.vote(seen.output.features[voters].float(), seen.voxels.centroids[voters])
        chance = chance[voters]
        weights = chance * torch.exp(-log_error)
        order = torch.where(wanted <= live, weights * chance, 0).argsort(descending=True, stable=True)
        return cluster_votes(votes[order], weights[order], live, self._bucket.proposals, self._bucket.rounds), live

    def finish(self, seen: Seen, proposals: Clusters) -> Detections:
        rows, scores, live = self._best(*self._refine(seen, proposals.rows, proposals.live.clamp(max=MAX_OBJECTS)))
        again, new_scores = self._refine(seen, rows, live)
        step = rows - again
        step[:, 6] = _wrap(step[:, 6], torch.pi)
        scores = (scores + new_scores) / 2 * (self._box < live)[:, None]
        rows, scores, live = self._best(again + step / 2, scores)

        kind = scores.argmax(1)
        slope, offset = self._calibration[kind].T
        score = (slope * scores.sum(1).clamp(0, 1).logit() + offset).sigmoid()
        score, order = torch.where(self._box < live, score, -1).sort(descending=True, stable=True)
        return Detections(rows[order], kind[order], score, live)

    def _refine(self, seen: Seen, rows: Tensor, live: Tensor) -> tuple[Tensor, Tensor]:
        """Corrected boxes, and (M, classes) scores, which are 0 for dead and empty ones."""
        crops = crop(seen.points, seen.height, rows, live, self._margin, self._network.settings.box_points)
        context, filled = seen.output.features[seen.voxels.of_point[crops.source.view(-1)]].float(), crops.counts > 0

        def pool(x: Tensor) -> Tensor:
            return torch.where(filled[:, None], x.unflatten(0, crops.source.shape).amax(1), 0)

        estimate = self._network.boxnet.estimate(crops.points.flatten(0, 1), crops.boxes, self._owner, context, pool)
        fit = estimate.overlap.sigmoid().sqrt() * filled
        rows = correct(rows, estimate.correction * self._steps, estimate.backwards)
        return rows, estimate.classes.softmax(1)[:, 1:] * fit[:, None]

    def _best(self, rows: Tensor, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        score = scores.sum(1)
        kept, live = suppress(rows, eligible(rows, score, LOWEST_SCORE, SENSOR[3]), MAX_OVERLAP)
        return rows[kept], scores[kept], live


def _wrap(angle: Tensor, period: float) -> Tensor:
    return (angle + period / 2) % period - period / 2
