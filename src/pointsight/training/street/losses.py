"""A batch of samples, and what the network gets wrong in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from pointsight.geometry.arrays import Floats, Ints
from pointsight.models.features import describe_voxels
from pointsight.models.voting import VotingNetwork, VoxelOutput, propose
from pointsight.ops.ground import heights
from pointsight.ops.overlap import box_iou
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.voxels import Voxels
from pointsight.training.street.sample import BACKGROUND, Sample
from pointsight.training.voting.boxes import PROPOSALS, VOTER_CHANCE, Matches, box_losses, match
from pointsight.training.voting.losses import allowed, like, mean, surprise, vote_loss

MIN_VOXELS = 2  # an object with fewer teaches nothing


@dataclass(frozen=True)
class Example:
    """A sample as the network takes it."""

    points: Sample
    height: Floats
    voxels: Voxels
    features: Floats
    targets: Sample  # one point of each voxel

    @classmethod
    def of(cls, sample: Sample, size: float) -> Example:
        height = heights(sample.xyz)
        voxels, features = describe_voxels(sample.xyz, height, sample.strength, size)
        return cls(sample, height, voxels, features, sample[voxels.one_point_each()])


def losses(network: VotingNetwork, examples: Sequence[Example], rng: np.random.Generator) -> dict[str, Tensor]:
    x = torch.as_tensor(np.concatenate([example.features for example in examples]), device=network.labels.weight.device)
    output = network(x, Grid.of_batch([example.voxels.keys for example in examples]))
    targets = Sample.join([replace(example.targets, xyz=example.voxels.centroids) for example in examples])
    size = np.bincount(targets.owner + 1, minlength=len(targets.rows) + 1)[targets.owner + 1]  # of each voxel's object
    points = np.concatenate([example.voxels.count for example in examples])
    on_object = targets.owner >= 0
    # Small objects have few voxels, and would otherwise count for little.
    weight = np.where(on_object, (size >= MIN_VOXELS) * (1 + 12 / np.sqrt(size)), 1)
    missed, chances = surprise(output.objects, targets.objects)
    terms = {"labels": _label_loss(output.labels, targets.labels, points), "objects": 5 * mean(missed, weight)}

    chance = 1 - chances[0].detach()
    boxed = targets.boxed() & (size >= MIN_VOXELS)
    voters = np.flatnonzero(boxed | (chance.cpu().numpy() > VOTER_CHANCE))
    if len(voters) < 2:
        return terms
    chosen = torch.as_tensor(voters, device=x.device)
    votes, log_error = network.vote(output.features.index_select(0, chosen), like(x, targets.xyz[voters]))
    truth = np.nan_to_num(np.vstack([targets.rows, np.ones(7)])[targets.owner[voters]], nan=1.0)
    terms["votes"] = vote_loss(votes, log_error, truth, boxed[voters] / np.sqrt(size[voters]))
    return terms | _box_losses(network, examples, output, voters, (votes, log_error, chance[chosen]), rng)


def _label_loss(logits: Tensor, bits: Ints, points: Ints) -> Tensor:
    """Cross-entropy that favours rare classes and full voxels, plus a soft IoU where labels are exact."""
    exact = (bits > 0) & (bits & (bits - 1) == 0)
    label = np.log2(np.maximum(bits, 1)).astype(np.int64)
    counts = np.bincount(label[exact], minlength=logits.shape[1])
    weight = np.where(exact, ((counts + 100) / 3000)[label] ** -0.2, 0.3 * (bits > 0)) * points**0.35
    missed, chances = surprise(logits, bits)
    shared = (chances * allowed(logits, bits * exact)).sum(1)
    iou = shared / ((chances * like(logits, exact)).sum(1) + like(logits, counts) - shared + 1)
    return 2.5 * mean(missed, weight) + 1.5 * mean(1 - iou, np.minimum(counts / 50, 1))


def _box_losses(
    network: VotingNetwork,
    examples: Sequence[Example],
    output: VoxelOutput,
    voters: Ints,
    ballots: tuple[Tensor, Tensor, Tensor],
    rng: np.random.Generator,
) -> dict[str, Tensor]:
    """The second stage learns from the first stage's boxes, and from true boxes made a little wrong."""
    parts, matches, first = [], [], 0
    for example in examples:
        own = slice(*np.searchsorted(voters, [first, first + len(example.voxels)]))
        votes, log_error, chance = (values[own] for values in ballots)
        rows, seeds = propose(votes, log_error, chance + 1e-3, 3 * PROPOSALS)
        matches.append(_match(rows, example.targets[voters[own][seeds] - first], example.targets, rng))
        crops = network.crop(matches[-1].rows, example.points.xyz, example.height)
        parts.append(replace(crops, index=example.voxels.of_point[crops.index] + first))
        first += len(example.voxels)
    return box_losses(network, output.features, parts, matches)


def _match(rows: Floats, seeds: Sample, targets: Sample, rng: np.random.Generator) -> Matches:
    voxels = np.bincount(targets.owner + 1, minlength=len(targets.rows) + 1)[1:]
    seen = np.flatnonzero(np.isfinite(targets.rows[:, 0]) & (voxels >= MIN_VOXELS))
    # A box that misses the object which voted for it is no use, but it is not background either.
    astray = seeds.boxed() * np.uint32(BACKGROUND)
    overlaps = box_iou(rows, targets.rows[seen], bev=True)
    return match(rows, seeds.objects | astray, overlaps, targets.rows[seen], targets.kinds[seen], rng)
