"""What the box network learns from: the first stage's boxes, and true boxes made a little wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from pointsight.geometry.arrays import Floats, Ints
from pointsight.models.boxnet import Crops, correct, correction_to
from pointsight.models.voting import VotingNetwork
from pointsight.ops.device import upload
from pointsight.ops.overlap import paired_iou
from pointsight.training.voting.losses import like, mean, oblong, surprise

VOTER_CHANCE = 0.08  # lower than at inference, so that the second stage meets more mistakes
PROPOSALS, JITTERED = 16, 10  # for each sample
LEAST_OVERLAP = 0.1  # from which a rough box is taught to become a true one


class Matches(NamedTuple):
    rows: Floats  # (M, 7) rough boxes
    truth: Floats  # (M, 7) the true box of each, or NaN
    classes: Ints  # (M,) uint32 bits of what each may be, background first


def match(
    rows: Floats, otherwise: Ints, overlaps: Floats, truth: Floats, kinds: Ints, rng: np.random.Generator
) -> Matches:
    """Some of one sample's rough boxes, given their `overlaps` with its true ones and their class bits `otherwise`."""
    boxes, classes = np.vstack([truth, np.full(7, np.nan)]), np.append(2 << kinds, 0)
    best = np.column_stack([overlaps, np.full(len(rows), LEAST_OVERLAP)]).argmax(1)
    bits = np.where(best < len(truth), classes[best], otherwise)
    taught = rng.permutation(np.flatnonzero(bits))[:PROPOSALS]
    copies = rng.permutation(np.tile(np.arange(len(truth)), 2))[:JITTERED]
    scale = np.minimum(boxes[copies, 3:4] / 4, 1) ** 0.7
    noise = rng.normal(0, 1, (len(copies), 7)) * rng.uniform(0.4, 1.6, (len(copies), 1))
    noise[:, :2] *= scale * (1.3, 0.7)
    noise[:, 6] += rng.integers(2, size=len(copies)) * np.pi / 0.1
    best = np.concatenate([best[taught], copies])
    bits = np.concatenate([bits[taught], classes[copies]]).astype(np.uint32)
    return Matches(np.vstack([rows[taught], correct(boxes[copies], noise)]), boxes[best], bits)


def box_losses(
    network: VotingNetwork, features: Tensor, parts: Sequence[Crops], matches: Sequence[Matches]
) -> dict[str, Tensor]:
    """`parts` are the crops of `matches`, with indices into the backbone's `features`."""
    crops, (rows, truth, bits) = Crops.join(parts), map(np.concatenate, zip(*matches, strict=True))
    if len(rows) < 4:
        return {}
    context = features.index_select(0, upload(crops.index, features.device))
    estimate, matched = network.boxnet(crops, context), np.isfinite(truth[:, 0])
    truth = np.where(matched[:, None], truth, rows)
    error = smooth_l1_loss(estimate.correction, like(context, correction_to(rows, truth)), reduction="none", beta=0.2)
    error = 2 * torch.log1p(error / 2) * like(context, np.column_stack([np.ones((len(rows), 6)), 1.5 * oblong(truth)]))
    overlap = paired_iou(correct(rows, estimate.correction.detach().cpu().numpy()), truth)
    backwards = np.cos(truth[:, 6] - rows[:, 6]) < 0
    overlap_loss, heading_loss = (
        binary_cross_entropy_with_logits(logits, like(context, wanted), reduction="none")
        for logits, wanted in ((estimate.overlap, overlap), (estimate.backwards, backwards))
    )
    return {
        "boxes": mean(0.5 * error.sum(1) + 3 * overlap_loss + 0.3 * heading_loss, matched * 1.0),
        "classes": 1.5 * mean(surprise(estimate.classes, bits)[0], np.ones(len(rows))),
    }
