"""The smallest upright box round some points."""

import numpy as np

from pointsight.geometry.arrays import Floats

_TURNS = np.radians(np.arange(180))  # each direction, and 90 later the one square to it
_DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)], 1).astype(np.float32)
MOST = 500  # points that decide the heading
THINNEST = 0.002  # metres


def enclose(xyz: Floats) -> Floats:
    """A row of `x y z length width height yaw` for one or more points (N, 3), with the longer side as its length."""
    spans = np.ptp(_DIRECTIONS @ xyz[:: len(xyz) // MOST + 1, :2].T, axis=1)
    turn = np.argmin(spans[:90] * spans[90:])
    turn += 90 * (spans[turn] < spans[turn + 90])
    cos, sin = _DIRECTIONS[turn]
    axes = np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)], xyz.dtype)
    local = axes @ xyz.T
    low, high = local.min(1), local.max(1)
    return np.concatenate([(low + high) / 2 @ axes, np.maximum(high - low, THINNEST), [_TURNS[turn]]])
