"""Boxes guessed from point labels, so that the votes and the box network learn from real furniture too.

A patch of one class that has the size of one such piece becomes a box. Any other, such as a row of chairs or the corner
of a bed, teaches only its class.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pointsight.geometry.arrays import Floats
from pointsight.geometry.pose import yaw_rotation
from pointsight.training.indoor.sample import RoomSample

CELL, CHAIR_CELL = 0.15, 0.06  # metres: points of one class in touching cells of the floor plan are one patch
LEAST_POINTS = 80
LEAST_SEEN = 0.6  # of a piece's smallest length and width


class Sizes(NamedTuple):
    """The least and the most, in metres. The length is along the way that the piece faces."""

    length: tuple[float, float]
    width: tuple[float, float]
    height: tuple[float, float]
    cupboard: bool = False  # its front alone may show


SIZES = {
    "bed": Sizes((1.9, 2.5), (0.95, 2.2), (0.45, 1.6)),
    "table": Sizes((0.45, 1.6), (0.5, 4.5), (0.3, 1.15)),
    "sofa": Sizes((0.8, 1.3), (1.2, 3.2), (0.6, 1.2)),
    "chair": Sizes((0.48, 0.85), (0.45, 0.8), (0.65, 1.3)),
    "toilet": Sizes((0.62, 0.9), (0.38, 0.6), (0.4, 1.0)),
    "desk": Sizes((0.55, 1.0), (0.9, 2.4), (0.6, 1.1)),
    "dresser": Sizes((0.45, 0.75), (0.6, 2.0), (0.6, 1.7), cupboard=True),
    "night_stand": Sizes((0.4, 0.7), (0.42, 0.85), (0.4, 0.95)),
    "bookshelf": Sizes((0.3, 0.6), (0.6, 3.0), (0.7, 2.6), cupboard=True),
    "bathtub": Sizes((0.7, 1.0), (1.4, 2.0), (0.3, 0.75)),
}


def with_weak_boxes(sample: RoomSample, names: tuple[str, ...]) -> RoomSample:
    """`names` are the box classes, and `sample` has no boxes yet."""
    rows: list[Floats] = []
    owner, kinds = sample.owner.copy(), []
    for kind, name in enumerate(names):
        points = np.flatnonzero(sample.kind == kind + 1)
        if name not in SIZES or len(points) < LEAST_POINTS:
            continue
        xy, cell = sample.xyz[points, :2], CHAIR_CELL if name == "chair" else CELL
        cells = ((xy - xy.min(0)) / cell).astype(np.intp).T
        plan = np.zeros(cells.max(1) + 1, np.int32)
        np.add.at(plan, tuple(cells), 1)
        patch = ndimage.label(plan > 25 * cell, np.ones((3, 3)))[0][tuple(cells)]  # lone points are labels that bled
        for number in np.flatnonzero(np.bincount(patch)[1:] >= LEAST_POINTS) + 1:
            members = points[patch == number]
            if (row := _box(sample.xyz[members], SIZES[name])) is not None:
                owner[members] = len(rows)
                rows.append(row)
                kinds.append(kind)
    return replace(sample, owner=owner, rows=np.reshape(rows, (-1, 7)), kinds=np.array(kinds, np.int64))


def _hugging_yaw(xy: Floats) -> float:
    """Of the rectangle whose sides the points lie closest to. The smallest one would run across an L of two faces."""
    yaws = np.radians(np.arange(0, 90, 3))
    along = xy @ yaw_rotation(yaws)[:, :2, :2]
    low, high = np.quantile(along, (0.01, 0.99), 1, keepdims=True)
    gap = np.abs(np.minimum(along - low, high - along)).min(2)
    return float(yaws[(1 / (gap + 0.04)).sum(1).argmax()])


def _box(xyz: Floats, sizes: Sizes) -> Floats | None:
    """It stands on the floor, and what is missing of its least size is taken to be hidden behind it."""
    top, (least, most) = np.quantile(xyz[:, 2], 0.995), np.transpose([sizes.length, sizes.width])
    if not sizes.height[0] <= top <= sizes.height[1]:
        return None
    back = xyz[xyz[:, 2] > 0.8 * top, :2].mean(0)  # a backrest, a headboard or a tank
    fits, around = [], _hugging_yaw(xyz[:: len(xyz) // 300 + 1, :2])
    for yaw in around + np.arange(4) * np.pi / 2:
        axes = yaw_rotation(yaw)[:2, :2]
        low, high = np.quantile(xyz[:, :2] @ axes, (0.005, 0.995), 0)
        middle, seen = (low + high) / 2, high - low
        if (seen > most).any() or (seen < LEAST_SEEN * least * (not sizes.cupboard, 1)).any():
            continue
        size = np.maximum(seen, least)
        facing = (middle - back @ axes)[0] * (not sizes.cupboard) - 0.02 * middle[0] / np.hypot(*middle)
        proportion = 0.1 * np.sign(seen[0] - seen[1]) * np.log(most[0] / most[1])
        centre = axes @ (middle + np.sign(middle) * (size - seen) / 2)
        fits.append((facing + proportion - (size - seen).sum(), [*centre, top / 2, *size, top, yaw]))
    return np.array(max(fits)[1]) if fits else None
