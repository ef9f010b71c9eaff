"""`ops.proposals.cluster_votes` on the GPU.

The CPU takes one seed after another. Here every vote that no earlier seed has spent acts as a seed at once, and that is
repeated. Each round puts at least the first wrong seed right, so a round that changes nothing has the CPU's answer.
A street takes three to fifteen or so.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from pointsight.cuda_ops.features import clip
from pointsight.cuda_ops.launch import kernel

BLOCK, WARPS = 1024, 4


class Clusters(NamedTuple):
    rows: Tensor  # (limit, 7) float64, likeliest first
    live: Tensor  # (1,) int32: how many there are, which may be more than the limit
    unsettled: Tensor  # (1,) bool: whether more rounds are needed


def cluster_votes(votes: Tensor, weights: Tensor, live: Tensor, limit: int, rounds: int) -> Clusters:
    """From the first `live` of (N, 8) votes, heaviest first. Dead rows are cubes of 1 m at the origin."""
    size, device = len(votes), votes.device
    table = torch.cat([votes.T, weights[None]])  # a column for each vote, so that loads are coalesced
    spender = torch.full((rounds + 1, size), size, dtype=torch.int32, device=device)  # after each round
    means = votes.new_zeros(size + 1, 8, dtype=torch.float64)
    for before, after in pairwise(spender):
        _round[(size,)](after, means, before, table, live, size, BLOCK, num_warps=WARPS)
    vote = torch.arange(size, device=device)
    seeds = ((spender[-1] == size) & (vote < live)).cumsum(0, dtype=torch.int32)
    mean = means[torch.searchsorted(seeds, torch.arange(1, limit + 1, dtype=torch.int32, device=device))]
    rows = torch.cat([mean[:, :3], mean[:, 3:6].exp(), torch.atan2(mean[:, 6:7], mean[:, 7:]) / 2], 1)
    return Clusters(rows, seeds[-1:], (spender[-1] != spender[-2]).any()[None])


@triton.jit
def _sums_near(
    table: tl.tensor,
    spender: tl.tensor,
    seed: tl.tensor,
    count: tl.tensor,
    size: int,
    x: tl.tensor,
    y: tl.tensor,
    radius: tl.tensor,
    COLUMNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> tl.tensor:
    """The weighted mean of the free votes near a place, less the seed's own vote. Small numbers keep float32 exact."""
    column = tl.arange(0, COLUMNS)
    own, seed_x, seed_y = tl.load(table + column * size + seed), tl.load(table + seed), tl.load(table + size + seed)
    sums, total = tl.zeros((COLUMNS, BLOCK), tl.float32), tl.zeros((BLOCK,), tl.float32)
    for start in range(seed // BLOCK * BLOCK, count, BLOCK):
        i = start + tl.arange(0, BLOCK)
        later = (i >= seed) & (i < count)
        dx, dy = tl.load(table + i, later, 0.0) - seed_x - x, tl.load(table + size + i, later, 0.0) - seed_y - y
        near = (tl.load(spender + i, later, -1) >= seed) & ((i == seed) | (dx * dx + dy * dy < radius * radius))
        weight = tl.load(table + 8 * size + i, near, 0.0)
        sums += weight[None, :] * (
            tl.load(table + column[:, None] * size + i[None, :], near[None, :], 0.0) - own[:, None]
        )
        total += weight
    return tl.sum(sums, 1) / tl.sum(total, 0), own


@triton.jit
def _pick(values: tl.tensor, column: int) -> tl.tensor:
    return tl.sum(tl.where(tl.arange(0, values.shape[0]) == column, values, 0.0), 0)


@kernel
def _round(
    after: tl.tensor,
    means: tl.tensor,
    before: tl.tensor,
    table: tl.tensor,
    live: tl.tensor,
    size: int,
    BLOCK: tl.constexpr,
) -> None:
    seed, count = tl.program_id(0), tl.minimum(tl.load(live), size)
    if (seed < count) & (tl.load(before + seed) == size):
        narrower = tl.minimum(tl.load(table + 3 * size + seed), tl.load(table + 4 * size + seed))
        radius = clip(0.45 * tl.exp(narrower), 0.3, 1.2)
        first, _ = _sums_near(table, before, seed, count, size, 0.0, 0.0, radius, 2, BLOCK)
        shift, own = _sums_near(table, before, seed, count, size, _pick(first, 0), _pick(first, 1), radius, 8, BLOCK)
        tl.store(means + 8 * seed + tl.arange(0, 8), own.to(tl.float64) + shift.to(tl.float64))

        # Votes within an ellipse along the box are spent. Its equation needs only the double angle, which votes hold.
        mean, x, y = own + shift, _pick(shift, 0), _pick(shift, 1)
        along, across = (
            tl.maximum(0.4 * tl.exp(_pick(mean, 3)), radius),
            tl.maximum(0.4 * tl.exp(_pick(mean, 4)), radius),
        )
        sin, cos = _pick(mean, 6), _pick(mean, 7) + 1e-18
        lengthwise, sideways = 0.5 / (along * along), 0.5 / (across * across)
        lean = (lengthwise - sideways) / tl.sqrt(sin * sin + cos * cos)
        seed_x, seed_y = tl.load(table + seed), tl.load(table + size + seed)
        for start in range(seed // BLOCK * BLOCK, count, BLOCK):
            i = start + tl.arange(0, BLOCK)
            later = (i > seed) & (i < count)
            dx, dy = tl.load(table + i, later, 0.0) - seed_x - x, tl.load(table + size + i, later, 0.0) - seed_y - y
            reach = (lengthwise + sideways) * (dx * dx + dy * dy) + lean * (
                cos * (dx * dx - dy * dy) + 2 * sin * dx * dy
            )
            tl.atomic_min(after + i, tl.zeros_like(i) + seed, later & (reach <= 1), sem="relaxed")
