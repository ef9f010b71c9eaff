"""Batch norm, residual and ReLU for training, in half the passes over memory that PyTorch's three operators take."""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor, nn

from pointsight.geometry.arrays import Floats
from pointsight.ops.device import backend
from pointsight.ops.sparse.rules import finish

CHUNK = 1024  # rows summed together; fixed, so that the thread count does not change a sum
FOLD = 8  # rows taken as one, which gives narrow layers loops long enough to vectorise


def batch_norm(x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None) -> Tensor:
    """relu(norm(x) + residual) for x (N, C)."""
    assert norm.running_mean is not None and norm.running_var is not None and norm.momentum is not None
    learning = norm.training and len(x) > 1
    if not (learning and backend(x) == "cpu"):
        statistics = (norm.running_mean, norm.running_var, norm.weight, norm.bias, learning, norm.momentum, norm.eps)
        return finish(nn.functional.batch_norm(x, *statistics), residual, relu=True)
    mean, square = (_by_channel(sums, x) / len(x) for sums in _moments(_flat(x), FOLD * x.shape[1]))
    mean, variance = mean.float(), (square - mean**2).clamp_min(0).float()
    norm.running_mean.lerp_(mean, norm.momentum)
    norm.running_var.lerp_(variance * len(x) / (len(x) - 1), norm.momentum)
    return _Normalise.apply(x, norm.weight, norm.bias, residual, mean, torch.rsqrt(variance + norm.eps))


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, *inputs: Any) -> Tensor:
        weight, bias, residual, mean, inverse = inputs
        out, scale = torch.empty(x.shape), weight * inverse
        extra = _flat(x[:0] if residual is None else residual)
        _affine_relu(_flat(out), _flat(x), _folded(scale), _folded(bias - mean * scale), extra)
        context.save_for_backward(x, out, scale, mean, inverse)
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, out, scale, mean, inverse = context.saved_tensors
        passed, grad_x = torch.empty(x.shape), torch.empty(x.shape)
        sums = _pass_relu(_flat(passed), _flat(grads[0]), _flat(out), _flat(x), _folded(mean))
        grad_bias, moment = (_by_channel(part, x).float() for part in sums)
        slope = -scale * inverse**2 * moment / len(x)
        shift = -scale * grad_bias / len(x) - slope * mean
        _blend(_flat(grad_x), _flat(passed), _flat(x), _folded(scale), _folded(slope), _folded(shift))
        return grad_x, moment * inverse, grad_bias, passed if context.needs_input_grad[3] else None, None, None


def _flat(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy().reshape(-1)


def _folded(by_channel: Tensor) -> Floats:
    return np.tile(by_channel.detach().numpy(), FOLD)


def _by_channel(sums: Floats, x: Tensor) -> Tensor:
    return torch.from_numpy(sums.reshape(-1, x.shape[1]).sum(0, dtype=np.float64))


@njit(cache=True, nogil=True, inline="always")
def _span(chunk: Any, width: int, size: int) -> range:
    step = CHUNK // FOLD * width
    return range(chunk * step, min(size, (chunk + 1) * step), width)


@njit(cache=True, nogil=True, inline="always")
def _chunks(width: int, size: int) -> int:
    return size // (CHUNK // FOLD * width) + 1


@njit(cache=True, nogil=True, parallel=True)
def _moments(x: Floats, width: int) -> Floats:
    sums = np.zeros((2, _chunks(width, len(x)), width), np.float32)
    for chunk in prange(sums.shape[1]):
        total, square = sums[0, chunk], sums[1, chunk]
        for start in _span(np.int64(chunk), width, len(x)):
            row = x[start : start + width]
            for c in range(len(row)):
                total[c] += row[c]
                square[c] += row[c] * row[c]
    return sums


@njit(cache=True, nogil=True, parallel=True)
def _affine_relu(out: Floats, x: Floats, scale: Floats, shift: Floats, residual: Floats) -> None:
    width, zeros = len(scale), np.zeros(len(scale), np.float32)
    for chunk in prange(_chunks(width, len(x))):
        for start in _span(np.int64(chunk), width, len(x)):
            row, target = x[start : start + width], out[start : start + width]
            extra = residual[start : start + width] if len(residual) else zeros
            for c in range(len(row)):
                target[c] = max(row[c] * scale[c] + shift[c] + extra[c], np.float32(0))


@njit(cache=True, nogil=True, parallel=True)
def _pass_relu(passed: Floats, grad: Floats, out: Floats, x: Floats, mean: Floats) -> Floats:
    """Fill `passed` with the gradient before the ReLU; give its sums, and those of its product with x - mean."""
    width = len(mean)
    sums = np.zeros((2, _chunks(width, len(x)), width), np.float32)
    for chunk in prange(sums.shape[1]):
        total, moment = sums[0, chunk], sums[1, chunk]
        for start in _span(np.int64(chunk), width, len(x)):
            stop = start + width
            row, incoming, active, target = x[start:stop], grad[start:stop], out[start:stop], passed[start:stop]
            for c in range(len(row)):
                target[c] = incoming[c] * np.float32(active[c] > 0)
            for c in range(len(row)):
                total[c] += target[c]
                moment[c] += target[c] * (row[c] - mean[c])
    return sums


@njit(cache=True, nogil=True, parallel=True)
def _blend(out: Floats, passed: Floats, x: Floats, scale: Floats, slope: Floats, shift: Floats) -> None:
    width = len(scale)
    for chunk in prange(_chunks(width, len(x))):
        for start in _span(np.int64(chunk), width, len(x)):
            row, incoming, target = x[start : start + width], passed[start : start + width], out[start : start + width]
            for c in range(len(row)):
                target[c] = incoming[c] * scale[c] + row[c] * slope[c] + shift[c]
