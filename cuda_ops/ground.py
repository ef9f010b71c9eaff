"""The per-point halves of `ops.ground.heights`. The map between them is small, and grows cell by cell on the host.

Points are (P, 3) float32, padded with NaN. Cells are picked with the CPU's rounding, step for step.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.launch import blocks, kernel

BLOCK = 256


class MapShape(NamedTuple):
    """As in `ops.ground`."""

    size: int
    scale: float
    knee: float
    edge: float


def transform(pose: Tensor, xyz: Tensor, live: Tensor) -> Tensor:
    """The first `live` points in another frame, and then NaN. `pose` is float32, and starts with a 3×4 matrix."""
    out = torch.empty_like(xyz)
    _transform[(blocks(xyz.numel(), BLOCK),)](out, xyz, pose, live, len(xyz), BLOCK)
    return out


def survey(xyz: Tensor, cells: Tensor, shape: MapShape, skin: float) -> tuple[Tensor, Tensor]:
    """Each point's place on the map (P, 2), and the (4, cells) survey that `ops.ground.ground_map` takes."""
    places, grid = xyz.new_empty(len(xyz), 2), (blocks(len(xyz), BLOCK),)
    sums = xyz.new_zeros(4, len(cells), dtype=torch.float64)  # so that the order of the atomics leaves no trace
    sums[0].fill_(torch.inf)
    size, scale, knee, edge = shape
    _locate[grid](places, sums, xyz, len(xyz), size, scale, knee, 1 + knee / edge, BLOCK, enable_fp_fusion=False)
    _survey[grid](sums, xyz, places, cells, len(xyz), size, skin, BLOCK)
    return places, sums.float()


def heights(xyz: Tensor, places: Tensor, ground: Tensor) -> Tensor:
    """(P,) heights over a square map, which is read bilinearly."""
    out = xyz.new_empty(len(xyz))
    _above[(blocks(len(xyz), BLOCK),)](out, xyz, places, ground, len(xyz), len(ground), BLOCK)
    return out


@triton.jit
def load_points(xyz: tl.tensor, row: tl.tensor, wanted: tl.tensor) -> tl.tensor:
    """x, y and z of some rows, with zeros for padding and for those not wanted; and which are real."""
    x = tl.load(xyz + 3 * row, wanted, 0.0)
    real = wanted & (x == x)
    return tl.where(real, x, 0.0), tl.load(xyz + 3 * row + 1, real, 0.0), tl.load(xyz + 3 * row + 2, real, 0.0), real


@kernel
def _transform(
    out: tl.tensor, xyz: tl.tensor, pose: tl.tensor, live: tl.tensor, points: int, BLOCK: tl.constexpr
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row, axis = at // 3, at % 3
    real, total = row < tl.minimum(tl.load(live), points), tl.zeros((BLOCK,), tl.float32)
    for k in tl.static_range(3):  # rounded as the fused multiply-adds of a CPU's BLAS are
        product = tl.load(xyz + 3 * row + k, real, 0.0).to(tl.float64) * tl.load(pose + 4 * axis + k).to(tl.float64)
        total = (total.to(tl.float64) + product).to(tl.float32)
    tl.store(out + at, tl.where(real, total + tl.load(pose + 4 * axis + 3), float("nan")), row < points)


@kernel
def _locate(
    places: tl.tensor,
    lowest: tl.tensor,
    xyz: tl.tensor,
    points: int,
    SIZE: tl.constexpr,
    SCALE: tl.constexpr,
    KNEE: tl.constexpr,
    RIM: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y, z, real = load_points(xyz, row, row < points)
    distance = tl.sqrt_rn(x * x + y * y)
    shrink = tl.div_rn(tl.full((BLOCK,), SCALE, tl.float32), tl.maximum(distance + KNEE, distance * RIM))
    u, v = x * shrink + SIZE / 2, y * shrink + SIZE / 2
    tl.store(places + 2 * row, u, row < points)
    tl.store(places + 2 * row + 1, v, row < points)
    tl.atomic_min(lowest + u.to(tl.int32) * SIZE + v.to(tl.int32), z.to(tl.float64), real, sem="relaxed")


@kernel
def _survey(
    sums: tl.tensor,
    xyz: tl.tensor,
    places: tl.tensor,
    cells: tl.tensor,
    points: int,
    SIZE: tl.constexpr,
    SKIN: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    _, _, z, real = load_points(xyz, row, row < points)
    u, v = tl.load(places + 2 * row, real, 0.0), tl.load(places + 2 * row + 1, real, 0.0)
    cell = u.to(tl.int32) * SIZE + v.to(tl.int32)
    rise, one = z - tl.load(sums + cell).to(tl.float32), tl.full((BLOCK,), 1, tl.float64)
    tl.atomic_add(sums + SIZE * SIZE + cell, rise.to(tl.float64), real & (rise < SKIN), sem="relaxed")
    tl.atomic_add(sums + 2 * SIZE * SIZE + cell, one, real & (rise < SKIN), sem="relaxed")
    stands = (tl.load(cells + 4 * cell + 2) < rise) & (rise < tl.load(cells + 4 * cell + 3))
    tl.store(sums + 3 * SIZE * SIZE + cell, one, real & stands)


@kernel
def _above(
    out: tl.tensor,
    xyz: tl.tensor,
    places: tl.tensor,
    ground: tl.tensor,
    points: int,
    SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    _, _, z, real = load_points(xyz, row, row < points)
    u, v = tl.load(places + 2 * row, real, 1.0) - 0.5, tl.load(places + 2 * row + 1, real, 1.0) - 0.5
    a, b, corner = u - tl.floor(u), v - tl.floor(v), ground + u.to(tl.int32) * SIZE + v.to(tl.int32)
    near, far = tl.load(corner), tl.load(corner + SIZE)
    near, far = near + b * (tl.load(corner + 1) - near), far + b * (tl.load(corner + SIZE + 1) - far)
    tl.store(out + row, z - near - a * (far - near), row < points)
