"""Which points lie in which boxes."""

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes


def box_of_points(boxes: Boxes, xyz: Floats, margin: float = 0.0) -> Ints:
    """(N,) the first box that holds each point, or -1. Every face is moved out by `margin`, in metres."""
    owner = np.full(len(xyz), -1, np.int32)
    x, y = np.ascontiguousarray(xyz[:, :2].T)
    for row in reversed(range(len(boxes))):
        centre, half = boxes.centre[row], boxes.size[row] / 2 + margin
        low, high = (centre + sign * np.abs(boxes.rotation[row]) @ half for sign in (-1, 1))
        near = np.flatnonzero((x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1]))
        owner[near[(np.abs((xyz[near] - centre) @ boxes.rotation[row]) <= half).all(1)]] = row
    return owner
