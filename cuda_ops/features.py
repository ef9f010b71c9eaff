"""`models.features.describe_voxels` on the GPU; that module says what each feature is.

Sums are gathered by atomics in float64, so their order leaves no trace in float32.
"""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.ground import load_points
from pointsight.cuda_ops.launch import blocks, kernel
from pointsight.cuda_ops.voxels import DeviceVoxels

BLOCK = 128
OWN, PER_MAP = 16, 4  # features
SIDE = 1 << 13  # cells along a map, which is no fewer than the grid has voxels


def map_neighbours(voxels: DeviceVoxels, cells: Sequence[float]) -> Tensor:
    """(maps, 9, V): for the 3×3 cells round each voxel on maps with these cell sizes, a slot, or -1 if it is empty.

    A cell's slot is where it first appears among the sorted cells of all voxels and maps.
    """
    rows = len(voxels.count)
    keys, out = voxels.count.new_empty(len(cells), rows), voxels.count.new_empty(len(cells), 9, rows)
    grid = (blocks(rows, BLOCK),)
    for number, cell in enumerate(cells):
        _cell_keys[grid](keys[number], voxels.centroids, voxels.count, rows, number, cell, SIDE, BLOCK)
    ordered = keys.view(-1).sort().values
    _find_cells[(*grid, 9, len(cells))](out, keys, ordered, rows, len(ordered), len(ordered).bit_length(), SIDE, BLOCK)
    return out


def describe_voxels(
    voxels: DeviceVoxels,
    neighbours: Tensor,
    xyz: Tensor,
    height: Tensor,
    strength: Tensor,
    size: float,
    cells: Sequence[float],
    lift: float,
    ground: float,
) -> tuple[Tensor, Tensor]:
    """(V, features), and (V,) each voxel's mean height. Dead rows are 0."""
    rows, maps = len(voxels.count), len(cells)
    out, above = xyz.new_zeros(rows, OWN + PER_MAP * maps), xyz.new_zeros(rows)
    sums = xyz.new_zeros((1 + maps) * rows, 5, dtype=torch.float64)
    of_voxels, of_cells, width, grid = sums[:rows], sums[rows:], out.shape[1], (blocks(rows, BLOCK),)
    centroids, count = voxels.centroids, voxels.count
    _sum_points[(blocks(len(xyz), BLOCK),)](
        of_voxels, xyz, height, strength, voxels.of_point, centroids, len(xyz), BLOCK
    )
    _describe_own[grid](
        out, above, of_cells, of_voxels, centroids, count, neighbours, rows, width, maps, 1 / size, lift, ground, BLOCK
    )
    for number, cell in enumerate(cells):
        columns, gain = out[:, OWN + PER_MAP * number :], 25 / (2.5 * cell) ** 0.5
        _describe_around[grid](
            columns, of_cells, neighbours[number], centroids, above, count, rows, gain, width, ground, BLOCK
        )
    return out, above


@triton.jit
def clip(value: tl.tensor, low: float, high: float) -> tl.tensor:
    return tl.minimum(tl.maximum(value, low), high)


@triton.jit
def first_at_least(ordered: tl.tensor, length: int, steps: int, wanted: tl.tensor) -> tl.tensor:
    """Where each value would go in a sorted array of `length`, which is under 2 ** `steps`."""
    place = tl.zeros_like(wanted)
    for step in range(steps):
        further = place + (1 << (steps - 1 - step))
        place = tl.where(
            (further <= length) & (tl.load(ordered + further - 1, further <= length, 0) < wanted), further, place
        )
    return place


