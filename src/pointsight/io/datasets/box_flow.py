"""The true flow of a sweep, from tracked boxes and the sensor's poses."""

from collections.abc import Sequence

import numpy as np

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.inside import box_of_points
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow
from pointsight.geometry.pose import Pose, invert
from pointsight.geometry.scan import Scan

MARGIN = 0.15  # metres: boxes are drawn tightly, and mirrors and limbs stick out

Neighbour = tuple[float, Pose, Boxes]  # another sweep's seconds after this one, `world_from_sensor` and boxes


def box_flow(scan: Scan, neighbours: Sequence[Neighbour]) -> Flow:
    """Each box moves rigidly to where the first neighbour that has it shows it, and all else stands still.

    Where nobody labelled the objects, outside the image and in unlabelled regions, the velocity is NaN.
    """
    assert scan.boxes is not None and scan.camera is not None and scan.world_from_sensor is not None
    xyz, boxes = scan.cloud.xyz, scan.boxes
    known = scan.camera.sees(xyz)
    if scan.unlabelled_regions is not None:
        u, v = np.ascontiguousarray(scan.camera.project(xyz)[0].T)
        for left, top, right, bottom in scan.unlabelled_regions:
            known &= (u < left) | (u > right) | (v < top) | (v > bottom)
    velocity = np.zeros(xyz.shape, np.float32)
    velocity[~known] = np.nan

    owner = box_of_points(boxes, xyz, MARGIN)
    for row, instance in enumerate(boxes.instance):
        points = np.flatnonzero(owner == row)
        local = (xyz[points] - boxes.centre[row]) @ boxes.rotation[row]
        above_ground = local[:, 2] >= -boxes.size[row, 2] / 2
        points, local = points[above_ground], local[above_ground]
        velocity[points] = np.nan
        for seconds, world_from_other, others in neighbours:
            if instance in others.instance:
                other = others[others.instance == instance].transformed(
                    invert(scan.world_from_sensor) @ world_from_other
                )
                velocity[points] = (local @ other.rotation[0].T + other.centre[0] - xyz[points]) / seconds
                break
    return Flow(velocity, np.einsum("ij,ij->i", velocity, velocity) > DYNAMIC_SPEED**2)
