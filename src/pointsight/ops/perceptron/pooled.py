"""Perceptrons whose last layer is fused with its max-pool, for inference and for training."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from pointsight.geometry.arrays import Ints
from pointsight.ops.perceptron.kernels import CHUNK, Layers, pool_groups, to_winners
from pointsight.ops.perceptron.tiles import BLOCK
from pointsight.ops.sparse.layout import as_floats, padded_to
from pointsight.ops.sparse.rules import Filter
from pointsight.ops.vectors import LANES

_NO_SHIFTS, _NO_WINNERS = np.empty((0, 0), np.float32), np.empty((0, 0), np.int32)


class PooledPerceptron:
    """Fixed linear layers on the CPU, each followed by a ReLU if `relu`, and then the maximum over groups of rows."""

    def __init__(self, filters: Sequence[Filter], *, relu: bool = True) -> None:
        self.filters = list(filters)
        blocks: list[Tensor] = []
        shapes = []
        for taps in filters:
            _, c_in, c_out = taps.weight.shape
            shapes.append((c_in, c_out + -c_out % LANES, sum(len(block) for block in blocks)))
            matrix = padded_to(torch.cat([taps.weight[0], taps.bias[None]]), BLOCK)
            blocks.append(matrix.unflatten(1, (-1, BLOCK)).transpose(0, 1).flatten())
        widest = max(c_in + -c_in % LANES for c_in, _, _ in shapes)
        self._layers = Layers(as_floats(torch.cat(blocks)), np.array(shapes), widest, 0.0 if relu else -np.inf)

    def __call__(self, x: Tensor, rows: Tensor | None = None, shifts: Tensor | None = None) -> Tensor:
        """The maxima (G, C) over the groups x (G, K, c_in).

        Or the groups are the `rows` (G, K) of x (N, c_in), each read as relu(x + its group's `shifts` (G, c_in)).
        """
        table = _every_row(x) if rows is None else rows.contiguous().numpy()
        (groups, size), threads = table.shape, numba.get_num_threads()
        if not groups % threads or size <= CHUNK or shifts is not None:
            return self._pool(x, table, shifts, _NO_WINNERS)
        # A few large groups are cut up, so that every thread has work.
        table = np.concatenate([table, table[:, -1:].repeat(-size % threads, 1)], 1).reshape(groups * threads, -1)
        return self._pool(x, table, None, _NO_WINNERS).unflatten(0, (groups, threads)).amax(1)

    def with_winners(self, x: Tensor) -> tuple[Tensor, Ints]:
        """The maxima (G, C) over the groups x (G, K, c_in), and the rows of x, flattened, that gave them."""
        winners = np.zeros((len(x), self._layers.shapes[-1, 1]), np.int32)
        return self._pool(x, _every_row(x), None, winners), winners

    def _pool(self, x: Tensor, table: Ints, shifts: Tensor | None, winners: Ints) -> Tensor:
        c_in, c_out = self.filters[0].weight.shape[1], self.filters[-1].weight.shape[2]
        if x.shape[-1] != c_in or not table.shape[1] or (shifts is not None and shifts.shape != (len(table), c_in)):
            raise ValueError(f"groups {table.shape} of rows of {tuple(x.shape)} do not fit {c_in} input channels")
        out = np.full((len(table), self._layers.shapes[-1, 1]), -np.inf, np.float32)
        features, extra = as_floats(x).reshape(-1, c_in), _NO_SHIFTS if shifts is None else as_floats(shifts)
        pool_groups(out, winners, features, table, extra, self._layers, numba.get_num_threads())
        return torch.from_numpy(out[:, :c_out])


def _every_row(groups: Tensor) -> Ints:
    return np.arange(groups.shape[:2].numel()).reshape(groups.shape[:2])


def pooled_products(x: Tensor, weight: Tensor) -> Tensor:
    """(x @ weight).amax(1) for x (G, K, c_in), with gradients through the winning rows only."""
    return _PooledProducts.apply(x, weight) if x.is_cpu else (x @ weight.to(x.dtype)).max(1).values


class _PooledProducts(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        maxima, context.winners = PooledPerceptron([Filter(weight[None])], relu=False).with_winners(x)
        context.save_for_backward(x, weight)
        return maxima.contiguous()

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = context.saved_tensors
        c_in = len(weight)
        rows, columns = (as_floats(padded_to(matrix, LANES)) for matrix in (x.flatten(0, 1), weight.T))
        grad_x, grad_weight = np.zeros_like(rows), np.zeros_like(columns)
        to_winners(grad_x, grad_weight, as_floats(grads[0]), context.winners, rows, columns)
        return torch.from_numpy(grad_x)[:, :c_in].reshape(x.shape), torch.from_numpy(grad_weight).T[:c_in]


def moments(x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of each column of x (N, c_in) @ weight, from those of x, so with no need of the product."""
    with torch.autocast(x.device.type, enabled=False):
        mean, covariance = _Covariance.apply(x)
        return mean @ weight, (covariance @ weight * weight).sum(0).clamp_min(0)


class _Covariance(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        mean = x.mean(0, dtype=torch.float32)
        centred = x - mean.to(x.dtype)
        context.save_for_backward(centred)
        return mean, (centred.T @ centred).float() / len(x)

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> Tensor:
        (centred,), (of_mean, of_covariance) = context.saved_tensors, grads
        shift, mixing = ((grad / len(centred)).to(centred.dtype) for grad in (of_mean, of_covariance + of_covariance.T))
        return torch.addmm(shift, centred, mixing)