@kernel
def _cell_keys(
    keys: tl.tensor,
    centroids: tl.tensor,
    count: tl.tensor,
    rows: int,
    number: int,
    CELL: tl.constexpr,
    SIDE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y, _, real = load_points(centroids, row, tl.load(count + row, row < rows, 0) > 0)
    cell = tl.full((), CELL, tl.float64)
    i, j = tl.floor(x.to(tl.float64) / cell).to(tl.int32), tl.floor(y.to(tl.float64) / cell).to(tl.int32)
    tl.store(keys + row, tl.where(real, (number * SIDE + i + SIDE // 2) * SIDE + j + SIDE // 2, -1), row < rows)


@kernel
def _find_cells(
    out: tl.tensor,
    keys: tl.tensor,
    ordered: tl.tensor,
    rows: int,
    length: int,
    steps: int,
    SIDE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row, k, number = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1), tl.program_id(2)
    wanted = tl.load(keys + number * rows + row, row < rows, 0) + (k // 3 - 1) * SIDE + k % 3 - 1
    slot = first_at_least(ordered, length, steps, wanted)
    found = (slot < length) & (tl.load(ordered + slot, slot < length, 0) == wanted)
    tl.store(out + (number * 9 + k) * rows + row, tl.where(found, slot, -1), row < rows)


@triton.jit
def _add(sums: tl.tensor, value: tl.tensor, wanted: tl.tensor) -> None:
    tl.atomic_add(sums, value.to(tl.float64), wanted, sem="relaxed")


@kernel
def _sum_points(
    sums: tl.tensor,
    xyz: tl.tensor,
    height: tl.tensor,
    strength: tl.tensor,
    of_point: tl.tensor,
    centroids: tl.tensor,
    points: int,
    BLOCK: tl.constexpr,
) -> None:
    """Height, strength, and distances from the centroid: in z, and times the range, along the ray and across it."""
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    voxel = tl.load(of_point + row, row < points, -1)
    px, py, pz, real = load_points(xyz, row, voxel >= 0)
    x, y, z, _ = load_points(centroids, voxel, real)
    dx, dy, own = px - x, py - y, sums + 5 * voxel
    _add(own, tl.load(height + row, real, 0.0), real)
    _add(own + 1, tl.load(strength + row, real, 0.0), real)
    _add(own + 2, tl.abs(pz - z), real)
    _add(own + 3, tl.abs(dx * x + dy * y), real)
    _add(own + 4, tl.abs(dy * x - dx * y), real)


@triton.jit
def _within(coordinate: tl.tensor, PER_METRE: tl.constexpr, LIFT: tl.constexpr) -> tl.tensor:
    cells = coordinate.to(tl.float64) * tl.full((), PER_METRE, tl.float64) + LIFT
    return 3 * (cells - tl.floor(cells) - 0.5)


@kernel
def _describe_own(
    out: tl.tensor,
    heights: tl.tensor,
    of_cells: tl.tensor,
    sums: tl.tensor,
    centroids: tl.tensor,
    count: tl.tensor,
    neighbours: tl.tensor,
    rows: int,
    WIDTH: tl.constexpr,
    MAPS: tl.constexpr,
    PER_METRE: tl.constexpr,
    LIFT: tl.constexpr,
    GROUND: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Also adds each voxel to its cells' sums: the tallest; then of ground, count, z, z² and intensity."""
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    points = tl.load(count + row, row < rows, 0)
    x, y, z, real = load_points(centroids, row, points > 0)
    share, own = 1 / tl.maximum(points, 1).to(tl.float64), sums + 5 * row
    above = (tl.load(own, real, 0.0) * share).to(tl.float32)
    bright = (tl.load(own + 1, real, 0.0) * share).to(tl.float32)
    distance, lit, spread = tl.sqrt(x * x + y * y) + 0.1, bright == bright, share * PER_METRE
    features = (
        _within(x, PER_METRE, 0), _within(y, PER_METRE, 0), _within(z, PER_METRE, LIFT),
        clip(above, -1.0, 6.0) / 2, clip(8 * above, -1.5, 2.0), clip(z, -4.0, 8.0) / 4,
        x / distance, y / distance, (distance - 20) / (distance + 20) * 2,
        2 * tl.sqrt(share) - 1, 3 * tl.sqrt(tl.load(own + 2, real, 0.0) * spread),
        6 * tl.load(own + 3, real, 0.0) * spread / distance, 4 * tl.load(own + 4, real, 0.0) * spread / distance,
        tl.where(lit, 4 * bright - 2, 0.0), tl.where(lit, 1.0, -1.0), clip(5 * z, -1.5, 1.5),
    )  # fmt: skip
    for column in tl.static_range(16):
        tl.store(out + WIDTH * row + column, features[column], real)
    tl.store(heights + row, above, real)

    ground, level = real & (above < GROUND), z.to(tl.float64)
    for number in tl.static_range(MAPS):
        cell = of_cells + 5 * tl.load(neighbours + (number * 9 + 4) * rows + row, real, 0)
        tl.atomic_max(cell, above.to(tl.float64), real & (above > 0), sem="relaxed")
        _add(cell + 1, tl.full((BLOCK,), 1, tl.float64), ground)
        _add(cell + 2, level, ground)
        _add(cell + 3, level * level, ground)
        _add(cell + 4, bright - 0.5, ground & lit)


@kernel
def _describe_around(
    out: tl.tensor,
    sums: tl.tensor,
    neighbours: tl.tensor,
    centroids: tl.tensor,
    heights: tl.tensor,
    points: tl.tensor,
    rows: int,
    gain: float,
    WIDTH: tl.constexpr,
    GROUND: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    _, _, z, real = load_points(centroids, row, tl.load(points + row, row < rows, 0) > 0)
    ground, zero = real & (tl.load(heights + row, real, 0.0) < GROUND), tl.zeros((BLOCK,), tl.float64)
    tallest, count, total, squares, light = zero, zero + 1e-9, zero, zero, zero
    for k in tl.static_range(9):
        slot = tl.load(neighbours + k * rows + row, real, -1)
        cell, wanted = sums + 5 * slot, ground & (slot >= 0)
        tallest = tl.maximum(tallest, tl.load(cell, slot >= 0, 0.0))
        count, total = count + tl.load(cell + 1, wanted, 0.0), total + tl.load(cell + 2, wanted, 0.0)
        squares, light = squares + tl.load(cell + 3, wanted, 0.0), light + tl.load(cell + 4, wanted, 0.0)
    mean = total / count
    roughness = tl.sqrt(tl.maximum(squares / count - mean * mean, 0.0).to(tl.float32))
    tl.store(out + WIDTH * row, tl.sqrt(tl.minimum(tallest.to(tl.float32), 9.0)) - 1, real)
    tl.store(out + WIDTH * row + 1, clip((z - mean.to(tl.float32)) * gain, -2.5, 2.5), ground)
    tl.store(out + WIDTH * row + 2, tl.minimum(8 * tl.sqrt(roughness), 3.0) - 1, ground)
    tl.store(out + WIDTH * row + 3, 8 * light / count, ground)
