"""The k-d tree behind sampling and the neighbour searches."""

from typing import NamedTuple

import numpy as np
from numba import njit
from torch import Tensor

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints

FAR = 0x7F800000  # the bits of infinity
MAX_COORDINATE = 1e12  # squared distances stay finite in float32
MAX_DEPTH = 1024  # every split halves a side, and three float32 sides can be halved fewer times than this


class Tree(NamedTuple):
    """Node 0 is the root. Each node's points are a run of the columns of `xyz`."""

    xyz: Floats  # (3, N) float32
    order: Ints  # (N,) the row that each point had in the cloud
    boxes: Floats  # (nodes, 6) lowest and highest corner of the node's points
    nodes: Ints  # (nodes, 3) first column, the column past the last, and first child (0 for a leaf); the second follows


def check_shape(xyz: Tensor, allow_empty: bool = False) -> None:
    if xyz.ndim != 3 or xyz.shape[2] != 3 or not (xyz.shape[1] or allow_empty):
        raise PointsightError(
            f"points must have the shape (clouds, points, 3) and not be empty, not {tuple(xyz.shape)}"
        )


def as_clouds(xyz: Tensor) -> Floats:
    """The batch as float32 on the CPU, once it is known to be safe for the kernels."""
    clouds = np.ascontiguousarray(xyz.float().numpy(force=True))
    if not np.abs(clouds).max(initial=0) <= MAX_COORDINATE:
        raise PointsightError(
            f"points must be finite and within {MAX_COORDINATE:g} of the origin; drop the others first"
        )
    return clouds


def build_tree(cloud: Floats, leaf: int) -> Tree:
    """A leaf holds more than `leaf` points only if they all coincide."""
    return Tree(*_build(cloud.T.copy(), leaf))


@njit(cache=True, nogil=True)
def _build(xyz: Floats, leaf: int) -> tuple[Floats, Ints, Floats, Ints]:
    """Splits each node across the middle of its longest side, which needs no median and keeps boxes compact."""
    points = xyz.shape[1]
    order = np.arange(points).astype(np.int32)
    boxes, nodes = np.empty((2 * points, 6), np.float32), np.empty((2 * points, 3), np.uint32)
    nodes[0, 0], nodes[0, 1] = 0, points
    node, count = 0, 1
    while node < count:
        first, end = nodes[node, 0], nodes[node, 1]
        widest = 0
        for axis in range(3):
            boxes[node, axis], boxes[node, axis + 3] = _bounds(xyz[axis, first:end])
            if boxes[node, axis + 3] - boxes[node, axis] > boxes[node, widest + 3] - boxes[node, widest]:
                widest = axis
        low, high = boxes[node, widest], boxes[node, widest + 3]
        nodes[node, 2] = 0
        if end - first > leaf and low < high:
            middle = (low + high) * np.float32(0.5)
            split = _partition(xyz, order, first, end, widest, middle if middle < high else low)
            nodes[node, 2] = count
            nodes[count, 0], nodes[count, 1], nodes[count + 1, 0], nodes[count + 1, 1] = first, split, split, end
            count += 2
        node += 1
    return xyz, order, boxes[:count], nodes[:count]


@njit(cache=True, nogil=True, inline="always")
def _bounds(values: Floats) -> tuple[np.float32, np.float32]:
    """Works on integers in the floats' order, whose minimum and maximum vectorise."""
    low = high = _ordered(bits_of(values[0]))
    for i in range(len(values)):
        value = _ordered(bits_of(values[i]))
        low, high = min(low, value), max(high, value)
    return _ordered(low).view(np.float32), _ordered(high).view(np.float32)


@njit(cache=True, nogil=True, inline="always")
def _ordered(bits: np.int32) -> np.int32:
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))


@njit(cache=True, nogil=True, inline="always")
def _partition(xyz: Floats, order: Ints, first: int, end: int, axis: int, limit: float) -> np.uint32:
    """Moves the points that are at most `limit` to the front. Every point is swapped, so nothing is mispredicted."""
    split = np.uint32(first)
    for i in range(first, end):
        low = xyz[axis, i] <= limit
        for row in range(3):
            xyz[row, i], xyz[row, split] = xyz[row, split], xyz[row, i]
        order[i], order[split] = order[split], order[i]
        split = np.uint32(split + low)
    return split


@njit(cache=True, nogil=True, inline="always")
def box_distance(boxes: Floats, node: np.uint32, x: float, y: float, z: float) -> np.float32:
    """Squared, and never more than that of a point in the box."""
    dx = x - min(max(x, boxes[node, 0]), boxes[node, 3])
    dy = y - min(max(y, boxes[node, 1]), boxes[node, 4])
    dz = z - min(max(z, boxes[node, 2]), boxes[node, 5])
    return np.float32(dx * dx + dy * dy + dz * dz)


@njit(cache=True, nogil=True, inline="always")
def point_distance(xyz: Floats, i: int | np.integer, x: float, y: float, z: float) -> np.float32:
    """Squared."""
    dx, dy, dz = x - xyz[0, i], y - xyz[1, i], z - xyz[2, i]
    return dx * dx + dy * dy + dz * dz


@njit(cache=True, nogil=True, inline="always")
def bits_of(value: np.float32) -> np.int32:
    return np.float32(value).view(np.int32)
