"""What the network gets wrong in a batch of rooms."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pointsight.geometry.arrays import Floats
from pointsight.models.indoor import IndoorNetwork
from pointsight.models.voting import VoxelOutput, propose
from pointsight.ops.device import upload
from pointsight.ops.overlap import box_iou
from pointsight.ops.sparse.grid import Grid
from pointsight.training.indoor.batch import Ballot, Batch
from pointsight.training.voting.boxes import PROPOSALS, VOTER_CHANCE, Matches, box_losses, match
from pointsight.training.voting.losses import like, vote_loss

TAUGHT = 12  # samples of a batch that the box network learns from, at most: finding their rough boxes holds a GPU up


def losses(network: IndoorNetwork, batch: Batch) -> dict[str, Tensor]:
    device, centroids = network.labels.weight.device, batch.centroids.numpy()
    x, targets = (upload(part.numpy(), device).float() for part in (batch.features, batch.targets))
    clouds = np.split(centroids, batch.starts[1:-1])
    output = network(x, network.layout(Grid(batch.keys.numpy()), clouds))
    label, pixels, kind, weight = targets
    missed = -output.objects.T.contiguous().log_softmax(0).gather(0, kind.long()[None])[0]
    terms = {
        "labels": _label_loss(output.labels, label.long(), pixels),
        "objects": 2 * (missed * weight).sum() / (weight.sum() + 1),
    }

    voters = np.concatenate([ballot.voters + first for ballot, first in zip(batch.ballots, batch.starts, strict=False)])
    chosen = upload(voters, device)
    votes, log_error = network.vote(output.features.index_select(0, chosen), like(x, centroids[voters]))
    truth = np.concatenate([np.vstack([ballot.rows, np.ones(7)])[ballot.owner] for ballot in batch.ballots])
    terms["votes"] = 0.7 * vote_loss(votes, log_error, truth, np.concatenate([each.weight for each in batch.ballots]))
    chances = output.objects.detach().index_select(0, chosen).softmax(1)
    said = torch.column_stack([votes, log_error, 1 - chances[:, 0], chances[:, 1:].argmax(1)]).detach().cpu()
    return terms | {name: 0.4 * term for name, term in _box_losses(network, batch, output, clouds, said).items()}


def _label_loss(logits: Tensor, label: Tensor, pixels: Tensor) -> Tensor:
    """Cross-entropy that favours rare classes and full voxels, plus a soft IoU of the pixels."""
    logs = logits.T.contiguous().log_softmax(0)  # by class, since PyTorch is slow on short rows
    right, none = logs.gather(0, label[None])[0], pixels.new_zeros(len(logs))
    counts, shared = none.index_add(0, label, pixels), none.index_add(0, label, right.exp() * pixels)
    weight = (counts / (counts.sum() + 1) + 0.004).pow(-0.4)[label] * pixels**0.6
    iou, present = shared / ((logs.exp() * pixels).sum(1) + counts - shared + 1), (counts / 1000).clamp(max=1)
    return 2.5 * (-right * weight).sum() / (weight.sum() + 1) + 2.5 * ((1 - iou) * present).sum() / (present.sum() + 1)


def _box_losses(
    network: IndoorNetwork, batch: Batch, output: VoxelOutput, clouds: list[Floats], said: Tensor
) -> dict[str, Tensor]:
    """`said` (N, 11) holds each voter's vote, its error, its chance of being on an object, and that object's class."""
    parts, matches = [], []
    by_sample = said.split([len(ballot.voters) for ballot in batch.ballots])
    for ballot, own, xyz, first in zip(batch.ballots[:TAUGHT], by_sample, clouds, batch.starts, strict=False):
        matches.append(_match(ballot, own.numpy(), batch.rng))
        crops = network.crop(matches[-1].rows, xyz, xyz[:, 2])
        parts.append(replace(crops, index=crops.index + first))
    return box_losses(network, output.features, parts, matches)


def _match(ballot: Ballot, said: Floats, rng: np.random.Generator) -> Matches:
    likely = np.flatnonzero(said[:, 9] > VOTER_CHANCE)
    cast = torch.from_numpy(said[likely])
    rows, seeds = propose(cast[:, :8], cast[:, 8], cast[:, 9], 2 * PROPOSALS, said[likely, 10].astype(int))
    kind, owner = ballot.kind[likely[seeds]].astype(np.int64), ballot.owner[likely[seeds]]
    # A box that an object voted for is matched to no other, and if it misses, it is not background either.
    others = (owner[:, None] != np.arange(len(ballot.rows))) & (kind[:, None] > 0)
    overlaps = np.where(others, 0, box_iou(rows, ballot.rows) * np.where(kind > 0, 1, 0.4)[:, None])
    return match(rows, (kind >= 0) << kind.clip(0) | (owner >= 0), overlaps, ballot.rows, ballot.kinds, rng)
