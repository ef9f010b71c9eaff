"""Points to voxels, with the cells, keys and order of `ops.voxels`."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.keys import distinct
from pointsight.cuda_ops.launch import blocks, kernel
from pointsight.geometry import morton

BLOCK = 256
HALF_EXTENT = tl.constexpr(morton.HALF_EXTENT)


class DeviceVoxels(NamedTuple):
    keys: Tensor  # (capacity,) int64, ascending as far as `live`
    of_point: Tensor  # (N,) int32; -1 for a point that is not finite, is off the grid, or whose voxel found no room
    count: Tensor  # type: ignore[assignment]  # (capacity,) int32 points; 0 past `live`
    centroids: Tensor  # (capacity, 3) float32; 0 past `live`
    live: Tensor


def voxelise(xyz: Tensor, size: float, lift: float, capacity: int) -> DeviceVoxels:
    """Group float32 points (N, 3) by cubes of `size` metres, with z = 0 `lift` cubes above a corner."""
    xyz, points = xyz.contiguous(), len(xyz)
    keys, of_point = xyz.new_empty(points, dtype=torch.int64), xyz.new_empty(points, dtype=torch.int32)
    # A fused multiply and add would round otherwise than the CPU does, and move points that lie on a face.
    _key_points[(blocks(points, BLOCK),)](keys, xyz, points, 1 / size, float(lift), BLOCK, enable_fp_fusion=False)
    keys, order = keys.sort()
    found = distinct(keys, of_point.new_full((1,), points), 0, capacity)
    sums = xyz.new_zeros(capacity, 4, dtype=torch.float64)  # so wide that the order of the additions does not show
    _add_points[(blocks(points, BLOCK),)](sums, of_point, xyz, order, found.place, points, BLOCK)
    count, centroids = of_point.new_empty(capacity), xyz.new_empty(capacity, 3)
    _average[(blocks(capacity, BLOCK),)](count, centroids, sums, capacity, BLOCK)
    return DeviceVoxels(found.keys, of_point, count, centroids, found.live)


@triton.jit
def _spread(coordinate: tl.tensor) -> tl.tensor:
    """A coordinate's cell, with two zeros before each bit; -1 off the grid."""
    cell = tl.floor(coordinate)
    inside = tl.abs(cell) < HALF_EXTENT
    bits = tl.where(inside, cell, 0.0).to(tl.int64) + HALF_EXTENT
    bits = (bits | bits << 16) & 0x0000FF0000FF
    bits = (bits | bits << 8) & 0x00F00F00F00F
    bits = (bits | bits << 4) & 0x0C30C30C30C3
    return tl.where(inside, (bits | bits << 2) & 0x249249249249, -1)


@kernel
def _key_points(
    keys: tl.tensor, xyz: tl.tensor, points: int, per_metre: float, lift: float, BLOCK: tl.constexpr
) -> None:
    point = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = _spread(tl.load(xyz + 3 * point, point < points, 0.0) * per_metre)
    y = _spread(tl.load(xyz + 3 * point + 1, point < points, 0.0) * per_metre)
    z = _spread(tl.load(xyz + 3 * point + 2, point < points, 0.0) * per_metre + lift)
    tl.store(keys + point, x << 2 | y << 1 | z, point < points)


@kernel
def _add_points(
    sums: tl.tensor,
    of_point: tl.tensor,
    xyz: tl.tensor,
    order: tl.tensor,
    places: tl.tensor,
    points: int,
    BLOCK: tl.constexpr,
) -> None:
    row, axis = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, 4)[None, :]
    point, voxel = tl.load(order + row, row < points, 0), tl.load(places + row, row < points, -1)
    tl.store(of_point + point, voxel, row < points)
    values = tl.load(xyz + 3 * point[:, None] + axis, (voxel[:, None] >= 0) & (axis < 3), 1.0)
    held = tl.broadcast_to(voxel[:, None] >= 0, (BLOCK, 4))
    tl.atomic_add(sums + 4 * voxel[:, None] + axis, values.to(tl.float64), held, sem="relaxed")


@kernel
def _average(counts: tl.tensor, centroids: tl.tensor, sums: tl.tensor, rows: int, BLOCK: tl.constexpr) -> None:
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    count = tl.load(sums + 4 * row + 3, row < rows, 0.0)
    tl.store(counts + row, count.to(tl.int32), row < rows)
    share = 1 / tl.where(count > 0, count, 1.0)
    for axis in tl.static_range(3):
        total = tl.load(sums + 4 * row + axis, row < rows, 0.0)
        tl.store(centroids + 3 * row + axis, (total * share).to(tl.float32), row < rows)
