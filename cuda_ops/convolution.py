"""Sparse convolution as an implicit matrix product: each tile gathers its inputs through the table as it multiplies.

`table[k, i]` is the input row that offset k brings to output row i, or -1. Sums are float32 and have a fixed order.
"""

from typing import NamedTuple

import torch
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.launch import blocks, kernel

PRECISION = tl.constexpr("tf32x3")  # three passes of the matrix units give float32 operands their full precision
GRADIENT_TILE, GRADIENT_ROWS = 64, 64  # channels each way, and rows in one step
GRADIENT_PROGRAMS = 1024  # about how many share a weight gradient: a few for each multiprocessor


class Tile(NamedTuple):
    rows: int
    inputs: int  # channels in one step
    outputs: int
    warps: int
    stages: int


def choose_tile(x: Tensor, c_out: int) -> Tile:
    """There are few, because each is compiled when first met."""
    if x.dtype == torch.float32:
        return Tile(64, 32, 64 if 32 < c_out < 64 else 32, 4, 5)
    return Tile(64, 32 if x.shape[1] <= 32 else 64, 32 if c_out <= 32 else 64, 4, 5)


def convolve(
    x: Tensor,
    weight: Tensor,
    table: Tensor | None,
    live: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    *,
    relu: bool = False,
    mirrored: bool = False,
) -> Tensor:
    """relu(convolution + bias + residual), with zeros past the `live` rows. With no table, it is a linear layer.

    `weight` (offsets, c_in, c_out) has the type of x, and `bias` is float32. `mirrored` reverses the table's offsets.
    """
    offsets, c_in, c_out = weight.shape
    rows = len(x) if table is None else table.shape[1]
    if x.shape[1] != c_in or offsets != (1 if table is None else len(table)):
        raise ValueError(f"features {tuple(x.shape)} and weights {tuple(weight.shape)} do not fit the rules")
    if residual is not None and residual.shape != (rows, c_out):
        raise ValueError(f"the residual is {tuple(residual.shape)}, not {(rows, c_out)}")
    if max(len(x), rows) * max(c_in, c_out, offsets) >> 31:
        raise ValueError(f"{max(len(x), rows):,} rows are too many for 32-bit addresses; use a smaller batch")
    out, tile = x.new_empty(rows, c_out), choose_tile(x, c_out)
    in_unit, out_unit = _unit(c_in), _unit(c_out)
    # An absent tensor is stood in for by one of its type, which is never read, so that it needs no kernel of its own.
    _convolve[blocks(rows, tile.rows), blocks(c_out, tile.outputs)](
        out,
        x.contiguous(),
        (weight.mT if x.dtype == torch.float32 else weight).contiguous(),
        live if table is None else table,
        live,
        live.view(torch.float32) if bias is None else bias,
        out if residual is None else residual.to(x.dtype).contiguous(),
        *(rows, offsets, c_in // in_unit, c_out // out_unit),
        *map(int, (mirrored, bias is not None, residual is not None, relu)),
        *(table is None, in_unit, out_unit, tile.rows, tile.inputs, tile.outputs),
        num_warps=tile.warps,
        num_stages=tile.stages,
    )
    return out


def weight_gradient(x: Tensor, grad: Tensor, table: Tensor) -> Tensor:
    """(offsets, c_in, c_out) float32, from the inputs and the gradient of the outputs."""
    (offsets, rows), c_in, c_out = table.shape, x.shape[1], grad.shape[1]
    tiles = blocks(c_in, GRADIENT_TILE) * blocks(c_out, GRADIENT_TILE)
    steps = max(8, blocks(rows * offsets * tiles, GRADIENT_ROWS * GRADIENT_PROGRAMS))
    parts = x.new_empty(blocks(rows, steps * GRADIENT_ROWS), offsets, c_in, c_out, dtype=torch.float32)
    in_unit, out_unit = _unit(c_in), _unit(c_out)
    _weight_gradient[offsets, tiles, len(parts)](
        *(parts, x.contiguous(), grad.contiguous(), table),
        *(rows, steps, c_in // in_unit, c_out // out_unit),
        *(in_unit, out_unit, GRADIENT_ROWS, GRADIENT_TILE),
        num_stages=3,
    )
    return parts.sum(0)


def _unit(channels: int) -> int:
    """Kernels are given channels in units, so that they know when 16-byte loads are aligned."""
    return 1 if channels % 8 else 8


@kernel
def _convolve(
    out: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    table: tl.tensor,
    live: tl.tensor,
    bias: tl.tensor,
    residual: tl.tensor,
    rows: int,
    offsets: int,
    in_units: int,
    out_units: int,
    mirrored: int,
    has_bias: int,
    has_residual: int,
    relu: int,
    LINEAR: tl.constexpr,
    IN_UNIT: tl.constexpr,
    OUT_UNIT: tl.constexpr,
    ROWS: tl.constexpr,
    INPUTS: tl.constexpr,
    OUTPUTS: tl.constexpr,
) -> None:
    c_in, c_out = in_units * IN_UNIT, out_units * OUT_UNIT
    first, needed = tl.program_id(0) * ROWS, tl.minimum(tl.load(live), rows)
    row, column = first + tl.arange(0, ROWS), tl.program_id(1) * OUTPUTS + tl.arange(0, OUTPUTS)
    alive, wanted = row < needed, column[None, :] < c_out
    slices = tl.cdiv(c_in, INPUTS)
    total = tl.zeros((ROWS, OUTPUTS), tl.float32)
    for step in range(tl.where(first < needed, offsets * slices, 0)):
        k, channel = step // slices, step % slices * INPUTS + tl.arange(0, INPUTS)
        if LINEAR:
            source = tl.where(alive, row, -1)
        else:
            source = tl.load(table + tl.where(mirrored != 0, offsets - 1 - k, k) * rows + row, alive, -1)
        present = (source[:, None] >= 0) & (channel[None, :] < c_in)
        inputs = tl.load(x + source[:, None] * c_in + channel[None, :], present, 0.0)
        if inputs.dtype == tl.float32:  # the matrix units can turn 16-bit weights, but these must arrive turned
            place = (k * c_out + column[None, :]) * c_in + channel[:, None]
        else:
            place = (k * c_in + channel[:, None]) * c_out + column[None, :]
        taps = tl.load(weight + place, (channel[:, None] < c_in) & wanted, 0.0)
        total = tl.dot(inputs, taps, total, input_precision=PRECISION)
    place = row[:, None] * c_out + column[None, :]
    total += tl.load(bias + column[None, :], wanted & (has_bias != 0), 0.0)
    total += tl.load(residual + place, alive[:, None] & wanted & (has_residual != 0), 0.0).to(tl.float32)
    total = tl.where(~alive[:, None] | ((relu != 0) & (total < 0)), 0.0, total)
    tl.store(out + place, total.to(out.dtype.element_ty), (row[:, None] < rows) & wanted)


@kernel
def _weight_gradient(
    parts: tl.tensor,
    x: tl.tensor,
    grad: tl.tensor,
    table: tl.tensor,
    rows: int,
    steps: int,
    in_units: int,
    out_units: int,
    IN_UNIT: tl.constexpr,
    OUT_UNIT: tl.constexpr,
    ROWS: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """One offset's tile, summed over one run of rows. Offsets vary fastest, so they find those rows in the cache."""
    c_in, c_out = in_units * IN_UNIT, out_units * OUT_UNIT
    k, tile, part, across = tl.program_id(0), tl.program_id(1), tl.program_id(2), tl.cdiv(c_out, TILE)
    channel, column = tile // across * TILE + tl.arange(0, TILE), tile % across * TILE + tl.arange(0, TILE)
    wanted = column[None, :] < c_out
    total = tl.zeros((TILE, TILE), tl.float32)
    for step in range(steps):
        row = (part * steps + step) * ROWS + tl.arange(0, ROWS)
        source = tl.load(table + k * rows + row, row < rows, -1)[:, None]
        inputs = tl.load(x + source * c_in + channel[None, :], (source >= 0) & (channel[None, :] < c_in), 0.0)
        grads = tl.load(grad + row[:, None] * c_out + column[None, :], (source >= 0) & wanted, 0.0)
        total = tl.dot(tl.trans(inputs), grads, total, input_precision=PRECISION)
    place = ((part * tl.num_programs(0) + k) * c_in + channel[:, None]) * c_out + column[None, :]
    tl.store(parts + place, total, (channel[:, None] < c_in) & wanted)
