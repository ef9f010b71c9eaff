"""Sparse convolution in 16-bit integers, which x86 multiplies twice as fast as floats, and which fill half the cache.

Features are an int32 tensor. Each row is a float's bits, which give its unit, and then its values two to a cell.
Rows and weights are scaled by their Euclidean lengths so that, by Cauchy and Schwarz, no dot product overflows.
So nothing is calibrated or clipped, and a layer's error is about a ten-thousandth of its output.
"""

from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.crew import first_task, next_task, with_help
from pointsight.ops.sparse import short_tiles as tiles
from pointsight.ops.sparse.kernels import TILE, Pairs, tile_sums
from pointsight.ops.sparse.layout import as_floats, in_blocks, padded_to
from pointsight.ops.sparse.tiles import prefetch
from pointsight.ops.vectors import LANES

SHORTS = torch.int32
COLUMN_LENGTH, LARGEST = 65200.0, 32767  # of one offset's weights for one output, and of any one of them
_NO_SHORTS, _NO_FLOATS = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)


class ShortFilter(NamedTuple):
    weights: Ints  # (blocks, offsets, pairs of inputs, width)
    units: Floats  # of each output's weights
    bias: Floats

    @classmethod
    def of(cls, weight: Tensor, bias: Tensor) -> "ShortFilter":
        weight = padded_to(padded_to(weight.double(), LANES).mT, 2)  # (offsets, c_out, c_in)
        units = torch.maximum(weight.norm(dim=2) / COLUMN_LENGTH, weight.abs().amax(2) / LARGEST).amax(0) + 1e-30
        pairs = (weight / units[:, None]).round().short().contiguous().view(SHORTS).mT
        return cls(in_blocks(pairs), as_floats(units), as_floats(padded_to(bias, LANES)))


def shorten(x: Tensor, multiple: int = tiles.HALF) -> Tensor:
    """Features (N, C) in 16 bits, with C padded to a multiple."""
    values = as_floats(padded_to(x, multiple))
    out = torch.empty(len(values), values.shape[1] // 2 + 1, dtype=SHORTS)
    _shorten(out.numpy(), values)
    return out


def convolve(x: Tensor, pairs: Pairs, outputs: int, taps: ShortFilter, residual: Tensor | None, relu: bool) -> Tensor:
    """With a ReLU the result is in 16 bits too. Without, it is in floats. Either is padded to whole vectors."""
    c_out, extra = len(taps.bias), _NO_SHORTS
    if residual is not None:
        extra = (residual if residual.dtype == SHORTS else shorten(residual, LANES)).contiguous().numpy()
        if extra.shape != (outputs, c_out // 2 + 1):
            raise ValueError(f"the residual is {tuple(residual.shape)}, which does not fit {(outputs, c_out)}")
    out = torch.empty(outputs, c_out // 2 + 1 if relu else c_out, dtype=SHORTS if relu else torch.float32)
    shorts, floats = (out.numpy(), _NO_FLOATS) if relu else (_NO_SHORTS, out.numpy())
    work = pairs.work(taps.weights)
    with_help(_convolve, len(pairs.first), work, shorts, floats, x.contiguous().numpy(), pairs, taps, extra)
    return out


@njit(cache=True, nogil=True)
def _shorten(out: Ints, x: Floats) -> None:
    tiles.shorten((out, x, len(x), x.shape[1]))


@njit(cache=True, nogil=True)
def _convolve(
    tally: Ints, shorts: Ints, floats: Floats, x: Ints, pairs: Pairs, taps: ShortFilter, residual: Ints
) -> None:
    (src, dst, first, count), (weights, units, bias) = pairs, taps
    blocks, offsets, steps, width = weights.shape
    outputs, c_out, stride = len(shorts) + len(floats), len(bias), x.shape[1]
    portion = TILE * stride * len(x) // (max(outputs, 1) * blocks * offsets) + 1
    sums, tile, last = tile_sums(c_out), first_task(tally), -1
    while tile < len(first):
        # A tile's inputs lie together, and come in no order. So those of the likely next are fetched during this one.
        coming = min(tile + (tile - last), len(first) - 1), offsets // 2
        ahead = np.int64(src[first[coming]]) * stride if count[coming] else 0
        for block in range(blocks):
            for k in range(offsets):
                prefetch((x, ahead + (block * offsets + k) * portion, portion))
                start, p, n = (block * offsets + k) * steps * width, first[tile, k], count[tile, k]
                tiles.add_products(
                    (sums, block * width, c_out, width, x, stride, steps, weights, start, src, dst, p, n)
                )
        rows, has_residual, plain = min(TILE, outputs - tile * TILE), len(residual) > 0, len(floats) > 0
        tiles.finish((shorts, floats, tile * TILE, rows, c_out, sums, units, bias, residual, has_residual, plain))
        last, tile = tile, next_task(tally)
