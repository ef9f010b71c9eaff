"""`ops.proposals.crop_boxes` and `models.boxnet.Crops` on the GPU, with every crop padded to the same length."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.features import clip, first_at_least
from pointsight.cuda_ops.ground import load_points
from pointsight.cuda_ops.launch import blocks, kernel

BLOCK = 1024
SIDE = 1 << 15  # cells of 1 m along each side of the map
STRIPS = 64  # cells along x that a box may span


class PointMap(NamedTuple):
    """Points in the order in which the CPU meets them: by cell, and within one, last first. Padding comes first."""

    cells: Tensor  # (P,) int32, ascending
    source: Tensor  # (P,) int64, into the cloud
    xyz: Tensor  # (P, 3)

    @classmethod
    def of(cls, xyz: Tensor) -> "PointMap":
        keys = xyz.new_empty(len(xyz), dtype=torch.int32)
        _reversed_cells[(blocks(len(xyz), BLOCK),)](keys, xyz, len(xyz), SIDE, BLOCK)
        cells, order = keys.sort(stable=True)
        index = len(xyz) - 1 - order
        return cls(cells, index, xyz[index])


class PaddedCrops(NamedTuple):
    """A short crop repeats its last point, which changes no maximum."""

    source: Tensor  # (M, limit) int64, into the cloud
    points: Tensor  # (M, limit, 8)
    boxes: Tensor  # (M, 8)
    counts: Tensor  # (M,) int32


def crop(
    points: PointMap, height: Tensor, rows: Tensor, live: Tensor, margin: Sequence[float], limit: int
) -> PaddedCrops:
    """Up to `limit` evenly chosen points within `margin` of each of the first `live` boxes, (M, 7) float64."""
    boxes, size = len(rows), len(points.cells)
    chosen, counts = points.cells.new_empty(boxes, limit), points.cells.new_empty(boxes)
    _choose[(boxes,)](
        chosen, counts, points.cells, points.xyz, rows, live, size, size.bit_length(), *map(float, margin), limit, SIDE,
        STRIPS, BLOCK, num_warps=8,
    )  # fmt: skip
    index = points.source.new_empty(boxes, limit)
    crops = PaddedCrops(index, height.new_empty(boxes, limit, 8), height.new_empty(boxes, 8), counts)
    _describe[(boxes,)](*crops, chosen, points.source, points.xyz, height, rows, limit, triton.next_power_of_2(limit))
    return crops


@triton.jit
def load_box(rows: tl.tensor, box: tl.tensor) -> tl.tensor:
    row = rows + 7 * box
    x, y, z, yaw = tl.load(row), tl.load(row + 1), tl.load(row + 2), tl.load(row + 6)
    return x, y, z, tl.load(row + 3), tl.load(row + 4), tl.load(row + 5), tl.cos(yaw), tl.sin(yaw)


@triton.jit
def _cell(x: tl.tensor, y: tl.tensor, SIDE: tl.constexpr) -> tl.tensor:
    return (tl.floor(x).to(tl.int32) + SIDE // 2) * SIDE + tl.floor(y).to(tl.int32) + SIDE // 2


@kernel
def _reversed_cells(keys: tl.tensor, xyz: tl.tensor, points: int, SIDE: tl.constexpr, BLOCK: tl.constexpr) -> None:
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y, _, real = load_points(xyz, row, row < points)
    tl.store(keys + points - 1 - row, tl.where(real, _cell(x, y, SIDE), -1), row < points)


@triton.jit
def _local(
    xyz: tl.tensor,
    row: tl.tensor,
    wanted: tl.tensor,
    x: tl.tensor,
    y: tl.tensor,
    z: tl.tensor,
    cos: tl.tensor,
    sin: tl.tensor,
) -> tl.tensor:
    px, py, pz, _ = load_points(xyz, row, wanted)
    dx, dy = px.to(tl.float64) - x, py.to(tl.float64) - y
    return cos * dx + sin * dy, cos * dy - sin * dx, pz.to(tl.float64) - z


@kernel
def _choose(
    chosen: tl.tensor,
    counts: tl.tensor,
    cells: tl.tensor,
    xyz: tl.tensor,
    rows: tl.tensor,
    live: tl.tensor,
    points: int,
    steps: int,
    LONGER: tl.constexpr,
    WIDER: tl.constexpr,
    TALLER: tl.constexpr,
    LIMIT: tl.constexpr,
    SIDE: tl.constexpr,
    STRIPS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Each strip of cells along y is one run of the sorted points. One pass counts those inside, and one picks."""
    box, found, strip = tl.program_id(0), 0, tl.arange(0, STRIPS)
    if box < tl.load(live):
        x, y, z, length, width, height, cos, sin = load_box(rows, box)
        length, width, height = (length + LONGER) / 2, (width + WIDER) / 2, (height + TALLER) / 2
        reach_x, reach_y = tl.abs(cos) * length + tl.abs(sin) * width, tl.abs(sin) * length + tl.abs(cos) * width
        low, high = _cell(x - reach_x, y - reach_y, SIDE), _cell(x - reach_x, y + reach_y, SIDE)
        strips = tl.minimum((tl.floor(x + reach_x) - tl.floor(x - reach_x)).to(tl.int32) + 1, STRIPS)
        begins = first_at_least(cells, points, steps, low + strip * SIDE)
        ends = first_at_least(cells, points, steps, high + 1 + strip * SIDE)
        for picking in tl.static_range(2):
            seen, taken = 0, tl.minimum(found, LIMIT)
            for number in range(strips):
                end = tl.sum(tl.where(strip == number, ends, 0), 0)
                for start in range(tl.sum(tl.where(strip == number, begins, 0), 0), end, BLOCK):
                    row = start + tl.arange(0, BLOCK)
                    along, across, up = _local(xyz, row, row < end, x, y, z, cos, sin)
                    inside = (
                        (row < end) & (tl.abs(along) <= length) & (tl.abs(across) <= width) & (tl.abs(up) <= height)
                    )
                    if picking:
                        # Slot n takes the point whose rank is n × found // taken.
                        scaled = (seen + tl.cumsum(inside.to(tl.int32), 0) - 1).to(tl.int64) * taken
                        slot = (scaled + found - 1) // tl.maximum(found, 1)
                        wanted = inside & (slot < taken) & (slot * found < scaled + taken)
                        tl.store(chosen + box * LIMIT + slot, row, wanted)
                    seen += tl.sum(inside.to(tl.int32), 0)
            found = seen
    tl.store(counts + box, tl.minimum(found, LIMIT))


