"""Steps on a frame's few hundred boxes, (M, 7) float64, that would each take PyTorch a score of launches."""

import torch
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.crops import load_box
from pointsight.cuda_ops.features import clip
from pointsight.cuda_ops.ground import load_points
from pointsight.cuda_ops.launch import blocks, kernel

BLOCK, BOXES = 128, 16


def correct(rows: Tensor, steps: Tensor, backwards: Tensor) -> Tensor:
    """`models.boxnet.correct` by (M, 7) scaled corrections, and a half turn where `backwards` is positive."""
    out = torch.empty_like(rows)
    _correct[(len(rows),)](out, rows, steps.contiguous(), backwards, backwards.stride(0), torch.pi, num_warps=1)
    return out


def eligible(rows: Tensor, score: Tensor, lowest: float, sensor: float) -> Tensor:
    """`score`, but -inf under `lowest`, and where a footprint touches a square `sensor` metres wide at the origin."""
    out = torch.empty_like(score)
    _eligible[(len(rows),)](out, rows, score, lowest, sensor, num_warps=1)
    return out


def points_in_boxes(xyz: Tensor, height: Tensor, rows: Tensor, live: Tensor, margin: float, floor: float) -> Tensor:
    """(N,) int32: for each point higher than `floor`, one more than the first of `live` boxes that holds it; else 0."""
    frames = torch.cat([rows[:, :3].T, rows[:, 3:6].T / 2 + margin, rows[:, 6].cos()[None], rows[:, 6].sin()[None]])
    out = xyz.new_empty(len(xyz), dtype=torch.int32)
    _owners[(blocks(len(xyz), BLOCK),)](
        out, xyz, height, frames.float().contiguous(), live, len(xyz), len(rows), floor, BLOCK, BOXES
    )
    return out


@kernel
def _correct(
    out: tl.tensor, rows: tl.tensor, steps: tl.tensor, backwards: tl.tensor, stride: int, PI: tl.constexpr
) -> None:
    box = tl.program_id(0)
    x, y, _, _, _, _, cos, sin = load_box(rows, box)
    row, step, new = rows + 7 * box, steps + 7 * box, out + 7 * box
    tl.store(new, x + cos * tl.load(step) - sin * tl.load(step + 1))
    tl.store(new + 1, y + sin * tl.load(step) + cos * tl.load(step + 1))
    tl.store(new + 2, tl.load(row + 2) + tl.load(step + 2))
    for size in tl.static_range(3, 6):
        tl.store(new + size, clip(tl.load(row + size) * tl.exp(clip(tl.load(step + size), -2.0, 2.0)), 0.05, 40.0))
    turn = tl.where(tl.load(backwards + stride * box) > 0, tl.full((), PI, tl.float64), 0.0)
    tl.store(new + 6, tl.load(row + 6) + tl.load(step + 6) + turn)


@kernel
def _eligible(out: tl.tensor, rows: tl.tensor, scores: tl.tensor, lowest: float, sensor: float) -> None:
    box = tl.program_id(0)
    x, y, _, length, width, _, cos, sin = load_box(rows, box)
    slack, score = sensor * (tl.abs(cos) + tl.abs(sin)), tl.load(scores + box)
    apart = (2 * tl.abs(cos * x + sin * y) >= length + slack) | (2 * tl.abs(cos * y - sin * x) >= width + slack)
    tl.store(out + box, tl.where(apart & (score >= lowest), score, float("-inf")))


@kernel
def _owners(
    out: tl.tensor,
    xyz: tl.tensor,
    height: tl.tensor,
    frames: tl.tensor,
    live: tl.tensor,
    points: int,
    boxes: int,
    floor: float,
    BLOCK: tl.constexpr,
    BOXES: tl.constexpr,
) -> None:
    row, count = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.minimum(tl.load(live), boxes)
    x, y, z, real = load_points(xyz, row, tl.load(height + row, row < points, float("-inf")) > floor)
    first = tl.zeros((BOXES, BLOCK), tl.int32) + boxes
    for start in range(0, count, BOXES):
        box = start + tl.arange(0, BOXES)[:, None]
        frame = frames + tl.minimum(box, count - 1)
        dx, dy, dz = x - tl.load(frame), y - tl.load(frame + boxes), z - tl.load(frame + 2 * boxes)
        cos, sin = tl.load(frame + 6 * boxes), tl.load(frame + 7 * boxes)
        inside = tl.abs(cos * dx + sin * dy) <= tl.load(frame + 3 * boxes)
        inside &= tl.abs(cos * dy - sin * dx) <= tl.load(frame + 4 * boxes)
        inside &= tl.abs(dz) <= tl.load(frame + 5 * boxes)
        first = tl.minimum(first, tl.where(inside & (box < count), box, boxes))
    owner = tl.min(first, 0)
    tl.store(out + row, tl.where(real & (owner < boxes), owner + 1, 0), row < points)
