"""Where the lidar is, in a cloud that comes in the robot's frame. What a sweep saw through depends on it."""

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.pose import invert, transform
from pointsight.perception.frame import Scene
from pointsight.perception.motion.sweep import BODY, thin

LOW_ORIGIN = 0.6  # metres above the ground: a higher origin is taken to be the lidar's own
AHEAD, ABOVE = np.arange(-1, 2.1, 0.25), np.arange(0, 2.8, 0.05)  # the places that are tried, in metres
BINS, BINS_PER_SLOPE = 512, 400


def find_eye(scene: Scene) -> Floats:
    """(3,) in the sensor's frame: the place from which points fall most sharply into beams, or else the origin."""
    standing = thin(np.flatnonzero((scene.height > BODY[0]) & (scene.height < BODY[1])), 2000)
    if scene.level_from_sensor[2, 3] > LOW_ORIGIN or len(standing) < 200:
        return np.zeros(3)
    x, y, z = transform(invert(scene.level_from_sensor), scene.xyz[standing]).T
    sharpness = np.empty((len(AHEAD), len(ABOVE)))
    for row, ahead in enumerate(AHEAD):
        slope = (z - ABOVE[:, None]) / (np.hypot(x - ahead, y) + 1e-3)
        bins = np.clip(slope * BINS_PER_SLOPE + BINS / 2, 0, BINS - 1).astype(np.int64)
        bins += BINS * np.arange(len(ABOVE))[:, None]
        counts = np.bincount(bins.ravel(), minlength=BINS * len(ABOVE)).reshape(-1, BINS)[:, 1:-1]
        sharpness[row] = (np.diff(counts) ** 2).sum(1) / np.maximum(counts.sum(1), 1)
    row, column = divmod(int(sharpness.argmax()), len(ABOVE))
    return np.array([AHEAD[row], 0, ABOVE[column]]) * (sharpness.max() > 3 * np.median(sharpness))