@triton.jit
def _beyond(place: tl.tensor, size: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(6 * clip(tl.abs(place) - size.to(tl.float32) / 2, -10.0, 10.0)) - 1  # tanh of 3 × the excess


@kernel
def _describe(
    index: tl.tensor,
    points: tl.tensor,
    boxes: tl.tensor,
    counts: tl.tensor,
    chosen: tl.tensor,
    order: tl.tensor,
    xyz: tl.tensor,
    heights: tl.tensor,
    rows: tl.tensor,
    LIMIT: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    box, slot = tl.program_id(0), tl.arange(0, BLOCK)
    count = tl.load(counts + box)
    real = (slot < LIMIT) & (count > 0)
    row = tl.load(chosen + box * LIMIT + tl.minimum(slot, count - 1), real, 0)
    point = tl.load(order + row, real, 0)
    tl.store(index + box * LIMIT + slot, point, slot < LIMIT)

    x, y, z, length, width, height, cos, sin = load_box(rows, box)
    along, across, up = _local(xyz, row, real, x, y, z, cos, sin)
    along, across, up = along.to(tl.float32), across.to(tl.float32), up.to(tl.float32)
    above, distance = clip(tl.load(heights + point, real, 0.0), -0.5, 3.0), tl.sqrt(x * x + y * y) + 1e-30
    of_point = (
        along, across, up, _beyond(along, length), _beyond(across, width), _beyond(up, height),
        above, tl.minimum(4 * above, 1.0),
    )  # fmt: skip
    of_box = (
        tl.log(length), tl.log(width), tl.log(height), (x * cos + y * sin) / distance, (y * cos - x * sin) / distance,
        tl.log(1 + distance) - 3, tl.log(1 + count.to(tl.float32)) / 2 - 2, tl.where(count == LIMIT, 1.0, 0.0),
    )  # fmt: skip
    for column in tl.static_range(8):
        tl.store(points + 8 * (box * LIMIT + slot) + column, of_point[column], slot < LIMIT)
        tl.store(boxes + 8 * box + column, of_box[column])
