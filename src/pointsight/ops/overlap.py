"""Overlap of upright boxes, given as (N, 7) rows, with each other and with points.

A box with no volume, or with a value that is not finite, overlaps nothing. `box_iou`, `box_cover` and `suppress` answer
tensors with tensors.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from pointsight.geometry.arrays import Floats, Ints

if TYPE_CHECKING:
    from torch import Tensor

GRID = 64  # cells along each side of the grid that lists which boxes are near a point


@overload
def box_iou(a: Tensor, b: Tensor, bev: bool = False) -> Tensor: ...
@overload
def box_iou(a: ArrayLike, b: ArrayLike, bev: bool = False) -> Floats: ...
def box_iou(a: Any, b: Any, bev: bool = False) -> Any:
    """(N, M) intersection over union of volumes, or with `bev`, of footprints."""
    return _overlaps(a, b, bev, False)


@overload
def box_cover(a: Tensor, b: Tensor, bev: bool = False) -> Tensor: ...
@overload
def box_cover(a: ArrayLike, b: ArrayLike, bev: bool = False) -> Floats: ...
def box_cover(a: Any, b: Any, bev: bool = False) -> Any:
    """(N, M) share of each box of `a` that lies within each box of `b`."""
    return _overlaps(a, b, bev, True)


def paired_iou(a: ArrayLike, b: ArrayLike, bev: bool = False) -> Floats:
    """(N,) IoU of each box of `a` with the same row of `b`."""
    first, second = _rows(a), _rows(b)
    if len(first) != len(second):
        raise ValueError(f"cannot pair {len(first)} boxes with {len(second)}")
    return _row_pairs(first, second, bev, False)


@overload
def suppress(rows: Tensor, scores: Tensor, threshold: float, bev: bool = True) -> Tensor: ...
@overload
def suppress(rows: ArrayLike, scores: ArrayLike, threshold: float, bev: bool = True) -> Ints: ...
def suppress(rows: Any, scores: Any, threshold: float, bev: bool = True) -> Any:
    """Indices, best first, of the boxes whose IoU with every better one kept is at most `threshold`."""
    if hasattr(rows, "is_cuda"):
        from pointsight.ops import tensors

        return tensors.suppress(rows, scores, threshold, bev)
    order = np.argsort(-np.asarray(scores, np.float64), kind="stable")
    return order[_survivors(_rows(rows)[order], float(threshold), bev, False)]


def points_in_boxes(xyz: Floats, rows: ArrayLike, margin: float = 0.0) -> Ints:
    """(N,) int32: the first box that holds each point, or -1. Every face is first moved out by `margin` metres."""
    boxes = _rows(rows).copy()
    boxes[:, 3:6] += 2 * margin
    usable = np.flatnonzero(np.isfinite(boxes).all(1) & (boxes[:, 3:6] >= 0).all(1))
    owner = np.full(len(xyz), -1, np.int32)
    if not len(usable):
        return owner
    reach = np.hypot(boxes[usable, 3], boxes[usable, 4])[:, None] / 2 + 1e-3
    low, high = boxes[usable, :2] - reach, boxes[usable, :2] + reach
    origin = low.min(0)
    per_metre = GRID / (high.max(0) - origin)
    spans = np.clip(np.hstack([(low - origin) * per_metre, (high - origin) * per_metre]), 0, GRID - 1).astype(np.int64)
    frames = np.column_stack([boxes[usable, :6], np.cos(boxes[usable, 6]), np.sin(boxes[usable, 6])])
    points = np.ascontiguousarray(xyz, np.result_type(xyz.dtype, np.float32))
    _find_owners(points, frames, usable, spans, origin, per_metre, owner)
    return owner


def _overlaps(a: Any, b: Any, bev: bool, cover: bool) -> Any:
    if hasattr(a, "is_cuda"):  # a tensor; importing torch to ask would slow the commands that need none
        from pointsight.ops import tensors

        return tensors.overlaps(a, b, bev, cover)
    return _all_pairs(_rows(a), _rows(b), bev, cover)


def _rows(rows: ArrayLike) -> Floats:
    return np.require(rows, np.float64, ["C", "W"]).reshape(-1, 7)


@njit(cache=True, nogil=True)
def _edge_area(x0: float, y0: float, x1: float, y1: float, half_x: float, half_y: float) -> float:
    """∫ y dx along an edge, with x and y clamped to a rectangle about the origin.

    By Green's theorem, the sum over a polygon's edges is the area that it shares with the rectangle. No crossing
    points are listed, so shared edges and corners are not special cases.
    """
    start, end = min(max(x0, -half_x), half_x), min(max(x1, -half_x), half_x)
    if start == end:
        return 0.0
    first, last = y0 + (y1 - y0) * ((start - x0) / (x1 - x0)), y0 + (y1 - y0) * ((end - x0) / (x1 - x0))
    low, high = min(first, last), max(first, last)
    inside_low, inside_high = min(max(low, -half_y), half_y), min(max(high, -half_y), half_y)
    if inside_low == inside_high:
        return (end - start) * inside_low
    below, above = inside_low - low, high - inside_high
    area = half_y * (above - below) + (inside_high - inside_low) * (inside_low + inside_high) / 2
    return (end - start) * area / (high - low)


@njit(cache=True, nogil=True)
def _overlap(a: Floats, b: Floats, bev: bool, cover: bool) -> float:
    dx, dy = b[0] - a[0], b[1] - a[1]
    reach = (a[3] + a[4] + b[3] + b[4]) / 2
    if not (dx * dx + dy * dy < reach * reach and min(a[3], a[4], b[3], b[4]) > 0):
        return 0.0
    own, other, shared = a[3] * a[4], b[3] * b[4], 1.0
    if not bev:
        shared = min(a[2] + a[5] / 2, b[2] + b[5] / 2) - max(a[2] - a[5] / 2, b[2] - b[5] / 2)
        own, other = own * a[5], other * b[5]
    if not (shared > 0 and math.isfinite(own + other + a[2] + b[2] + a[6] + b[6])):
        return 0.0
    # b's centre, and half of each of its sides, in a's frame
    cos, sin = math.cos(a[6]), math.sin(a[6])
    x, y = cos * dx + sin * dy, cos * dy - sin * dx
    cos, sin = math.cos(b[6] - a[6]), math.sin(b[6] - a[6])
    ux, uy, vx, vy = cos * b[3] / 2, sin * b[3] / 2, -sin * b[4] / 2, cos * b[4] / 2
    xs, ys = (x + ux + vx, x + ux - vx, x - ux - vx, x - ux + vx), (y + uy + vy, y + uy - vy, y - uy - vy, y - uy + vy)
    area = 0.0
    for corner in range(4):
        area += _edge_area(xs[corner - 1], ys[corner - 1], xs[corner], ys[corner], a[3] / 2, a[4] / 2)
    shared = min(shared * area, own, other)
    if not shared > 1e-12 * max(own, other):  # rounding leaves this much where the boxes are apart
        return 0.0
    return shared / own if cover else min(shared / (own + other - shared), 1.0)


@njit(cache=True, nogil=True)
def _all_pairs(a: Floats, b: Floats, bev: bool, cover: bool) -> Floats:
    overlaps = np.empty((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            overlaps[i, j] = _overlap(a[i], b[j], bev, cover)
    return overlaps


@njit(cache=True, nogil=True)
def _row_pairs(a: Floats, b: Floats, bev: bool, cover: bool) -> Floats:
    overlaps = np.empty(len(a))
    for i in range(len(a)):
        overlaps[i] = _overlap(a[i], b[i], bev, cover)
    return overlaps


@njit(cache=True, nogil=True)
def _survivors(rows: Floats, threshold: float, bev: bool, cover: bool) -> Ints:
    kept, count = np.empty(len(rows), np.int64), 0
    for i in range(len(rows)):
        for k in range(count):
            if _overlap(rows[kept[k]], rows[i], bev, cover) > threshold:
                break
        else:
            kept[count] = i
            count += 1
    return kept[:count]


@njit(cache=True, nogil=True)
def _find_owners(
    xyz: Floats, frames: Floats, index: Ints, spans: Ints, origin: Floats, per_metre: Floats, owner: Ints
) -> None:
    """`frames` holds each box's centre, size, cos and sin; `spans` its first and last cell along x and y."""
    head = np.zeros(GRID * GRID, np.int32)  # each cell starts a linked list of boxes, in order; 0 ends it
    total = 1
    for box in range(len(frames)):
        total += (spans[box, 2] - spans[box, 0] + 1) * (spans[box, 3] - spans[box, 1] + 1)
    links = np.empty((total, 2), np.int32)
    for box in range(len(frames) - 1, -1, -1):
        for i in range(spans[box, 0], spans[box, 2] + 1):
            for j in range(spans[box, 1], spans[box, 3] + 1):
                total -= 1
                links[total, 0], links[total, 1] = box, head[i * GRID + j]
                head[i * GRID + j] = total
    for point in range(len(xyz)):
        u, v = (xyz[point, 0] - origin[0]) * per_metre[0], (xyz[point, 1] - origin[1]) * per_metre[1]
        link = head[int(u) * GRID + int(v)] if 0 <= u < GRID and 0 <= v < GRID else 0
        while link:
            box, link = links[link, 0], links[link, 1]
            dx, dy, dz = xyz[point, 0] - frames[box, 0], xyz[point, 1] - frames[box, 1], xyz[point, 2] - frames[box, 2]
            along, across = frames[box, 6] * dx + frames[box, 7] * dy, frames[box, 6] * dy - frames[box, 7] * dx
            if 2 * abs(along) <= frames[box, 3] and 2 * abs(across) <= frames[box, 4] and 2 * abs(dz) <= frames[box, 5]:
                owner[point] = index[box]
                break
