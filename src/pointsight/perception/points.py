"""From a cloud to the points that the stages may use, and from their answers back to every point."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud, is_return
from pointsight.geometry.extent import check_extent, check_shapes
from pointsight.geometry.inside import box_of_points
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.ops.flying import flying_pixels
from pointsight.perception.frame import Scene


class UsablePoints:
    """The points that are finite, within range, and not on the robot's own body."""

    def __init__(self, cloud: Cloud, body: Boxes | None, min_range: float, max_range: float) -> None:
        check_shapes(cloud)
        xyz = np.ascontiguousarray(cloud.xyz, np.float32)
        self.total, (self.index, kept) = len(xyz), _in_range(xyz, max(min_range, 1e-6), max_range)
        if 2 * len(kept) < len(xyz):  # the few that are in range may be the nearest of a cloud in millimetres
            check_extent(xyz)
        if body is not None and len(body):
            outside = box_of_points(body, kept) < 0
            self.index, kept = self.index[outside], kept[outside]
        if not len(kept):
            raise PointsightError(_why_empty(xyz, min_range, max_range))
        self.cloud = Cloud(kept, self._chosen(cloud.intensity), self._chosen(cloud.time))

    def spread(self, values: NDArray[Any], missing: float) -> NDArray[Any]:
        """One value for each usable point, as one for each input point."""
        if len(self.index) == self.total:
            return values
        return np.concatenate([values, np.full((1, *values.shape[1:]), missing, values.dtype)]).take(self._rows, 0)

    def labels(self, scene: Scene, chances: Floats, instance: Ints) -> Labels:
        """Every input point's label, from its voxel's `chances`."""
        label, confidence = _likeliest(chances, scene.voxel, self.index, self.total)
        return Labels(scene.label_names, label, confidence, self.spread(instance, 0))

    def labels_as_given(self, names: tuple[str, ...], label: Ints, confidence: Floats, box: Ints, ids: Ints) -> Labels:
        """Every input point's label, from each usable point's. `box` counts from 1, and those past `ids` have none."""
        return Labels(names, *_spread_labels(label, confidence, box, ids, self.index, self.total))

    @cached_property
    def _rows(self) -> Ints:
        """Each input point's row among the usable, or the one after the last. numpy gathers faster than it scatters."""
        rows = np.full(self.total, len(self.index))
        rows[self.index] = np.arange(len(self.index))
        return rows

    def _chosen(self, values: Floats | None) -> Floats | None:
        return values if values is None or len(self.index) == self.total else values.take(self.index)


def solid_points(cloud: Cloud, body: Boxes | None, min_range: float, max_range: float) -> UsablePoints:
    """The usable points, less an organised cloud's flying pixels."""
    if cloud.rows > 1 and len(cloud) and len(cloud) % cloud.rows == 0 and cloud.xyz.shape[1:] == (3,):
        xyz = np.array(cloud.xyz, np.float32)
        xyz[np.flatnonzero(flying_pixels(xyz, cloud.rows))] = np.nan
        cloud = replace(cloud, xyz=xyz)
    return UsablePoints(cloud, body, min_range, max_range)


def _why_empty(xyz: Floats, min_range: float, max_range: float) -> str:
    ranges = np.linalg.norm(xyz[is_return(xyz)].astype(np.float64), axis=1)
    if not len(ranges):
        return f"the cloud has no valid point among its {len(xyz)}; is the sensor covered?"
    return (
        f"no point is between min_range ({min_range:g} m) and max_range ({max_range:g} m) and off the robot's body: "
        f"they lie {ranges.min():.3g} to {ranges.max():.3g} from the origin"
    )


@njit(cache=True, nogil=True)
def _in_range(xyz: Floats, nearest: float, farthest: float) -> tuple[Ints, Floats]:
    index, kept, count = np.empty(len(xyz), np.int64), np.empty((len(xyz), 3), np.float32), 0
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        index[count], kept[count, 0], kept[count, 1], kept[count, 2] = i, x, y, z
        count += nearest**2 <= x * x + y * y + z * z <= farthest**2
    return index[:count], kept[:count]


@njit(cache=True, nogil=True)
def _likeliest(chances: Floats, voxel: Ints, index: Ints, total: int) -> tuple[Ints, Floats]:
    best = np.zeros(len(chances), np.uint16)
    for v in range(len(chances)):
        top, which = chances[v, 0], 0
        for c in range(1, chances.shape[1]):
            which = c if chances[v, c] > top else which
            top = max(top, chances[v, c])
        best[v] = which
    label, confidence = np.full(total, NO_LABEL, np.uint16), np.zeros(total, np.float32)
    for i in range(len(index)):
        label[index[i]], confidence[index[i]] = best[voxel[i]], chances[voxel[i], best[voxel[i]]]
    return label, confidence


@njit(cache=True, nogil=True)
def _spread_labels(
    label: Ints, confidence: Floats, box: Ints, ids: Ints, index: Ints, total: int
) -> tuple[Ints, Floats, Ints]:
    labels, confidences, instance = np.empty(total, np.uint16), np.empty(total, np.float32), np.empty(total, np.uint32)
    whole = len(index) == total
    if not whole:
        labels[:], confidences[:], instance[:] = NO_LABEL, 0, 0
    for i in range(len(index)):
        point = np.uint64(i if whole else index[i])
        labels[point], confidences[point] = label[i], confidence[i]
        instance[point] = ids[box[i] - 1] if 0 < box[i] <= len(ids) else np.uint32(0)
    return labels, confidences, instance
