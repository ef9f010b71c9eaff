"""Pooling over runs of rows, which lets PointNets take groups of any size without padding."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.device import backend, upload


def segment_max(x: Tensor, starts: Ints | Tensor) -> Tensor:
    """(S, C) maxima of x (N, C) over rows `starts[s]:starts[s + 1]`, and 0 where there are none."""
    if backend(x) == "triton":
        return _TritonSegmentMax.apply(x, starts if isinstance(starts, Tensor) else upload(starts, x.device))
    starts = starts.numpy(force=True) if isinstance(starts, Tensor) else starts
    if backend(x) == "cpu":
        return _SegmentMax.apply(x, starts)
    owner = segment_of_rows(starts).to(x.device)[:, None].expand_as(x)
    return x.new_zeros(len(starts) - 1, x.shape[1]).scatter_reduce(0, owner, x, "amax", include_self=False)


def segment_of_rows(starts: Ints) -> Tensor:
    """(N,) the segment that each row is in."""
    return torch.from_numpy(np.repeat(np.arange(len(starts) - 1), np.diff(starts)))


class _SegmentMax(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, starts: Ints) -> Tensor:
        values = x.detach().contiguous().numpy()
        out = torch.from_numpy(_maxima(values, starts))
        context.save_for_backward(x, out)
        context.starts = starts
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, None]:
        x, out, grad = (tensor.detach().contiguous().numpy() for tensor in (*context.saved_tensors, grads[0]))
        return torch.from_numpy(_to_winners(x, out, grad.copy(), context.starts)), None


class _TritonSegmentMax(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, starts: Tensor) -> Tensor:
        from pointsight.cuda_ops import pooling

        (out, context.winners), context.rows = pooling.segment_max(x, starts), len(x)
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, None]:
        result = grads[0].new_zeros(context.rows + 1, grads[0].shape[1])  # the last row takes those of empty runs
        return result.scatter_(0, context.winners, grads[0])[:-1], None


@njit(cache=True, nogil=True)
def _maxima(x: Floats, starts: Ints) -> Floats:
    out = np.zeros((len(starts) - 1, x.shape[1]), x.dtype)
    for s in range(len(out)):
        best = out[s]
        for i in range(starts[s], starts[s + 1]):
            row, first = x[i], i == starts[s]
            for c in range(len(row)):
                best[c] = row[c] if first or row[c] > best[c] else best[c]
    return out


@njit(cache=True, nogil=True)
def _to_winners(x: Floats, out: Floats, grad: Floats, starts: Ints) -> Floats:
    """Hand each gradient to the first row that reached the maximum, emptying `grad`."""
    result = np.zeros(x.shape, x.dtype)
    for s in range(len(out)):
        best, left = out[s], grad[s]
        for i in range(starts[s], starts[s + 1]):
            row, target = x[i], result[i]
            for c in range(len(row)):
                target[c] = left[c] * np.float32(row[c] == best[c])
                left[c] -= target[c]
    return result
