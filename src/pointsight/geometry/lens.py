"""Lens distortion, in the models that CameraInfo names. A ray is (x, y) at depth 1."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats

MODELS = {"plumb_bob": 8, "rational_polynomial": 8, "equidistant": 4, "fisheye": 4}  # the most coefficients of each
RADII = np.tan(np.radians(np.linspace(0, 89, 891)))


@dataclass(frozen=True)
class Lens:
    """What lies between a rectified camera and its raw image."""

    matrix: Floats  # (3, 3) K
    coefficients: Floats  # (8,) k1 k2 p1 p2 k3 k4 k5 k6, or (4,) for a fisheye
    rectified_from_raw: Floats  # (3, 3) R

    @classmethod
    def of(cls, k: ArrayLike, d: ArrayLike, model: str, r: ArrayLike, projection: Floats) -> Lens | None:
        """From CameraInfo's fields. None if the raw image is the rectified one."""
        matrix, turn, values = np.reshape(k, (3, 3)), np.reshape(r, (3, 3)), np.asarray(d, np.float64)
        matrix, turn = matrix if matrix.any() else projection[:, :3], turn if turn.any() else np.eye(3)
        if not all(np.isfinite(part).all() for part in (matrix, turn, values)) or min(matrix.diagonal()) <= 0:
            raise PointsightError("the CameraInfo's K, D or R is not a calibration; calibrate the camera")
        count = MODELS.get(model, 8)
        if (values.any() and model not in MODELS) or values[count:].any():
            raise PointsightError(
                f"the distortion model {model!r} with {len(values)} coefficients is none of {', '.join(MODELS)}; "
                "detect in rectified images, and set image_geometry=rectified"
            )
        if count == 8 and not values.any() and np.allclose(turn, np.eye(3)) and np.allclose(matrix, projection[:, :3]):
            return None
        return cls(matrix.astype(np.float64), np.append(values, np.zeros(count))[:count], turn.astype(np.float64))

    def pixels(self, directions: Floats) -> Floats:
        """(..., 2) where rectified directions (..., 3) are in the raw image, or NaN beyond the model's reach."""
        x, y, z = np.moveaxis(directions @ self.rectified_from_raw.astype(directions.dtype), -1, 0)
        depth = np.maximum(z, 1e-6)
        x, y = np.where(x * x + y * y <= (float(self._profile[0][-1]) * depth) ** 2, (x / depth, y / depth), np.nan)
        gain, (shift_x, shift_y) = self._gain(x * x + y * y), self._shift(x, y)
        (fx, skew, cx), (_, fy, cy) = self.matrix[:2].tolist()
        x, y = x * gain + shift_x, y * gain + shift_y
        return np.stack([fx * x + skew * y + cx, fy * y + cy], -1)

    def directions(self, pixels: Floats) -> Floats:
        """The inverse of `pixels`, for (N, 2). A pixel beyond the model's reach gets the last ray that way."""
        bent = np.linalg.solve(self.matrix[:2, :2], (pixels - self.matrix[:2, 2]).T)
        rays, (straight, curved) = np.zeros_like(bent), self._profile
        for _ in range(6):  # the radial part is looked up; the tangential one is small, and settles
            radial = bent - self._shift(*rays)
            radius = np.maximum(np.hypot(*radial), 1e-12)
            rays = radial * np.interp(radius, curved, straight) / radius
        return np.column_stack([*rays, np.ones(len(pixels))]) @ self.rectified_from_raw.T

    @cached_property
    def _profile(self) -> tuple[Floats, Floats]:
        """Radii before and after the lens, as far as they rise. Past that, a polynomial folds the world back in."""
        curved = RADII * self._gain(RADII**2)
        end = 1 + int(np.argmin(np.append(np.diff(curved) > 0, False)))
        return RADII[:end], curved[:end]

    def _gain(self, squared: Floats) -> Floats:
        if len(self.coefficients) == 4:
            (k1, k2, k3, k4), radius = self.coefficients.tolist(), np.sqrt(np.maximum(squared, 1e-12))
            angle = np.arctan(radius)
            return angle / radius * _series(angle * angle, k1, k2, k3, k4)
        k1, k2, _, _, k3, k4, k5, k6 = self.coefficients.tolist()
        return _series(squared, k1, k2, k3) / _series(squared, k4, k5, k6)

    def _shift(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        p1, p2 = self.coefficients[2:4].tolist() if len(self.coefficients) == 8 else (0.0, 0.0)
        return 2 * p1 * x * y + p2 * (3 * x * x + y * y), p1 * (x * x + 3 * y * y) + 2 * p2 * x * y


def _series(x: Floats, *coefficients: float) -> Floats:
    """1 + c₁x + c₂x² + …, in the precision of x."""
    total = np.zeros_like(x)
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * x
    return total + 1
