"""Farthest point sampling. A new sample only visits the tree's nodes that hold a point it could be nearest to."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.device import backend
from pointsight.ops.points.tree import FAR, as_clouds, bits_of, box_distance, build_tree, check_shape, point_distance

LEAF = 256  # points


def farthest_points(xyz: Tensor, count: int | None = None, spacing: float = 0.0) -> Tensor:
    """Rows (B, S) of the clouds (B, N, 3): row 0, then again and again the point farthest from those taken.

    It stops at `count` samples, or once every point of every cloud is nearer than `spacing` to a sample.
    """
    check_shape(xyz)
    count = xyz.shape[1] if count is None else count
    if not 1 <= count <= xyz.shape[1]:
        raise PointsightError(f"cannot sample {count} of {xyz.shape[1]} points; ask for 1 to {xyz.shape[1]}")
    if backend(xyz) == "triton":
        from pointsight.cuda_ops import points

        if xyz.shape[1] <= points.MAX_SAMPLED:  # in larger clouds, the tree saves more than the GPU would
            return points.farthest_points(xyz.detach().float(), count, spacing)
    clouds = as_clouds(xyz)
    trees = [build_tree(cloud, LEAF) for cloud in clouds]
    samples = [_sample(*tree, count, np.float32(spacing**2)) for tree in trees]
    count = max(map(len, samples), default=count)
    rows = np.empty((len(clouds), count), np.int64)
    for row, tree, taken in zip(rows, trees, samples, strict=True):
        row[:] = taken if len(taken) == count else _sample(*tree, count, np.float32(0))
    return torch.from_numpy(rows).to(xyz.device)


@njit(cache=True, nogil=True)
def _sample(xyz: Floats, order: Ints, boxes: Floats, nodes: Ints, count: int, enough: np.float32) -> Ints:
    # Squared distances are kept as their float32 bits: the order is the same, and an integer maximum vectorises.
    gap = np.full(len(order), FAR, np.int32)  # to the nearest sample; -1 for a sample
    widest = np.full(len(nodes), FAR, np.int32)  # the largest gap in each node
    visits, taken = np.empty(len(nodes) + 1, np.uint32), np.empty(count, np.int64)
    point = order.argmin()
    for sample in range(count):
        taken[sample], gap[point] = order[point], -1
        x, y, z = xyz[0, point], xyz[1, point], xyz[2, point]
        visits[0], done, found = 0, 0, 1
        while done < found:
            node = visits[done]
            done += 1
            if nodes[node, 2]:
                for child in (nodes[node, 2], np.uint32(nodes[node, 2] + 1)):
                    visits[found] = child
                    found += bits_of(box_distance(boxes, child, x, y, z)) <= widest[child]
                continue
            most = np.int32(-1)
            for i in range(np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1])):
                gap[i] = least = min(gap[i], bits_of(point_distance(xyz, i, x, y, z)))
                most = max(most, least)
            widest[node] = most
        for visit in range(found - 1, -1, -1):
            child = nodes[visits[visit], 2]
            if child:
                widest[visits[visit]] = max(widest[child], widest[child + 1])

        if widest[0] < bits_of(enough):
            return taken[: sample + 1]
        node = np.uint32(0)
        while nodes[node, 2]:
            child = nodes[node, 2]
            node = np.uint32(child + (widest[child + 1] > widest[child]))
        point = np.int64(nodes[node, 0])
        while gap[point] != widest[node]:
            point += 1
    return taken
