"""What the backbone is told of each voxel. Nothing here depends on the sensor's height, tilt or intensity scale."""

import math

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.voxels import Voxels, voxelise

FEATURES = 24
LIFT = 2.5  # voxels by which the grid is lowered, so that level ground lies within one layer at every size
GROUND = 0.25  # metres: lower voxels count as ground when its shape is measured
AROUND = (2, 6)  # voxels across the cells of the two maps on which it is measured


def relative_intensity(intensity: Floats | None, points: int) -> Floats:
    """Each return's strength as 0–1, with the median return at 0.5. NaN where the sensor gives none."""
    if intensity is None:
        return np.full(points, np.nan, np.float32)
    median = median_intensity(intensity)
    return 1 - median / (np.maximum(intensity, 0, dtype=np.float32) + median)


def median_intensity(intensity: Floats | None) -> np.float32:
    """Of a sample of the returns that have any. NaN where they do not differ."""
    if intensity is not None:
        sample = intensity[:: max(1, len(intensity) // 4001)]
        sample = sample[np.isfinite(sample)]
        if len(sample) and sample.max() > max(sample.min(), 0):
            return np.float32(np.median(sample[sample > 0]))
    return np.float32(np.nan)


def describe_voxels(xyz: Floats, height: Floats, strength: Floats, size: float) -> tuple[Voxels, Floats]:
    """Voxels of points in the level frame, and their (V, FEATURES) features."""
    voxels = voxelise(xyz, size, lift=LIFT)
    above, bright = voxels.mean(height), voxels.mean(strength)
    out = np.empty((len(voxels), FEATURES), np.float32)
    spreads = _spreads(xyz, voxels.of_point, voxels.centroids)
    _describe_own(out, spreads, voxels.count, voxels.centroids, above, bright, size)
    for number, across in enumerate(AROUND):
        _describe_around(out, 16 + 4 * number, voxels.centroids, above, bright, across * size)
    return voxels, out


@njit(cache=True, nogil=True)
def _spreads(xyz: Floats, of_point: Ints, centroids: Floats) -> Floats:
    """Summed distances from each voxel's centroid: in z, and times the range, along the ray and across it."""
    sums = np.zeros((len(centroids), 3), np.float32)
    for i in range(len(xyz)):
        v = np.uint32(of_point[i])
        x, y = centroids[v, 0], centroids[v, 1]
        dx, dy = xyz[i, 0] - x, xyz[i, 1] - y
        sums[v, 0] += abs(xyz[i, 2] - centroids[v, 2])
        sums[v, 1] += abs(dx * x + dy * y)
        sums[v, 2] += abs(dy * x - dx * y)
    return sums


@njit(cache=True, nogil=True, inline="always")
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@njit(cache=True, nogil=True, error_model="numpy")
def _describe_own(
    out: Floats, spreads: Floats, count: Ints, centroids: Floats, above: Floats, bright: Floats, size: float
) -> None:
    """The first 16: place in the voxel, heights, bearing and range, sparseness, spreads, and intensity if any."""
    per_metre = 1 / size
    for v in range(len(count)):
        row, share, x, y, z = out[v], 1 / count[v], centroids[v, 0], centroids[v, 1], centroids[v, 2]
        distance, lit = math.sqrt(x * x + y * y) + 0.1, math.isfinite(bright[v])
        for axis in range(3):
            cells = centroids[v, axis] * per_metre + (LIFT if axis == 2 else 0)
            row[axis] = 3 * (cells - np.floor(cells) - 0.5)
        row[3], row[4], row[5] = _clip(above[v], -1, 6) / 2, _clip(8 * above[v], -1.5, 2), _clip(z, -4, 8) / 4
        row[6], row[7], row[8] = x / distance, y / distance, (distance - 20) / (distance + 20) * 2
        row[9], row[10] = 2 * math.sqrt(share) - 1, 3 * math.sqrt(spreads[v, 0] * share * per_metre)
        row[11] = 6 * spreads[v, 1] * share * per_metre / distance
        row[12] = 4 * spreads[v, 2] * share * per_metre / distance
        row[13], row[14], row[15] = 4 * bright[v] - 2 if lit else 0, 1 if lit else -1, _clip(5 * z, -1.5, 1.5)


@njit(cache=True, nogil=True, error_model="numpy")
def _describe_around(out: Floats, first: int, centroids: Floats, above: Floats, bright: Floats, cell: float) -> None:
    """Four features of the 3×3 map cells round each voxel, which a convolution finds hard since it cannot divide.

    They are how tall things are there, and for ground, its step above the rest, their roughness, and their intensity.
    """
    corner, slots = _map_of(centroids, cell)
    own, places, used = np.empty(len(above), np.int32), np.empty((len(above) + 1, 2), np.int64), 0
    sums = np.zeros((len(above) + 1, 5))  # the tallest; then of ground: count, z, z², intensity. Row 0 stays empty
    for v in range(len(above)):
        i, j = int(np.floor(centroids[v, 0] / cell)) - corner[0], int(np.floor(centroids[v, 1] / cell)) - corner[1]
        if slots[i, j] == 0:
            slots[i, j] = used = used + 1
            places[used, 0], places[used, 1] = i, j
        own[v] = slot = slots[i, j]
        z, ground = np.float64(centroids[v, 2]), above[v] < GROUND
        sums[slot, 0] = max(sums[slot, 0], above[v])
        sums[slot, 1] += ground
        sums[slot, 2] += ground * z
        sums[slot, 3] += ground * z * z
        sums[slot, 4] += ground * (bright[v] - 0.5) if math.isfinite(bright[v]) else 0
    around = np.empty((used + 1, 4), np.float32)
    for slot in range(1, used + 1):
        tallest, count, total, squares, light = 0.0, 1e-9, 0.0, 0.0, 0.0
        for i in range(places[slot, 0] - 1, places[slot, 0] + 2):
            for j in range(places[slot, 1] - 1, places[slot, 1] + 2):
                other = slots[i, j]
                tallest, count, total = max(tallest, sums[other, 0]), count + sums[other, 1], total + sums[other, 2]
                squares, light = squares + sums[other, 3], light + sums[other, 4]
        roughness = math.sqrt(max(squares / count - (total / count) ** 2, 0))
        around[slot, 0], around[slot, 1] = math.sqrt(min(tallest, 9)) - 1, total / count
        around[slot, 2], around[slot, 3] = min(8 * math.sqrt(roughness), 3) - 1, 8 * light / count
    for v in range(len(above)):
        slot, ground = own[v], above[v] < GROUND
        step = _clip((centroids[v, 2] - around[slot, 1]) * 25 / math.sqrt(2.5 * cell), -2.5, 2.5)
        out[v, first], out[v, first + 1] = around[slot, 0], ground * step
        out[v, first + 2], out[v, first + 3] = ground * around[slot, 2], ground * around[slot, 3]


@njit(cache=True, nogil=True)
def _map_of(centroids: Floats, cell: float) -> tuple[tuple[int, int], Ints]:
    """An empty map with a margin of one cell, and the numbers of its first cell."""
    left = right = back = front = 0.0
    for v in range(len(centroids)):
        back, front = min(back, centroids[v, 0]), max(front, centroids[v, 0])
        right, left = min(right, centroids[v, 1]), max(left, centroids[v, 1])
    i, j = math.floor(back / cell) - 1, math.floor(right / cell) - 1
    return (i, j), np.zeros((math.floor(front / cell) + 2 - i, math.floor(left / cell) + 2 - j), np.int32)
