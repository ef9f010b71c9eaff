"""The loss of the votes, and losses of classes that may be known only in part: a set of them, one bit a class."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.device import upload


def like(tensor: Tensor, array: Floats | Ints) -> Tensor:
    """As float32, on the tensor's device."""
    return upload(np.ascontiguousarray(array, np.float32), tensor.device)


def mean(values: Tensor, weights: Floats) -> Tensor:
    return (values * like(values, weights / (weights.sum() + 1))).sum()


def allowed(logits: Tensor, bits: Ints) -> Tensor:
    """(C, N) 1 where a class is possible."""
    return like(logits, bits >> np.arange(logits.shape[1], dtype=np.uint32)[:, None] & 1)


def surprise(logits: Tensor, bits: Ints) -> tuple[Tensor, Tensor]:
    """(N,) -log of the chance given to the possible classes, 0 where nothing is known; and (C, N) the chances."""
    chances = logits.T.contiguous().softmax(0)
    right = (chances * allowed(logits, bits)).sum(0)
    return -torch.log(right + like(logits, (bits == 0) + 1e-12)), chances


def oblong(rows: Floats) -> Floats:
    """How much each box's heading matters: a square's matters little."""
    return np.clip(rows[:, 3:5].max(1) / rows[:, 3:5].min(1) - 1, 0.2, 1)


def vote_loss(votes: Tensor, log_error: Tensor, truth: Floats, weight: Floats) -> Tensor:
    """`truth` (N, 7) is each voter's box."""
    wanted = np.column_stack([truth[:, :3], np.log(truth[:, 3:6]), np.sin(2 * truth[:, 6]), np.cos(2 * truth[:, 6])])
    error = smooth_l1_loss(votes, like(votes, wanted), reduction="none", beta=0.05)
    centre, heading = error[:, :3].sum(1), like(votes, oblong(truth)) * error[:, 6:].sum(1)
    expected = (centre.detach() + 0.02) * torch.exp(-log_error) + log_error + 3  # the error's Laplace likelihood
    return mean(torch.log1p(centre) * 1.5 + error[:, 3:6].sum(1) + 0.7 * heading + 0.1 * expected, weight)
