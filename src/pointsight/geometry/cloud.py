"""A point cloud, in metres."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Cloud:
    """Points in the order that the sensor gave them. NaN, ±Inf or (0, 0, 0) marks a missing return."""

    xyz: Floats  # (N, 3) float32
    intensity: Floats | None = None  # (N,) float32, on any scale
    time: Floats | None = None  # (N,) float32, seconds after the frame's stamp
    rows: int = 1  # more than 1 for an organised cloud, which is stored row by row

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, which: Mask | Ints | slice) -> Cloud:
        intensity, time = (None if values is None else values[which] for values in (self.intensity, self.time))
        return Cloud(self.xyz[which], intensity, time)


def is_return(xyz: Floats) -> Mask:
    """Which points (N, 3) are not missing."""
    return np.asarray(np.isfinite(xyz).all(1) & xyz.any(1))
