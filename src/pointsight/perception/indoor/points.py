"""The points of a depth frame that lie on something."""

from dataclasses import replace

import numpy as np

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.ops.flying import flying_pixels
from pointsight.perception.points import UsablePoints


def solid_points(cloud: Cloud, body: Boxes | None, min_range: float, max_range: float) -> UsablePoints:
    """The usable points, less an organised cloud's flying pixels."""
    if cloud.rows > 1 and len(cloud) and len(cloud) % cloud.rows == 0 and cloud.xyz.shape[1:] == (3,):
        xyz = np.array(cloud.xyz, np.float32)
        xyz[np.flatnonzero(flying_pixels(xyz, cloud.rows))] = np.nan
        cloud = replace(cloud, xyz=xyz)
    return UsablePoints(cloud, body, min_range, max_range)
