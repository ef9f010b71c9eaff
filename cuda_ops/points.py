"""Farthest points and nearest neighbours of float32 clouds (B, N, 3), by brute force. Ties go to the first row.

A squared distance is compared as its bits, which have the same order. Rows stay in range whatever the coordinates are.
"""

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.launch import kernel

MAX_SAMPLED = 8192  # points in a cloud that fit in one multiprocessor's registers
CHUNK = 512  # points that a query looks at together
LAST = tl.constexpr(2**63 - 1)


def farthest_points(xyz: Tensor, count: int, spacing: float) -> Tensor:
    """Rows (B, count), or fewer if they leave every point nearer than `spacing` to one; that waits for the GPU."""
    clouds, points = xyz.shape[:2]
    rows, taken = xyz.new_empty(clouds, count, dtype=torch.int64), xyz.new_empty(clouds, dtype=torch.int32)
    block = next(size for size in (1024, 2048, MAX_SAMPLED) if points <= size)
    _sample[(clouds,)](rows, taken, xyz.contiguous(), points, count, _bits(spacing**2), block, num_warps=block // 512)
    if not (spacing and clouds):
        return rows
    lengths = taken.tolist()
    return rows[:, : lengths[0]] if min(lengths) == max(lengths) else farthest_points(xyz, max(lengths), 0.0)


def ball_query(xyz: Tensor, queries: Tensor, radius: float, k: int) -> Tensor:
    """Rows (B, Q, k), nearest first. The nearest point stands in for those beyond `radius`."""
    rows, slots = xyz.new_empty(*queries.shape[:2], k, dtype=torch.int64), max(32, 1 << (k - 1).bit_length())
    _neighbours[queries.shape[1], len(queries)](
        rows, xyz.contiguous(), queries.contiguous(), xyz.shape[1], k, _bits(radius**2), slots, CHUNK, num_warps=1
    )
    return rows


def _bits(value: float) -> int:
    return int(np.float32(value).view(np.int32))


@triton.jit
def _load_points(cloud: tl.tensor, point: tl.tensor, points: int) -> tl.tensor:
    place, inside = cloud + 3 * point, point < points
    return tl.load(place, inside, 0.0), tl.load(place + 1, inside, 0.0), tl.load(place + 2, inside, 0.0)


@triton.jit
def _distance(x: tl.tensor, y: tl.tensor, z: tl.tensor, other: tl.tensor) -> tl.tensor:
    dx, dy, dz = x - tl.load(other), y - tl.load(other + 1), z - tl.load(other + 2)
    return (dx * dx + dy * dy + dz * dz).to(tl.int32, bitcast=True) & 0x7FFFFFFF


@kernel
def _sample(
    rows: tl.tensor, taken: tl.tensor, xyz: tl.tensor, points: int, count: int, enough: int, BLOCK: tl.constexpr
) -> None:
    number, point = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    cloud = xyz + 3 * number * points
    x, y, z = _load_points(cloud, point, points)
    gap = tl.where(point < points, 0x7FFFFFFF, -1)  # to the nearest sample; -1 for a sample
    chosen, done, widest = tl.full((), 0, tl.int32), tl.full((), 0, tl.int32), tl.max(gap)
    while (done < count) & (widest >= enough):
        tl.store(rows + number * count + done, chosen)
        gap = tl.where(point == chosen, -1, tl.minimum(gap, _distance(x, y, z, cloud + 3 * chosen)))
        widest = tl.max(gap)
        chosen = tl.min(tl.where(gap == widest, point, BLOCK))
        done += 1
    tl.store(taken + number, done)


@kernel
def _neighbours(
    rows: tl.tensor,
    xyz: tl.tensor,
    queries: tl.tensor,
    points: int,
    k: int,
    reach: int,
    SLOTS: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    """One warp answers one query. A key is a distance above a row, and the worst key held makes way for a better."""
    number, slot = tl.program_id(1).to(tl.int64), tl.arange(0, SLOTS)
    query = number * tl.num_programs(0) + tl.program_id(0)
    beyond = (reach + tl.full((), 1, tl.int64)) << 32
    held = tl.where(slot < k, beyond + slot, -1)
    worst, nearest = tl.max(held), tl.full((), LAST, tl.int64)
    for first in range(0, points, CHUNK):
        point = first + tl.arange(0, CHUNK)
        x, y, z = _load_points(xyz + 3 * number * points, point, points)
        keys = tl.where(point < points, _distance(x, y, z, queries + 3 * query).to(tl.int64) << 32 | point, LAST)
        best = tl.min(keys)
        nearest = tl.minimum(nearest, best)
        while best < tl.minimum(worst, beyond):
            held = tl.where(held == worst, best, held)
            worst, best = tl.max(held), tl.min(tl.where(keys > best, keys, LAST))
    held = tl.where(slot < k, held, LAST)
    rank = tl.zeros((SLOTS,), tl.int32)
    last = tl.full((), -1, tl.int64)
    for _ in range(k - 1):
        last = tl.min(tl.where(held > last, held, LAST))
        rank += (held > last).to(tl.int32)
    tl.store(rows + query * k + rank, tl.where(held < beyond, held, nearest) & 0x7FFFFFFF, slot < k)
