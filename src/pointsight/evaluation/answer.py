"""What a stack said about one frame, and how it is laid over the truth's points."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import Pose
from pointsight.io.kitti_labels import KittiObjects

NEIGHBOUR = 0.2  # metres: how far a point of a thinned cloud speaks for


@dataclass(frozen=True)
class Answer:
    """In the truth's frame, with an entry for each of its points. None where the stack said nothing."""

    boxes: Boxes | None = None
    labels: Labels | None = None
    flow: Flow | None = None
    pose: Pose | None = None  # odom_from_sensor
    kitti: KittiObjects | None = None  # the rows behind `boxes`, if they came from a KITTI file
    grasps: Boxes | None = None  # drawn, and not scored


def labels_at(xyz: Floats, given: Floats, labels: Labels) -> Labels:
    """Labels of the points `given`, for the points `xyz`."""
    if (index := _correspondence(xyz, given)) is None:
        return labels
    label = np.append(labels.label, np.uint16(NO_LABEL))[index]
    return Labels(labels.names, label, np.pad(labels.confidence, (0, 1))[index], np.pad(labels.instance, (0, 1))[index])


def flow_at(xyz: Floats, given: Floats, flow: Flow) -> Flow:
    if (index := _correspondence(xyz, given)) is None:
        return flow
    velocity = np.vstack([flow.velocity, np.full(3, np.nan, np.float32)])
    return replace(flow, velocity=velocity[index], dynamic=np.append(flow.dynamic, False)[index])


def _correspondence(xyz: Floats, given: Floats) -> Ints | None:
    """For each point, the nearest given one, or len(given) for none. None if they are the same points in order."""
    if len(xyz) == len(given):
        # Undoing the motion within a sweep moves points, but by far less than shuffling them does.
        some = slice(None, None, len(xyz) // 500 + 1)
        moved, away = np.linalg.norm(xyz[some] - given[some], axis=1), np.linalg.norm(xyz[some], axis=1)
        valid = np.isfinite(moved) & (away > 0)
        if not valid.any() or np.median(moved[valid] / away[valid]) < 0.25:
            return None
    from scipy.spatial import KDTree

    asked, known = (np.flatnonzero(np.isfinite(points).all(1)) for points in (xyz, given))
    index = np.full(len(xyz), len(given))
    index[asked] = np.append(known, len(given))[KDTree(given[known]).query(xyz[asked], 1, 0, 2, NEIGHBOUR)[1]]
    return index
