"""A rectified pinhole camera beside a lidar."""

from dataclasses import dataclass

import numpy as np

from pointsight.geometry.arrays import Floats, Mask
from pointsight.geometry.pose import Pose, transform


@dataclass(frozen=True)
class Camera:
    projection: Floats  # (3, 4), CameraInfo's P: from the optical frame (z forward, y down) to pixels
    width: int
    height: int
    optical_from_sensor: Pose

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """Pixels (..., 2) and depths (...) of points (..., 3) in the sensor's frame."""
        image = transform(self.optical_from_sensor, points) @ self.projection[:, :3].T + self.projection[:, 3]
        depth = image[..., 2]
        return image[..., :2] / np.maximum(depth, 1e-3)[..., None], depth

    def sees(self, points: Floats) -> Mask:
        pixels, depth = self.project(points)
        return (depth > 0) & (pixels >= 0).all(-1) & (pixels < (self.width, self.height)).all(-1)
