"""Sparse convolution on the CPU. One thread owns each output, so results have the same bits on any thread count."""

from typing import NamedTuple

import numpy as np
from numba import njit, prange

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.crew import first_task, next_task
from pointsight.ops.sparse.tiles import LANES, ROWS, add_gradients, add_products, finish

TILE = 384  # output rows whose sums stay in cache while every offset is added to them
TILE_PAIRS = TILE + ROWS


class Pairs(NamedTuple):
    """For each tile of outputs and each offset, the rows that it joins, padded with pairs that write to a spare row."""

    src: Ints  # uint32 input rows
    dst: Ints  # uint16 output rows within the tile
    first: Ints  # (tiles, offsets) where each list starts
    length: Ints  # (tiles, offsets), without the padding

    def work(self, packed: Floats | Ints) -> int:
        """The multiply-adds of a convolution with weights (blocks, offsets, c_in, width)."""
        return int(self.length.sum()) * packed[:, 0].size


@njit(cache=True, nogil=True)
def list_pairs(table: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The fields of Pairs, from a table (outputs, offsets) of input rows or -1."""
    outputs, offsets = table.shape
    tiles = (outputs + TILE - 1) // TILE
    src, dst = np.empty(tiles * offsets * TILE_PAIRS, np.uint32), np.empty(tiles * offsets * TILE_PAIRS, np.uint16)
    first, count = np.empty((tiles, offsets), np.int64), np.empty((tiles, offsets), np.int64)
    for tile in range(tiles):
        start, p, one = np.uint64(tile * TILE), np.uint64(tile * offsets * TILE_PAIRS), np.uint64(1)
        rows = np.uint64(min(TILE, outputs - np.int64(start)))
        for k in range(np.uint64(offsets)):
            first[tile, k] = began = p
            for i in range(rows):
                row = table[start + i, k]
                src[p], dst[p] = row, i
                p += np.uint64(row >= 0)
            count[tile, k] = p - began
            while (p - began) % np.uint64(ROWS):
                src[p], dst[p] = src[began], TILE
                p += one
    return src, dst, first, count


@njit(cache=True, nogil=True)
def tile_sums(width: int) -> Floats:
    """Zeros for a tile and its spare row, which start on a cache line."""
    space = np.zeros((TILE + 1) * width + LANES, np.float32)
    return space[-(np.int64(space.ctypes.data) // 4) % LANES :]


@njit(cache=True, nogil=True)
def convolve(
    tally: Ints, out: Floats, x: Floats, pairs: Pairs, packed: Floats, bias: Floats, residual: Floats, floor: float
) -> None:
    """out = max(conv(x) + bias + residual, floor). `packed` is (blocks, offsets, c_in, width); `residual` may be []."""
    src, dst, first, count = pairs
    blocks, offsets, c_in, width = packed.shape
    outputs, c_out = out.shape
    sums, task = tile_sums(width), first_task(tally)
    while task < len(first) * blocks:
        tile, block = task // blocks, task % blocks
        for k in range(offsets):
            start = (block * offsets + k) * c_in * width
            add_products((sums, width, x, c_in, packed, start, src, dst, first[tile, k], count[tile, k]))
        rows, column = min(TILE, outputs - tile * TILE), block * width
        corner = tile * TILE * c_out + column
        finish((out, corner, c_out, sums, rows, width, bias, column, residual, len(residual) > 0, np.float32(floor)))
        task = next_task(tally)


@njit(cache=True, nogil=True, parallel=True)
def weight_gradient(out: Floats, x: Floats, grad: Floats, pairs: Pairs, width: int, threads: int) -> None:
    """Add the gradient of the weights to `out` (offsets, c_in, c_out), whose widths are whole tiles."""
    src, dst, first, count = pairs
    offsets, c_in, c_out = out.shape
    blocks = c_out // width
    for thread in prange(threads):
        for tile in range(len(first)):
            for task in range(np.int64(thread), offsets * blocks, threads):
                k, column = task // blocks, task % blocks * width
                start, corner = k * c_in * c_out + column, tile * TILE * c_out + column
                add_gradients(
                    (out, start, width, x, c_in, grad, corner, c_out, src, dst, first[tile, k], count[tile, k])
                )
