"""Overlap of upright boxes (N, 7) in float32, by the method of `ops.overlap`."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.launch import blocks, kernel

TILE = 16
INFINITY = tl.constexpr(float("inf"))


def overlaps(a: Tensor, b: Tensor, bev: bool = False, cover: bool = False) -> Tensor:
    """(N, M) IoU, or with `cover`, the share of each box of `a` that lies in each of `b`. `bev` takes footprints."""
    out = a.new_empty(len(a), len(b), dtype=torch.float32)
    _all_pairs[blocks(len(a), TILE), blocks(len(b), TILE)](
        out, a.float().contiguous(), b.float().contiguous(), len(a), len(b), int(bev), int(cover), TILE, num_warps=8
    )
    return out


def suppress(rows: Tensor, scores: Tensor, threshold: float, bev: bool = True) -> tuple[Tensor, Tensor]:
    """The boxes whose IoU with every better one kept is at most `threshold`: (M,) indices, best first, and `live`.

    The other indices are -1. A box whose score is -inf or NaN is left out.
    """
    scores, order = scores.float().sort(descending=True, stable=True)
    rows, kept, live = rows.index_select(0, order), torch.full_like(order, -1), order.new_empty(1, dtype=torch.int32)
    block = max(512, 1 << (len(rows) - 1).bit_length())
    _keep_best[(1,)](
        *(kept, live, overlaps(rows, rows, bev), scores, order, len(rows), float(threshold), block),
        num_warps=min(block // 512, 16),
    )
    return kept, live


@triton.jit
def _clamp(value: tl.tensor, limit: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.maximum(value, -limit), limit)


@triton.jit
def _edge_area(
    x0: tl.tensor, y0: tl.tensor, x1: tl.tensor, y1: tl.tensor, half_x: tl.tensor, half_y: tl.tensor
) -> tl.tensor:
    """∫ y dx along an edge, with x and y clamped to a rectangle about the origin."""
    start, end = _clamp(x0, half_x), _clamp(x1, half_x)
    run = tl.where(start == end, 1.0, x1 - x0)
    first, last = y0 + (y1 - y0) * ((start - x0) / run), y0 + (y1 - y0) * ((end - x0) / run)
    low, high = tl.minimum(first, last), tl.maximum(first, last)
    bottom, top = _clamp(low, half_y), _clamp(high, half_y)
    area = half_y * ((high - top) - (bottom - low)) + (top - bottom) * (bottom + top) / 2
    return (end - start) * tl.where(bottom == top, bottom, area / tl.where(bottom == top, 1.0, high - low))


@triton.jit
def _field(boxes: tl.tensor, row: tl.tensor, rows: int, column: tl.constexpr) -> tl.tensor:
    return tl.load(boxes + 7 * row + column, row < rows, 0.0)


@kernel
def _all_pairs(
    out: tl.tensor, a: tl.tensor, b: tl.tensor, n: int, m: int, bev: int, cover: int, TILE: tl.constexpr
) -> None:
    i, j = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None], tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    dx, dy = _field(b, j, m, 0) - _field(a, i, n, 0), _field(b, j, m, 1) - _field(a, i, n, 1)
    dz, yaw, b_yaw = _field(b, j, m, 2) - _field(a, i, n, 2), _field(a, i, n, 6), _field(b, j, m, 6)
    half_x, half_y, half_z = _field(a, i, n, 3) / 2, _field(a, i, n, 4) / 2, _field(a, i, n, 5) / 2
    b_x, b_y, b_z = _field(b, j, m, 3) / 2, _field(b, j, m, 4) / 2, _field(b, j, m, 5) / 2
    # b's centre, and half of each of its sides, in a's frame
    x, y = tl.cos(yaw) * dx + tl.sin(yaw) * dy, tl.cos(yaw) * dy - tl.sin(yaw) * dx
    cos, sin = tl.cos(b_yaw - yaw), tl.sin(b_yaw - yaw)
    ux, uy, vx, vy = cos * b_x, sin * b_x, -sin * b_y, cos * b_y
    area = _edge_area(x - ux + vx, y - uy + vy, x + ux + vx, y + uy + vy, half_x, half_y)
    area += _edge_area(x + ux + vx, y + uy + vy, x + ux - vx, y + uy - vy, half_x, half_y)
    area += _edge_area(x + ux - vx, y + uy - vy, x - ux - vx, y - uy - vy, half_x, half_y)
    area += _edge_area(x - ux - vx, y - uy - vy, x - ux + vx, y - uy + vy, half_x, half_y)
    height = tl.where(bev != 0, 1.0, tl.minimum(half_z, dz + b_z) - tl.maximum(-half_z, dz - b_z))
    own = 4 * half_x * half_y * tl.where(bev != 0, 1.0, 2 * half_z)
    other = 4 * b_x * b_y * tl.where(bev != 0, 1.0, 2 * b_z)
    shared = tl.minimum(area * height, tl.minimum(own, other))
    sound = (half_x > 0) & (half_y > 0) & (b_x > 0) & (b_y > 0) & (tl.abs(own + other + x + y + dz + cos) < INFINITY)
    meet = sound & (height > 0) & (shared > 1e-6 * own)  # rounding leaves this much where the boxes are apart
    share = shared / tl.where(meet, tl.where(cover != 0, own, own + other - shared), 1.0)
    tl.store(out + i.to(tl.int64) * m + j, tl.where(meet, tl.minimum(share, 1.0), 0.0), (i < n) & (j < m))


@kernel
def _keep_best(
    kept: tl.tensor,
    live: tl.tensor,
    iou: tl.tensor,
    scores: tl.tensor,
    order: tl.tensor,
    boxes: int,
    threshold: float,
    BLOCK: tl.constexpr,
) -> None:
    """The boxes are sorted. Each turn of the loop keeps one, so those that are suppressed cost nothing."""
    box = tl.arange(0, BLOCK)
    standing = tl.load(scores + box, box < boxes, -INFINITY) > -INFINITY
    best = tl.min(tl.where(standing, box, BLOCK))
    while best < BLOCK:
        beaten = tl.load(iou + best.to(tl.int64) * boxes + box, (box > best) & (box < boxes), -INFINITY) > threshold
        standing &= ~beaten
        best = tl.min(tl.where(standing & (box > best), box, BLOCK))
    tl.store(kept + tl.cumsum(standing.to(tl.int32), 0) - 1, tl.load(order + box, standing), standing)
    tl.store(live, tl.sum(standing.to(tl.int32)))
