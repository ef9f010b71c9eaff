"""A pinhole camera beside a lidar, perhaps behind a lens that distorts."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pointsight.geometry.arrays import Floats, Mask
from pointsight.geometry.lens import Lens
from pointsight.geometry.pose import Pose, invert, rotate, transform


@dataclass(frozen=True)
class Camera:
    projection: Floats  # (3, 4), CameraInfo's P: from the optical frame (z forward, y down) to rectified pixels
    width: int
    height: int
    optical_from_sensor: Pose
    lens: Lens | None = None  # with one, pixels are those of the raw image

    @property
    def origin(self) -> Floats:
        """(3,) where the rays start, in the sensor's frame. P's last column moves it off the optical frame's origin."""
        return transform(invert(self.optical_from_sensor), -self._offset)

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """Pixels (..., 2) and depths (...) of points (..., 3) in the sensor's frame."""
        optical = transform(self.optical_from_sensor, points)
        if self.lens is not None:
            optical += self._offset
            return self.lens.pixels(optical), optical[..., 2]
        image = optical @ self.projection[:, :3].T + self.projection[:, 3]
        depth = image[..., 2]
        return image[..., :2] / np.maximum(depth, 1e-3)[..., None], depth

    def sees(self, points: Floats) -> Mask:
        pixels, depth = self.project(points)
        return (depth > 0) & (pixels >= 0).all(-1) & (pixels < (self.width, self.height)).all(-1)

    def rays(self, pixels: Floats) -> Floats:
        """(N, 3) from `origin` to a depth of 1 through each pixel (N, 2), along the sensor's axes."""
        if self.lens is None:
            optical = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(self.projection[:, :3]).T
        else:
            optical = self.lens.directions(pixels)
        return rotate(invert(self.optical_from_sensor), optical / optical[:, 2:])

    def moved(self, new_from_sensor: Pose) -> Camera:
        """The same camera, for points in another frame."""
        return replace(self, optical_from_sensor=self.optical_from_sensor @ invert(new_from_sensor))

    def resized(self, width: int, height: int) -> Camera:
        """The camera of a scaled copy of the image."""
        across, down = width / self.width, height / self.height
        change = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return self._with_pixels(change, width, height)

    def windowed(self, x_offset: int, y_offset: int, width: int, height: int, binning_x: int, binning_y: int) -> Camera:
        """After CameraInfo's region of interest and binning, where zeros mean none."""
        width, height = width or self.width, height or self.height
        part = self._with_pixels(np.array([[1, 0, -x_offset], [0, 1, -y_offset], [0, 0, 1.0]]), width, height)
        binned = width // max(binning_x, 1), height // max(binning_y, 1)
        return part if binned == (width, height) else part.resized(*binned)

    @property
    def _offset(self) -> Floats:
        return np.linalg.solve(self.projection[:, :3], self.projection[:, 3])

    def _with_pixels(self, change: Floats, width: int, height: int) -> Camera:
        lens = self.lens and replace(self.lens, matrix=change @ self.lens.matrix)
        return Camera(change @ self.projection, width, height, self.optical_from_sensor, lens)
