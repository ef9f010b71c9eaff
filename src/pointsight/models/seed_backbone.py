"""VoteNet's published backbone (Qi, Litany, He and Guibas, 2019): a PointNet++ that describes 1,024 seeds."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pointsight.geometry.arrays import Floats
from pointsight.models.layers import SparseLayer
from pointsight.models.set_abstraction import Ball, FeaturePropagation, Level, Points, SetAbstraction
from pointsight.ops.device import upload
from pointsight.ops.points import interpolate

POINTS = 8192  # voxels that are read from each cloud, at most
LEVELS = tuple(
    Level(centres=centres, balls=(Ball(radius=radius, neighbours=neighbours, widths=widths),))
    for centres, radius, neighbours, widths in (
        (2048, 0.2, 64, (64, 64, 128)),
        (1024, 0.4, 32, (128, 128, 256)),
        (512, 0.8, 16, (128, 128, 256)),
        (256, 1.2, 16, (128, 128, 256)),
    )
)


class SeedBackbone(nn.Module):
    """Labels are wanted everywhere, so each voxel then mixes its nearest seeds' features with its own."""

    def __init__(self, c_in: int, c_out: int) -> None:
        super().__init__()
        widths = [c_in, *(level.width for level in LEVELS[:-1])]
        self.down = nn.ModuleList(SetAbstraction(width, level) for width, level in zip(widths, LEVELS, strict=True))
        self.up = nn.ModuleList(FeaturePropagation([512, 256, 256]) for _ in range(2))
        self.narrow = nn.Linear(256, 2 * c_out)
        self.own, self.mix = SparseLayer(c_in, 2 * c_out), SparseLayer(2 * c_out, c_out)

    def forward(self, x: Tensor, clouds: Sequence[Floats]) -> Tensor:
        """(V, c_in) to (V, c_out), for clouds of centroids whose voxels follow each other in x."""
        sizes = np.array([len(cloud) for cloud in clouds])
        xyz, longest, firsts = upload(np.concatenate(clouds), x.device), int(sizes.max()), np.cumsum(sizes) - sizes
        count = min(POINTS, longest)
        read = upload(firsts[:, None] + np.arange(count) * sizes[:, None] // count, x.device)
        levels = [Points(xyz[read], x[read])]
        for layer in self.down:
            levels.append(layer(levels[-1]))
        seeds = levels.pop()
        for layer in self.up:
            seeds = layer(seeds, levels.pop())
        padded = upload(firsts[:, None] + np.arange(longest) % sizes[:, None], x.device)
        spread = interpolate(seeds.xyz, self.narrow(seeds.features), xyz[padded])
        return self.mix(self.own(x, residual=torch.cat([spread[n, :size] for n, size in enumerate(sizes)])))
