"""A group's rows pass through every layer while they are in the cache, and only the maxima are written out.

Work that changes nothing is left out: rows that repeat their group's first, which is how balls are padded, and input
channels that a ReLU has zeroed in all the rows of a tile, as it tends to for points near each other.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.perceptron.tiles import BLOCK, POOL, POOL_AND_NAME, ROWS, STORE, add_row, layer_tile
from pointsight.ops.vectors import LANES

CHUNK = 96  # rows in the cache at once: whole tiles


class Layers(NamedTuple):
    packed: Floats  # flat: for each layer, (blocks, c_in + 1, BLOCK) weights and bias
    shapes: Ints  # (layers, 3) input channels, output channels in whole vectors, and start in `packed`
    widest: int  # of the layers' inputs, in whole vectors
    floor: float  # 0 for a ReLU after each layer, or -inf


@njit(cache=True, nogil=True, parallel=True)
def pool_groups(
    out: Floats, winners: Ints, x: Floats, rows: Ints, shifts: Floats, layers: Layers, threads: int
) -> None:
    """Raise `out` (G, C) to the maxima over each group's `rows` (G, K) of x, and note the `winners`, unless that is [].

    With `shifts` (G, c_in), which may be [], a group reads relu(x + its shift).
    """
    packed, shapes, widest, floor = layers
    for thread in prange(threads):
        _pool(out, winners, x, rows, shifts, packed, shapes, widest, np.float32(floor), np.int64(thread), threads)


@njit(cache=True, nogil=True)
def _pool(
    out: Floats,
    winners: Ints,
    x: Floats,
    rows: Ints,
    shifts: Floats,
    packed: Floats,
    shapes: Ints,
    widest: int,
    floor: np.float32,
    thread: np.int64,
    threads: int,
) -> None:
    space = np.empty(2 * CHUNK * widest + LANES, np.float32)
    space = space[-(np.int64(space.ctypes.data) // 4) % LANES :]  # starts on a cache line
    here, there = space, space[CHUNK * widest :]
    taken, counts = np.empty(CHUNK, np.int32), np.empty(CHUNK // ROWS, np.int64)
    channels, used = np.empty(CHUNK // ROWS * widest + 1, np.uint16), np.empty(widest, np.uint8)
    names, flat = taken.view(np.float32), out.reshape(-1)
    for group in range(thread, len(rows), threads):
        done = 0
        while done < rows.shape[1]:
            size = 0
            while done < rows.shape[1] and size < CHUNK:
                taken[size] = rows[group, done]
                size += done == 0 or rows[group, done] != rows[group, 0]
                done += 1
            while size % ROWS:
                taken[size] = taken[0]
                size += 1
            stride = x.shape[1]
            _gather(here, x, taken, size, shifts, group)
            for layer in range(len(shapes)):
                c_in, c_out, start = shapes[layer, 0], shapes[layer, 1], shapes[layer, 2]
                ending = STORE if layer < len(shapes) - 1 else POOL_AND_NAME if len(winners) else POOL
                target, corner = there if ending == STORE else flat, group * c_out
                for tile in range(size // ROWS):
                    counts[tile] = _list_channels(channels, tile * widest, used, here, tile * ROWS, stride, c_in)
                for column in range(0, c_out, BLOCK):
                    block, width = start + column * (c_in + 1), min(BLOCK, c_out - column)
                    for tile in range(size // ROWS):
                        source = (here, tile * ROWS, stride, packed, block, c_in, channels, tile * widest, counts[tile])
                        layer_tile((*source, floor, target, c_out, column, width, ending, corner, winners, names))
                here, there, stride = there, here, c_out


@njit(cache=True, nogil=True)
def _gather(target: Floats, x: Floats, taken: Ints, size: int, shifts: Floats, group: int) -> None:
    width = np.uint64(x.shape[1])
    for i in range(size):
        row, start = np.uint64(taken[i]), np.uint64(i) * width
        if len(shifts):
            for c in range(width):
                target[start + c] = max(x[row, c] + shifts[np.uint64(group), c], np.float32(0))
        else:
            for c in range(width):
                target[start + c] = x[row, c]


@njit(cache=True, nogil=True)
def _list_channels(channels: Ints, first: int, used: Ints, x: Floats, row: int, stride: int, c_in: int) -> int:
    """List the channels in which a tile is not all zero, and count them."""
    for c in range(np.uint64(c_in)):
        some = False
        for r in range(ROWS):
            some |= x[np.uint64((row + r) * stride) + c] != 0
        used[c] = some
    end = np.uint64(first)
    for c in range(np.uint64(c_in)):
        channels[end] = c
        end += np.uint64(used[c])
    return int(np.int64(end) - first)


@njit(cache=True, nogil=True)
def to_winners(grad_x: Floats, grad_weight: Floats, grad: Floats, winners: Ints, x: Floats, weight: Floats) -> None:
    """Add the gradients of the maxima (G, C), each won by one row of x. Weights are (C, c_in), in whole vectors."""
    width = x.shape[1]
    for group in range(len(grad)):
        for channel in range(grad.shape[1]):
            factor, row = grad[group, channel], winners[group, channel]
            add_row((grad_x, row, weight, channel, factor, width))
            add_row((grad_weight, channel, x, row, factor, width))
