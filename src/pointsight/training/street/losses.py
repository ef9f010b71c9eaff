"""A batch of samples, and what the network gets wrong in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from pointsight.geometry.arrays import Floats, Ints
from pointsight.models.boxnet import Crops, correct, correction_to
from pointsight.models.features import describe_voxels
from pointsight.models.voting import VotingNetwork, VoxelOutput, propose
from pointsight.ops.ground import heights
from pointsight.ops.overlap import box_iou, paired_iou
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.voxels import Voxels
from pointsight.training.street.sample import BACKGROUND, Sample

VOTER_CHANCE = 0.08  # lower than at inference, so that the second stage meets more mistakes
PROPOSALS, JITTERED = 16, 10  # for each sample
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
        one = np.empty(len(voxels), np.int64)
        one[voxels.of_point] = np.arange(len(sample))
        return cls(sample, height, voxels, features, sample[one])


def losses(network: VotingNetwork, examples: Sequence[Example], rng: np.random.Generator) -> dict[str, Tensor]:
    x = torch.as_tensor(np.concatenate([example.features for example in examples]), device=network.labels.weight.device)
    output = network(x, Grid.of_batch([example.voxels.keys for example in examples]))
    targets = Sample.join([replace(example.targets, xyz=example.voxels.centroids) for example in examples])
    size = np.bincount(targets.owner + 1, minlength=len(targets.rows) + 1)[targets.owner + 1]  # of each voxel's object
    points = np.concatenate([example.voxels.count for example in examples])
    on_object = targets.owner >= 0
    # Small objects have few voxels, and would otherwise count for little.
    weight = np.where(on_object, (size >= MIN_VOXELS) * (1 + 12 / np.sqrt(size)), 1)
    missed, chances = _surprise(output.objects, targets.objects)
    terms = {"labels": _label_loss(output.labels, targets.labels, points), "objects": 5 * _mean(missed, weight)}

    chance = 1 - chances[0].detach()
    boxed = np.append(np.isfinite(targets.rows[:, 0]), False)[targets.owner] & (size >= MIN_VOXELS)
    voters = np.flatnonzero(boxed | (chance.cpu().numpy() > VOTER_CHANCE))
    if len(voters) < 2:
        return terms
    chosen = torch.as_tensor(voters, device=x.device)
    votes, log_error = network.vote(output.features.index_select(0, chosen), _like(x, targets.xyz[voters]))
    truth = np.nan_to_num(np.vstack([targets.rows, np.ones(7)])[targets.owner[voters]], nan=1.0)
    terms["votes"] = _vote_loss(votes, log_error, truth, boxed[voters] / np.sqrt(size[voters]))
    return terms | _box_losses(network, examples, output, voters, (votes, log_error, chance[chosen]), rng)


def _like(tensor: Tensor, array: Floats | Ints) -> Tensor:
    return torch.as_tensor(np.asarray(array, np.float32), device=tensor.device)


def _mean(values: Tensor, weights: Floats) -> Tensor:
    return values @ _like(values, weights / (weights.sum() + 1))


def _allowed(logits: Tensor, bits: Ints) -> Tensor:
    """(C, N) 1 where a class is possible."""
    return _like(logits, bits >> np.arange(logits.shape[1], dtype=np.uint32)[:, None] & 1)


def _surprise(logits: Tensor, bits: Ints) -> tuple[Tensor, Tensor]:
    """(N,) -log of the chance given to the possible classes, 0 where nothing is known; and (C, N) the chances."""
    chances = logits.T.contiguous().softmax(0)
    right = (chances * _allowed(logits, bits)).sum(0)
    return -torch.log(right + _like(logits, (bits == 0) + 1e-12)), chances


def _label_loss(logits: Tensor, bits: Ints, points: Ints) -> Tensor:
    """Cross-entropy that favours rare classes and full voxels, plus a soft IoU where labels are exact."""
    exact = (bits > 0) & (bits & (bits - 1) == 0)
    label = np.log2(np.maximum(bits, 1)).astype(np.int64)
    counts = np.bincount(label[exact], minlength=logits.shape[1])
    weight = np.where(exact, ((counts + 100) / 3000)[label] ** -0.2, 0.3 * (bits > 0)) * points**0.35
    missed, chances = _surprise(logits, bits)
    shared = (chances * _allowed(logits, bits * exact)).sum(1)
    iou = shared / (chances @ _like(logits, exact) + _like(logits, counts) - shared + 1)
    return 2.5 * _mean(missed, weight) + 1.5 * _mean(1 - iou, np.minimum(counts / 50, 1))


def _vote_loss(votes: Tensor, log_error: Tensor, truth: Floats, weight: Floats) -> Tensor:
    wanted = np.column_stack([truth[:, :3], np.log(truth[:, 3:6]), np.sin(2 * truth[:, 6]), np.cos(2 * truth[:, 6])])
    error = smooth_l1_loss(votes, _like(votes, wanted), reduction="none", beta=0.05)
    centre = error[:, :3].sum(1)
    oblong = _like(votes, np.clip(truth[:, 3] / truth[:, 4] - 1, 0.2, 1))  # a square's heading matters little
    expected = (centre.detach() + 0.02) * torch.exp(-log_error) + log_error + 3  # the error's Laplace likelihood
    return _mean(
        torch.log1p(centre) * 1.5 + error[:, 3:6].sum(1) + 0.7 * oblong * error[:, 6:].sum(1) + 0.1 * expected, weight
    )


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
        crops = Crops.around(matches[-1][0], example.points.xyz, example.height, network.settings.box_points)
        parts.append(replace(crops, index=example.voxels.of_point[crops.index] + first))
        first += len(example.voxels)
    crops, (rows, truth, bits) = Crops.join(parts), map(np.concatenate, zip(*matches, strict=True))
    if len(rows) < 4:
        return {}
    context = output.features.index_select(0, torch.as_tensor(crops.index, device=output.features.device))
    estimate, matched = network.boxnet(crops, context), np.isfinite(truth[:, 0])
    truth = np.where(matched[:, None], truth, rows)
    oblong = np.clip(truth[:, 3] / truth[:, 4] - 1, 0.2, 1)
    error = smooth_l1_loss(estimate.correction, _like(context, correction_to(rows, truth)), reduction="none", beta=0.2)
    error = 2 * torch.log1p(error / 2) * _like(context, np.column_stack([np.ones((len(rows), 6)), 1.5 * oblong]))
    overlap = paired_iou(correct(rows, estimate.correction.detach().cpu().numpy()), truth)
    backwards = np.cos(truth[:, 6] - rows[:, 6]) < 0
    overlap_loss, heading_loss = (
        binary_cross_entropy_with_logits(logits, _like(context, wanted), reduction="none")
        for logits, wanted in ((estimate.overlap, overlap), (estimate.backwards, backwards))
    )
    return {
        "boxes": _mean(0.5 * error.sum(1) + 3 * overlap_loss + 0.3 * heading_loss, matched * 1.0),
        "classes": 1.5 * _mean(_surprise(estimate.classes, bits)[0], np.ones(len(rows))),
    }


def _match(rows: Floats, seeds: Sample, targets: Sample, rng: np.random.Generator) -> tuple[Floats, Floats, Ints]:
    """Proposals to learn from, the true box of each or NaN, and the classes that each may be."""
    voxels = np.bincount(targets.owner + 1, minlength=len(targets.rows) + 1)[1:]
    seen = np.flatnonzero(np.isfinite(targets.rows[:, 0]) & (voxels >= MIN_VOXELS))
    boxes, classes = np.vstack([targets.rows[seen], np.full(7, np.nan)]), np.append(2 << targets.kinds[seen], 0)
    overlaps = np.column_stack([box_iou(rows, boxes[:-1], bev=True), np.full(len(rows), 0.1)])
    best = overlaps.argmax(1)
    # A box that misses the object which voted for it is no use, but it is not background either.
    astray = np.append(np.isfinite(targets.rows[:, 0]), False)[seeds.owner] * np.uint32(BACKGROUND)
    bits = np.where(best < len(seen), classes[best], seeds.objects | astray)
    taught = np.flatnonzero(bits)
    taught = rng.permutation(taught)[:PROPOSALS]
    copies = rng.permutation(np.tile(np.arange(len(seen)), 2))[:JITTERED]
    scale = np.minimum(boxes[copies, 3:4] / 4, 1) ** 0.7
    noise = rng.normal(0, 1, (len(copies), 7)) * rng.uniform(0.4, 1.6, (len(copies), 1))
    noise[:, :2] *= scale * (1.3, 0.7)
    noise[:, 6] += rng.integers(2, size=len(copies)) * np.pi / 0.1
    best = np.concatenate([best[taught], copies])
    bits = np.concatenate([bits[taught], classes[copies]]).astype(np.uint32)
    return np.vstack([rows[taught], correct(boxes[copies], noise)]), boxes[best], bits
