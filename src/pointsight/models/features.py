"""What the backbone is told of each voxel. Nothing here depends on the sensor's height, tilt or intensity scale."""

import math

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.voxels import Voxels, voxelise

FEATURES = 16


def relative_intensity(intensity: Floats | None, points: int) -> Floats:
    """Each return's strength as 0–1, with the median return at 0.5. NaN where the sensor gives none."""
    if intensity is not None:
        sample = intensity[:: max(1, points // 4001)]
        sample = sample[np.isfinite(sample)]
        if len(sample) and sample.max() > max(sample.min(), 0):
            median = np.float32(np.median(sample[sample > 0]))
            return 1 - median / (np.maximum(intensity, 0, dtype=np.float32) + median)
    return np.full(points, np.nan, np.float32)


def describe_voxels(xyz: Floats, height: Floats, strength: Floats, size: float) -> tuple[Voxels, Floats]:
    """Voxels of points in the level frame, and their (V, FEATURES) features."""
    voxels = voxelise(xyz, size)
    return voxels, _features(xyz, height, strength, voxels.of_point, voxels.count, voxels.centroids, size)


@njit(cache=True, nogil=True, error_model="numpy")
def _features(
    xyz: Floats, height: Floats, strength: Floats, of_point: Ints, count: Ints, centroids: Floats, size: float
) -> Floats:
    sums = np.zeros((len(count), 4), np.float32)
    for i in range(len(xyz)):
        own = np.uint32(of_point[i])
        sums[own, 0] += height[i]
        sums[own, 1] += strength[i]
        sums[own, 2] += abs(xyz[i, 2] - centroids[own, 2])
        sums[own, 3] += abs(xyz[i, 0] - centroids[own, 0]) + abs(xyz[i, 1] - centroids[own, 1])
    out, per_metre = np.empty((len(count), FEATURES), np.float32), 1 / size
    for v in range(len(count)):
        row, share = out[v], 1 / count[v]
        x, y, z, above, bright = (
            centroids[v, 0],
            centroids[v, 1],
            centroids[v, 2],
            sums[v, 0] * share,
            sums[v, 1] * share,
        )
        distance, lit = math.sqrt(x * x + y * y) + 0.1, math.isfinite(bright)
        for axis in range(3):
            cells = centroids[v, axis] * per_metre
            row[axis] = 3 * (cells - np.floor(cells) - 0.5)
        row[3], row[4], row[5] = min(max(above, -1), 6) / 2, min(max(5 * above, -1.5), 1.5), min(max(z, -4), 8) / 4
        row[6], row[7], row[8] = x / distance, y / distance, (distance - 20) / (distance + 20) * 2
        row[9] = 2 * math.sqrt(share) - 1
        row[10], row[11] = 3 * math.sqrt(sums[v, 2] * share * per_metre), 3 * sums[v, 3] * share * per_metre
        row[12], row[13] = 4 * bright - 2 if lit else 0, lit
        row[14], row[15] = min(max(5 * z, -1.5), 1.5), 1
    return out
