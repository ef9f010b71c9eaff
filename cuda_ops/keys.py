"""Sorted Morton keys: their distinct values, and the tables that join voxels. `ops.voxels` describes the keys."""

from typing import NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.launch import blocks, kernel

BLOCK = 1024
X_BITS = tl.constexpr(0x4924924924924924)  # every third bit; those of y and z follow


class Distinct(NamedTuple):
    keys: Tensor  # (capacity,) int64, ascending as far as `live`
    place: Tensor  # (N,) int32, where each key went; -1 if it was left out or found no room
    live: Tensor


def distinct(keys: Tensor, live: Tensor, shift: int, capacity: int) -> Distinct:
    """The distinct values of `keys[:live] >> shift`. The keys ascend, and negative ones are left out."""
    grid = (max(1, blocks(len(keys), BLOCK)),)
    counts = live.new_empty(grid)
    found = Distinct(keys.new_empty(capacity), live.new_empty(len(keys)), live.new_empty(1))
    _count_runs[grid](counts, keys, live, len(keys), shift, BLOCK)
    _number_runs[grid](*found, counts, keys, live, len(keys), shift, capacity, BLOCK)
    return found


def family(keys: Tensor, parents: Distinct) -> tuple[Tensor, Tensor]:
    """By octant, each parent's children (8, parents), and each voxel's parent (8, voxels)."""
    down, up = parents.place.new_full((8, len(parents.keys)), -1), parents.place.new_empty(8, len(keys))
    _link[(blocks(len(keys), BLOCK),)](down, up, keys, parents.place, len(keys), len(parents.keys), BLOCK)
    return down, up


def neighbours(keys: Tensor, live: Tensor, bits: int) -> Tensor:
    """(27, voxels) int32, with z fastest. Above the 3 × `bits` of its position, a key numbers its cloud."""
    table, block = live.new_empty(27, len(keys)), BLOCK // 4
    _search[blocks(len(keys), block), 27](table, keys, live, len(keys), len(keys).bit_length(), bits, block)
    return table


@triton.jit
def _runs(keys: tl.tensor, live: tl.tensor, rows: int, shift: int, BLOCK: tl.constexpr) -> tl.tensor:
    """This program's rows, their shifted keys, and whether each is the first of its kind."""
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    alive = row < tl.minimum(tl.load(live), rows)
    key, before = tl.load(keys + row, alive, -1) >> shift, tl.load(keys + row - 1, alive & (row > 0), -1) >> shift
    return row, key, (key >= 0) & (key != before)


@kernel
def _count_runs(
    counts: tl.tensor, keys: tl.tensor, live: tl.tensor, rows: int, shift: int, BLOCK: tl.constexpr
) -> None:
    _, _, begins = _runs(keys, live, rows, shift, BLOCK)
    tl.store(counts + tl.program_id(0), tl.sum(begins.to(tl.int32)))


@kernel
def _number_runs(
    values: tl.tensor,
    places: tl.tensor,
    total: tl.tensor,
    counts: tl.tensor,
    keys: tl.tensor,
    live: tl.tensor,
    rows: int,
    shift: int,
    capacity: int,
    BLOCK: tl.constexpr,
) -> None:
    program, earlier = tl.program_id(0), tl.zeros((BLOCK,), tl.int32)
    for first in range(0, program, BLOCK):
        other = first + tl.arange(0, BLOCK)
        earlier += tl.load(counts + other, other < program, 0)
    before = tl.sum(earlier)
    row, key, begins = _runs(keys, live, rows, shift, BLOCK)
    place = before + tl.cumsum(begins.to(tl.int32), 0) - 1
    tl.store(values + place, key, begins & (place < capacity))
    tl.store(places + row, tl.where((key >= 0) & (place < capacity), place, -1), row < rows)
    tl.store(total, before + tl.load(counts + program), program == tl.num_programs(0) - 1)


@kernel
def _link(
    down: tl.tensor, up: tl.tensor, keys: tl.tensor, places: tl.tensor, rows: int, parents: int, BLOCK: tl.constexpr
) -> None:
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    parent, octant = tl.load(places + row, row < rows, -1), (tl.load(keys + row, row < rows, 0) & 7).to(tl.int32)
    tl.store(down + octant * parents + parent, row, parent >= 0)
    for k in range(8):
        tl.store(up + k * rows + row, tl.where(octant == k, parent, -1), row < rows)


@triton.jit
def _step(key: tl.tensor, axis: tl.tensor, step: tl.tensor) -> tl.tensor:
    """The key one voxel along the axis whose bits are given, or -1 off the grid. Carries skip the other axes' bits."""
    own = key & axis
    moved = tl.where(step > 0, (key | ~axis) + 1, own + step) & axis
    outside = (key < 0) | ((step > 0) & (own == axis)) | ((step < 0) & (own == 0))
    return tl.where(outside, -1, (key & ~axis) | moved)


@kernel
def _search(
    table: tl.tensor, keys: tl.tensor, live: tl.tensor, rows: int, halvings: int, bits: int, BLOCK: tl.constexpr
) -> None:
    row, k = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1)
    needed, axis = tl.minimum(tl.load(live), rows), ((tl.full((), 1, tl.int64) << 3 * bits) - 1) & X_BITS
    key = _step(tl.load(keys + row, row < needed, -1), axis, k // 9 - 1)
    key = _step(_step(key, axis >> 1, k // 3 % 3 - 1), axis >> 2, k % 3 - 1)
    place = tl.zeros((BLOCK,), tl.int32)  # becomes the last row whose key is not above the one sought
    for halving in range(halvings):
        probe = place + (1 << halvings - 1 - halving)
        place = tl.where(tl.load(keys + probe, (key >= 0) & (probe < needed), key + 1) <= key, probe, place)
    found = tl.load(keys + place, key >= 0, 0) == key
    tl.store(table + k * rows + row, tl.where(found, place, -1), row < rows)
