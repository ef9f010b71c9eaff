"""Lidars, described by data. Add a sensor by adding a row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.pose import wrap_angle

PERIOD = 0.1  # seconds a sweep
Window = tuple[float, float]  # azimuths, anticlockwise from the first to the second, in radians


@dataclass(frozen=True)
class Lidar:
    elevations: tuple[float, ...]  # degrees, one for each beam; for a pattern, its lowest and highest
    columns: int  # rays for each beam in a sweep
    reach: float = 240.0  # metres at which a perfect diffuse reflector fades
    noise: float = 0.015  # metres along the ray
    offsets: float = 0.005  # metres: the spread of the beams' range calibration
    pattern: float = 0.0  # for a non-repeating scan, its horizontal field in degrees

    def rays(self, rng: np.random.Generator, window: Window | None) -> tuple[Floats, Ints]:
        """Unit directions (N, 3) and their beams (N,), beam by beam."""
        beams = len(self.elevations)
        beam = np.arange(beams).repeat(self.columns)
        step = (np.arange(self.columns) + rng.random((beams, 1))).astype(np.float32).ravel() / self.columns
        if self.pattern:
            azimuth, elevation = self._pattern(step + np.float32(rng.uniform(0, 20)) + beam.astype(np.float32))
        else:
            azimuth, elevation = np.pi - 2 * np.pi * step, np.radians(self.elevations, dtype=np.float32)[beam]
        if window is not None:
            inside = within(azimuth, window)
            azimuth, elevation, beam = azimuth[inside], elevation[inside], beam[inside]
        flat = np.cos(elevation)
        return np.column_stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)]), beam

    def _pattern(self, turns: Floats) -> tuple[Floats, Floats]:
        """Two rotations at rates with no common period: a wave if the field is all round, else a rosette."""
        low, high = (float(angle) for angle in np.radians(self.elevations))
        first, second = turns * 121.6, turns * 77.7
        if self.pattern == 360:
            return first % (2 * np.pi) - np.pi, low + (high - low) * np.abs(second * 1.37 % 2 - 1)
        across, up = (np.cos(first) + np.cos(second)) / 2, (np.sin(first) - np.sin(second)) / 2
        return across * (self.pattern * np.pi / 360), (high + low) / 2 + up * (high - low) / 2


def within(azimuth: Floats, window: Window, slack: Floats | float = 0.0) -> Mask:
    return np.abs(wrap_angle(azimuth - (window[0] + window[1]) / 2)) <= (window[1] - window[0]) / 2 + slack


def firing_time(directions: Floats) -> Floats:
    """Seconds into the sweep, which starts behind the sensor and turns clockwise."""
    return (np.pi - np.arctan2(directions[:, 1], directions[:, 0])) * (PERIOD / (2 * np.pi))


def _fan(top: float, bottom: float, beams: int) -> tuple[float, ...]:
    return tuple(np.linspace(top, bottom, beams).tolist())


LIDARS = {
    "hdl64": Lidar(_fan(2.4, -8.1, 32) + _fan(-8.7, -23.9, 32), 2083, noise=0.014, offsets=0.025),
    "vlp16": Lidar(_fan(15, -15, 16), 1800),
    "hdl32": Lidar(_fan(10.67, -30.67, 32), 1085, reach=220),
    "vlp32": Lidar(
        (15, 10.3, 7, 4.7, 3.3, 2.3, *_fan(1.67, -4, 18), -4.7, -5.3, -6.1, -7.3, -8.8, -11.3, -15.6, -25), 1800, 400
    ),
    "pandar40": Lidar((15, 11, 8, 5, 3, *_fan(2, -6, 25), *_fan(-7, -14, 8), -19, -25), 1800, 450, 0.01),
    "pandar64": Lidar((15, 11, 8, 5, 3, *_fan(2, -6, 49), *_fan(-7, -14, 8), -19, -25), 1800, 450, 0.01),
    "pandar128": Lidar(_fan(14.4, 2.4, 26) + _fan(2, -6, 64) + _fan(-6.5, -25, 38), 1200, 450, 0.01),
    "os1_64": Lidar(_fan(21, -21, 64), 1024, 200, 0.02),
    "os1_128": Lidar(_fan(22.5, -22.5, 128), 1024, 220),
    "os0_128": Lidar(_fan(45, -45, 128), 1024, 120, 0.02),
    "mid360": Lidar((-7, 52), 20000, 140, 0.02, pattern=360),  # two of its sweeps together
    "avia": Lidar((-38.6, 38.6), 12000, 450, 0.02, pattern=70.4),
}
