"""Upright windows on the world, as a camera at the origin of a level frame would see them however it is mounted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.camera import Camera

HALF_ANGLES = (1e-3, 1.3)  # radians: the narrowest and the widest


@dataclass(frozen=True)
class Windows:
    azimuth: Floats  # (B,) of the centre ray
    pitch: Floats  # (B,) its rise above the horizon
    half: Floats  # (B, 2) tangents of half the width and half the height

    @classmethod
    def around(cls, rays: Floats) -> Windows:
        """The least window that holds each set of directions (B, K, 3)."""
        centre = (rays / np.linalg.norm(rays, axis=2, keepdims=True)).mean(1)
        for _ in range(3):
            x, y, z = centre.T
            windows = cls(np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)), np.ones((len(rays), 2)))
            axes = windows.axes
            local = rays @ axes.transpose(0, 2, 1)
            angles = np.arctan2(local[..., 1:], local[..., :1])
            low, high = angles.min(1), angles.max(1)
            centre = axes[:, 0] + (np.tan((low + high) / 2)[..., None] * axes[:, 1:]).sum(1)
        return cls(windows.azimuth, windows.pitch, np.tan(np.clip((high - low) / 2, *HALF_ANGLES)))

    @classmethod
    def through(cls, camera: Camera, rectangles: Floats) -> Windows:
        """Those of rectangles (B, 4) in its image. The middles of the edges are where an object touches them."""
        left, top, right, bottom = rectangles.T
        across, down = (left + right) / 2, (top + bottom) / 2
        pixels = np.column_stack([left, down, right, down, across, top, across, bottom])
        return cls.around(camera.rays(pixels.reshape(-1, 2)).reshape(-1, 4, 3))

    def __len__(self) -> int:
        return len(self.azimuth)

    def __getitem__(self, which: Mask | Ints) -> Windows:
        return Windows(self.azimuth[which], self.pitch[which], self.half[which])

    @property
    def axes(self) -> Floats:
        """(B, 3, 3), whose rows are the centre ray, its left and its up."""
        cos, sin, flat, rise = np.cos(self.azimuth), np.sin(self.azimuth), np.cos(self.pitch), np.sin(self.pitch)
        rows = flat * cos, flat * sin, rise, -sin, cos, 0 * cos, -rise * cos, -rise * sin, flat
        return np.column_stack(rows).reshape(-1, 3, 3)

    def scaled_axes(self, growth: float) -> Floats:
        """As `axes`, so that a point is in a window `growth` times the size if its left and up are under its depth."""
        return self.axes / np.column_stack([np.ones(len(self)), growth * self.half])[..., None]
