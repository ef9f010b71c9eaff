"""Features of neighbours. Gradients reach the features, but not the coordinates that chose and weighted them."""

import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn import functional

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.device import backend
from pointsight.ops.points.neighbours import nearest


def group(features: Tensor, rows: Tensor) -> Tensor:
    """Features (B, N, C) at each cloud's rows (B, ...), as (B, ..., C)."""
    channels = features.shape[2]
    return features.flatten(0, 1).index_select(0, _in_batch(rows, features).flatten()).view(*rows.shape, channels)


def interpolate(xyz: Tensor, features: Tensor, queries: Tensor) -> Tensor:
    """Features (B, Q, C) at the queries: those of the three nearest points, weighted by inverse squared distance."""
    rows = nearest(xyz, queries, min(3, xyz.shape[1]))
    if backend(xyz) != "cpu":
        closeness = 1 / ((group(xyz, rows) - queries[:, :, None]).detach().square().sum(3, keepdim=True) + 1e-10)
        shares = (closeness / closeness.sum(2, keepdim=True)).to(features.dtype)
        return (group(features, rows) * shares).sum(2, dtype=features.dtype)
    rows = _in_batch(rows, features).flatten(0, 1)
    weights = _weights(xyz.numpy(force=True).reshape(-1, 3), queries.numpy(force=True).reshape(-1, 3), rows.numpy())
    mixed = functional.embedding_bag(
        rows, features.flatten(0, 1), mode="sum", per_sample_weights=torch.from_numpy(weights).to(features)
    )
    return mixed.view(*queries.shape[:2], features.shape[2])


@njit(cache=True, nogil=True, error_model="numpy")
def _weights(xyz: Floats, queries: Floats, rows: Ints) -> Floats:
    weights = np.empty(rows.shape, np.float32)
    for q in range(len(rows)):
        total = 0.0
        for j in range(rows.shape[1]):
            squared = 1e-10
            for axis in range(3):
                squared += (xyz[rows[q, j], axis] - queries[q, axis]) ** 2
            weights[q, j] = 1 / squared
            total += weights[q, j]
        for j in range(rows.shape[1]):
            weights[q, j] /= total
    return weights


def _in_batch(rows: Tensor, features: Tensor) -> Tensor:
    """The same rows, counted through the whole batch."""
    clouds, points = features.shape[:2]
    if clouds == 1:
        return rows
    return rows + points * torch.arange(clouds, device=rows.device).view(-1, *[1] * (rows.ndim - 1))
