"""Softmax over a few classes, for inference. PyTorch's takes several times as long on rows this short."""

import numpy as np
from numba import njit
from torch import Tensor

from pointsight.geometry.arrays import Floats


def softmax(logits: Tensor) -> Floats:
    """(N, C) chances."""
    odds = logits.float().clamp(-80, 80).exp_().cpu().numpy()  # within what float32 holds, even summed
    _normalise(odds)
    return odds


@njit(cache=True, nogil=True, error_model="numpy")
def _normalise(odds: Floats) -> None:
    for i in range(len(odds)):
        total = np.float32(0)
        for c in range(odds.shape[1]):
            total += odds[i, c]
        share = np.float32(1) / total
        for c in range(odds.shape[1]):
            odds[i, c] *= share
