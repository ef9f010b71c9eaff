"""Maxima over runs of rows."""

import torch
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.launch import blocks, kernel

ROWS, COLUMNS = 32, 64


def segment_max(x: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
    """(S, C) maxima of x (N, C) over rows `starts[s]:starts[s + 1]`, and the first row to reach each.

    An empty run gives 0, and row N.
    """
    (rows, channels), segments = x.shape, len(starts) - 1
    out, winners = x.new_empty(segments, channels), x.new_empty(segments, channels, dtype=torch.int64)
    _segment_max[segments, blocks(channels, COLUMNS)](
        out, winners, x.contiguous(), starts.contiguous(), rows, channels, ROWS, COLUMNS, num_warps=2
    )
    return out, winners


@kernel
def _segment_max(
    out: tl.tensor,
    winners: tl.tensor,
    x: tl.tensor,
    starts: tl.tensor,
    rows: int,
    channels: int,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    segment, column = tl.program_id(0), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    start, end = tl.load(starts + segment).to(tl.int32), tl.minimum(tl.load(starts + segment + 1).to(tl.int32), rows)
    best, winner = tl.full((COLUMNS,), -float("inf"), tl.float32), tl.full((COLUMNS,), 0, tl.int32) + start
    for first in range(start, end, ROWS):
        row = first + tl.arange(0, ROWS)[:, None]
        inside = (row < end) & (column[None, :] < channels)
        values = tl.load(x + row.to(tl.int64) * channels + column[None, :], inside, -float("inf")).to(tl.float32)
        most = tl.max(values, 0)
        winner = tl.where(most > best, tl.min(tl.where(values == most[None, :], row, rows), 0), winner)
        best = tl.maximum(best, most)
    place = segment.to(tl.int64) * channels + column
    tl.store(out + place, tl.where(start < end, best, 0.0).to(out.dtype.element_ty), column < channels)
    tl.store(winners + place, tl.where(start < end, winner, rows), column < channels)
