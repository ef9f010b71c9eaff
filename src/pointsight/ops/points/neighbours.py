"""Nearest neighbours and ball queries."""

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.device import backend
from pointsight.ops.points.tree import (
    FAR,
    MAX_DEPTH,
    as_clouds,
    bits_of,
    box_distance,
    build_tree,
    check_shape,
    point_distance,
)

LEAF = 24  # points
BLOCK = 128  # queries that a thread takes at a time
NONE = FAR << 32  # a key is a squared distance's bits above a column of the tree, so keys sort by distance


def nearest(xyz: Tensor, queries: Tensor, k: int) -> Tensor:
    """Rows (B, Q, k) of the clouds (B, N, 3) that are nearest to the queries (B, Q, 3), nearest first.

    A cloud of fewer than `k` points repeats the nearest.
    """
    return ball_query(xyz, queries, np.inf, k)


def ball_query(xyz: Tensor, queries: Tensor, radius: float, k: int) -> Tensor:
    """As `nearest`, but each neighbour beyond `radius` is replaced by the nearest point, however far that is."""
    check_shape(xyz)
    check_shape(queries, allow_empty=True)
    if len(xyz) != len(queries):
        raise PointsightError(f"{len(xyz)} clouds need as many sets of queries, not {len(queries)}")
    if k < 1 or not radius >= 0:
        raise PointsightError(f"a search needs k of 1 or more and a radius of 0 or more, not {k} and {radius}")
    if backend(xyz) == "triton":
        from pointsight.cuda_ops import points

        return points.ball_query(xyz.detach().float(), queries.detach().float(), radius, k)
    clouds, places = as_clouds(xyz), as_clouds(queries)
    rows = np.empty((*places.shape[:2], k), np.int64)
    for cloud, place, row in zip(clouds, places, rows, strict=True):
        tree = build_tree(cloud, LEAF)
        _search_all(*tree, place, np.float32(radius**2), row)
        if row[:, 0].min(initial=0) < 0:  # some balls are empty
            empty = np.flatnonzero(row[:, 0] < 0)
            closest = np.empty((len(empty), 1), np.int64)
            _search_all(*tree, place[empty], np.float32(np.inf), closest)
            row[empty] = closest
    return torch.from_numpy(rows).to(xyz.device)


@njit(cache=True, nogil=True, parallel=True)
def _search_all(
    xyz: Floats, order: Ints, boxes: Floats, nodes: Ints, queries: Floats, reach: np.float32, rows: Ints
) -> None:
    for block in prange((len(queries) + BLOCK - 1) // BLOCK):
        first, end = block * BLOCK, (block + 1) * BLOCK
        _search(xyz, order, boxes, nodes, queries[first:end], reach, rows[first:end])


@njit(cache=True, nogil=True)
def _search(
    xyz: Floats, order: Ints, boxes: Floats, nodes: Ints, queries: Floats, reach: np.float32, rows: Ints
) -> None:
    """Fills `rows`, with -1 for a query that has no point within the squared distance `reach`."""
    k = rows.shape[1]
    stack, stack_distance = np.empty(MAX_DEPTH, np.uint32), np.empty(MAX_DEPTH, np.float32)
    best, near = np.full(k, NONE), np.empty(LEAF + k, np.int64)  # keys; `best` ascends
    for q in range(len(queries)):
        x, y, z = queries[q, 0], queries[q, 1], queries[q, 2]
        # Queries tend to follow a scan line, so the last one's neighbours give a tight bound from the start.
        bound = np.float32(0)
        for j in range(k):
            distance = np.float32(np.inf) if best[j] == NONE else point_distance(xyz, np.uint32(best[j]), x, y, z)
            bound, best[j] = max(bound, distance), NONE
        bound = min(bound, reach)
        stack[0], stack_distance[0], depth = 0, 0, 1
        while depth:
            depth -= 1
            node, distance = stack[depth], stack_distance[depth]
            while distance <= bound and nodes[node, 2]:
                left = nodes[node, 2]
                right = np.uint32(left + 1)
                to_left, to_right = box_distance(boxes, left, x, y, z), box_distance(boxes, right, x, y, z)
                node, stack[depth] = (left, right) if to_left < to_right else (right, left)
                distance, stack_distance[depth] = min(to_left, to_right), max(to_left, to_right)
                depth += 1
            if distance > bound:
                continue
            # Neither step branches on the data: mispredictions would cost more than the work that they save.
            count = np.uint32(0)
            for i in range(nodes[node, 0], min(nodes[node, 1], np.uint32(nodes[node, 0] + len(near)))):
                distance = point_distance(xyz, i, x, y, z)
                near[count] = np.int64(bits_of(distance)) << 32 | i
                count = np.uint32(count + (distance <= bound))
            for i in range(count):
                key, before = near[i], 0
                for j in range(k):
                    best[j], before = min(best[j], max(before, key)), best[j]
            bound = min(bound, _distance_of(best[k - 1]))
        for j in range(k):
            rows[q, j] = order[np.uint32(best[j if best[j] != NONE else 0])] if best[0] != NONE else -1


@njit(cache=True, nogil=True, inline="always")
def _distance_of(key: int) -> np.float32:
    return np.int32(key >> 32).view(np.float32)
