"""What a hand could meet on the table: the surfaces that the camera saw, and the space behind them."""

import numpy as np
import torch
from numba import njit

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.depth import optical_pose
from pointsight.geometry.pose import invert
from pointsight.ops.grasping import chunked
from pointsight.ops.points import nearest
from pointsight.ops.surfaces import fit_planes
from pointsight.ops.voxels import voxelise
from pointsight.perception.tabletop.scene import TableScene

SPACING = 0.004  # m between the points that are kept
ROUGHNESS = 0.008  # m; what is lower, and on no object, is the support
REACH = 0.25  # m around the objects, in which a hand can be
PIXELS, PIXEL = 384, 0.005  # the side of the view's depth map, and a pixel's angle
ROOF = 0.005  # m, a cell of the height map


class Surroundings:
    """In the table's frame. The scene must hold an object."""

    def __init__(self, scene: TableScene) -> None:
        xyz, on_object = np.ascontiguousarray(scene.xyz, np.float32), scene.instance > 0
        objects = xyz.compress(on_object, 0).T.copy()
        low, high, middle = objects.min(1) - REACH, objects.max(1) + REACH, objects.mean(1)
        self.eye = scene.table_from_sensor[:3, 3]
        if self.eye[2] < 0.05:  # the cloud is in a robot's frame, whose origin is no viewpoint
            self.eye = middle + np.array([0.0, 0.0, 1.0])

        rows = np.flatnonzero(on_object | (xyz[:, 2] > ROUGHNESS))
        x, y, z = xyz.take(rows, 0).T
        rows = rows[(x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]) & (z < high[2])]
        voxels = voxelise(xyz.take(rows, 0), SPACING)
        centroids = torch.from_numpy(voxels.centroids)[None]
        neighbours = nearest(centroids, centroids, 18)[0].numpy()
        self.xyz, self.normals = fit_planes(voxels.centroids, voxels.count, neighbours, self.eye.copy())
        self.instance: Ints = np.zeros(len(voxels), np.int32)
        np.maximum.at(self.instance, voxels.of_point, scene.instance[rows].astype(np.int32))
        self.cloud = chunked(self.xyz)

        ahead = middle - self.eye
        yaw, pitch = np.arctan2(ahead[1], ahead[0]), np.arctan2(-ahead[2], np.hypot(*ahead[:2]))
        self._view = invert(optical_pose(self.eye, yaw, pitch)).astype(np.float32)
        self._depth = _depth_map(xyz, self._view)
        self._corner, self._roof = low[:2] - REACH, np.zeros(((high - low + 2 * REACH)[:2] / ROOF).astype(int) + 1)
        np.maximum.at(self._roof, self._cells(self.xyz), self.xyz[:, 2])

    def hidden(self, places: Floats) -> Mask:
        """Which places (..., 3) lie behind something that the camera saw."""
        flat = np.ascontiguousarray(places, np.float32).reshape(-1, 3)
        return _behind(flat, self._view, self._depth).reshape(places.shape[:-1])

    def covered(self, places: Floats) -> Mask:
        """Which places lie below a surface. One that is hidden too is probably inside an object."""
        return places[..., 2] < self._roof[self._cells(places)]

    def _cells(self, places: Floats) -> tuple[Ints, ...]:
        cells = ((places[..., :2] - self._corner) / ROOF).astype(np.intp)
        return tuple(cells[..., axis].clip(0, side - 1) for axis, side in enumerate(self._roof.shape))


@njit(cache=True, nogil=True, inline="always")
def _project(view: Floats, x: float, y: float, z: float) -> tuple[int, float]:
    """A place's pixel and depth. The pixel after the last stands for all that is out of view."""
    depth = view[2, 0] * x + view[2, 1] * y + view[2, 2] * z + view[2, 3]
    scale = 1 / (max(depth, 1e-3) * PIXEL)
    u = (view[0, 0] * x + view[0, 1] * y + view[0, 2] * z + view[0, 3]) * scale + PIXELS / 2
    v = (view[1, 0] * x + view[1, 1] * y + view[1, 2] * z + view[1, 3]) * scale + PIXELS / 2
    return int(v) * PIXELS + int(u) if 0 <= u < PIXELS and 0 <= v < PIXELS else PIXELS**2, depth


@njit(cache=True, nogil=True, error_model="numpy")
def _depth_map(xyz: Floats, view: Floats) -> Floats:
    """The farthest return in each pixel, or 0."""
    depths = np.zeros(PIXELS**2 + 1, np.float32)
    for i in range(len(xyz)):
        pixel, depth = _project(view, xyz[i, 0], xyz[i, 1], xyz[i, 2])
        depths[pixel] = max(depths[pixel], depth)
    depths[-1] = 0
    return depths


@njit(cache=True, nogil=True, error_model="numpy")
def _behind(places: Floats, view: Floats, depths: Floats) -> Mask:
    behind = np.empty(len(places), np.bool_)
    for i in range(len(places)):
        pixel, depth = _project(view, places[i, 0], places[i, 1], places[i, 2])
        behind[i] = 0 < depths[pixel] < depth
    return behind
