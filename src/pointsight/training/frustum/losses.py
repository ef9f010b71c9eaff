"""The published losses, then the box network's."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, smooth_l1_loss

from pointsight.models.frustum.amodal import Amodal
from pointsight.models.frustum.cues import Cues
from pointsight.models.frustum.frustums import UNKNOWN, Frustums, corners, in_box_frame, wrapped
from pointsight.models.frustum.network import FrustumNetwork
from pointsight.training.frustum.augment import Dice
from pointsight.training.frustum.shelf import OWN, UNSURE


def losses(network: FrustumNetwork, frustums: Frustums, role: Tensor, truth: Tensor, dice: Dice) -> dict[str, Tensor]:
    cues, own, named = Cues(frustums, len(network.settings.classes)), role == OWN, frustums.kind != UNKNOWN
    logits = network.segment(cues)
    mask, there = logits.detach().sigmoid(), own.any(1)
    amodal = network.estimate(cues, mask)
    # Where the segmenter took another object, no box can be learned.
    boxed = named & there & ((mask * own).sum(1) > 0.2 * mask.sum(1))

    # On frustums that it has learned, the first stage errs less than it will in use, so its boxes are disturbed.
    refiner, rough = network.refiner, amodal.rows().detach()
    rough = torch.where((dice.chance(0.4) & boxed)[:, None], truth, rough)
    rough = refiner.correct(
        rough, dice.normal(1, 7) * dice.uniform(0, 1.1, 1) * (rough[:, 3:4] / 4).clamp_max(1).sqrt()
    )
    rough[:, 6] += torch.pi * dice.chance(0.2)
    estimate = refiner(cues, mask, rough)
    near = boxed & (_overlap(rough, truth) > 0.1)
    correction = smooth_l1_loss(estimate.correction, refiner.correction_to(rough, truth), reduction="none", beta=0.1)
    overlap = _overlap(refiner.correct(rough, estimate.correction.detach()), truth)
    return {
        "mask": 2 * _mean(_binary(logits, own), role != UNSURE),
        **{name: _mean(loss, boxed) for name, loss in _amodal_losses(amodal, truth, network.sizes).items()},
        "refine": 0.5 * _mean(correction.sum(1), near),
        "facing": 0.3 * _mean(_binary(estimate.backwards, (rough[:, 6] - truth[:, 6]).cos() < 0), near),
        "fit": 2 * _mean(_binary(estimate.overlap, overlap), named & there),
        "there": 0.5 * _mean(cross_entropy(estimate.classes, there.long(), reduction="none"), named),
    }


def _amodal_losses(amodal: Amodal, truth: Tensor, templates: Tensor) -> dict[str, Tensor]:
    bins = amodal.headings.shape[1]
    heading = (truth[:, 6] * (bins / 2 / torch.pi)).round().long() % bins
    size = (truth[:, None, 3:6] / templates).log().square().sum(2).argmin(1)
    rows = amodal.rows(heading, size)
    errors = torch.cat([rows[:, :3] - truth[:, :3], (amodal.rough_centre - truth[:, :3]) / 2], 1)
    turn, growth = wrapped(rows[:, 6] - truth[:, 6]), (rows[:, 3:6] / truth[:, 3:6]).log()
    found, wanted = corners(rows), corners(truth)
    flipped = wanted.unflatten(1, (4, 2)).flip(1).flatten(1, 2)  # of the box turned by half
    apart = torch.minimum(*((found - each).norm(dim=2).mean(1) for each in (wanted, flipped)))
    return {
        "centre": _huber(errors).sum(1),
        "heading": 0.5 * cross_entropy(amodal.heading_logits, heading, reduction="none") + 3 * _huber(turn),
        "size": 0.5 * cross_entropy(amodal.size_logits, size, reduction="none") + _huber(3 * growth).sum(1),
        "corners": _huber(apart),
    }


def _overlap(rows: Tensor, truth: Tensor) -> Tensor:
    """Nearly the IoU: that of the boxes made parallel, less what a turn cuts off."""
    gap, size, true_size = in_box_frame(rows[:, None, :3], truth)[:, 0].abs(), rows[:, 3:6], truth[:, 3:6]
    shared = torch.minimum((size + true_size) / 2 - gap, size.minimum(true_size)).clamp_min(0).prod(1)
    turn = wrapped(rows[:, 6] - truth[:, 6], torch.pi).abs()
    aspect = (true_size[:, 0] / true_size[:, 1]).clamp_min(1)
    shared = shared * (1 - 0.2 * aspect * turn).maximum(0.85 / aspect)
    return shared / (size.prod(1) + true_size.prod(1) - shared)


def _binary(logits: Tensor, wanted: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, wanted.float(), reduction="none")


def _huber(error: Tensor) -> Tensor:
    return smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=0.05)


def _mean(values: Tensor, which: Tensor) -> Tensor:
    return (values * which).sum() / which.sum().clamp_min(1)
